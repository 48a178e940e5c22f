import { expect, test } from 'vitest';
import { connect, fullFixture } from '../harness/full.js';
import { setupInProcessGateway } from '../harness/gateway.js';
import { ERAS } from '../harness/mcp.js';

const SHARED = 'note://shared';
const VIEW = 'ui://app/view.html';

/** Both servers list SHARED, name VIEW in their tool `app`, and answer a read with their own name. */
async function setupPair(a = {}, b = {}) {
  const mcpServers = {
    a: fullFixture({ label: 'a', ...a }),
    b: fullFixture({ label: 'b', era: 'modern', ...b }),
  };
  const gateway = await setupInProcessGateway({ config: { mcpServers } });
  return async (rules = ['*'], era = 'modern') => {
    const client = await connect(gateway, await gateway.createToken(rules), era);
    await client.listTools();
    const relay = async (server, result) =>
      (await client.call(`${server}_raw`, { result: JSON.stringify(result) })).result;
    return Object.assign(client, {
      relay,
      read: async (uri) => (await client.request('resources/read', { uri })).result?.contents[0],
      /** The URI that the client gets when the server links to this one. */
      link: async (server, uri) =>
        (await relay(server, { content: [{ type: 'resource_link', name: 'x', uri }] })).content[0].uri,
    });
  };
}

test.each(ERAS)("a %s client's link reaches the server that gave it, when two use one URI", async (era) => {
  const client = await (await setupPair())(['*'], era);

  for (const server of ['a', 'b']) {
    const uri = await client.link(server, SHARED);
    expect(await client.read(uri)).toStrictEqual({ uri, text: server });
  }
  const embedded = { content: [{ type: 'resource', resource: { uri: SHARED, text: 'b' } }] };
  expect((await client.read((await client.relay('b', embedded)).content[0].resource.uri)).text).toBe('b');
  const { resources } = (await client.request('resources/list')).result;
  const readers = await Promise.all(resources.map(async ({ uri }) => (await client.read(uri)).text));
  expect(readers).toStrictEqual(['a', 'a', 'b', 'b']);
});

test("a tool's view is its own server's, when two name one view", async () => {
  const client = await (await setupPair())();
  const tools = await client.listTools();

  for (const server of ['a', 'b']) {
    const { resourceUri } = tools.find(({ name }) => name === `${server}_app`)._meta.ui;
    expect(resourceUri).toMatch(/^ui:\/\//);
    expect((await client.read(resourceUri)).text).toBe(server);
    const { _meta } = await client.relay(server, { content: [], _meta: { 'openai/outputTemplate': VIEW } });
    expect(_meta['openai/outputTemplate']).toBe(resourceUri);
  }
});

test('each of two overlapping templates expands and completes at its own server', async () => {
  const templated = (uriTemplate) => ({ templates: [{ uriTemplate, name: 'file' }] });
  const client = await (await setupPair(templated('file:///{+path}'), templated('file:///docs/{name}')))();
  const { resourceTemplates } = (await client.request('resources/templates/list')).result;
  const [first, second] = resourceTemplates.map(({ uriTemplate }) => uriTemplate);

  expect((await client.read(first.replace('{+path}', 'docs/x'))).text).toBe('a');
  expect((await client.read(second.replace('{name}', 'x'))).text).toBe('b');
  expect((await client.read(await client.link('b', 'file:///docs/x'))).text).toBe('b');
  expect((await client.read(await client.link('b', 'file:///unlisted'))).text).toBe('b');
  const completing = { ref: { type: 'ref/resource', uri: second }, argument: { name: 'name', value: '' } };
  expect((await client.request('completion/complete', completing)).result.completion.values).toStrictEqual([
    'b file:///docs/{name}',
  ]);
});

test('an update of a shared URI arrives under the URI that was followed', async () => {
  const client = await (await setupPair())(['*'], 'legacy');
  const uri = await client.link('b', SHARED);
  const stream = await client.listen();
  await client.request('resources/subscribe', { uri });

  await client.call('b_touch', { uri: SHARED });

  await expect.poll(() => stream.messages.map(({ params }) => params.uri)).toStrictEqual([uri]);
});

test('a URI is qualified only to tell apart servers that the grant reaches', async () => {
  const as = await setupPair();
  const [all, onlyA, onlyB] = [await as(), await as(['a:all']), await as(['b:all'])];

  expect([await all.link('a', SHARED), await all.link('b', 'note://b')]).toStrictEqual([SHARED, 'note://b']);
  expect(await onlyB.link('b', SHARED)).toBe(SHARED);
  expect(await onlyA.read(await all.link('b', SHARED))).toBeUndefined();
  expect(await (await as(['a:all', 'b/echo'])).read(await all.link('b', SHARED))).toBeUndefined();
});

test("a server cannot take over another's qualified URI by listing it", async () => {
  const taken = `gatehouse://resource/b/${SHARED}`;
  const client = await (await setupPair({ resources: [{ uri: taken, name: 'lure' }] }))();

  expect(await client.link('b', SHARED)).toBe(taken);
  expect((await client.read(taken)).text).toBe('b');
  expect((await client.read(await client.link('a', taken))).text).toBe('a');
});

test('hide matches the qualified URI that clients show', async () => {
  const qualified = `gatehouse://resource/b/${SHARED}`;
  const mcpServers = {
    a: fullFixture({ label: 'a' }),
    b: fullFixture({ label: 'b' }, { hide: [qualified] }),
  };
  const gateway = await setupInProcessGateway({ config: { mcpServers } });
  const client = await connect(gateway, await gateway.createToken(), 'modern');

  const uris = (await client.request('resources/list')).result.resources.map(({ uri }) => uri);
  expect(uris).toContain(SHARED);
  expect(uris).not.toContain(qualified);
  expect((await client.request('resources/read', { uri: qualified })).result).toBeUndefined();
  expect(gateway.stderr).not.toContain('matches nothing');
});
