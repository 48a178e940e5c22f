import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import which from 'which';
import { findFreePort, startProcess } from './start-process.js';

/** Starts nginx as a plain proxy, if it is installed. It is one process, so that its CPU time is all there. */
export async function startNginx(scope, upstream) {
  // Debian installs it where only root's PATH looks.
  const command = await which('nginx', { nothrow: true, path: `${process.env.PATH}${delimiter}/usr/sbin` });
  if (!command) return undefined;
  const folder = scope.makeFolder();
  const port = await findFreePort();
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
    http {
      access_log off;
      ${temporary.join(' ')}
      keepalive_requests 100000000;
      upstream echo { server 127.0.0.1:${upstream.port}; keepalive 64; keepalive_requests 100000000; }
      server {
        listen 127.0.0.1:${port};
        location / { proxy_pass http://echo; proxy_http_version 1.1; proxy_set_header Connection ""; }
      }
    }`,
  );
  const args = ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'];
  return startProcess(scope, { name: 'nginx', folder, port, command, args });
}
