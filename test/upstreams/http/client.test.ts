import { randomBytes } from 'node:crypto';
import { brotliCompressSync, createGzip, deflateSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { connect, setupFullInProcess } from '../../harness/full.js';
import { setupClockedGateway } from '../../harness/gateway.js';
import { startRemoteServer } from '../../harness/remote-server.js';

const [JSON_TYPE, STREAM_TYPE] = ['application/json', 'text/event-stream'];
const toAnswer = (id, text) =>
  JSON.stringify({ jsonrpc: '2.0', id, result: { content: [{ type: 'text', text }] } });

/** `answered` makes a call that the server answers in the given way, and resolves to what the client gets. */
async function setupAnswers(transport, setup = {}) {
  const { remote, connect: connectAs } = await setupFullInProcess(transport, setup);
  const client = await connectAs('modern');
  function intercept(answer) {
    remote.intercept = ({ method, id }, response) =>
      method === 'tools/call' && (answer(response, id) ?? true);
  }
  const answered = (answer) => intercept(answer) ?? client.callText('full_echo');
  return { remote, client, intercept, answered };
}

const compressed = (type, coding, pack, text) => (response, id) =>
  response
    .writeHead(200, { 'content-type': type, 'content-encoding': coding })
    .end(pack(type === JSON_TYPE ? toAnswer(id, text) : `data: ${toAnswer(id, text)}\n\n`));

test.each([
  [{}, /^gatehouse\/\d/],
  [{ 'User-Agent': 'mine' }, /^mine$/],
])('with the headers %j, every request has a User-Agent', async (headers, agent) => {
  const { remote, client } = await setupAnswers('http legacy', { entry: { headers } });
  expect(await client.callText('full_echo')).toBe('full');
  for (const entry of remote.received()) expect(entry.headers['user-agent']).toMatch(agent);
});

test('a compressed answer or stream is read, and limited by its size after decompression', async () => {
  const { answered } = await setupAnswers('http modern', { limits: { upstreamMessageBytes: 1_000_000 } });
  const long = randomBytes(300_000).toString('hex');
  for (const type of [JSON_TYPE, STREAM_TYPE]) {
    for (const [coding, pack] of Object.entries({
      gzip: gzipSync,
      br: brotliCompressSync,
      deflate: deflateSync,
    }))
      expect(await answered(compressed(type, coding, pack, 'hi'))).toBe('hi');
    expect((await answered(compressed(type, 'gzip', gzipSync, long))) === long).toBe(true);
    expect(await answered(compressed(type, 'gzip', gzipSync, 'x'.repeat(3_000_000)))).toMatch(/^too_large: /);
  }
  expect(await answered(compressed(JSON_TYPE, 'gzip', String, 'hi'))).toMatch(/^bad_reply: .*decompressed/);
});

test('a stream that expands far past the limit is given up before its event ends', async () => {
  const { answered } = await setupAnswers('http modern', { limits: { upstreamMessageBytes: 50_000 } });
  const text = await answered((response) => {
    response.writeHead(200, { 'content-type': STREAM_TYPE, 'content-encoding': 'gzip' });
    response.write(gzipSync(`data: ${'x'.repeat(3_000_000)}`));
  });
  expect(text).toMatch(/^too_large: /);
});

test('an event of a compressed stream arrives while the stream is open', async () => {
  const { answered } = await setupAnswers('http modern');
  const text = await answered((response, id) => {
    const gzip = createGzip();
    gzip.pipe(response.writeHead(200, { 'content-type': STREAM_TYPE, 'content-encoding': 'gzip' }));
    gzip.write(`data: ${toAnswer(id, 'early')}\n\n`);
    gzip.flush();
  });
  expect(text).toBe('early');
});

/** Two servers, of which the first gives each new connection a cookie, and sets any that a call names. */
async function setupCookies(entry = {}) {
  const [sticky, other] = await Promise.all([startRemoteServer(), startRemoteServer()]);
  let nodes = 0;
  sticky.intercept = ({ method, params }, response) => {
    const cookie = method === 'initialize' ? `node=${++nodes}; Path=/; HttpOnly` : params?.arguments?.set;
    if (cookie) response.setHeader('set-cookie', cookie);
  };
  const mcpServers = { sticky: { url: sticky.url, ...entry }, other: { url: other.url } };
  const gateway = await setupClockedGateway({ config: { mcpServers } });
  async function connectGrant() {
    const client = await connect(gateway, await gateway.createToken(), 'modern');
    return async (set?, server = 'sticky') => {
      await client.call(`${server}_echo`, { set });
      return { sticky, other }[server].received('tools/call').at(-1).headers.cookie;
    };
  }
  return { gateway, connectGrant };
}

test("a balancer's cookie goes back to its own server until it expires", async () => {
  const { gateway, connectGrant } = await setupCookies({ headers: { Cookie: 'mine=1' } });
  const cookiesSent = await connectGrant();
  expect(await cookiesSent(['node=1; Max-Age=60', 'mine=2'])).toBe('mine=1; node=1');
  expect(await cookiesSent()).toBe('mine=1; node=1');
  expect(await cookiesSent(undefined, 'other')).toBeUndefined();
  gateway.clock.step(61_000);
  expect(await cookiesSent()).toBe('mine=1');
});

test('expired cookies leave room for new ones', async () => {
  const { gateway, connectGrant } = await setupCookies({ isolation: 'grant' });
  const cookiesSent = await connectGrant();
  const value = 'x'.repeat(4000);
  await cookiesSent([`old=${value}; Max-Age=60`]);
  gateway.clock.step(61_000);

  await cookiesSent([`new=${value}`]);

  expect(await cookiesSent()).toContain('new=');
});

test("a cookie that one grant's call earns never goes out with another's", async () => {
  for (const isolation of ['shared', 'grant']) {
    const { connectGrant } = await setupCookies({ isolation });
    const [first, second] = [await connectGrant(), await connectGrant()];
    await first(['login=ada', 'node=ada']);
    expect(await second()).toMatch(/^node=\d$/);
    if (isolation === 'grant') expect(await first()).toBe('node=ada; login=ada');
  }
});

test.each(['http modern', 'sse legacy'])(
  "over %s, a server's own reason for a refusal reaches the client without secrets",
  async (transport) => {
    const key = 'key-0123456789';
    const { answered } = await setupAnswers(transport, { entry: { headers: { 'X-API-Key': key } } });
    const cases = [
      [
        403,
        `{"error":{"message":"${key} is over its quota"}}`,
        'HTTP 403: "[secret:x-api-key] is over its quota"',
      ],
      [403, '<html><title>Blocked by policy</title><body>Noise', 'HTTP 403: "Blocked by policy"'],
      [401, '{"error":"invalid_token","error_description":"Revoked"}', '(HTTP 401): "Revoked". '],
      [406, 'Two\nlines', 'HTTP 406: "Two lines"'],
      [500, '{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":"No pool"}}', 'HTTP 500: "No pool"'],
      [502, 'x'.repeat(1_000_000), `HTTP 502: "${'x'.repeat(300)}"`],
    ];
    for (const [status, body, said] of cases)
      expect(await answered((response) => response.writeHead(status).end(body))).toContain(said);
  },
);

test('a refusal for lack of a scope names the scope', async () => {
  const { answered } = await setupAnswers('http modern');
  const challenge = 'Bearer error="insufficient_scope", error_description="No scope=here", scope="a:read b"';
  expect(
    await answered((response) => response.writeHead(403, { 'www-authenticate': challenge }).end()),
  ).toMatch(/^sign_in_required: .*the scope "a:read b".*"No scope=here"/);
});

test("an error with a null id in a call's own response is that call's answer", async () => {
  const { client, intercept } = await setupAnswers('http legacy');
  const error = { code: -32000, message: 'Quota exceeded' };
  const message = JSON.stringify({ jsonrpc: '2.0', id: null, error });
  for (const [type, body] of [
    [JSON_TYPE, message],
    [STREAM_TYPE, `data: ${message}\n\n`],
  ]) {
    intercept((response) => response.writeHead(200, { 'content-type': type }).end(body));
    expect((await client.call('full_echo')).error).toStrictEqual(error);
  }
});

const UNREADABLE = { code: -32700, message: 'Too deeply nested' };

test('on a single stream, an error with a null id answers the only call that it can be about', async () => {
  const { remote, client, intercept } = await setupAnswers('sse legacy');
  await client.call('full_echo');
  intercept((response) => {
    response.writeHead(202).end();
    remote.broadcast({ id: null, error: UNREADABLE });
  });
  expect((await client.call('full_echo')).error).toStrictEqual(UNREADABLE);
});

test('an error with a null id that may be about another message fails no call', async () => {
  const { remote, client, intercept } = await setupAnswers('sse legacy');
  const held = [];
  intercept((response, id) => held.push(id) && response.writeHead(202).end());
  const answer = (id) => remote.broadcast({ id, result: { content: [{ type: 'text', text: 'ran' }] } });

  const calls = [client.callText('full_echo'), client.callText('full_echo')];
  await expect.poll(() => held).toHaveLength(2);
  remote.broadcast({ id: null, error: UNREADABLE });
  answer(held[0]);
  remote.broadcast({ id: 'ours', method: 'ping' });
  remote.broadcast({ id: null, error: UNREADABLE });
  answer(held[1]);

  expect(await Promise.all(calls)).toStrictEqual(['ran', 'ran']);
});

test("an error with a null id on a session's own stream fails no call", async () => {
  const { remote, client, intercept } = await setupAnswers('http legacy');
  await client.call('full_echo');
  const held = [];
  intercept((response, id) =>
    held.push(() => compressed(JSON_TYPE, 'identity', String, 'ran')(response, id)),
  );
  const call = client.callText('full_echo');
  await expect.poll(() => held).toHaveLength(1);

  remote.broadcast({ id: null, error: UNREADABLE });
  remote.broadcast({ id: 'ours', method: 'ping' });
  await expect.poll(() => remote.received().some(({ id }) => id === 'ours')).toBe(true);
  held[0]();

  expect(await call).toBe('ran');
});
