import { expect, test } from 'vitest';
import { connect } from '../../harness/full.js';
import { fixture, setupClockedGateway } from '../../harness/gateway.js';
import { startRemoteServer } from '../../harness/remote-server.js';

const reply = (response, status, message, headers = {}) =>
  response
    .writeHead(status, { 'content-type': 'application/json', ...headers })
    .end(JSON.stringify({ jsonrpc: '2.0', ...message }));
const UNKNOWN_FIELD = { code: -32603, message: 'Unrecognized field "form"' };
const FLAGLESS = { elicitation: {}, sampling: {} };

/** One gateway, with a server for each named way to answer. */
async function setupRemotes(intercepts, options = {}) {
  const remotes = {};
  const mcpServers = {};
  for (const [name, intercept] of Object.entries(intercepts)) {
    remotes[name] = Object.assign(await startRemoteServer({ ...options }), { intercept });
    mcpServers[name] = { url: remotes[name].url };
  }
  const gateway = await setupClockedGateway({ config: { mcpServers } });
  const client = await connect(gateway, await gateway.createToken(), 'modern');
  return { remotes, gateway, client };
}

test('a legacy server is served however it fails to answer the probe', async () => {
  const onProbe = (answer) => (entry, response) => entry.method === 'server/discover' && answer(response);
  const withStatus = (status) => onProbe((response) => response.writeHead(status).end());
  const { remotes, gateway, client } = await setupRemotes({
    s500: withStatus(500),
    s401: withStatus(401),
    s403: withStatus(403),
    broken: onProbe((response) => response.destroy()),
    nameless: onProbe((response) => reply(response, 200, { id: null, error: UNKNOWN_FIELD })),
    silent: onProbe(() => true),
  });
  await expect.poll(() => remotes.silent.received()).not.toHaveLength(0);
  gateway.clock.advance(3000);

  for (const name of Object.keys(remotes)) expect(await client.callText(`${name}_echo`)).toBe('full');
  await expect.poll(() => remotes.silent.received('server/discover')[0].hungUp).toBe(true);
});

test('a modern server that answers the probe late is served as modern', async () => {
  const held = [];
  const { remotes, gateway, client } = await setupRemotes(
    { slow: ({ method }, response) => method === 'server/discover' && held.push(response) },
    { era: 'modern' },
  );
  await expect.poll(() => held).toHaveLength(1);
  gateway.clock.advance(3000);
  await expect.poll(() => remotes.slow.received('initialize')).not.toHaveLength(0);
  reply(held[0], 200, { id: 1, result: { supportedVersions: ['2026-07-28'], capabilities: { tools: {} } } });

  expect(await client.callText('slow_echo')).toBe('full');
  expect(remotes.slow.received('server/discover')).toHaveLength(1);
});

test('a failed probe of a modern server is reported, and the next attempt probes again', async () => {
  const { remotes, gateway, client } = await setupRemotes(
    {
      down: ({ method }, response) => method === 'server/discover' && response.writeHead(500).end('No pool'),
    },
    { era: 'modern' },
  );
  await expect.poll(() => gateway.stdout).toMatch(/HTTP 500: "No pool".*Header mismatch/);
  remotes.down.intercept = undefined;
  await expect.poll(() => client.callText('down_echo')).toBe('full');
});

test('a remote server that refuses unknown capability fields is offered as much as it takes', async () => {
  const refuse = (pattern, answer) => (entry, response) =>
    entry.method === 'initialize' && pattern.test(entry.raw) && answer(response, entry);
  const inBand = (response, { id }) =>
    reply(response, 200, { id, error: UNKNOWN_FIELD }, { 'mcp-session-id': 'refused' });
  const { remotes, client } = await setupRemotes({
    rpc: refuse(/"form"/, inBand),
    s400: refuse(/"form"/, (response) => response.writeHead(400).end('Invalid message format')),
    s500: refuse(/"form"/, (response) => response.writeHead(500).end()),
    oldest: refuse(/"elicitation"|2025-11-25/, inBand),
  });

  for (const [name, remote] of Object.entries(remotes)) {
    expect(await client.callText(`${name}_echo`)).toBe('full');
    const { params, headers } = remote.received('initialize').at(-1);
    expect(params.capabilities).toStrictEqual(name === 'oldest' ? {} : FLAGLESS);
    expect(headers['mcp-session-id']).toBeUndefined();
  }
});

test('an outage during the handshake costs no capability', async () => {
  let outages = 1;
  const { remotes, client } = await setupRemotes({
    full: ({ method }, response) => method === 'initialize' && outages-- > 0 && response.writeHead(503).end(),
  });
  await expect.poll(() => client.callText('full_echo')).toBe('full');
  expect(remotes.full.received('initialize').at(-1).params.capabilities).toHaveProperty('elicitation.url');
});

test.each(['own', 'null'])(
  'a local server that refuses unknown capability fields under the %s id is served',
  async (refusalID) => {
    const gateway = await setupClockedGateway({ config: { mcpServers: { fx: fixture({ refusalID }) } } });
    const client = await connect(gateway, await gateway.createToken(), 'modern');
    expect(await client.callText('fx_echo', { text: 'hi' })).toBe('hi');
    expect(gateway.received('initialize').at(-1).params.capabilities).toStrictEqual(FLAGLESS);
  },
);

test('an empty cursor leads to the next page only on a modern server that has one', async () => {
  const page = (name, nextCursor) => ({
    result: { tools: [{ name, inputSchema: { type: 'object' } }], nextCursor },
  });
  const paged = (second) => (entry, response) =>
    entry.method === 'tools/list' &&
    reply(response, 200, { id: entry.id, ...(entry.params.cursor === '' ? second : page('a', '')) });
  const modern = await setupRemotes(
    { more: paged(page('b')), again: paged(page('a', '')), refuses: paged({ error: UNKNOWN_FIELD }) },
    { era: 'modern' },
  );
  expect(await modern.client.listNames()).toStrictEqual(['more_a', 'more_b', 'again_a', 'refuses_a']);
  expect(modern.gateway.stderr).not.toContain('gatehouse: ');

  const legacy = await setupRemotes({ old: paged(page('b')) });
  expect(await legacy.client.listNames()).toStrictEqual(['old_a']);
});
