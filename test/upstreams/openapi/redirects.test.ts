import { expect, test } from 'vitest';
import { createClient } from '../../harness/mcp.js';
import { buildDocument, get, serve, startService, writeSpec } from './load-setup.js';

const TO = { parameters: [{ in: 'query', name: 'to', schema: { type: 'string' } }] };
const OPEN = { tags: ['open'] };
const PATHS = {
  '/back': get('back', { ...TO, ...OPEN }),
  '/save': { post: { operationId: 'save', ...TO, ...OPEN } },
  '/keys/public': get('publicKey', OPEN),
  '/keys/{id}/size': get('keySize', OPEN),
  '/keys/{id}': get('key'),
};

/** An API that redirects wherever the argument `to` says. `reached` lists the other requests that it got. */
async function setup(entry = {}, flags = ['--allow', '*'], paths = {}) {
  const back = (status) => (request, response) =>
    response.writeHead(status, { location: new URL(request.url, origin).searchParams.get('to') }).end();
  const { origin, requests } = await startService({
    '/back': back(302),
    '/save': back(303),
    '/keys/slash': (_, response) => response.writeHead(301, { location: '/keys/slash/' }).end(),
    '/keys/latest': (_, response) => response.writeHead(302, { location: '/keys/7' }).end(),
  });
  const spec = writeSpec(buildDocument({ ...PATHS, ...paths }));
  const { gateway } = await serve({ api: { spec, baseUrl: origin, ...entry } });
  const client = createClient(gateway, (await gateway.run('tokens', 'create', 'a', ...flags)).stdout.trim());
  return {
    gateway,
    client,
    spec,
    follow: async (to, tool = 'back') => (await client.call(`api_${tool}`, { to })).result,
    reached: () => requests.map(({ url }) => url).filter((url) => !/^\/(back|save)\?/.test(url)),
  };
}

test.for<[string, object, string[]?]>([
  ['ungranted', {}, ['--allow', 'api:open']],
  ['hidden', { hide: ['key'] }],
  ['left out by "only"', { only: ['back', 'save', 'publicKey', 'keySize'] }],
  ["held by the server's ask", { ask: ['api_key'] }],
  ["held by the grant's ask rule", {}, ['--allow', '*', '--ask', 'api/key']],
])('a redirect reads no operation that the caller could not call: %s', async ([, entry, flags]) => {
  const { follow, reached } = await setup(entry, flags);
  // Some router takes each of these for `/keys/{id}`, and the last may be its alias.
  for (const to of ['/keys/7', '/%6Beys/7/', '/KEYS/7.json', '/keys/PUBLIC', '/keys/7%2Fsize', '/k/7']) {
    const [read, written] = [await follow(to), await follow(to, 'save')];
    expect([read.isError, written.isError], to).toEqual([true, undefined]);
    for (const result of [read, written]) {
      expect(result.content.at(-1).text).toContain(`location: ${to}\nThe redirect was not followed`);
      expect(JSON.stringify(result)).not.toContain('{id}');
    }
  }
  expect(JSON.stringify(await follow('/back?to=/keys/7'))).toContain('was not followed');
  await follow('/keys/public');
  await follow('/keys/7/size/', 'save');
  expect(reached()).toEqual(['/keys/public', '/keys/7/size/']);
});

test('a caller that may read everything follows any redirect that stays a read', async () => {
  const { follow, reached } = await setup({ ask: ['@writes'] }, ['--allow', 'api:read']);
  for (const to of ['/keys/7', '/k/7', '/keys/7?_method=DELETE']) await follow(to);
  expect(reached()).toEqual(['/keys/7', '/k/7']);
});

test('a redirect reads no excluded operation that shares its path with an offered one', async () => {
  const paths = { '/rpc?do=list': get('list'), '/rpc?do=dump': get('dump') };
  const { follow, reached } = await setup({ exclude: { operations: ['dump'] } }, undefined, paths);
  expect(JSON.stringify(await follow('/rpc?do=dump'))).toContain('which this server does not offer');
  expect(reached()).toEqual([]);
});

test('an approval covers only a redirect that adds a slash', async () => {
  const { gateway, client, reached } = await setup({ ask: ['key'] });
  for (const id of ['slash', 'latest']) {
    await client.call('api_key', { id });
    const [ask] = await gateway.list('asks');
    await gateway.run('asks', 'approve', ask.id);
    await client.call('api_key', { id });
  }
  expect(reached()).toEqual(['/keys/slash', '/keys/slash/', '/keys/latest']);
});

test('a redirect reads no new operation until that is accepted', async () => {
  const { gateway, spec, follow, reached } = await setup();
  writeSpec(buildDocument({ ...PATHS, '/vault': get('vault') }), spec);
  await expect
    .poll(async () => {
      await gateway.clock.advance(250);
      return gateway.stderr;
    })
    .toContain('its document was reloaded');
  expect(JSON.stringify(await follow('/vault'))).toContain('was not followed');
  expect(reached()).toEqual([]);
});
