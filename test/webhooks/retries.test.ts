import { expect, test } from 'vitest';
import { setupForwarding } from './setup-forward.js';

/** The handler answers with the status that the path names, until `isMended`. */
async function setupRetries(kind = 'gateway', url = {}) {
  const setup = await setupForwarding({ url });
  const { handler, gateway } = setup;
  const state = { isMended: false };
  handler.answer = (response, path) => {
    const status = state.isMended ? '200' : path.split('/')[1];
    return status === 'broken' ? response.destroy() : response.writeHead(Number(status)).end('busy');
  };
  await (kind === 'command' ? setup.forward() : setup.proxy({ port: handler.port }));
  /** In steps, as a forwarder's lease and pings expect. */
  const expectInTime = (id: string, status: RegExp, stepMs: number) =>
    expect
      .poll(async () => {
        gateway.clock.advance(stepMs);
        return (await setup.getEvent(id)).status;
      })
      .toMatch(status);
  return { ...setup, state, expectInTime };
}

test.for(['command', 'gateway'])(
  'an event that the handler could not take is tried again, in order per key: %s',
  async (kind) => {
    const { handler, state, post, expectStatus, expectInTime } = await setupRetries(kind, {
      order_by: 'header:X-Order',
    });
    const send = (path: string, key: string) => post(path, { headers: [['x-order', key]] });
    const failures = ['429', '502', '503', '504', 'broken'];
    const behind = [];
    for (const failure of failures) {
      await expectStatus(await send(`/${failure}`, failure), /^pending: held.*for up to 5 minutes/);
      behind.push(await send(`/200/${failure}`, failure));
    }
    for (const status of [400, 404, 500, 501])
      await expectStatus(await send(`/${status}`, 'other'), `answered ${status}`);
    expect(handler.paths().filter((path) => path.startsWith('/200'))).toStrictEqual([]);

    state.isMended = true;
    for (const id of behind) await expectInTime(id, /^answered 200/, 1000);

    for (const failure of failures) {
      const seen = handler.paths().filter((path) => path.endsWith(`/${failure}`));
      expect(seen.slice(-3)).toStrictEqual([`/${failure}`, `/${failure}`, `/200/${failure}`]);
    }
  },
);

test.for([
  ['503', 503, 'busy'],
  ['broken', 0, null],
])('after five minutes it has failed until it is replayed: %s', async ([failure, responseStatus, body]) => {
  const { gateway, agent, handler, state, proxy, post, getEvent, expectStatus } = await setupRetries();
  const [event_id, behind] = [await post(`/${failure}`), await post('/200')];
  const waits = [2, 4, 8, 16, ...Array(9).fill(30)];
  for (const [tried, seconds] of waits.entries()) {
    await expectStatus(event_id, `pending: held, since attempt ${tried + 1} `);
    expect((await proxy()).blocked).toMatchObject([{ eventId: event_id }]);
    gateway.clock.advance(seconds * 1000);
  }
  await expectStatus(behind, 'answered 200');

  expect(handler.paths()).toStrictEqual([...Array(14).fill(`/${failure}`), '/200']);
  expect(await getEvent(event_id)).toMatchObject({
    status: expect.stringMatching(/^failed: .*5 minutes/),
    responseStatus,
    responseBody: body,
  });
  expect((await agent.call('list_events', { state: 'failed' })).events).toMatchObject([{ event_id }]);
  expect(await proxy()).toMatchObject({ forwarded: 1, failed: 14, blocked: [] });
  state.isMended = true;
  expect((await agent.call('replay_event', { event_id })).status).toMatch(/^answered 200/);
});

test("a retry obeys the handler's Retry-After within the five minutes", async () => {
  const { gateway, handler, post, expectStatus } = await setupRetries();
  handler.answer = (response) => response.writeHead(429, { 'retry-after': '3600' }).end();
  const id = await post();
  await expectStatus(id, /attempt 1 /);

  gateway.clock.advance(200_000);
  await post('/behind');
  await expectStatus(id, /attempt 1 /);
  gateway.clock.advance(100_000);

  await expectStatus(id, /^failed: .*2 attempts/);
});

test('a step of the clock, either way, neither ends the retries nor stalls them', async () => {
  const { gateway, state, post, expectStatus } = await setupRetries();
  const id = await post('/503');
  await expectStatus(id, /attempt 1 /);

  gateway.clock.step(3_600_000);
  gateway.clock.advance(2000);
  await expectStatus(id, /^pending: held, since attempt 2 /);
  state.isMended = true;
  gateway.clock.step(-3_600_000);
  gateway.clock.advance(4000);

  await expectStatus(id, 'answered 200');
});

test('any answer completes a test, a replayed or a sync event', async () => {
  const { agent, handler, channel_id, sendHook, expectStatus } = await setupRetries();

  const { event } = await agent.call('send_test_event', { channel_id, provider: 'generic', path: '/503' });
  const replay = await agent.call('replay_event', { event_id: event.id });
  await agent.call('set_response_mode', { channel_id, reply_mode: 'sync' });
  const reply = await sendHook('/429');

  expect([event.status, replay.status, reply.status]).toStrictEqual(['answered 503', 'answered 503', 429]);
  await expectStatus(reply.headers['x-gatehouse-event-id'], 'answered 429');
  expect(handler.paths()).toStrictEqual(['/503', '/503', '/429']);
});
