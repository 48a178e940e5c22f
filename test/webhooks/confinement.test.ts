import { expect, test } from 'vitest';
import { setupForwarding } from './setup-forward.js';

const ESCAPES = [
  '/../../admin',
  '/%2e%2e/%2E%2E/admin',
  '/.%2e%2f.%2e%2fadmin',
  '/%252e%252e/%252e%252e/admin',
  '/..\\..\\admin',
  '/x%5c..%5c..%5c..%5cadmin',
  '/..;/..;/admin',
  '/..%3bx/admin',
  '/..%20/admin',
  '/..+/admin',
  '/..%00/admin',
  '/%c0%ae%c0%ae/admin',
  '/%ef%b8%b0/admin',
  '/%u002e%u002e/admin',
  '/..',
  '/..?x=1',
];

test.for(['command', 'gateway'])("no sender's path leads out of a forwarder's own: %s", async (kind) => {
  const { agent, handler, channel_id, forward, proxy, post, getEvent, expectStatus } =
    await setupForwarding();
  // They are stored before any forwarder has named its path.
  const ids = [];
  for (const path of ESCAPES) ids.push(await post(path));
  const path = '/webhooks/stripe';
  await (kind === 'command' ? forward({ path }) : proxy({ port: handler.port, path }));

  await expectStatus(await post('/v1.2/..x/a%2Fb?next=/../y'), 'answered 200');
  const events = await Promise.all(ids.map(getEvent));
  events.push(await agent.call('replay_event', { event_id: ids[0] }));
  events.push((await agent.call('send_test_event', { channel_id, provider: 'generic', path: '../x' })).event);

  expect(handler.paths()).toStrictEqual(['/webhooks/stripe/v1.2/..x/a%2Fb?next=/../y']);
  for (const { status } of events) expect(status).toMatch(/^failed: .*could lead out of the forwarder's/);
});

test('nor does a query or a header choose another route', async () => {
  const { handler, forward, post, expectStatus } = await setupForwarding({ url: { retry_until_2xx: true } });
  await forward({ path: '/index.php?wc_api=stripe' });

  for (const query of ['?wc_api=admin', '?x=1&wc%5fapi[]=admin', '?x=1;WC.API=admin'])
    await expectStatus(await post(query), /^failed: .*query/);
  const headers = ['X-Original-URL', 'X-Rewrite-URL', 'X_Original_URI'].map((name) => [name, '/admin']);
  await expectStatus(await post('?x=wc_api', { headers }), 'answered 200');

  expect(handler.paths()).toStrictEqual(['/index.php?wc_api=stripe&x=wc_api']);
  expect(handler.received[0].rawHeaders).not.toContain('/admin');
});
