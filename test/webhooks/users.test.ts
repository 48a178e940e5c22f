import { request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../src/platform/clock.js';
import { openStore } from '../../src/store/open-store.js';
import { send } from '../harness/http.js';
import { openInboxAt } from './setup.js';
import { connectAgent, setupTools } from './setup-tools.js';

async function setupAlice(level: string, webhooks = {}) {
  const tools = await setupTools({ forwards: false, webhooks });
  async function run(...args) {
    const { code, stdout, stderr } = await tools.gateway.run(...args);
    expect(code, stderr).toBe(0);
    return stdout.trim();
  }
  await run('users', 'add', 'alice', '--level', level, '--ceiling', '*');
  const token = await run('tokens', 'create', 'hers', '--user', 'alice', '--allow', 'webhooks:all');
  const alice = await connectAgent(tools.gateway, token);
  const hers = await alice.call('create_webhook_url', { port: tools.handler.port });
  const postHers = (path) => send(tools.gateway, hers.webhook_url + path, { method: 'POST' });
  return { ...tools, run, alice, hers, postHers };
}

test("a member's tools reach only their own URLs and events", async () => {
  const { agent, alice, hers, handler, channel_id, post, postHers } = await setupAlice('member');
  const event_id = await post('/owners');
  await agent.call('proxy_callback_events', { port: handler.port });
  await postHers('/1');
  await postHers('/2');

  const { channels } = await alice.call('list_webhook_urls');
  expect(channels).toMatchObject([{ channel_id: hers.channel_id, forwarder_attached: false }]);
  expect(hers).toMatchObject({ created: true, next_step: expect.stringContaining('/dashboard/agents') });
  expect(hers.next_step).not.toContain('proxy_callback_events');
  const { events, next_cursor } = await alice.call('list_events', { limit: 1 });
  expect(next_cursor).toBe(`${Date.parse(events[0].received_at)}-${events[0].event_id}`);
  expect((await alice.call('list_events', { cursor: next_cursor })).events).toMatchObject([{ path: '/1' }]);
  const wait = { path_contains: 'owners', since: '2020-01-01', timeout_seconds: 1 };
  expect(await alice.call('wait_for_webhook', { ...wait, channel_id })).toMatchObject({ received: false });

  for (const [tool, theirs, more] of [
    ['get_event', { event_id }],
    ['skip_event', { event_id }],
    ['replay_event', { event_id }],
    ['list_events', { channel_id }],
    ['delete_webhook_url', { channel_id }],
    ['set_response_mode', { channel_id }, { reply_mode: 'sync' }],
    ['send_test_event', { channel_id }, { provider: 'generic' }],
    ['proxy_callback_events', { channel_id }, { stop: true }],
  ] as const) {
    const unknown = Object.fromEntries(
      Object.entries(theirs).map(([key, id]) => [key, '0'.repeat(id.length)]),
    );
    const refusal = await alice.fail(tool, { ...theirs, ...more });
    expect(refusal, tool).toMatch(/^not_found/);
    expect(refusal, tool).toBe(await alice.fail(tool, { ...unknown, ...more }));
  }
  expect(await alice.call('proxy_callback_events', { stop: true })).toStrictEqual({ forwarding: false });
  expect(await alice.fail('proxy_callback_events', { port: handler.port })).toContain(
    "Only an admin's events",
  );
  expect(await agent.call('proxy_callback_events')).toMatchObject({ forwarding: true, forwarded: 1 });
  expect(handler.received.map(({ url }) => url)).toStrictEqual(['/owners']);
});

test("the gateway's forwarder delivers nothing more for an admin who is made a member", async () => {
  const { alice, handler, run, postHers } = await setupAlice('admin');
  await alice.call('proxy_callback_events', { port: handler.port });
  await postHers('/admin');
  await expect.poll(() => handler.received.length).toBe(1);

  await run('users', 'set-level', 'alice', 'member');
  await postHers('/member');
  await expect
    .poll(async () => (await alice.call('list_webhook_urls')).channels[0].forwarder_attached)
    .toBe(false);
  expect(handler.received).toHaveLength(1);
});

test("the gateway's forwarder waits while the store cannot check its grant", async () => {
  const { gateway, handler, post } = await setupTools();
  const store = await openStore(gateway.dataDir, systemClock);
  onTestFinished(store.close);
  const { id } = await store.db.selectFrom('grants').select('id').executeTakeFirstOrThrow();
  const rename = (from, to) => store.db.schema.alterTable(from).renameTo(to).execute();

  await rename('grants', 'away');
  await store.publish('grant-edited', id);
  await expect.poll(() => gateway.stderr).toContain('forwarding webhooks is held up');
  await post('/late');
  await expect.poll(() => gateway.stderr.match(/is held up/g).length).toBe(2);
  expect(handler.received).toHaveLength(0);
  await rename('away', 'grants');
  await expect.poll(() => handler.received.length).toBe(1);
});

test("a member's inbox takes nothing new while their ceilings do not cover it", async () => {
  const { gateway, alice, hers, run, postHers } = await setupAlice('member');
  const { inbox } = await openInboxAt(gateway);
  const kept = (await postHers('/kept')).json.eventId;

  for (const ceiling of [['--none'], ['webhooks:read']]) {
    await run('users', 'set-ceiling', 'alice', ...ceiling);
    const { status, json } = await postHers('/refused');
    expect([status, json.error]).toStrictEqual([403, expect.stringContaining('webhooks:build')]);
    // The dashboard has no grant, and asks the inbox as these do.
    await expect(inbox.createURL('alice', 4000)).rejects.toThrow('webhooks:build');
    const event = { method: 'POST', path: '/', headers: [], body: Buffer.of() };
    expect(await inbox.accept('alice', hers.channel_id, event)).toMatchObject({ kind: 'refused' });
  }
  expect((await alice.call('list_events')).events).toMatchObject([{ event_id: kept }]);

  await run('users', 'set-ceiling', 'alice', 'webhooks:forward');
  expect((await postHers('/again')).status).toBe(200);
});

test("one user's events neither push out nor keep out another's", async () => {
  const webhooks = { storedBytes: 300_000, bodyBytesInFlight: 800_000 };
  const { gateway, agent, alice, hers, post, postHers } = await setupAlice('member', webhooks);
  const settled = await post('/settled');
  await agent.call('skip_event', { event_id: settled });
  const body = Buffer.alloc(190_000);
  for (let count = 0; count < 3; count++) {
    const { json } = await send(gateway, hers.webhook_url, { method: 'POST', body });
    await alice.call('skip_event', { event_id: json.eventId });
  }
  expect((await alice.call('list_events')).events).toHaveLength(1);

  // Four uploads that never end, each to a URL of its own.
  const refusals = [];
  for (let port = 1; port <= 4; port++) {
    const { webhook_url } = await alice.call('create_webhook_url', { port });
    const upload = request(webhook_url, { method: 'POST', headers: { 'content-length': body.length + 1 } });
    upload.on('response', ({ statusCode }) => refusals.push(statusCode)).on('error', () => {});
    await new Promise((resolve) => upload.write(body, resolve));
    onTestFinished(() => void upload.destroy());
  }
  await postHers('/small');

  await post('/large', body);
  expect(refusals).toStrictEqual([503]);
  expect((await agent.call('list_events')).events).toMatchObject([{ path: '/large' }, { path: '/settled' }]);
});
