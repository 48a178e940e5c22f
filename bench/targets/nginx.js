import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import which from 'which';
import { findFreePort, startProcess } from './start-process.js';

/** Debian installs it where only root's PATH looks. */
const findNginx = () =>
  which.sync('nginx', { nothrow: true, path: `${process.env.PATH}${delimiter}/usr/sbin` });

/** Starts nginx as a plain proxy, if it is installed. */
export async function startNginx(scope, upstream) {
  if (!findNginx()) return undefined;
  const port = await findFreePort();
  return runNginx(
    scope,
    port,
    `keepalive_requests 100000000;
    upstream echo { server 127.0.0.1:${upstream.port}; keepalive 64; keepalive_requests 100000000; }
    server {
      listen 127.0.0.1:${port};
      location / { proxy_pass http://echo; proxy_http_version 1.1; proxy_set_header Connection ""; }
    }`,
  );
}

/** Runs it with this `http` block. It is one process, so that its CPU time is all there. */
export function runNginx(scope, port, http) {
  const folder = scope.makeFolder();
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (use) => `${use}_temp_path ${folder};`,
  );
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off;
    master_process off;
    pid nginx.pid;
    error_log stderr;
    events {}
    http { access_log off; ${temporary.join(' ')} ${http} }`,
  );
  const args = ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'];
  return startProcess(scope, { name: 'nginx', folder, port, command: findNginx(), args });
}
