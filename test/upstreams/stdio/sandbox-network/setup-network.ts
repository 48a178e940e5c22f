import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { ROOT } from '../../../harness/gateway.js';
import { createClient } from '../../../harness/mcp.js';

export const COMMAND_SERVER = join(ROOT, 'test/fixtures/command-server.cjs');

/** A config entry for the server that runs commands. */
export function commandServer(network, entry = {}) {
  return { command: process.execPath, args: [COMMAND_SERVER], sandbox: { network }, ...entry };
}

/** A site on loopback. Unless told otherwise, it answers with the request's method, path and body. */
export async function startSite(answer?: RequestListener) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push(request);
    if (answer) answer(request, response);
    else response.end(`${request.method} ${request.url} ${await text(request)}`.trim());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => void server.close().closeAllConnections();
  onTestFinished(stop);
  const { port } = server.address();
  return { port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}`, requests, stop };
}

/** Waits for a server that runs commands, and returns ways to run them in its sandbox. */
export async function enter(gateway, server: string) {
  const client = createClient(gateway, await gateway.createToken());
  await expect
    .poll(async () => (await client.listNames()).includes(`${server}_run`) || gateway.stderr, {
      timeout: 45_000,
    })
    .toBe(true);
  const run = (...words: string[]) => client.callText(`${server}_run`, { words });
  const node = (code: string) => run(process.execPath, '--no-warnings', '-e', code);
  return {
    run,
    node,
    /** Fetches each URL, and prints a line with its body or `failed`. */
    fetch: (...urls: string[]) =>
      node(`(async () => { for (const url of ${JSON.stringify(urls)})
        console.log(await fetch(url).then((answer) => answer.ok ? answer.text() : 'failed', () => 'failed')); })()`),
  };
}
