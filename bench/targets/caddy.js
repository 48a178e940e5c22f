import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import which from 'which';
import { findFreePort, startProcess } from './start-process.js';

/** Starts Caddy as a plain proxy with no log, if it is installed. */
export async function startCaddy(scope, upstream) {
  const command = which.sync('caddy', { nothrow: true });
  if (!command) return undefined;
  const folder = scope.makeFolder();
  const port = await findFreePort();
  writeFileSync(
    join(folder, 'Caddyfile'),
    `{
      admin off
      auto_https off
    }
    http://127.0.0.1:${port} {
      bind 127.0.0.1
      reverse_proxy 127.0.0.1:${upstream.port}
    }`,
  );
  return startProcess(scope, { name: 'Caddy', folder, port, command, args: ['run'] });
}
