import { expect, test } from 'vitest';
import {
  ACCEPT,
  askTool,
  connect,
  converse,
  FORM,
  setupFull,
  setupFullInProcess,
  textOf,
} from '../../harness/full.js';
import { setupClockedGateway, setupGateway } from '../../harness/gateway.js';
import { ERAS } from '../../harness/mcp.js';
import { startRemoteServer } from '../../harness/remote-server.js';

const REMOTES = ['http legacy', 'http modern', 'sse legacy'];
const onCall = (answer) => (entry, response) =>
  entry.method === 'tools/call' && (answer(response, entry) ?? true);

test.each(REMOTES)("over %s, the configured headers arrive in place of the client's", async (transport) => {
  const {
    connect: connectAs,
    received,
    token,
  } = await setupFull(transport, { entry: { headers: { Authorization: 'Bearer theirs', 'X-Key': 'k' } } });
  for (const era of ERAS) {
    const headers = {
      cookie: 'private',
      'x-custom': 'private',
      'mcp-param-extra': 'private',
      'user-agent': 'private',
    };
    expect(textOf(await (await connectAs(era)).call('full_echo', { text: 'hi' }, { headers }))).toBe('hi');
  }
  for (const { headers } of received())
    expect(headers).toMatchObject({ authorization: 'Bearer theirs', 'x-key': 'k' });
  expect(JSON.stringify(received())).not.toMatch(new RegExp(`private|${token}`));
  expect(received('server/discover')).toHaveLength(1);
});

test('the Mcp headers always agree with the body, in both directions', async () => {
  const { connect: connectAs, received } = await setupFullInProcess('http modern');
  const [modern, legacy] = [await connectAs('modern'), await connectAs('legacy')];
  const encoded = `=?base64?${Buffer.from('süd\n').toString('base64')}?=`;

  for (const [args, region] of [
    [{ region: 'west' }, 'east'],
    [{ region: 'west' }, undefined],
    [{}, 'west'],
  ]) {
    const { status, error } = await modern.call('full_regional', args, {
      headers: { 'mcp-param-region': region },
    });
    expect([status, error.code]).toStrictEqual([400, -32020]);
  }
  await modern.call('full_regional', { region: 'süd\n' }, { headers: { 'mcp-param-region': encoded } });
  await legacy.call('full_regional', { region: 'west' });

  const common = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': 'regional' };
  expect(received('tools/call').map(({ headers }) => headers)).toMatchObject([
    { ...common, 'mcp-param-region': encoded },
    { ...common, 'mcp-param-region': 'west' },
  ]);
});

test.each(REMOTES)(
  "over %s, a server's restart fails only the calls made while it is down",
  async (transport) => {
    const { remote, connect: connectAs, received } = await setupFullInProcess(transport);
    const client = await connectAs('legacy');
    const names = await client.listNames();

    for (let restart = 0; restart < 2; restart++) {
      await remote.stop();
      expect(await client.callText('full_echo')).toMatch(/^unavailable: .*not sent/);
      expect(await client.listNames()).toStrictEqual(names);
      await remote.start();
      expect(await client.callText('full_echo')).toBe('full');
    }
    expect(received('tools/call')).toHaveLength(2);
  },
);

test.each([404, 400])(
  'calls that meet a lost session, told by %i, share one new session',
  async (lostStatus) => {
    const {
      remote,
      connect: connectAs,
      received,
    } = await setupFullInProcess('http legacy', { options: { lostStatus, noStream: true } });
    const client = await connectAs('modern');
    await client.listTools();
    remote.forgetSessions();

    const texts = ['a', 'b', 'c', 'd'];
    expect(await Promise.all(texts.map((text) => client.callText('full_echo', { text })))).toStrictEqual(
      texts,
    );
    expect(received('initialize')).toHaveLength(2);
  },
);

test('a server that comes back in the other era is probed again', async () => {
  const { remote, connect: connectAs } = await setupFullInProcess('http legacy', {
    options: { noStream: true },
  });
  const client = await connectAs('legacy');
  for (const era of ['legacy', 'modern', 'legacy']) {
    await client.listTools();
    remote.options.era = era;
    remote.forgetSessions();
    expect(await client.callText('full_echo', { text: era })).toBe(era);
  }
});

test('a 401, a 429, a 5xx or silence throughout the handshake says nothing of the era', async () => {
  const remotes = await Promise.all([401, 429, 503, 0].map(() => startRemoteServer({ era: 'modern' })));
  for (const [index, status] of [401, 429, 503, 0].entries())
    remotes[index].intercept = (_, response) => !status || response.writeHead(status).end();
  const mcpServers = Object.fromEntries(
    remotes.map(({ url }, index) => [`s${index}`, { url, startupTimeoutMs: 5000 }]),
  );
  const gateway = await setupClockedGateway({ config: { mcpServers } });
  const client = await connect(gateway, await gateway.createToken(), 'modern');
  await expect.poll(() => remotes.every((remote) => remote.received().length > 0)).toBe(true);
  // The three answers must have been read before the time is up.
  await expect
    .poll(async () => (await gateway.run('status', '--json')).stdout)
    .toMatch(/servers auth s0.*HTTP 429.*HTTP 503/s);
  gateway.clock.advance(5000);
  await expect
    .poll(() => gateway.stdout)
    .toMatch(/0 of 4[\s\S]*servers auth s0[\s\S]*HTTP 429[\s\S]*HTTP 503[\s\S]*startupTimeoutMs/);

  for (const remote of remotes) remote.intercept = undefined;
  gateway.clock.advance(30_000);
  for (const [index, remote] of remotes.entries()) {
    await expect.poll(() => client.callText(`s${index}_echo`)).toBe('full');
    expect(remote.received('tools/call')[0].headers['mcp-protocol-version']).toBe('2026-07-28');
  }
});

test("a server's refusal, fault or broken answer becomes one tool error", async () => {
  const {
    remote,
    connect: connectAs,
    received,
  } = await setupFullInProcess('http modern', { limits: { upstreamMessageBytes: 50_000 } });
  const client = await connectAs('modern');
  const json = { 'content-type': 'application/json' };
  const stream = { 'content-type': 'text/event-stream' };
  const cases = [
    [(response) => response.writeHead(401).end(), /^sign_in_required: /],
    [(response) => response.writeHead(403).end(), /^unavailable: .*403/],
    [(response) => response.writeHead(429, { 'retry-after': '9' }).end(), /^unavailable: .*429.*9/],
    [(response) => response.writeHead(500).end(), /^unavailable: .*500/],
    [(response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<html>'), /^bad_reply: /],
    [(response) => response.destroy(), /^unavailable: .*may or may not have run/],
    [
      (response) => response.writeHead(200, stream).end(': nothing\n\n'),
      /^unavailable: .*may or may not have run/,
    ],
    [(response) => response.writeHead(200, json).end(`{"a":"${'x'.repeat(99_000)}"}`), /^too_large: /],
    [(response) => response.writeHead(200, stream).end(`${'data: x\n'.repeat(99_000)}\n`), /^too_large: /],
  ];
  for (const [answer, text] of cases) {
    remote.intercept = onCall(answer);
    const done = await client.call('full_echo');
    expect([done.status, done.result.isError, textOf(done)]).toStrictEqual([
      200,
      true,
      expect.stringMatching(text),
    ]);
  }
  expect(received('tools/call')).toHaveLength(cases.length);
  expect(received('server/discover')).toHaveLength(1);
});

test.each(ERAS)(
  "a server's sign-in challenge in mid-round reaches a %s client as a tool result",
  async (era) => {
    const { remote, connect: connectAs } = await setupFullInProcess('http modern');
    const done = await converse(await connectAs(era), 'tools/call', askTool(FORM), () => {
      remote.intercept = onCall((response) =>
        response.writeHead(401, { 'www-authenticate': 'Bearer realm="theirs"' }).end(),
      );
      return { result: ACCEPT };
    });
    expect([done.status, done.headers['www-authenticate']]).toStrictEqual([200, undefined]);
    expect(textOf(done)).toMatch(/^sign_in_required: .*servers auth full/);
  },
);

test('a cancellation reaches a server in the form that its era expects', async () => {
  for (const era of ERAS) {
    const { connect: connectAs, received } = await setupFullInProcess(`http ${era}`);
    const held = await (await connectAs('modern')).start('tools/call', {
      name: 'full_hold',
      arguments: { key: 'k' },
      _meta: { progressToken: 1 },
    });
    await expect.poll(held.methods).toStrictEqual(['notifications/progress']);
    held.hangUp();
    await expect
      .poll(() => [received('tools/call')[0].hungUp, received('notifications/cancelled').length])
      .toStrictEqual([true, Number(era === 'legacy')]);
  }
});

test('an answer is taken up by GET when a legacy server closes its stream early', async () => {
  const { remote, connect: connectAs } = await setupFullInProcess('http legacy');
  let id = 0;
  remote.intercept = (entry, response) => {
    const send = (events) => response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events);
    if (entry.headers['last-event-id'] === 'e1')
      return send(`data: {"jsonrpc":"2.0","id":${id},\ndata: "result":{"content":[{"text":"resumed"}]}}\n\n`);
    if (entry.method !== 'tools/call') return false;
    id = entry.id;
    return send('id: e1\nretry: 1\ndata:\n\n');
  };
  expect(await (await connectAs('modern')).callText('full_echo')).toBe('resumed');
});

test('a redirect or an SSE endpoint is followed only within the origin', async () => {
  const [moved, away, astray, wrong, elsewhere] = await Promise.all(
    [{}, {}, { sse: true }, {}, {}].map(startRemoteServer),
  );
  moved.intercept = ({ path }, response) =>
    path === '/mcp' && response.writeHead(307, { location: '/mcp/' }).end();
  away.intercept = (_, response) => response.writeHead(307, { location: elsewhere.url }).end();
  wrong.intercept = (_, response) => response.writeHead(404).end();
  astray.options.endpoint = elsewhere.url;
  const entries = Object.entries({ moved, away, astray, wrong }).map(([name, { url }]) => [
    name,
    { url, headers: { 'X-Key': 'k' } },
  ]);
  const gateway = await setupGateway({ config: { mcpServers: Object.fromEntries(entries) } });

  expect(await (await connect(gateway, await gateway.createToken(), 'modern')).callText('moved_echo')).toBe(
    'full',
  );
  await expect
    .poll(() => gateway.stdout)
    .toMatch(
      /"away".*redirects elsewhere[\s\S]*"astray".*another origin[\s\S]*"wrong".*no MCP server answers/,
    );
  expect(elsewhere.received()).toStrictEqual([]);

  expect(await gateway.stop()).toBe(0);
  expect(moved.received().at(-1).verb).toBe('DELETE');
});
