import { once } from 'node:events';
import { request } from 'node:http';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { OWNER_ID as ME } from '../../src/store/tables.js';
import { setupGateway } from '../harness/gateway.js';
import { readDataFolder } from '../harness/leaks.js';
import { sendRaw, setupWebhooks } from './setup.js';

const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
const SANDBOX = {
  'content-security-policy': "sandbox; default-src 'none'",
  'x-content-type-options': 'nosniff',
};

/** A request whose head is sent, and whose body is yet to come. */
function begin({ port }, path, bytes) {
  const outgoing = request({
    host: '127.0.0.1',
    port,
    path,
    method: 'POST',
    headers: { 'content-length': bytes },
    agent: false,
  });
  outgoing.on('error', () => {}).flushHeaders();
  onTestFinished(() => void outgoing.destroy());
  return {
    outgoing,
    status: once(outgoing, 'response').then(
      ([{ statusCode }]) => statusCode,
      () => 0,
    ),
  };
}

test('an event that got its reply outlasts kill -9, byte for byte', async () => {
  const { gateway, inbox, url, post } = await setupWebhooks({ start: setupGateway });
  const path = '/pay//%2e%2e/../hook?x=%zz&x=a+b&';
  const headers = [
    ['X-Twice', '1'],
    ['Stripe-Signature', 't=1,v1=ab'],
    ['x-twice', 'é'],
  ];

  const { status, json } = await post(path, { method: 'PATCH', headers, body: EVERY_BYTE });
  await gateway.stop('SIGKILL');

  expect({ status, json }).toStrictEqual({
    status: 200,
    json: { received: true, eventId: expect.stringMatching(/^[0-9a-f]{16}$/), channelId: url.id },
  });
  const event = await inbox.readEvent(ME, json.eventId);
  expect(event).toMatchObject({ method: 'PATCH', path, state: 'pending' });
  expect(event.request.headers.slice(2, 5)).toStrictEqual(headers);
  expect(event.request.body).toStrictEqual(EVERY_BYTE);
});

test('a body is taken up to exactly 25 MiB', async () => {
  const { inbox, post } = await setupWebhooks();
  const body = Buffer.alloc(25 * 1024 * 1024 + 1, EVERY_BYTE);

  expect((await post('', { body })).status).toBe(413);
  const { json } = await post('', { body: body.subarray(1), headers: [['Transfer-Encoding', 'chunked']] });

  expect((await inbox.readEvent(ME, json.eventId)).request.body.equals(body.subarray(1))).toBe(true);
});

test("an event's credentials are never stored or shown in the clear", async () => {
  const { gateway, inbox, url, post, hookPath, answer } = await setupWebhooks({
    url: { signingSecret: 'hidden-4' },
  });
  const headers = [
    ['Authorization', 'Bearer hidden-1'],
    ['X-Vapi-Secret', 'hidden-2'],
    ['X-Original-URI', hookPath],
  ];
  const cookies = [
    ['Cookie', 'gatehouse-owner-1=ours; a=hidden-3; __Host-gatehouse-consent-x=ours'],
    ['Cookie', 'gatehouse-next=ours'],
  ];
  const { json } = await post('', { headers: [...headers, ...cookies, ['Idempotency-Key', 'k']] });
  const real = await inbox.readEvent(ME, json.eventId);
  await answer(real, { headers: [['Set-Cookie', 'b=hidden-5']] });

  expect(real.request.headers.slice(2, -2)).toStrictEqual([
    ...headers,
    ['Cookie', 'a=hidden-3'],
    ['Idempotency-Key', 'k'],
  ]);
  const shown = await inbox.showEvent(ME, json.eventId);
  expect(shown.request.headers.slice(2, -2).map(([, value]) => value)).toStrictEqual([
    '***',
    '***',
    '***',
    '***',
    'k',
  ]);
  expect(shown.answer.headers).toStrictEqual([['Set-Cookie', '***']]);
  const onDisk = readDataFolder(gateway);
  expect(onDisk.includes(json.eventId)).toBe(true);
  expect(['hidden-', '=ours', hookPath.slice(7)].filter((text) => onDisk.includes(text))).toStrictEqual([]);

  const ping = await post('', { body: `{"url":"${url.url}"}` });
  expect(String((await inbox.showEvent(ME, ping.json.eventId)).request.body)).toBe(
    `{"url":"${url.maskedURL}"}`,
  );
});

test('an event is refused unstored, with the cause', async () => {
  const { gateway, url, post, list } = await setupWebhooks({
    webhooks: { bodyBytes: 2000, eventsPerDay: 2, storedBytes: 3000, allowedPaths: ['/a', '/b'] },
    url: { allowedPaths: ['/a', '/c'] },
  });
  const refusal = (status, cause, headers = {}) => ({
    status,
    headers,
    json: { error: expect.stringContaining(cause) },
  });
  const large = 'x'.repeat(2001);

  for (const id of [url.id, '0'.repeat(32), ''])
    expect(await sendRaw(gateway, `/hooks/${id}`)).toMatchObject(refusal(404, 'not found'));
  expect(await post('/a', { method: 'OPTIONS' })).toMatchObject(
    refusal(405, 'POST', { allow: expect.stringContaining('PUT') }),
  );
  expect(await post('/b')).toMatchObject(refusal(403, 'allowed paths'));
  expect(await post('/c')).toMatchObject(refusal(403, 'webhooks.allowedPaths'));
  expect(await post('/a/%2e%2e/c')).toMatchObject(refusal(403, 'not allowed'));
  for (const headers of [[], [['Transfer-Encoding', 'chunked']]])
    expect(await post('/a', { headers, body: large })).toMatchObject(refusal(413, 'webhooks.bodyBytes'));
  expect(await post('/a', { headers: [['x', 'y'.repeat(33_000)]] })).toMatchObject(refusal(431, 'headers'));
  expect(await post('/a', { method: 'GET' })).toMatchObject({ status: 200, json: { channelId: url.id } });
  expect(await list()).toStrictEqual([]);

  expect((await post('/a', { body: large.slice(1000) })).status).toBe(200);
  expect(await post('/a', { body: large.slice(1) })).toMatchObject(
    refusal(503, 'webhooks.storedBytes', { 'retry-after': '60' }),
  );
  expect((await post('/a')).status).toBe(200);
  expect(await post('/a')).toMatchObject(
    refusal(429, 'webhooks.eventsPerDay', { 'retry-after': expect.any(String) }),
  );
  expect(await list()).toHaveLength(2);
});

test('only large bodies for known URLs draw on the byte budget', async () => {
  const { gateway, post, hookPath } = await setupWebhooks({ webhooks: { bodyBytesInFlight: 300_000 } });
  const body = Buffer.alloc(200_000);
  expect(await begin(gateway, `/hooks/${'0'.repeat(32)}`, body.length).status).toBe(404);

  const slow = begin(gateway, hookPath, body.length);
  await expect
    .poll(async () => (await post('', { body })).json.error)
    .toContain('webhooks.bodyBytesInFlight');
  expect((await post('', { body: 'small' })).status).toBe(200);
  slow.outgoing.destroy();
  await expect.poll(async () => (await post('', { body })).status).toBe(200);
});

test("a URL's ID is in no log line, however it is asked for", async () => {
  const { gateway, post, hookPath } = await setupWebhooks();
  const id = hookPath.slice(7);
  const encoded = Buffer.from(id).toString('hex').replace(/../g, '%$&');
  const spellings = [
    `/hook/${id}`,
    `//hooks//${id}`,
    `/HOOKS/${id.toUpperCase()}`,
    `/hooks%2f${id}`,
    `/x/${encoded}`,
    `/hooks/${id.slice(0, 20)}`,
  ];

  await post('/pay?x=1');
  await post('', { method: 'TRACE' });
  await post('', { host: 'elsewhere.invalid' });
  for (const path of spellings) await sendRaw(gateway, path);

  await expect.poll(() => gateway.stderr.match(/^(POST|TRACE) \S*\*\*\*/gm)?.length).toBe(9);
  await expect.poll(() => gateway.stderr).toContain('POST /hooks/***/pay 200');
  for (const part of [id.slice(0, 12), encoded.slice(0, 24)])
    expect(gateway.stderr.toLowerCase()).not.toContain(part);
});

async function setupSync(url = {}) {
  const setup = await setupWebhooks({ url: { replyMode: 'sync', ...url } });
  async function exchange(path, options, handlersAnswer) {
    const replying = setup.post(path, options);
    await expect.poll(() => setup.list({ pathContains: path }), { interval: 5 }).toHaveLength(1);
    const [event] = await setup.list({ pathContains: path });
    await setup.answer(event, handlersAnswer);
    const reply = await replying;
    expect(reply.headers).toMatchObject({ ...SANDBOX, 'x-gatehouse-event-id': event.id });
    return reply;
  }
  return { ...setup, exchange };
}

test('a relayed reply cannot act on our origin', async () => {
  const { exchange } = await setupSync();
  const kept = { 'content-type': 'text/html', 'retry-after': '3', 'x-trace': 't' };
  const dropped = [
    'Set-Cookie',
    'Location',
    'Clear-Site-Data',
    'Access-Control-Allow-Origin',
    'X-Accel-Redirect',
    'X-Sendfile',
  ];
  const overridden = [
    'Content-Security-Policy',
    'X-Content-Type-Options',
    'X-Gatehouse-Event-Id',
    'Content-Length',
  ];
  const headers = [...Object.entries(kept), ...[...dropped, ...overridden].map((name) => [name, '1'])];

  const reply = await exchange('/challenge', { method: 'GET' }, { status: 302, headers, body: EVERY_BYTE });

  expect(reply).toMatchObject({ status: 302, headers: kept, body: EVERY_BYTE });
  expect(dropped.filter((name) => name.toLowerCase() in reply.headers)).toStrictEqual([]);
});

test('a sync sender gets each outcome as a valid HTTP answer', async () => {
  const { exchange } = await setupSync();

  const [zipped, empty, failed] = await Promise.all([
    exchange('/zipped', {}, { headers: [['Content-Encoding', 'gzip']], body: gzipSync('plain') }),
    exchange('/empty', {}, { status: 205, body: 'unsent' }),
    exchange('/failed', {}, { status: 0, error: 'e'.repeat(600) }),
  ]);

  expect([String(zipped.body), String(empty.body)]).toStrictEqual(['plain', '']);
  expect(failed).toMatchObject({
    status: 502,
    json: { eventId: failed.headers['x-gatehouse-event-id'], detail: 'e'.repeat(500) },
  });
});

test("a sync sender's 504 leaves its event queued", async () => {
  const { post, list } = await setupSync({ syncTimeoutSeconds: 1 });

  const reply = await post();

  const [{ id, state }] = await list();
  expect(state).toBe('pending');
  expect(reply).toMatchObject({
    status: 504,
    headers: { ...SANDBOX, 'x-gatehouse-event-id': id },
    json: { eventId: id, hint: expect.any(String) },
  });
});
