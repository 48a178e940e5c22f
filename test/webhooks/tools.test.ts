import { expect, test } from 'vitest';
import { send } from '../harness/http.js';
import { setupTools } from './setup-tools.js';

test('one port has one URL, whose settings a repeat changes, until it is deleted', async () => {
  const { gateway, agent, handler, channel_id, webhook_url, post } = await setupTools();
  const { port } = handler;
  const settings = { label: 'shop', retry_until_2xx: true, order_by: '$.id', allowed_paths: ['/pay'] };
  expect(await agent.call('create_webhook_url', { port, ...settings })).toMatchObject({
    channel_id,
    webhook_url,
    created: false,
  });
  const event_id = await post('/pay');
  expect(await agent.fail('send_test_event', { channel_id, provider: 'generic' })).toMatch(/^refused: .*403/);
  await agent.call('set_response_mode', { channel_id, reply_mode: 'sync', sync_timeout_seconds: 7 });
  expect(await agent.call('set_response_mode', { channel_id, reply_mode: 'async' })).toEqual({
    channel_id,
    reply_mode: 'async',
    sync_timeout_seconds: 7,
  });
  expect((await agent.call('list_webhook_urls')).channels).toMatchObject([
    { ...settings, webhook_url, local_port: port, last_event_at: expect.stringMatching(/Z$/) },
  ]);

  await agent.call('delete_webhook_url', { channel_id });
  expect((await send(gateway, `${webhook_url}/pay`, { method: 'POST' })).status).toBe(404);
  expect(await agent.fail('get_event', { event_id })).toContain('Event not found');
  await expect
    .poll(() => agent.client.callTool({ name: 'proxy_callback_events' }))
    .toMatchObject({ isError: true });
});

test('a bad argument is a tool error that names it', async () => {
  const { agent, channel_id, post } = await setupTools({ forwards: false });
  const event_id = await post();
  const test = { channel_id, provider: 'github' };
  for (const [tool, args, named] of [
    ['create_webhook_url', {}, 'port is required'],
    ['create_webhook_url', { port: 65_536 }, 'port'],
    ['create_webhook_url', { port: 1, lable: 'x' }, '"lable"'],
    ['create_webhook_url', { port: 1, order_by: '$.[' }, 'order'],
    ['set_response_mode', { channel_id, reply_mode: 'both' }, 'reply_mode'],
    ['send_test_event', { channel_id }, 'provider'],
    ['send_test_event', { ...test, path: '/a b' }, 'path'],
    ['send_test_event', { ...test, event_type: 'a\r\nb: c' }, 'event_type'],
    ['replay_event', { event_id, headers: { a: 'b\r\nc: d' } }, 'headers'],
    ['replay_event', { event_id, signing_secret: 'abc' }, 'provider'],
    ['wait_for_webhook', { since: '1' }, 'since'],
    ['list_events', { cursor: 'nonsense' }, 'cursor'],
    ['proxy_callback_events', { path: '/x' }, 'port'],
  ] as const)
    expect(await agent.fail(tool, args)).toMatch(new RegExp(`^bad_args: .*${named}`));
  expect((await agent.call('list_events', { limit: null })).events).toHaveLength(1);
  expect((await agent.call('list_webhook_urls')).channels).toHaveLength(1);
});

test('with no forwarder, sending and replaying queue their event without waiting', async () => {
  const { gateway, agent, handler, channel_id } = await setupTools({ forwards: false });
  const next_step = expect.stringContaining(
    `gatehouse forward --url ${gateway.origin} --port ${handler.port}`,
  );
  const args = { channel_id, provider: 'generic', wait_seconds: 55 };
  const sent = await agent.call('send_test_event', args);
  expect(sent).toMatchObject({
    next_step,
    event: { status: expect.stringMatching(/^pending:/), responseBody: null },
  });
  expect(await agent.call('replay_event', { event_id: sent.event.id, wait_seconds: 55 })).toMatchObject({
    next_step,
  });
  await agent.call('set_response_mode', { channel_id, reply_mode: 'sync' });
  expect(await agent.call('send_test_event', args)).toMatchObject({
    next_step,
    still_waiting: expect.any(String),
  });

  await agent.call('proxy_callback_events', { port: handler.port });
  await expect.poll(() => handler.received).toHaveLength(3);
});

test('in sync mode a test event returns what a sender would get', async () => {
  const { gateway, agent, handler, channel_id } = await setupTools();
  await agent.call('set_response_mode', { channel_id, reply_mode: 'sync', sync_timeout_seconds: 5 });
  handler.answer = () => [201, 'made'];
  const args = { channel_id, provider: 'vapi' };
  expect(await agent.call('send_test_event', args)).toMatchObject({
    reply_mode: 'sync',
    reply_returned_to_sender: { status: 201, content_type: 'text/plain', body: 'made' },
  });

  let release: () => void;
  handler.answer = () => new Promise((resolve) => (release = () => resolve([200, 'late'])));
  const sending = agent.call('send_test_event', args);
  await expect.poll(() => handler.received).toHaveLength(2);
  gateway.clock.advance(5000);
  expect((await sending).reply_returned_to_sender.status).toBe(504);
  release();
});

test('waiting returns the oldest match after since, or says that none came', async () => {
  const { gateway, agent, post } = await setupTools();
  const waiting = agent.call('wait_for_webhook', {
    method: 'post',
    path_contains: 'n=%',
    wait_for_answer: true,
  });
  await post('/other');
  const id = await post('/pay?n=%31');
  const first = await waiting;
  expect(first).toMatchObject({ id, path: '/pay?n=%31', status: 'answered 200' });
  const next = await post('/next');
  expect((await agent.call('wait_for_webhook', { since: first.receivedAt })).id).toBe(next);

  let outcome: object;
  void agent.call('wait_for_webhook', { channel_id: 'unknown' }).then((result) => (outcome = result));
  await expect.poll(() => gateway.clock.advance(10_000) ?? outcome).toMatchObject({ received: false });
});

test('every event can be listed and read, however long or binary its body', async () => {
  const { agent, post } = await setupTools({ forwards: false });
  const ids = [
    await post('/a', 'é'.repeat(20_000)),
    await post('/b', Buffer.from([255, 0, 1])),
    await post('/c', ''),
  ];
  const first = await agent.call('list_events', { limit: 2 });
  const second = await agent.call('list_events', { limit: 2, cursor: first.next_cursor });
  expect([...first.events, ...second.events].map(({ event_id }) => event_id)).toEqual(ids.toReversed());
  expect(second.next_cursor).toBeUndefined();

  const [long, binary, empty] = await Promise.all(
    ids.map((event_id) => agent.call('get_event', { event_id })),
  );
  expect(long.requestBody).toMatch(/^é{16000}\n.*20000 characters/);
  expect(binary).toMatchObject({ requestBody: '/wAB', requestBodyEncoding: 'base64' });
  expect(empty.requestBody).toBeNull();
});

test("an agent controls the gateway's forwarder through its tools", async () => {
  const { agent, handler, other, channel_id, post } = await setupTools({ forwards: false });
  expect(await agent.call('proxy_callback_events', { stop: true })).toEqual({ forwarding: false });
  expect(await agent.fail('proxy_callback_events')).toContain('No forwarder');
  expect(await agent.fail('proxy_callback_events', { port: 9 })).toContain('webhooks.forwardPorts');
  expect((await agent.call('list_webhook_urls')).channels).toHaveLength(1);

  handler.answer = ({ url }) => [url === '/bad' ? 500 : 200, ''];
  await agent.call('proxy_callback_events', {
    port: handler.port,
    retry_until_2xx: true,
    order_by: 'header:x-order',
  });
  const event_id = await post('/bad', '{}', { 'x-order': 'a' });
  await post('/behind', '{}', { 'x-order': 'a' });
  await expect
    .poll(() => agent.call('proxy_callback_events'))
    .toMatchObject({
      lastError: 'HTTP 500',
      blocked: [{ sessionId: 'a', eventId: event_id, httpStatus: 500 }],
    });
  expect((await agent.call('list_webhook_urls')).channels[0].blocked).toHaveLength(1);
  expect((await agent.call('get_event', { event_id })).status).toMatch(/^pending: held.*500/);
  expect((await agent.call('skip_event', { event_id })).status).toMatch(/^skipped/);
  await expect.poll(() => agent.call('proxy_callback_events')).toMatchObject({ forwarded: 1, blocked: [] });

  const moved = await agent.call('proxy_callback_events', { port: other.port, path: '/in' });
  expect(moved).toMatchObject({ channel_id, forwarded: 1, target: `http://127.0.0.1:${other.port}/in` });
  await post('/x');
  await expect.poll(() => other.received).toMatchObject([{ url: '/in/x' }]);
  expect(await agent.call('proxy_callback_events', { stop: true })).toMatchObject({
    forwarding: false,
    forwarded: 2,
  });
});

test("a second port's URL gets a forwarder of its own", async () => {
  const { agent, other, channel_id } = await setupTools();
  const second = await agent.call('create_webhook_url', { port: other.port });
  expect((await agent.call('proxy_callback_events', { port: other.port })).channel_id).toBe(
    second.channel_id,
  );
  expect(await agent.fail('proxy_callback_events', { stop: true })).toContain('channel_id');
  await agent.call('proxy_callback_events', { stop: true, channel_id });
  expect((await agent.call('proxy_callback_events')).channel_id).toBe(second.channel_id);
});
