import { expect, test } from 'vitest';
import { sign } from '../../src/features/webhooks/tools/providers.js';
import { signInOwner } from '../harness/owner.js';
import { SECRET, setupTools } from './setup-tools.js';

const VECTOR = {
  body: Buffer.from('{"id":"evt_1","object":"event","type":"demo.ping"}'),
  timestamp: 1_800_000_000,
  messageID: 'msg_1',
};
const TIMED = '6efcb8cb71885508222a0b44276f97eb2fa209177c38cebadb97facca72897a4';

test.for([
  ['stripe', { 'stripe-signature': `t=1800000000,v1=${TIMED}` }],
  [
    'github',
    { 'x-hub-signature-256': 'sha256=8e52986501c9b7d15d7f4b856b47c6c44ec17e8b177fe3209bc64d4b1cad86c4' },
  ],
  [
    'openai',
    {
      'webhook-id': 'msg_1',
      'webhook-timestamp': '1800000000',
      'webhook-signature': 'v1,MOLqp6vhAqTIWq+fwdEG24WaAWU+L1xJ9y2Z02XdZTY=',
    },
  ],
  ['elevenlabs', { 'elevenlabs-signature': `t=1800000000,v0=${TIMED}` }],
  ['vapi', { 'x-vapi-secret': SECRET }],
] as const)('the signature of %s matches its known vector', ([provider, headers]) => {
  expect(sign(provider, SECRET, VECTOR)).toEqual(headers);
});

test('each sample has the shape of its provider and event type', async () => {
  const { agent, handler, channel_id } = await setupTools();
  async function sample(provider: string, event_type?: string) {
    const result = await agent.call('send_test_event', { channel_id, provider, event_type });
    expect(result).toMatchObject({ signed: false, event: { status: 'answered 200' } });
    const { headers, body } = handler.received.at(-1);
    return { headers, ...JSON.parse(body.toString()) };
  }

  const first = await sample('stripe');
  expect(first).toMatchObject({ object: 'event', type: 'checkout.session.completed', livemode: false });
  expect(first.headers).not.toHaveProperty('stripe-signature');
  expect((await sample('stripe')).id).not.toBe(first.id);
  for (const [type, object] of Object.entries({
    'checkout.session.expired': { object: 'checkout.session', payment_status: 'unpaid' },
    'payment_intent.succeeded': { object: 'payment_intent', status: 'succeeded' },
    'payment_intent.payment_failed': { last_payment_error: { code: 'card_declined' } },
    'charge.refunded': { object: 'charge', refunded: true },
    'invoice.paid': { object: 'invoice', amount_remaining: 0 },
    'customer.subscription.deleted': { object: 'subscription', status: 'canceled' },
    'customer.created': { object: 'customer' },
    'payout.paid': { object: 'payout' },
  }))
    expect(await sample('stripe', type)).toMatchObject({ type, data: { object } });

  expect(await sample('github')).toMatchObject({
    headers: { 'x-github-event': 'push' },
    ref: 'refs/heads/main',
  });
  expect(await sample('openai')).toMatchObject({
    type: 'response.completed',
    headers: { 'webhook-id': expect.any(String), 'webhook-timestamp': expect.stringMatching(/^\d{10}$/) },
  });
  expect(await sample('elevenlabs')).toMatchObject({
    type: 'post_call_transcription',
    data: { status: 'done' },
  });
  expect(await sample('vapi')).toMatchObject({
    message: { type: 'tool-calls', toolCallList: [{ type: 'function' }] },
  });
  expect(await sample('generic', 'order.made')).toMatchObject({ event: 'order.made' });
  const generic = await agent.call('send_test_event', {
    channel_id,
    provider: 'generic',
    signing_secret: SECRET,
  });
  expect(generic.signed).toBe(false);
});

test('a malformed secret is refused without being repeated', async () => {
  const { agent, channel_id } = await setupTools({ forwards: false });
  for (const [provider, signing_secret, cause] of [
    ['openai', 'whsec_not*base64', 'base64'],
    ['openai', 'whsec_Y29udHJhY', 'base64'],
    ['stripe', `${SECRET}\n`, 'line break'],
    ['stripe', 'sk_test_madeup', 'API key'],
    ['vapi', 'geheimnis-ü', 'ASCII'],
    ['github', 'x'.repeat(257), '256'],
  ]) {
    const text = await agent.fail('send_test_event', { channel_id, provider, signing_secret });
    expect(text).toMatch(new RegExp(`^bad_args: signing_secret.*${cause}`));
    expect(text).not.toContain(signing_secret.trim());
  }
  expect((await agent.call('list_events')).events).toEqual([]);
});

test('a secret saved on the dashboard signs by default without ever being shown', async () => {
  const { gateway, agent, handler, channel_id } = await setupTools();
  const owner = await signInOwner(gateway);
  const posted = await owner.post(`/dashboard/webhooks/urls/${channel_id}/secret`, { secret: SECRET });
  expect(posted.status).toBe(303);
  handler.answer = ({ headers }) => [400, `expected ${SECRET} in ${JSON.stringify(headers)}`];

  const saved = await agent.call('send_test_event', { channel_id, provider: 'vapi' });
  const given = await agent.call('send_test_event', {
    channel_id,
    provider: 'vapi',
    signing_secret: 'given-one',
  });
  expect(handler.received.map(({ headers }) => headers['x-vapi-secret'])).toEqual([SECRET, 'given-one']);
  expect(saved).toMatchObject({
    signed: true,
    event: { responseBody: expect.stringContaining('expected ***') },
  });
  expect(JSON.stringify([saved, given])).not.toMatch(new RegExp(`${SECRET}|given-one`));

  const headers = { ...given.event.requestHeaders, 'x-extra': '1' };
  await agent.call('replay_event', { event_id: given.event.id, headers });
  expect(handler.received[2].headers).toMatchObject({ 'x-vapi-secret': 'given-one', 'x-extra': '1' });
});

test('a replay can renew a signature that may have expired', async () => {
  const { gateway, agent, handler, channel_id } = await setupTools();
  const sent = await agent.call('send_test_event', {
    channel_id,
    provider: 'openai',
    signing_secret: SECRET,
  });
  const event_id = sent.event.id;
  gateway.clock.advance(6 * 60_000);

  expect((await agent.call('get_event', { event_id })).status).toBe('answered 200');
  const stale = await agent.call('replay_event', { event_id });
  expect(stale.status).toMatch(/^answered 200 \(late: 6 min .*signature may have expired/);
  expect(await agent.fail('replay_event', { event_id, provider: 'openai' })).toContain('signing_secret');
  const fresh = await agent.call('replay_event', { event_id, signing_secret: SECRET });
  expect(fresh.status).toBe('answered 200');

  const [original, copy, signed] = handler.received.map(({ headers }) => headers);
  expect(copy['webhook-signature']).toBe(original['webhook-signature']);
  expect(signed['webhook-signature']).not.toContain(original['webhook-signature']);
  expect(signed['webhook-id']).toBe(original['webhook-id']);
});
