import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { buildDocument, get, serve, startService, writeSpec } from './load-setup.js';

const KEY = { type: 'apiKey', in: 'header', name: 'X-Key' };

test("a changed file never silently changes where a tool's calls go", async () => {
  const { origin: baseUrl, requests } = await startService();
  const build = ({ path = '/toys', tags = ['staff'], key = KEY }) =>
    buildDocument(
      {
        '/pets': get('listPets'),
        [path]: get('listToys'),
        '/pay': get('listPay', { tags }),
        '/keys': get('listKeys', { security: [{ key: [] }] }),
      },
      { components: { securitySchemes: { key } } },
    );
  const spec = writeSpec(build({}));
  const { gateway, client } = await serve({ api: { spec, baseUrl, pin: 'hold', credentials: { key: 'k' } } });
  expect(await client.listNames()).toHaveLength(4);

  writeSpec('openapi: 3.0.0\npaths: [', spec);
  await expect
    .poll(() => gateway.stderr)
    .toMatch(/last good document is still served, because .*yaml:\d+:\d+/);
  await client.call('api_listToys');
  expect(requests).toMatchObject([{ url: '/toys' }]);

  writeSpec(build({ path: '/admin', tags: ['staff', 'public'], key: { ...KEY, in: 'query' } }), spec);
  await expect.poll(client.listNames).toStrictEqual(['api_listPets']);
  await client.call('api_listToys');
  expect(requests).toHaveLength(1);
  await expect
    .poll(() => gateway.stderr)
    .toContain('the credential "key" was sent as header X-Key, and now as query X-Key');
});

test('a document polled from a URL cannot move the calls to another origin', async () => {
  const other = await startService();
  let document: object | undefined;
  const statuses = [];
  const service = await startService({
    '/docs': (_, response) => response.writeHead(302, { location: '/api.json' }).end(),
    '/api.json'({ headers }, response) {
      const text = JSON.stringify(document ?? null);
      const etag = `"${hash('sha256', text)}"`;
      statuses.push(document ? (headers['if-none-match'] === etag ? 304 : 200) : 503);
      response.writeHead(statuses.at(-1), { etag }).end(text);
    },
  });
  const { gateway, client } = await serve({
    api: { spec: `${service.origin}/docs`, headers: { 'X-Key': 'k' } },
  });
  const afterPolls = (read) =>
    expect.poll(() => {
      gateway.clock.advance(statuses.at(-1) === 503 ? 1000 : 0);
      return read();
    });
  await expect.poll(() => gateway.stderr).toContain('answered HTTP 503');

  document = buildDocument(undefined, { servers: [{ url: '/v1' }] });
  await afterPolls(client.listNames).toStrictEqual(['api_listPets']);
  document = buildDocument(undefined, { servers: [{ url: other.origin }] });
  gateway.clock.advance(300_000);
  await expect.poll(() => gateway.stderr).toMatch(/last good document.*set "baseUrl"/);
  gateway.clock.advance(300_000);
  await expect.poll(() => statuses.slice(-3)).toStrictEqual([200, 200, 304]);
  await client.call('api_listPets');

  expect(service.requests.at(-1).url).toBe('/v1/pets');
  expect(service.requests.every(({ headers }) => headers['x-key'] === 'k')).toBe(true);
  expect(other.requests).toStrictEqual([]);
});

test('fetching a document is confined to its origin and to 50 MiB', async () => {
  const api = await startService();
  const docs = await startService({
    '/moved': (_, response) => response.writeHead(307, { location: `${api.origin}/api.json` }).end(),
    '/huge': (_, response) => response.writeHead(200, { 'content-length': 2 ** 30 }).write('{'),
    '/endless'(_, response) {
      const write = () => response.write(Buffer.alloc(2 ** 20, ' '));
      response.on('drain', write);
      write();
    },
  });
  const entry = (path) => ({ spec: docs.origin + path, baseUrl: api.origin, headers: { 'X-Key': 'k' } });

  const { gateway } = await serve({
    moved: entry('/moved?token=hunter2'),
    huge: entry('/huge'),
    endless: entry('/endless'),
  });

  await expect.poll(() => gateway.stderr).toMatch(/"moved": .*token=\*\*\* redirects to another origin/);
  await expect.poll(() => gateway.stderr).toMatch(/"huge": .*larger than 50 MiB/);
  await expect.poll(() => gateway.stderr).toMatch(/"endless": .*larger than 50 MiB/);
  expect(docs.requests.filter(({ headers }) => headers['x-key'])).toStrictEqual([]);
  expect(api.requests).toStrictEqual([]);
});
