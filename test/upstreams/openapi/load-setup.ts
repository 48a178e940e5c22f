import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { createFolder, setupClockedGateway } from '../../harness/gateway.js';
import { createClient } from '../../harness/mcp.js';

export function buildDocument(paths: object = { '/pets': get('listPets') }, rest = {}) {
  return { openapi: '3.0.3', info: { title: 'Pets', version: '1' }, paths, ...rest };
}

export function get(operationId, rest = {}) {
  return { get: { operationId, summary: 'Reads', responses: { 200: { description: 'ok' } }, ...rest } };
}

export function writeSpec(content, path = join(createFolder(), 'api.yaml')) {
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}

/** Records every request. A path in `routes` is answered by its function, and any other with `{}`. */
export async function startService(routes = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    requests.push({ method, url, headers, body: await text(request) });
    const route = routes[url.replace(/\?.*/, '')];
    if (route) route(request, response);
    else response.writeHead(200, { 'content-type': 'application/json' }).end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}

/** Resolves once every server has loaded or failed. */
export async function serve(mcpServers) {
  const gateway = await setupClockedGateway({ config: { mcpServers } });
  const client = createClient(gateway, await gateway.createToken());
  await expect.poll(() => gateway.stdout).toMatch(/servers? ready/);
  for (const name of Object.keys(mcpServers)) {
    const readLatest = () => gateway.stdout.split('\n').findLast((line) => line.includes(`server "${name}"`));
    await expect
      .poll(() => (gateway.stderr.includes(`server "${name}": `) ? '' : (readLatest() ?? '')))
      .not.toMatch(/starting/);
  }
  return { gateway, client };
}
