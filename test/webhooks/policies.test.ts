import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { OWNER_ID } from '../../src/store/tables.js';
import { openInboxAt } from './setup.js';
import { setupForwarding } from './setup-forward.js';

const STRICT = { retry_until_2xx: true };

/** With the gateway's own forwarder, whose waits all follow the test's clock. */
async function setupPolicy(url = {}) {
  const setup = await setupForwarding({ url });
  await setup.proxy({ port: setup.handler.port });
  return setup;
}

const failOnBad = (response, url) => response.writeHead(url.startsWith('/bad') ? 500 : 200).end();

test('by default an event that fails does not hold up the next', async () => {
  const { agent, handler, channel_id, post, expectStatus, getEvent, proxy } = await setupPolicy();
  handler.answer = (response, url) => (url === '/broken' ? response.destroy() : failOnBad(response, url));
  const bad = await post('/bad');
  const sample = { channel_id, provider: 'generic', path: '/broken', wait_seconds: 0 };
  const broken = (await agent.call('send_test_event', sample)).event.id;
  const good = await post('/good');
  await expectStatus(good, 'answered 200');
  expect(handler.paths()).toEqual(['/bad', '/broken', '/broken', '/broken', '/good']);
  expect((await getEvent(bad)).status).toBe('answered 500');
  expect(await getEvent(broken)).toMatchObject({
    responseStatus: 0,
    status: expect.stringMatching(/^failed/),
  });
  expect(await proxy()).toMatchObject({ forwarded: 2, failed: 3, blocked: [] });
});

test('an answer is awaited for exactly five minutes', async () => {
  const { gateway, handler, post, expectStatus, proxy } = await setupPolicy();
  handler.answer = () => {};
  const [slow, hung] = [await post('/slow'), await post('/hung')];
  await expect.poll(handler.paths).toEqual(['/slow']);
  gateway.clock.advance(290_000);
  await expect.poll(async () => Date.parse((await proxy()).listener.expiresAt) > Date.now()).toBe(true);
  handler.received[0].response.end();
  await expectStatus(slow, 'answered 200');
  await expect.poll(handler.paths).toEqual(['/slow', '/hung']);
  gateway.clock.advance(300_000);
  await expectStatus(hung, /^failed.*5 minutes/);
});

test.for([{}, STRICT])('with nothing listening events wait without a busy loop: %j', async (url) => {
  const { gateway, handler, post, expectStatus, proxy } = await setupPolicy(url);
  await handler.close();
  const startedAt = performance.now();
  const ids = [await post('/0', { body: Buffer.alloc(url === STRICT ? 100_000 : 1) })];
  for (let place = 1; place < 20; place++) ids.push(await post(`/${place}`));
  await expectStatus(ids[0], /^pending.*nothing is listening/);
  await setTimeout(200);
  // However many events come, a tenth of a second parts two tries.
  expect((await proxy()).failed).toBeLessThan(3 + (performance.now() - startedAt) / 100);

  await handler.reopen();
  gateway.clock.advance(2000);
  await expectStatus(ids.at(-1), 'answered 200');
  expect(handler.paths()).toEqual(ids.map((_, place) => `/${place}`));
});

test('a held event is tried again after 2, 4, 8, 16, 30 and 30 s, until a 2xx', async () => {
  const { gateway, handler, channel_id, post, expectStatus, proxy } = await setupPolicy(STRICT);
  const { inbox } = await openInboxAt(gateway);
  const times = [];
  handler.answer = (response) => response.writeHead(times.push(Date.now()) > 6 ? 204 : 302).end();
  const [held, behind] = [await post('/held', { body: '{"type":"paid"}' }), await post('/behind')];
  const ladder = [2, 4, 8, 16, 30, 30];
  for (const [rung, seconds] of ladder.entries()) {
    await expect.poll(async () => (await proxy()).failed).toBe(rung + 1);
    const { blocked } = await proxy();
    const hold = {
      sessionId: channel_id,
      event: 'paid',
      eventId: held,
      httpStatus: 302,
      lastError: 'HTTP 302',
    };
    expect(blocked).toMatchObject([{ ...hold, attempts: rung + 1 }]);
    const { nextAttemptAt, deliveredAt, latencyMs } = await inbox.findEvent(OWNER_ID, held);
    expect(nextAttemptAt - (deliveredAt + latencyMs)).toBe(seconds * 1000);
    gateway.clock.advance(Math.max(nextAttemptAt - Date.now(), 0));
  }
  await expectStatus(behind, 'answered 204');
  expect(handler.paths()).toEqual([...Array(7).fill('/held'), '/behind']);
  for (const [rung, seconds] of ladder.entries()) {
    expect(times[rung + 1] - times[rung]).toBeGreaterThanOrEqual(seconds * 1000);
  }
  expect(await proxy()).toMatchObject({ forwarded: 2, failed: 6, lastError: 'HTTP 302', blocked: [] });
});

test.for([
  ['header:X-Order', (key) => ({ headers: [['x-order', key]] })],
  ['$.data.items[0].id', (key) => ({ body: JSON.stringify({ data: { items: [{ id: key }] } }) })],
] as const)('a failure holds its own key until it is skipped, by %s', async ([order_by, withKey]) => {
  const { agent, handler, forward, post, expectStatus } = await setupForwarding({
    url: { ...STRICT, order_by },
  });
  handler.answer = failOnBad;
  await forward();
  const event_id = await post('/bad', withKey('a'));
  const behind = await post('/behind', withKey('a'));
  await post('/other', withKey('b'));
  await expectStatus(await post('/keyless'), 'answered 200');
  expect([...new Set(handler.paths())]).toEqual(['/bad', '/other', '/keyless']);
  const [{ blocked }] = (await agent.call('list_webhook_urls')).channels;
  expect(blocked).toMatchObject([{ sessionId: 'a', eventId: event_id }]);

  await agent.call('skip_event', { event_id });
  await expectStatus(behind, 'answered 200');
  expect(await agent.fail('skip_event', { event_id })).toContain('already skipped');
});

test('skipping an event whose handler hangs lets the next one go', async () => {
  const { agent, handler, forward, post, expectStatus } = await setupForwarding();
  handler.answer = (response, url) => url === '/next' && response.end();
  await forward();
  const [event_id, next] = [await post('/hung'), await post('/next')];
  await expect.poll(handler.paths).toEqual(['/hung']);
  await agent.call('skip_event', { event_id });
  await expectStatus(next, 'answered 200');
  await expectStatus(event_id, /^skipped/);
});

test("the gateway's forwarder accounts for every delivery up to its stop", async () => {
  const { handler, channel_id, post, expectStatus, getEvent, proxy } = await setupPolicy();
  const ids = [];
  for (let count = 0; count < 11; count++) ids.push(await post('/x?secret=1'));
  await expectStatus(ids.at(-1), 'answered');
  const attempt = { sessionId: channel_id, event: 'POST /x', status: 'delivered', httpStatus: 200 };
  const status = await proxy();
  expect(status).toMatchObject({
    ...{
      forwarding: true,
      target: `http://127.0.0.1:${handler.port}/`,
      forwarded: 11,
      failed: 0,
      blocked: [],
    },
    recent: ids.slice(1).map((id) => ({ id, ...attempt, at: expect.stringMatching(/Z$/) })),
  });
  expect(status).not.toHaveProperty('lastError');

  handler.answer = () => {};
  const [, left] = [await post('/last'), await post('/left')];
  await expect.poll(() => handler.paths().at(-1)).toBe('/last');
  const stopped = proxy({ stop: true });
  await expect.poll(() => proxy().catch(String)).toContain('No forwarder');
  handler.received.at(-1).response.end();
  expect(await stopped).toMatchObject({ forwarding: false, forwarded: 12 });
  expect((await getEvent(left)).status).toMatch(/^pending/);
});
