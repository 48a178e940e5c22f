import { expect, test } from 'vitest';
import { createClient } from '../harness/mcp.js';
import { buildAuthorization, reachConsent, register, signIn } from '../harness/oauth.js';
import { readTrail } from '../harness/owner.js';
import { execute } from '../harness/store.js';
import { connectAgent, SECRET, setupTools } from './setup-tools.js';

const READ = ['list_webhook_urls', 'wait_for_webhook', 'get_event', 'list_events'];
const BUILD = [
  'create_webhook_url',
  'set_response_mode',
  'send_test_event',
  'replay_event',
  'skip_event',
  'delete_webhook_url',
];

test('each role has exactly its own tools', async () => {
  const { agent, connect } = await setupTools({ forwards: false });
  const namesOf = async (rule: string) => (await connect(rule)).tools.map(({ name }) => name).sort();
  expect(await namesOf('webhooks:read')).toEqual(READ.toSorted());
  expect(await namesOf('webhooks:build')).toEqual([...READ, ...BUILD].sort());
  expect(await namesOf('webhooks:forward')).toEqual(['proxy_callback_events']);
  expect(agent.tools.filter(({ annotations }) => annotations.readOnlyHint).map(({ name }) => name)).toEqual(
    READ,
  );
});

test('a caller that may not create URLs sees none, even where an event repeats one', async () => {
  const { agent, connect, handler, webhook_url, urlSecret, post } = await setupTools();
  await agent.call('create_webhook_url', { port: handler.port, label: urlSecret });
  handler.answer = ({ body }) => [200, body.toString()];
  const ids = [
    await post(`/?back=${encodeURIComponent(webhook_url)}`, `{"url":"${webhook_url}"}`, {
      referer: webhook_url,
    }),
    await post('/', 'x'.repeat(16_000 - urlSecret.length + 1) + urlSecret),
    await post('/', Buffer.from(`\xff\xff\xff${urlSecret}`, 'latin1')),
  ];
  await expect
    .poll(async () => (await agent.call('list_events', { state: 'answered' })).events)
    .toHaveLength(3);

  async function readAll(rules: string[]): Promise<string> {
    const { call } = await connect(...rules);
    const events = await Promise.all(ids.map((event_id) => call('get_event', { event_id })));
    const waited = await call('wait_for_webhook', { since: '2020-01-01' });
    const binary = atob(events[2].requestBody);
    return JSON.stringify([
      await call('list_webhook_urls'),
      await call('list_events'),
      events,
      waited,
      binary,
    ]);
  }
  const part = urlSecret.slice(0, -1);
  expect(await readAll(['webhooks:read'])).not.toContain(part);
  expect(await readAll(['webhooks/list_*', 'webhooks/wait_*', 'webhooks/get_event'])).not.toContain(part);
  expect(await readAll(['webhooks:read', 'webhooks/create_*'])).toContain(webhook_url);
});

test("another user's ids look like unknown ones", async () => {
  const { gateway, channel_id, post } = await setupTools();
  const event_id = await post();
  const token = await gateway.createToken(['webhooks:all'], 'theirs');
  execute(
    gateway,
    `create temp table copy as select * from "user";
    update copy set "id" = 'second', "email" = 'second@example.com';
    insert into "user" select * from copy;
    update "grants" set "userId" = 'second' where "name" = 'theirs'`,
  );
  const stranger = await connectAgent(gateway, token);

  expect(await stranger.call('list_webhook_urls')).toEqual({ channels: [] });
  expect(await stranger.call('list_events')).toEqual({ events: [] });
  expect(await stranger.call('proxy_callback_events', { stop: true })).toEqual({ forwarding: false });
  for (const [tool, args] of [
    ['set_response_mode', { reply_mode: 'sync' }],
    ['send_test_event', { provider: 'generic' }],
    ['list_events', {}],
    ['proxy_callback_events', { stop: true }],
    ['delete_webhook_url', {}],
  ] as const)
    expect(await stranger.fail(tool, { ...args, channel_id })).toBe(
      await stranger.fail(tool, { ...args, channel_id: 'x' }),
    );
  for (const tool of ['get_event', 'replay_event', 'skip_event'])
    expect(await stranger.fail(tool, { event_id })).toBe(await stranger.fail(tool, { event_id: 'x' }));
});

test('the audit trail keeps bodies without the URL or a signing secret', async () => {
  const { gateway, agent, handler, channel_id, webhook_url, urlSecret, post } = await setupTools({
    config: { audit: { bodies: true } },
  });
  handler.answer = () => [200, webhook_url];
  await post(`/${urlSecret}`, webhook_url, { referer: webhook_url });
  await agent.call('wait_for_webhook', { wait_for_answer: true });
  await agent.call('send_test_event', { channel_id, provider: 'vapi', signing_secret: SECRET });
  for (const tool of ['list_webhook_urls', 'list_events', 'proxy_callback_events']) await agent.call(tool);

  const trail = JSON.stringify(readTrail(gateway));
  expect(trail).toContain('answered 200');
  expect(trail).not.toContain(urlSecret);
  expect(trail).not.toContain(SECRET);
});

test('a URL in an argument reaches neither a held call nor the audit trail', async () => {
  const { gateway, agent, channel_id, webhook_url, urlSecret } = await setupTools({
    forwards: false,
    config: { audit: { bodies: true } },
    webhooks: { ask: ['send_test_event'] },
  });
  const args = { channel_id, provider: 'vapi', body: `{"back":"${webhook_url}"}`, signing_secret: SECRET };
  expect(await agent.fail('send_test_event', args)).toMatch(/^approval_required/);
  for (const kept of [await gateway.list('asks'), readTrail(gateway)]) {
    expect(JSON.stringify(kept)).toContain('/hooks/***');
    expect(JSON.stringify(kept)).not.toMatch(new RegExp(`${urlSecret}|${SECRET}`));
  }
});

test('a cancelled wait ends at once', async () => {
  const { gateway } = await setupTools({ forwards: false });
  const client = createClient(gateway, await gateway.createToken(), { era: 'modern' });
  const wait = await client.start('tools/call', {
    name: 'wait_for_webhook',
    arguments: { timeout_seconds: 55 },
  });
  wait.hangUp();
  await expect
    .poll(() => readTrail(gateway).at(-1))
    .toMatchObject({ name: 'wait_for_webhook', outcome: 'cancelled' });
});

test('consent grants the inbox only when it is chosen on purpose', async () => {
  const { gateway } = await setupTools({ forwards: false });
  const client = await register(gateway, { redirect_uris: ['https://app.example.com/callback'] });
  async function listChecked(): Promise<string[]> {
    const page = await (await reachConsent(gateway, buildAuthorization(client).url)).page();
    return [...page.matchAll(/name="([^"]+)" value="([^"]+)" checked/g)].map(
      ([, name, value]) => `${name}=${value}`,
    );
  }
  async function countTools(choices: object): Promise<number> {
    const { access_token } = await signIn(gateway, { client, choices });
    return (await createClient(gateway, access_token).listNames()).length;
  }
  const nothing = ['access=each', 'server:webhooks=none'];

  expect(await listChecked()).toEqual(nothing);
  expect(await countTools({ access: 'read' })).toBe(0);
  expect(await countTools({ 'server:webhooks': 'webhooks:read' })).toBe(READ.length);
  expect(await listChecked()).toEqual(nothing);
  expect(await countTools({ access: '*' })).toBe(READ.length + BUILD.length + 1);
  expect(await listChecked()).toEqual(nothing);
});
