import { expect, test } from 'vitest';
import { ABLE, connect, FORM, setupFullInProcess, textOf } from '../../harness/full.js';
import { setupClockedGateway } from '../../harness/gateway.js';
import { startRemoteServer } from '../../harness/remote-server.js';

const JSON_TYPE = { 'content-type': 'application/json' };
const STREAM_TYPE = { 'content-type': 'text/event-stream' };
const toEvent = (message) => `data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`;

/** A legacy server that intercepts from its first request on. */
async function setupRemote(intercept, { options = {}, limits = {} } = {}) {
  const remote = await startRemoteServer(options);
  remote.intercept = intercept;
  const gateway = await setupClockedGateway({
    config: { mcpServers: { full: { url: remote.url, pin: 'warn' } }, limits },
  });
  const client = await connect(gateway, await gateway.createToken(), 'legacy', ABLE);
  await client.listTools();
  return { remote, gateway, client };
}

/** Takes over the GET stream, for a test to write on. */
function holdStream(held) {
  return ({ verb }, response) => {
    if (verb !== 'GET') return false;
    held.stream = response.writeHead(200, STREAM_TYPE);
    response.flushHeaders();
    return true;
  };
}

test("a call's own error under HTTP 400 or 404 is its final answer", async () => {
  const { remote, connect: connectAs, received } = await setupFullInProcess('http legacy');
  const client = await connectAs('legacy');
  const cases = [
    [400, { code: -32603, message: 'Sent, but the browser session then crashed' }],
    [404, { code: -32602, message: 'No such ticket' }],
  ];
  for (const [status, error] of cases) {
    remote.intercept = ({ method, id }, response) =>
      method === 'tools/call' &&
      response.writeHead(status, JSON_TYPE).end(JSON.stringify({ jsonrpc: '2.0', id, error }));
    expect((await client.call('full_echo')).error).toStrictEqual(error);
  }
  expect([received('tools/call').length, received('initialize').length]).toStrictEqual([cases.length, 1]);
});

test("a question from a call whose connection broke does not go to another grant's call", async () => {
  const held = {};
  const { remote, gateway, client } = await setupRemote(
    (entry, response) =>
      holdStream(held)(entry, response) || (entry.params?.name === 'echo' && response.destroy()),
  );
  const other = await connect(gateway, await gateway.createToken(), 'legacy', ABLE);
  expect(await client.callText('full_echo')).toMatch(/may or may not have run/);
  const call = await other.start('tools/call', {
    name: 'full_hold',
    arguments: { key: 'k' },
    _meta: { progressToken: 1 },
  });

  held.stream.write(toEvent({ id: 'late', ...FORM }));
  const refusal = () => remote.received().find(({ id }) => id === 'late');
  await expect.poll(() => refusal() || call.methods().includes(FORM.method)).toBeTruthy();
  await other.call('full_release', { key: 'k' });
  expect((await call.done).text).not.toContain(FORM.method);
});

test("a server's flood of requests holds few connections for a limited time", async () => {
  const held = {};
  const isPong = ({ id }) => id === 'ping';
  const { remote, gateway, client } = await setupRemote(
    (entry, response) => holdStream(held)(entry, response) || isPong(entry),
  );
  const pongs = () => remote.received().filter(isPong);
  held.stream.write(toEvent({ id: 'ping', method: 'ping' }).repeat(60));
  await expect.poll(() => pongs().length).toBeGreaterThan(0);
  expect(await client.callText('full_echo')).toBe('full');
  expect(pongs().length).toBeLessThanOrEqual(32);

  await expect.poll(() => pongs().length).toBe(32);
  gateway.clock.advance(30_000);
  await expect.poll(() => [pongs().length, pongs()[0].hungUp]).toStrictEqual([60, true]);
});

test('a stream of changes that was refused for the moment is asked for again, ever more slowly', async () => {
  let isDown = true;
  const { remote, gateway, client } = await setupRemote(
    ({ verb }, response) => isDown && verb === 'GET' && response.writeHead(503).end(),
  );
  const attempts = () => remote.received().filter(({ verb }) => verb === 'GET').length;
  const tick = () => gateway.clock.advance(500) ?? attempts();
  const startedAt = gateway.clock.now();
  await expect.poll(tick, { interval: 2 }).toBe(4);
  expect(gateway.clock.now() - startedAt).toBeGreaterThan(10_000);

  isDown = false;
  await expect.poll(tick, { interval: 2 }).toBe(5);
  const stream = await client.listen();
  await client.call('full_add', { family: 'prompts', item: { name: 'new' } });
  await expect.poll(stream.methods).toContain('notifications/prompts/list_changed');
});

test('the list of a remote server whose announcements cannot arrive is read again in time', async () => {
  const { gateway, client } = await setupRemote(undefined, { options: { noStream: true } });
  await client.call('full_add', { family: 'tools', item: { name: 'new', inputSchema: { type: 'object' } } });
  gateway.clock.advance(61_000);
  await expect.poll(client.listNames, { timeout: 3000 }).toContain('full_new');
});

test('a question on a session that has been given up is refused, since no answer could reach it', async () => {
  const { remote, client } = await setupRemote(undefined, { options: { noStream: true } });
  const slow = {};
  remote.intercept = ({ params, id }, response) =>
    params?.name === 'hold' && Object.assign(slow, { id, stream: response.writeHead(200, STREAM_TYPE) });
  const calling = client.start('tools/call', { name: 'full_hold' });
  await expect.poll(() => slow.id).toBeDefined();
  remote.forgetSessions();
  expect(await client.callText('full_echo')).toBe('full');

  slow.stream.write(toEvent({ id: 'late', ...FORM }));
  const call = await calling;
  await expect
    .poll(() => remote.received().some(({ id }) => id === 'late') || call.messages.length > 0)
    .toBe(true);
  expect(call.messages).toStrictEqual([]);
  slow.stream.end(toEvent({ id: slow.id, result: { content: [{ type: 'text', text: 'done' }] } }));
  expect(textOf(await call.done)).toBe('done');
});

test('pages of a list are read only up to a total size', async () => {
  const description = 'x'.repeat(4_000_000);
  const { remote, gateway } = await setupRemote(({ method, id, params }, response) => {
    if (method !== 'prompts/list') return false;
    const page = Number(params.cursor ?? 0) + 1;
    const result = {
      prompts: [{ name: 'same', description }],
      nextCursor: page < 12 ? `${page}` : undefined,
    };
    return response.writeHead(200, JSON_TYPE).end(JSON.stringify({ jsonrpc: '2.0', id, result }));
  });
  expect(remote.received('prompts/list').length).toBeLessThan(12);
  await expect.poll(() => gateway.stderr).toMatch(/prompts.*the rest are left out/);
});

test('many calls at once over HTTP+SSE draw no warning from Node', async () => {
  const { gateway, remote, connect: connectAs, received } = await setupFullInProcess('sse legacy');
  const client = await connectAs('modern');
  await client.listTools();
  const posts = [];
  remote.intercept = ({ method }, response) => method === 'tools/call' && posts.push(response);
  const calls = Array.from({ length: 12 }, () => client.call('full_echo'));
  await expect.poll(() => received('tools/call')).toHaveLength(12);
  for (const response of posts) response.writeHead(500).end();
  await Promise.all(calls);
  await gateway.stop();
  expect(gateway.stderr).not.toContain('Warning');
});

test.each([400, 405])(
  'a JSON-RPC error under HTTP %i to the first POST still leads to HTTP+SSE',
  async (status) => {
    const body = JSON.stringify({ jsonrpc: '2.0', id: null, error: { code: -32000, message: 'Not here' } });
    const { client } = await setupRemote(
      ({ verb, path }, response) =>
        verb === 'POST' && path === '/mcp' && response.writeHead(status, JSON_TYPE).end(body),
      { options: { sse: true } },
    );
    expect(await client.callText('full_echo')).toBe('full');
  },
);

test('a reading of a list that takes too long is cancelled', async () => {
  const { remote, gateway, client } = await setupRemote(undefined);
  const before = remote.received('prompts/list').length;
  const reading = () => remote.received('prompts/list')[before];
  remote.intercept = ({ method }) => method === 'prompts/list';
  await client.call('full_add', { family: 'prompts', item: { name: 'new' } });
  await expect.poll(reading).toBeDefined();
  gateway.clock.advance(120_000);
  await expect.poll(() => gateway.stderr).toMatch(/keeps its earlier list of prompts.*did not answer/);
  await expect.poll(() => reading().hungUp).toBe(true);
});

test("a subscription gets a modern server's own verdict", async () => {
  const { remote, client } = await setupRemote(undefined, { options: { era: 'modern' } });
  const verdicts = [
    (id) => ({ id, error: { code: -32602, message: 'Not that one' } }),
    (id) => ({
      method: 'notifications/subscriptions/acknowledged',
      params: { notifications: {}, _meta: { 'io.modelcontextprotocol/subscriptionId': id } },
    }),
  ];
  for (const verdict of verdicts) {
    remote.intercept = ({ method, id }, response) =>
      method === 'subscriptions/listen' &&
      (response.writeHead(200, STREAM_TYPE).write(toEvent(verdict(id))) || true);
    expect((await client.request('resources/subscribe', { uri: 'note://shared' })).error?.code).toBe(-32602);
  }
});

test('a modern stream of changes that keeps failing is asked for ever more slowly', async () => {
  const { remote, gateway } = await setupRemote(
    ({ method }, response) => method === 'subscriptions/listen' && response.writeHead(503).end(),
    { options: { era: 'modern' } },
  );
  const startedAt = gateway.clock.now();
  const tick = () => gateway.clock.advance(100) ?? remote.received('subscriptions/listen').length;
  await expect.poll(tick, { interval: 2 }).toBeGreaterThanOrEqual(5);
  expect(gateway.clock.now() - startedAt).toBeGreaterThan(12_000);
});

test('a server that fails its list of prompts, or never answers it, still serves its tools', async () => {
  for (const fail of [(response) => response.writeHead(500).end(), () => true]) {
    const remote = await startRemoteServer();
    remote.intercept = ({ method }, response) => method === 'prompts/list' && fail(response);
    const gateway = await setupClockedGateway({ config: { mcpServers: { full: { url: remote.url } } } });
    await expect.poll(() => remote.received('prompts/list').length).toBeGreaterThan(0);
    gateway.clock.advance(30_000);
    await expect.poll(() => gateway.stderr).toMatch(/has its prompts left out/);
    const client = await connect(gateway, await gateway.createToken(), 'legacy', ABLE);
    expect(await client.callText('full_echo')).toBe('full');
  }
});

test('an https URL of a server without TLS is answered with the fix', async () => {
  const remote = await startRemoteServer();
  const url = remote.url.replace('http:', 'https:');
  const gateway = await setupClockedGateway({ config: { mcpServers: { full: { url } } } });
  await expect.poll(() => gateway.stdout).toMatch(/does not speak TLS, so try http:/);
});
