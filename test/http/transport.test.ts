import { expect, test } from 'vitest';
import { fixture, setupClockedGateway, setupInProcessGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient, ERAS, MODERN } from '../harness/mcp.js';

async function setup(options?) {
  const gateway = await setupInProcessGateway(options);
  const token = await gateway.createToken();
  return { gateway, token, client: createClient(gateway, token) };
}

test('a post is served whatever its Accept header says, in a form that it accepts', async () => {
  const { client } = await setup();
  await client.listTools();
  for (const [accept, types] of [
    ['text/event-stream', /event-stream/],
    ['application/json', /json/],
    ...['*/*', undefined, 'text/event-stream, application/json', 'application/json, text/event-stream'].map(
      (any) => [any, /./],
    ),
  ]) {
    const answer = await client.call('fx_echo', { text: 'hi' }, { headers: { accept } });
    expect(answer.result.content[0].text).toBe('hi');
    expect(answer.headers['content-type']).toMatch(types);
  }
});

test('initialize agrees on a legacy version that the gateway speaks', async () => {
  const { client } = await setup();
  for (const [asked, agreed] of [
    ['2025-03-26', '2025-03-26'],
    ['2025-06-18', '2025-06-18'],
    ['2025-11-25', '2025-11-25'],
    ['1999-01-01', '2025-11-25'],
  ]) {
    const { result } = await client.initialize(asked);
    expect(result).toMatchObject({ protocolVersion: agreed, serverInfo: { name: 'gatehouse' } });
    expect(result.capabilities.tools).toStrictEqual({ listChanged: true });
    expect((await client.notify('notifications/initialized')).status).toBe(202);
    expect(await client.callText('fx_echo', { text: 'no version header' })).toBe('no version header');
  }
});

test('server/discover is answered as the first request, with or without its headers', async () => {
  const { gateway, token, client } = await setup();
  const modern = createClient(gateway, token, { era: 'modern' });
  for (const answer of [
    await modern.request('server/discover', {}, { id: 'probe' }),
    await modern.request(
      'server/discover',
      {},
      { headers: { 'mcp-protocol-version': undefined, 'mcp-method': undefined } },
    ),
    await client.request('server/discover'),
  ]) {
    expect(answer.result).toMatchObject({
      resultType: 'complete',
      cacheScope: 'private',
      capabilities: { tools: {} },
    });
    expect(answer.result.supportedVersions).toContain(MODERN);
    expect(answer.headers['mcp-session-id']).toBeUndefined();
  }
});

test("a modern request with wrong headers or version gets the protocol's own code", async () => {
  const { gateway, token, client } = await setup();
  const modern = createClient(gateway, token, { era: 'modern' });
  const refusal = ({ status, error }) => [status, error?.code];

  for (const headers of [
    { 'mcp-name': 'fx_write' },
    { 'mcp-name': undefined },
    { 'mcp-method': 'tools/list' },
    { 'mcp-method': undefined },
    { 'mcp-protocol-version': '2025-11-25' },
  ]) {
    expect(refusal(await modern.call('fx_echo', {}, { headers }))).toStrictEqual([400, -32020]);
  }
  const future = await modern.request(
    'tools/list',
    { _meta: { 'io.modelcontextprotocol/protocolVersion': '2099-01-01' } },
    { headers: { 'mcp-protocol-version': '2099-01-01' } },
  );
  expect(future.error).toMatchObject({
    code: -32022,
    data: { requested: '2099-01-01', supported: expect.arrayContaining([MODERN]) },
  });
  expect(
    refusal(await client.request('tools/list', {}, { headers: { 'mcp-protocol-version': MODERN } })),
  ).toStrictEqual([400, -32602]);
  expect(refusal(await modern.request('tasks/result'))).toStrictEqual([404, -32601]);
  expect(refusal(await client.request('tasks/list'))).toStrictEqual([200, -32601]);
  expect(gateway.received('tools/call')).toStrictEqual([]);

  const encoded = { 'mcp-name': `=?base64?${btoa('fx_echo')}?=` };
  expect((await modern.call('fx_echo', { text: 'ok' }, { headers: encoded })).result.content[0].text).toBe(
    'ok',
  );
});

test('malformed JSON and JSON-RPC are refused with the cause', async () => {
  const { gateway, client } = await setup();
  const call = (params) => `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`;
  for (const [body, code, message] of [
    ['', -32700, /text ends/],
    ['{"jsonrpc":"2.0",', -32700, /expected a key/],
    ['{"jsonrpc":"2.0","id":1,"method":"ping"} x', -32700, /position 41/],
    ['null', -32600, /object/],
    ['[]', -32600, /batch/],
    ['{"id":1,"method":"ping"}', -32600, /jsonrpc/],
    ['{"jsonrpc":"2.0","id":1}', -32600, /method/],
    ['{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600, /"id"/],
    [call('[]'), -32600, /params/],
    [call('{"name":"fx_echo","_meta":1}'), -32602, /_meta/],
    [call(`{"name":"fx_echo","arguments":{"a":${'['.repeat(300)}${']'.repeat(300)}}}`), -32600, /jsonDepth/],
  ]) {
    const { status, error } = await client.send(body);
    expect([status, error.code], body).toStrictEqual([400, code]);
    expect(error.message).toMatch(message);
  }
  expect((await client.send(call('{"name":1}'))).error.code).toBe(-32602);
  expect((await client.send(call('{"name":"fx_echo","arguments":[]}'))).error.code).toBe(-32602);
  expect(gateway.received('tools/call')).toStrictEqual([]);
});

test('a request that a server could read otherwise than the gateway did gets 400', async () => {
  const { gateway, client } = await setup();
  for (const params of [
    '{"name":"fx_echo","name":"fx_write"}',
    '{"name":"fx_echo","n\\u0061me":"fx_write"}',
    '{"name":"fx_echo","Name":"write"}',
    '{"name":"fx_echo","argumentſ":{}}',
    '{"name":"fx_echo","arguments":{"a":[{"b":1,"b":2}]}}',
    '{"name":"fx_echo","_meta":{"ProgressToken":1}}',
    '{"name":"fx_echo"},"METHOD":"other"',
  ]) {
    expect(
      (await client.send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`)).status,
      params,
    ).toBe(400);
  }
  expect(gateway.received('tools/call')).toStrictEqual([]);
});

test('an id comes back with its value and type', async () => {
  const { client } = await setup();
  for (const id of ['0', '"0"', '""', '-1', '9007199254740993', '"é\\n"']) {
    const { text } = await client.send(
      `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"fx_echo"}}`,
    );
    expect(text).toContain(`"id":${id},"result"`);
  }
});

test('a batch is answered only for 2025-03-26', async () => {
  const { client } = await setup();
  await client.listTools();
  const batch = [
    { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'fx_echo', arguments: { text: 'one' } } },
    { jsonrpc: '2.0', method: 'notifications/initialized' },
    { jsonrpc: '2.0', id: 2, method: 'nothing' },
  ];
  expect((await client.send(batch)).messages[0]).toMatchObject([
    { id: 1, result: { content: [{ text: 'one' }] } },
    { id: 2, error: { code: -32601 } },
  ]);
  expect((await client.send(batch, { headers: { 'mcp-protocol-version': '2025-06-18' } })).status).toBe(400);
});

test("a request is served under its own token's grant, whatever its session id", async () => {
  const { gateway, client } = await setup();
  const reader = createClient(gateway, await gateway.createToken(['fx:read']));
  await client.initialize();

  reader.session = client.session;
  expect(await reader.listNames()).toStrictEqual(['fx_echo']);
  expect((await client.send(undefined, { method: 'DELETE' })).status).toBe(204);
  expect(await client.callText('fx_write')).toBe('written');
  client.session = 'nonsense';
  expect(await client.callText('fx_write')).toBe('written');
});

test('a thousand abandoned sessions start no process', async () => {
  const { gateway, client } = await setup();
  const before = await client.callText('fx_about');
  const sessions = new Set();
  for (let round = 0; round < 50; round++) {
    const answers = await Promise.all(Array.from({ length: 20 }, () => client.initialize()));
    for (const { headers } of answers) sessions.add(headers['mcp-session-id']);
  }
  expect(sessions.size).toBe(1000);
  expect(await client.callText('fx_about')).toBe(before);
  expect(gateway.received('initialize')).toHaveLength(1);
});

test.each(ERAS)("a %s client's streams are told of the list changes that its grant can see", async (era) => {
  const { gateway, token, client } = await setup({
    config: { mcpServers: { fx: fixture({ era }, { pin: 'warn' }) } },
  });
  const listener = createClient(gateway, token, { era });
  if (era === 'legacy') await listener.initialize();
  await listener.listTools();
  const streams = [await listener.listen(), await listener.listen()];
  const blind = await createClient(gateway, await gateway.createToken(['fx:read']), { era }).listen();

  await client.call('fx_setTools', { tools: ['echo', 'fresh'] });

  for (const stream of streams) {
    expect([stream.status, stream.headers['content-type']]).toStrictEqual([200, 'text/event-stream']);
    await expect.poll(stream.methods).toContain('notifications/tools/list_changed');
  }
  expect(await listener.listNames()).toStrictEqual(['fx_echo', 'fx_fresh']);
  await gateway.stop();
  expect((await blind.done).text).not.toContain('list_changed');
});

test('a method that MCP does not use gets 405', async () => {
  const { gateway, token } = await setup();
  for (const [method, accept] of [['PUT'], ['HEAD'], ['GET', 'application/json']]) {
    const { status, headers } = await send(gateway, '/mcp', {
      method,
      headers: { authorization: `Bearer ${token}`, accept },
    });
    expect([status, headers.allow]).toStrictEqual([405, 'GET, POST, DELETE, OPTIONS']);
  }
});

test('a request passes intact only up to limits.requestBytes', async () => {
  const { gateway, client } = await setup({
    config: { mcpServers: { fx: fixture() }, limits: { requestBytes: 8_000_000 } },
  });
  const text = 'é😀"\n'.repeat(700_000);
  expect((await client.callText('fx_echo', { text })) === text).toBe(true);

  for (const headers of [{}, { 'transfer-encoding': 'chunked' }]) {
    const { status, error } = await client.call('fx_echo', { text: text + text }, { headers });
    expect([status, error.message]).toStrictEqual([413, expect.stringContaining('limits.requestBytes')]);
  }
  expect(gateway.received('tools/call')).toHaveLength(1);
});

test('a slow call is kept alive for over ten minutes', async () => {
  const gateway = await setupClockedGateway({
    config: { mcpServers: { fx: fixture({}, { timeoutMs: 900_000 }) } },
  });
  const client = createClient(gateway, await gateway.createToken());
  const slow = await client.start('tools/call', { name: 'fx_hold', arguments: { key: 'slow' } });
  const plain = await client.start(
    'tools/call',
    { name: 'fx_hold', arguments: { key: 'plain' } },
    { headers: { accept: 'application/json' } },
  );
  expect(slow.headers).toMatchObject({ 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' });
  await expect.poll(() => gateway.received('tools/call')).toHaveLength(2);

  for (let beat = 0; beat < 44; beat++) gateway.clock.advance(15_000);
  await client.call('fx_release', { key: 'slow' });
  await client.call('fx_release', { key: 'plain' });

  const { text, result } = await slow.done;
  expect(text.match(/^: /gm)).toHaveLength(45);
  expect(result.content[0].text).toBe('slow');
  expect((await plain.done).result.content[0].text).toBe('plain');
});
