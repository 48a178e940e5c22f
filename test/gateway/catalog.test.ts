import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { expect, onTestFinished, test } from 'vitest';
import { fixture, setupClockedGateway, setupInProcessGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';

async function setup(mcpServers) {
  const gateway = await setupInProcessGateway({ config: { mcpServers } });
  const token = await gateway.createToken();
  return { gateway, token, client: createClient(gateway, token) };
}

test('every tool gets a safe, unique and lasting exposed name', async () => {
  const tools = ['a.b', 'a_b', 'größe 😀', `${'l'.repeat(80)}1`, `${'l'.repeat(80)}2`];
  const { gateway, client } = await setup({
    'my server': fixture({ tools }),
    bare: fixture({ tools: ['plain'] }, { prefix: '' }),
  });

  const names = await client.listNames();
  expect(names).toStrictEqual([
    expect.stringMatching(/^my_server_a_b_[0-9a-f]{8}$/),
    'my_server_a_b',
    'my_server_gr__e__',
    expect.stringMatching(/^my_server_l{45}_[0-9a-f]{8}$/),
    expect.stringMatching(/^my_server_l{45}_[0-9a-f]{8}$/),
    'plain',
  ]);
  for (const [index, own] of [...tools, 'plain'].entries())
    expect(await client.callText(names[index])).toBe(`fixture ran ${own}`);

  await gateway.stop();
  await gateway.start();
  expect(await client.listNames()).toStrictEqual(names);
});

test('an exposed name stays with its server, even while that is offline', async () => {
  const holder = fixture({ record: 'holder', tools: ['send'], failIf: 'down' }, { prefix: '' });
  const { gateway, client } = await setup({ holder });
  await client.listTools();
  await gateway.stop();
  writeFileSync(join(gateway.dir, 'down'), '');
  gateway.writeConfig({
    mcpServers: { late: fixture({ record: 'late', tools: ['send', 'other'] }, { prefix: '' }), holder },
  });
  await gateway.start();

  expect(await client.listNames()).toStrictEqual(['other', 'send']);
  expect(await client.callText('send')).toMatch(/^unavailable: server "holder"/);
  expect(gateway.received('tools/call', 'late')).toStrictEqual([]);
  await expect
    .poll(() => gateway.stderr)
    .toContain('"send" that is withheld, because server "holder" holds the name');

  rmSync(join(gateway.dir, 'down'));
  await expect.poll(() => client.callText('send')).toBe('holder ran send');
});

test('the list is one page of every tool that is not hidden, in config order', async () => {
  const many = Array.from({ length: 300 }, (_, index) => `t${index}`);
  const { gateway, client } = await setup({
    z: fixture({ tools: many, pageSize: 7 }),
    a: fixture(
      { record: 'a', tools: ['keep', 'drop_1', { name: 'drop_2', inputSchema: 'malformed' }] },
      { hide: ['drop_*'] },
    ),
    off: fixture({}, { disabled: true }),
  });

  const { result } = await client.request('tools/list');
  expect(Object.keys(result)).toStrictEqual(['tools']);
  expect(result.tools.map(({ name }) => name)).toStrictEqual([...many.map((name) => `z_${name}`), 'a_keep']);
  expect((await client.call('a_drop_1')).error.code).toBe(-32602);
  expect(gateway.received('tools/call', 'a')).toStrictEqual([]);
  expect(gateway.stderr).not.toContain('drop_2');
  await expect.poll(() => gateway.stderr).toMatch(/30[01] tools are offered, more than 256/);
});

test('the operator is warned past 128 tools', async () => {
  const { gateway, client } = await setup({
    fx: fixture(
      { tools: Array.from({ length: 128 }, (_, index) => (index ? `t${index}` : 'setTools')) },
      { pin: 'warn' },
    ),
  });
  await client.call('fx_setTools', { tools: Array.from({ length: 129 }, (_, index) => `t${index}`) });
  await expect
    .poll(() => gateway.stderr.match(/\d+ tools are offered, more than \d+/g))
    .toStrictEqual(['129 tools are offered, more than 128']);
});

test('a slow server at start-up delays only the list and its own calls, briefly', async () => {
  const mcpServers = {
    quick: fixture({ tools: ['echo'] }),
    slow: fixture({ tools: ['echo'], waitFor: 'go' }),
    stuck: fixture({ waitFor: 'never' }),
  };
  const gateway = await setupClockedGateway({ config: { mcpServers } });
  const client = createClient(gateway, await gateway.createToken());
  const list = await client.start('tools/list');

  expect(await client.callText('quick_echo', { text: 'now' })).toBe('now');
  writeFileSync(join(gateway.dir, 'go'), '');
  expect(await client.callText('slow_echo', { text: 'soon' })).toBe('soon');
  expect(list.messages).toStrictEqual([]);
  gateway.clock.advance(8000);
  expect((await list.done).result.tools.map(({ name }) => name)).toStrictEqual(['quick_echo', 'slow_echo']);
});

test('a call to a tool that has gone gets a readable error', async () => {
  const { client } = await setup({ fx: fixture() });
  await client.call('fx_setTools', { tools: ['echo'] });
  await expect.poll(client.listNames).toStrictEqual(['fx_echo']);
  expect((await client.call('fx_write')).error).toStrictEqual({
    code: -32602,
    message: expect.stringMatching(/Unknown tool: "fx_write".*list the tools again/),
  });
});

test("a tool outside a grant's roles and globs looks like an unknown one", async () => {
  const tools = ['echo', 'write', 'list_a', 'list_b', '*'];
  const { gateway } = await setup({
    fx: fixture({ tools }, { roles: { browse: ['list_*'] } }),
    own: fixture({ record: 'own', tools }, { roles: { read: ['list_a'] } }),
  });
  const everyName = ['fx', 'own'].flatMap((server) =>
    tools.map((tool) => `${server}_${tool.replace('*', '_')}`),
  );

  for (const [rules, granted] of [
    [['fx:read'], ['fx_echo']],
    [['own:read'], ['own_list_a']],
    [
      ['fx:browse', 'own/wr*', 'own/\\*'],
      ['fx_list_a', 'fx_list_b', 'own_write', 'own__'],
    ],
    [['fx:all'], everyName.slice(0, 5)],
  ]) {
    const client = createClient(gateway, await gateway.createToken(rules));
    const count = () => gateway.received('tools/call').length + gateway.received('tools/call', 'own').length;
    const before = count();
    expect(await client.listNames()).toStrictEqual(granted);
    const unknown = await client.call('NAME', {}, { id: 1 });
    for (const name of everyName) {
      const { status, text, result } = await client.call(name, {}, { id: 1 });
      if (granted.includes(name)) expect(result).toBeDefined();
      else expect([status, text]).toStrictEqual([unknown.status, unknown.text.replace('NAME', name)]);
    }
    expect(count() - before).toBe(granted.length);
  }
});

test('definitions, arguments, _meta and results pass unchanged, integers beyond 2^53 included', async () => {
  const rest =
    '"inputSchema":{"type":"object","properties":{"n":{"maximum":9007199254740993}}},"annotations":{"x":1.50},"_meta":{"k":1e400},"future":[]';
  const { gateway, client } = await setup({ fx: fixture({ rawTools: `[{"name":"raw",${rest}}]` }) });
  expect((await client.request('tools/list')).text).toContain(`{"name":"fx_raw",${rest}}`);

  const result =
    '{"content":[{"type":"future","n":18446744073709551615}],"structuredContent":{"n":-0.0},"_meta":{"a/b":"\\u00e9"},"extra":null}';
  const sent = `"arguments":{"result":${JSON.stringify(result)},"n":9007199254740993},"future":1.0,"_meta":{"traceparent":"t","n":9007199254740995}`;
  const answer = await client.send(
    `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"fx_raw",${sent.replace(',"n"', ',\r\n"n"')}}}`,
  );
  expect(answer.text).toContain(`"result":${result}`);
  expect(gateway.received('tools/call')[0].raw).toContain(`"params":{"name":"raw",${sent}}`);
});

test("a server's own error is relayed as that call's error, never as our 401", async () => {
  const { client } = await setup({ fx: fixture() });
  const { status, error } = await client.call('fx_fail');
  expect([status, error]).toStrictEqual([
    200,
    { code: 401, message: 'Unauthorized', data: { realm: 'upstream' } },
  ]);
});

test('malformed tools never spoil the list for the official client', async () => {
  const object = { type: 'object' };
  const tools = [
    null,
    { description: 'no name' },
    { name: 'noSchema' },
    { name: 'stringSchema', inputSchema: { type: 'string' } },
    { name: 'loose', inputSchema: { properties: { a: true }, required: 'a' }, description: 5, icons: [{}] },
    { name: 'hints', inputSchema: object, annotations: { readOnlyHint: 'true', title: 'kept' } },
    { name: 'listOutput', inputSchema: object, outputSchema: { type: 'array', items: {} } },
    {
      name: 'badRef',
      inputSchema: object,
      outputSchema: { ...object, properties: { a: { $ref: '#/$defs/gone' } } },
    },
    { name: 'union', inputSchema: { ...object, anyOf: [{ properties: { a: { type: 'array' } } }] } },
    { name: 'union', inputSchema: object },
  ];
  const { gateway, token } = await setup({ fx: fixture({ rawTools: JSON.stringify(tools) }) });
  const sdk = new Client({ name: 'test', version: '1' });
  await sdk.connect(
    new StreamableHTTPClientTransport(new URL(gateway.url), {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
    }),
  );
  onTestFinished(() => sdk.close());

  expect((await sdk.listTools()).tools).toStrictEqual([
    { name: 'fx_noSchema', inputSchema: object },
    { name: 'fx_loose', inputSchema: { ...object, properties: { a: {} } } },
    { name: 'fx_hints', inputSchema: object, annotations: { title: 'kept' } },
    { name: 'fx_listOutput', inputSchema: object },
    { name: 'fx_badRef', inputSchema: object },
    { ...tools[8], name: 'fx_union' },
  ]);
  expect(await createClient(gateway, token, { era: 'modern' }).listTools()).toContainEqual({
    ...tools[6],
    name: 'fx_listOutput',
  });
  for (const warning of [
    /without a name/,
    /"stringSchema" that is left out/,
    /"loose" whose input schema was repaired/,
    /"badRef".*\$ref/,
    /"union" with "anyOf"/,
    /"union".*no "items"/,
    /"union" twice/,
  ]) {
    await expect.poll(() => gateway.stderr).toMatch(warning);
  }
});
