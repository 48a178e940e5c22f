import { networkInterfaces } from 'node:os';
import { expect, test } from 'vitest';
import { runForwarder, setupForwarding, startRawHandler } from './setup-forward.js';
import { startCommand } from './start-process.js';

const hasIPv6 = Object.values(networkInterfaces()).some((list) =>
  list.some(({ address }) => address === '::1'),
);

test('the method, path, query, headers and bytes arrive as they were sent', async () => {
  const { handler, forward, post, expectStatus, webhook_url } = await setupForwarding();
  const { lines } = await forward();
  const body = Buffer.from(Array.from({ length: 70_000 }, (_, place) => place % 256));
  const path = "/a%2Fb//c/../%7e?x=1&x=%zz+'y'&";
  const kept = [
    ['Stripe-Signature', 't=1,v1=ab'],
    ['x-TWICE', 'one'],
    ['Authorization', 'Bearer real-value'],
    ['x-TWICE', 'tw\xf6'],
  ];
  const dropped = [
    ['X-Forwarded-For', '203.0.113.9'],
    ['Accept-Encoding', 'gzip'],
    ['Transfer-Encoding', 'chunked'],
  ];
  const id = await post(path, { method: 'PATCH', body, headers: [...kept, ...dropped] });
  await expectStatus(id, 'answered 200');

  const [seen] = handler.received;
  expect([seen.method, seen.url, seen.body.equals(body)]).toEqual(['PATCH', path, true]);
  expect(seen.rawHeaders).toEqual(
    [
      ['Host', `localhost:${handler.port}`],
      ...kept,
      ['X-Gatehouse-Url', webhook_url + path],
      ['Content-Length', '70000'],
      ['Connection', 'close'],
    ].flat(),
  );
  expect(lines[1]).toMatch(new RegExp(`^PATCH [^?]+ 200 \\d+ms port=${handler.port} event=${id}$`));
});

test("--path is joined with the event's path and query", async () => {
  const { handler, forward, post } = await setupForwarding();
  await forward({ path: '/in/?k=1' });
  for (const rest of ['', '?x=2', '/pay?x=2']) await post(rest);
  await expect.poll(handler.paths).toEqual(['/in/?k=1', '/in/?k=1&x=2', '/in/pay?k=1&x=2']);
});

test('a redirect is stored as the answer without being followed', async () => {
  const { handler, forward, post, expectStatus } = await setupForwarding();
  const other = await startRawHandler();
  handler.answer = (response) =>
    response.writeHead(307, { location: `http://127.0.0.1:${other.port}/` }).end();
  await forward();
  await expectStatus(await post(), 'answered 307');
  expect(other.received).toEqual([]);
});

test.runIf(hasIPv6)('a handler that listens on ::1 alone is reached', async () => {
  const { forward, post, expectStatus } = await setupForwarding({ host: '::1' });
  await forward();
  await expectStatus(await post(), 'answered 200');
});

test('only one of two forwarders delivers at a time', async () => {
  const { handler, forward, proxy, post, expectStatus } = await setupForwarding();
  const first = await forward({ path: '/first' });
  const second = await forward({ path: '/second' });
  expect(second.lines[0]).toContain('standing by');
  expect((await proxy({ port: handler.port, path: '/own' })).standby).toContain('gatehouse forward on');
  const ids = [await post('/1'), await post('/2'), await post('/3')];
  await expectStatus(ids[2], 'answered');

  await proxy({ stop: true });
  await first.cut();
  await expectStatus(await post('/4'), 'answered');
  expect(handler.paths()).toEqual(['/first/1', '/first/2', '/first/3', '/second/4']);
});

test('an event that was delivered but not acknowledged is posted neither again nor by another', async () => {
  const { gateway, token, handler, forward, post, expectStatus, getEvent } = await setupForwarding();
  handler.answer = () => {};
  const first = await forward();
  const id = await post('/once');
  await expect.poll(handler.paths).toEqual(['/once']);
  await first.cut();
  handler.received[0].response.writeHead(201).end();
  await expect.poll(() => first.lines[1]).toContain('201');
  // A process of its own, since one with the first's process id would take that for its own ghost.
  const second = startCommand(gateway, token, '--port', handler.port);
  await expect.poll(() => second.output).toContain('standing by');
  expect((await getEvent(id)).status).toMatch(/^pending/);

  first.connect();
  await expectStatus(id, 'answered 201');
  expect(handler.paths()).toEqual(['/once']);
});

test('the lease of a forwarder that vanished in mid-delivery runs out', async () => {
  const { gateway, token, handler, forward, post, expectStatus } = await setupForwarding();
  handler.answer = (response, url) => url === '/second' && response.end();
  const first = await forward();
  const id = await post();
  await expect.poll(handler.paths).toEqual(['/']);
  await first.cut();
  const second = startCommand(gateway, token, '--port', handler.port, '--path', '/second');
  await expect.poll(() => second.output).toContain('standing by');
  gateway.clock.advance(15_000);
  await expectStatus(id, 'answered 200');
});

test("a sync sender gets the handler's reply through the forwarder, a 502 or a 504", async () => {
  const url = { reply_mode: 'sync', sync_timeout_seconds: 5 };
  const { gateway, handler, forward, sendHook, expectStatus } = await setupForwarding({ url });
  await forward();
  const bytes = Buffer.from([0, 255, 128]);
  handler.answer = (response) => response.writeHead(418, { 'x-own': '1', 'set-cookie': 'a=b' }).end(bytes);
  const reply = await sendHook('?challenge=1', { method: 'GET' });
  expect(reply).toMatchObject({ status: 418, body: bytes, headers: { 'x-own': '1' } });
  expect(reply.headers).not.toHaveProperty('set-cookie');
  expect(handler.received).toMatchObject([{ method: 'GET', url: '/?challenge=1' }]);

  handler.answer = (response) => response.destroy();
  const broken = await sendHook('/broken');
  expect(broken).toMatchObject({ status: 502, json: { detail: expect.stringContaining('closed') } });
  expect(broken.headers['x-gatehouse-event-id']).toBe(broken.json.eventId);

  handler.answer = (response) => response.end(Buffer.alloc(4 * 1024 * 1024 + 1));
  expect(await sendHook('/long')).toMatchObject({
    status: 502,
    json: { detail: expect.stringContaining('cut') },
  });

  handler.answer = () => gateway.clock.advance(5000);
  const late = await sendHook('/late');
  expect(late.status).toBe(504);
  handler.received.at(-1).response.end();
  await expectStatus(late.headers['x-gatehouse-event-id'], 'answered 200');
});

test("a forwarder creates its port's URL only at its first start", async () => {
  const { gateway, agent, token } = await setupForwarding();
  const { port, paths } = await startRawHandler();
  const forwarder = runForwarder(gateway.origin, token, port, { retryUntil2xx: true, orderBy: '$.id' });
  await expect.poll(() => forwarder.lines[0]).toContain('retrying until a 2xx');
  const listURLs = async () => (await agent.call('list_webhook_urls')).channels;
  const { channel_id, ...url } = (await listURLs()).find(({ local_port }) => local_port === port);
  expect(url).toMatchObject({ retry_until_2xx: true, order_by: '$.id', forwarder_attached: true });

  await agent.call('delete_webhook_url', { channel_id });
  await expect.poll(() => forwarder.lines[1]).toContain('has been deleted');
  await forwarder.cut();
  forwarder.connect();
  const made = await agent.call('create_webhook_url', { port });
  await expect
    .poll(() => forwarder.lines.at(-1))
    .toBe(`gatehouse: forwarding ${made.webhook_url} to port ${port}`);
  await agent.call('send_test_event', { channel_id: made.channel_id, provider: 'generic' });
  expect(paths()).toEqual(['/']);
});
