import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer as createTLSServer } from 'node:tls';
import { onTestFinished } from 'vitest';
import { createFolder } from './gateway.js';

export const HAS_OPENSSL = spawnSync('openssl', ['version']).status === 0;

/** An outbound proxy that takes every host for 127.0.0.1, and reaches only these ports there. */
export async function startProxy(ports: number[] = []) {
  const seen = [];
  const authorization = `Basic ${btoa('me:p@ss')}`;
  function admit({ method, url, headers }, port) {
    seen.push(`${method} ${url}`);
    if (headers['proxy-authorization'] !== authorization) return 407;
    return ports.includes(Number(port)) ? 200 : 403;
  }

  const server = createServer((incoming, response) => {
    const { port, pathname, search } = new URL(incoming.url);
    const status = admit(incoming, port);
    if (status !== 200) return response.writeHead(status).end();
    const { 'proxy-authorization': _, ...headers } = incoming.headers;
    const options = { host: '127.0.0.1', port, path: pathname + search, method: incoming.method, headers };
    const forwarded = request({ ...options, agent: false }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      pipeline(answer, response, () => {});
    });
    incoming.pipe(forwarded.on('error', () => response.destroy()));
  }).on('connect', (incoming, socket) => {
    const port = incoming.url.split(':').at(-1);
    const status = admit(incoming, port);
    socket.write(`HTTP/1.1 ${status} \r\n\r\n`);
    if (status === 200) splice(socket, Number(port));
    else socket.end();
  });
  const port = await listen(server);
  return { port, url: `http://me:p%40ss@127.0.0.1:${port}`, ports, seen };
}

/** A self-signed certificate for `*.corp.test` and `localhost`, and a way to put TLS in front of a port. */
export function createPrivateAuthority() {
  const dir = createFolder();
  const [keyFile, file] = [join(dir, 'key.pem'), join(dir, 'cert.pem')];
  const fixed = 'req -x509 -nodes -subj /CN=test -newkey ec -pkeyopt ec_paramgen_curve:prime256v1'.split(' ');
  const names = 'subjectAltName=DNS:*.corp.test,DNS:localhost';
  execFileSync('openssl', [...fixed, '-addext', names, '-keyout', keyFile, '-out', file], {
    stdio: 'ignore',
  });
  const options = { key: readFileSync(keyFile), cert: readFileSync(file) };
  return { file, secure: (port) => listen(createTLSServer(options, (socket) => splice(socket, port))) };
}

function splice(socket, port) {
  pipeline(socket, connect(port, '127.0.0.1'), socket, () => {});
}

async function listen(server): Promise<number> {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}
