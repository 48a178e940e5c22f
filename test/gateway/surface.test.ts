import fc from 'fast-check';
import { expect, test } from 'vitest';
import { matchesTemplate } from '../../src/gateway/catalog/uri-templates.js';
import { connect, fullFixture, setupFullInProcess, TRANSPORTS } from '../harness/full.js';
import { setupClockedGateway, setupInProcessGateway } from '../harness/gateway.js';
import { ERAS } from '../harness/mcp.js';
import { IS_ON_POSTGRES } from '../harness/postgres.js';

async function setupPair(entry = {}) {
  const mcpServers = {
    a: fullFixture({ label: 'a', templates: [{ uriTemplate: 'note://{name}', name: 'any' }] }, entry),
    b: fullFixture({ label: 'b', era: 'modern' }),
  };
  const gateway = await setupInProcessGateway({ config: { mcpServers } });
  return {
    gateway,
    as: async (rules, era = 'modern') => connect(gateway, await gateway.createToken(rules), era),
  };
}

const listOf = async (client, method, key, field) =>
  (await client.request(method)).result[key].map((item) => item[field]);
const readerOf = async (client, uri) =>
  (await client.request('resources/read', { uri })).result?.contents[0].text;
const complete = (client, ref) =>
  client.request('completion/complete', { ref, argument: { name: 'who', value: '' } });

test.each(ERAS)('a %s client reaches each prompt, resource and template at its own server', async (era) => {
  const client = await (await setupPair()).as(['*'], era);

  expect(await listOf(client, 'prompts/list', 'prompts', 'name')).toStrictEqual([
    'a_greet',
    'a_ask',
    'b_greet',
    'b_ask',
  ]);
  expect(await listOf(client, 'resources/list', 'resources', 'uri')).toStrictEqual([
    'note://shared',
    'note://a',
    'gatehouse://resource/b/note://shared',
    'note://b',
  ]);
  expect(await listOf(client, 'resources/templates/list', 'resourceTemplates', 'uriTemplate')).toStrictEqual([
    'gatehouse://resource/a/note://{name}',
    'b://items/{id}',
  ]);

  const { result } = await client.request('prompts/get', { name: 'b_greet', arguments: { who: 'Ada' } });
  expect(result.messages[0].content.text).toBe('b greets Ada');
  const readers = await Promise.all(
    ['note://shared', 'note://b', 'note://other', 'b://items/7'].map((uri) => readerOf(client, uri)),
  );
  expect(readers).toStrictEqual(['a', 'b', 'a', 'b']);
  expect(
    (await complete(client, { type: 'ref/prompt', name: 'a_greet' })).result.completion.values,
  ).toStrictEqual(['a greet']);
  expect(
    (await complete(client, { type: 'ref/resource', uri: 'b://items/{id}' })).result.completion.values,
  ).toStrictEqual(['b b://items/{id}']);
});

test.each(['stdio legacy', 'stdio modern'])(
  "over %s, cache hints and a missing resource's code suit the client's era",
  async (transport) => {
    const { connect: connectAs, received } = await setupFullInProcess(transport);
    const [modern, legacy] = [await connectAs('modern'), await connectAs('legacy')];
    const read = (client, uri) => client.request('resources/read', { uri });

    expect((await read(modern, 'note://shared')).result).toMatchObject({
      cacheScope: 'private',
      ttlMs: transport.endsWith('modern') ? 5000 : 0,
    });
    expect(Object.keys((await read(legacy, 'note://shared')).result)).toStrictEqual(['contents']);
    for (const uri of ['full://items/missing', 'nowhere://x']) {
      expect((await read(modern, uri)).error).toMatchObject({ code: -32602, data: { uri } });
      expect((await read(legacy, uri)).error).toMatchObject({ code: -32002, data: { uri } });
    }
    expect(received('resources/read').map(({ params }) => params.uri)).not.toContain('nowhere://x');
  },
);

test('the grant limits prompts, resources, completions, subscriptions and instructions alike', async () => {
  const roles = { tools: ['*'], notes: { prompts: ['greet'], resources: ['note://a'] } };
  const { gateway, as } = await setupPair({ roles });

  const onlyB = await as(['b:read'], 'legacy');
  expect(await readerOf(onlyB, 'note://shared')).toBe('b');
  expect((await onlyB.initialize()).result.instructions).toMatch(
    /^(?![\s\S]*use a\.)[\s\S]*prefix "b_"[\s\S]*How to use b\./,
  );

  for (const client of [onlyB, await as(['a:tools'], 'legacy'), await as(['a/*'], 'legacy')]) {
    expect(await listOf(client, 'prompts/list', 'prompts', 'name')).not.toContain('a_greet');
    expect(await listOf(client, 'resources/list', 'resources', 'uri')).not.toContain('note://a');
    expect((await client.request('prompts/get', { name: 'a_greet' })).error.code).toBe(-32602);
    expect((await complete(client, { type: 'ref/prompt', name: 'a_greet' })).error.code).toBe(-32602);
    expect((await complete(client, { type: 'ref/resource', uri: 'note://{name}' })).error.code).toBe(-32602);
    for (const method of ['resources/read', 'resources/subscribe']) {
      expect((await client.request(method, { uri: 'note://a' })).error.code).toBe(-32002);
    }
  }
  expect(
    gateway.received(undefined, 'a').filter(({ method }) => /get|read|subscribe|complete/.test(method)),
  ).toStrictEqual([]);

  const notes = await as(['a:notes']);
  expect(await notes.listNames()).toStrictEqual([]);
  expect(await listOf(notes, 'prompts/list', 'prompts', 'name')).toStrictEqual(['a_greet']);
  expect([await readerOf(notes, 'note://a'), await readerOf(notes, 'note://shared')]).toStrictEqual([
    'a',
    undefined,
  ]);
});

test('a resource is readable only as its tool and hide allow', async () => {
  const { as } = await setupPair({ hide: ['note://secret', 'ask'] });
  expect(await readerOf(await as(['a/app']), 'ui://app/view.html')).toBe('a');
  expect(await readerOf(await as(['a/echo']), 'ui://app/view.html')).toBeUndefined();
  const all = await as(['a:all']);
  expect([await readerOf(all, 'note://open'), await readerOf(all, 'note://secret')]).toStrictEqual([
    'a',
    undefined,
  ]);
  expect(await listOf(all, 'prompts/list', 'prompts', 'name')).toStrictEqual(['a_greet']);
});

test('the gateway offers and uses only the capabilities that a server has', async () => {
  const { connect: connectAs, received } = await setupFullInProcess('stdio legacy', {
    options: { capabilities: { prompts: {}, resources: {}, tasks: {} } },
  });
  const client = await connectAs('legacy');
  const changing = { listChanged: true };

  expect((await client.initialize()).result.capabilities).toStrictEqual({
    tools: changing,
    prompts: changing,
    resources: changing,
  });
  expect(
    (await complete(client, { type: 'ref/prompt', name: 'full_greet' })).result.completion.values,
  ).toStrictEqual([]);
  expect((await client.request('resources/subscribe', { uri: 'note://shared' })).error.message).toContain(
    'does not announce',
  );
  expect(received().filter(({ method }) => /tools|complet|subscribe|logging/.test(method))).toStrictEqual([]);
});

test.each(TRANSPORTS)(
  'over %s, log lines reach a client at the level that it asked for',
  async (transport) => {
    const { connect: connectAs } = await setupFullInProcess(transport);
    const levels = async (client, _meta = {}) =>
      (
        await client.request('tools/call', { name: 'full_log', arguments: { data: 'x' }, _meta })
      ).messages.flatMap(({ params }) => params?.level ?? []);
    const [modern, legacy, other] = [
      await connectAs('modern'),
      await connectAs('legacy'),
      await connectAs('legacy'),
    ];

    expect(await levels(modern)).toStrictEqual([]);
    expect(await levels(modern, { 'io.modelcontextprotocol/logLevel': 'debug' })).toStrictEqual([
      'debug',
      'info',
      'error',
    ]);
    await legacy.request('logging/setLevel', { level: 'warning' });
    expect(await levels(legacy)).toStrictEqual(['error']);
    expect(await levels(other)).toStrictEqual(['info', 'error']);
  },
);

test.each(TRANSPORTS)(
  'over %s, changes and resource updates reach the clients that asked for them',
  async (transport) => {
    const {
      gateway,
      connect: connectAs,
      received,
    } = await setupFullInProcess(transport, { entry: { pin: 'warn' } });
    const uri = 'full://items/1';
    const [modern, legacy, idle] = [
      await connectAs('modern'),
      await connectAs('legacy'),
      await connectAs('legacy'),
    ];
    await modern.listTools();
    const streams = [
      await modern.listen({ promptsListChanged: true, resourceSubscriptions: [uri, 'nowhere://x'] }),
      await legacy.listen(),
    ];
    const bystander = await idle.listen();
    expect((await legacy.request('resources/subscribe', { uri })).result).toStrictEqual({});
    await expect.poll(() => received().filter(({ raw }) => raw.includes(uri))).toHaveLength(1);

    await modern.call('full_touch', { uri });
    await modern.call('full_add', { family: 'prompts', item: { name: 'fresh' } });
    await modern.call('full_add', { family: 'resources', item: { uri: 'note://fresh', name: 'fresh' } });

    for (const stream of streams) {
      await expect
        .poll(stream.methods)
        .toEqual(
          expect.arrayContaining(['notifications/resources/updated', 'notifications/prompts/list_changed']),
        );
    }
    await expect.poll(() => readerOf(modern, 'note://fresh')).toBe('full');
    const [acknowledgement, ...rest] = streams[0].messages;
    expect(acknowledgement.params.notifications).toStrictEqual({
      promptsListChanged: true,
      resourceSubscriptions: [uri],
    });
    const tag = acknowledgement.params._meta;
    expect(rest.map(({ params }) => params)).toEqual(
      expect.arrayContaining([{ uri, _meta: tag }, { _meta: tag }]),
    );
    expect(streams[1].messages.find(({ params }) => params?.uri).params).toStrictEqual({ uri });

    await gateway.stop();
    expect((await streams[0].done).text).not.toContain('resources/list_changed');
    expect((await bystander.done).text).not.toContain('resources/updated');
  },
);

// A replica follows a resource only while the session has a stream there, so it unsubscribes more often.
test.skipIf(IS_ON_POSTGRES)(
  'a subscription lasts until its last client leaves, even across a crash',
  async () => {
    const { connect: connectAs, received } = await setupFullInProcess('stdio legacy');
    const uri = 'note://shared';
    const [first, second] = [await connectAs('legacy'), await connectAs('legacy')];
    const stream = await second.listen();
    for (const client of [first, second]) await client.request('resources/subscribe', { uri });

    await first.call('full_crash');
    await first.request('resources/unsubscribe', { uri });
    await first.call('full_touch', { uri });
    await expect.poll(stream.methods).toContain('notifications/resources/updated');
    expect(received('resources/unsubscribe')).toStrictEqual([]);

    await second.send(undefined, { method: 'DELETE' });
    await expect.poll(() => received('resources/unsubscribe')).toHaveLength(1);
  },
);

test('the list of a server that announces no changes is read again when a client asks', async () => {
  const options = { era: 'modern', capabilities: { tools: {}, resources: {} } };
  const { gateway, connect: connectAs } = await setupFullInProcess('stdio modern', {
    options,
    start: setupClockedGateway,
  });
  const client = await connectAs('modern');
  await client.call('full_add', { family: 'resources', item: { uri: 'note://fresh', name: 'fresh' } });
  gateway.clock.advance(6000);
  expect(await listOf(client, 'resources/list', 'resources', 'uri')).toContain('note://fresh');
});

test.each([
  ['a://{x}', 'a://one', true],
  ['a://{x}', 'a://one/two', false],
  ['a://{x}', 'a://', false],
  ['a://{x}/data', 'a://1/data', true],
  ['a://{x}/data', 'a://1/datum', false],
  ['file:///{+path}', 'file:///a/b?c', true],
  ['file:///{path*}', 'file:///a/b', true],
  ['a://s{?q,n}', 'a://s', true],
  ['a://s{?q,n}', 'a://s?q=1&n=2', true],
  ['a://s{?q,n}', 'a://sx', false],
  ['a://r{/x,y}{.ext}{#f}', 'a://r/1/2.txt#top', true],
  [`a://${'{+x}a'.repeat(30)}b`, `a://${'a'.repeat(8000)}`, false],
])('the template %s and the URI %s match: %s', (template, uri, expected) => {
  expect(matchesTemplate(template, uri)).toBe(expected);
});

/** JSON as text, with numbers that no double holds. */
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.bigInt({ min: -(10n ** 30n), max: 10n ** 30n }).map(String),
    fc.constantFrom('1e400', '-0.0', '1.10', '"\\ud800"', '"\\u0000\\/"'),
    fc.jsonValue({ stringUnit: 'binary', maxDepth: 1 }).map((value) => JSON.stringify(value)),
    fc.array(tie('json'), { maxLength: 4 }).map((items) => `[${items}]`),
    fc
      .dictionary(fc.string(), tie('json'), { maxKeys: 4 })
      .map(
        (members) => `{${Object.entries(members).map(([key, value]) => `${JSON.stringify(key)}: ${value}`)}}`,
      ),
  ),
}));

test.each(TRANSPORTS)(
  'over %s, any JSON arrives as it was sent: in arguments, results and _meta',
  async (transport) => {
    const { connect: connectAs, received } = await setupFullInProcess(transport);
    const client = await connectAs('legacy');
    const modernMeta =
      '"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},';

    await fc.assert(
      fc.asyncProperty(json, json, json, fc.boolean(), async (sent, meta, returned, isModern) => {
        const members = `"content":[],"structuredContent":{"v":${returned}},"_meta":{"v":${returned}}`;
        const args = `{"v":${sent},"result":${JSON.stringify(`{${members}}`)}}`;
        const params = `{"name":"full_raw","arguments":${args},"_meta":{${isModern ? modernMeta : ''}"x/v":${meta}}}`;
        const { text } = await client.send(
          `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`,
        );

        const { raw } = received('tools/call').at(-1);
        expect(raw).toContain(`"arguments":${args}`);
        expect(raw).toContain(`"x/v":${meta}`);
        expect(text).toContain(`${isModern ? '"resultType":"complete",' : '{'}${members}}`);
      }),
      { seed: 8414, numRuns: 60 },
    );
  },
);
