import { expect, test } from 'vitest';
import { featuresWithout } from '../fixtures/atc-replies.js';
import { createClient } from '../harness/mcp.js';
import { dial, withStore } from '../tunnel/raw-service.js';
import { setupAtc } from '../upstreams/atc/setup-atc.js';
import { setupForwarding } from '../webhooks/setup-forward.js';
import { connectAgent } from '../webhooks/setup-tools.js';
import { manage } from './setup-team.js';

test('atc is told the name of every calling user but the owner', async () => {
  const { daemon, gateway } = await setupAtc({ server: { principals: { deploy: 'robots' } } });
  const team = manage(gateway);
  await team.add('alice', { ceiling: ['atc:all'] });
  async function send(user, name) {
    const client = createClient(gateway, await team.token(user, { name }));
    await client.call('atc_session_message', { session: 's1', text: 'hi' });
    const { as, p } = daemon.requests.pop();
    return [as, p.from];
  }

  expect(await send('owner', 'deploy')).toStrictEqual(['robots', 'deploy']);
  expect(await send('alice', 'deploy')).toStrictEqual(['user:alice/robots', 'user:alice/deploy']);
  expect(await send('alice', 'ci')).toStrictEqual(['user:alice/token:ci', 'user:alice/ci']);
});

test("ownerReach serves only the owner's clients", async () => {
  const { daemon, gateway, listTools } = await setupAtc({
    daemon: { features: featuresWithout('request.principal') },
    server: { ownerReach: true },
  });
  const team = manage(gateway);
  await team.add('ada', { level: 'admin' });
  const ada = createClient(gateway, await team.token('ada'));

  expect(await listTools()).toHaveProperty('session_list');
  const owner = createClient(gateway, await team.token('owner'));
  expect(await owner.listNames()).toContain('atc_session_list');
  expect(await ada.listNames()).toStrictEqual([]);
  expect(await ada.callText('atc_session_list')).toMatch(/^daemon_outdated: .*only the owner/);
  expect(daemon.requests).toStrictEqual([]);
});

test('a lowered ceiling ends access to webhooks at once', async () => {
  const { gateway, handler } = await setupForwarding();
  const team = manage(gateway);
  await team.add('alice', { ceiling: ['webhooks:all'] });
  const token = await team.token('alice');
  const agent = await connectAgent(gateway, token);
  const { webhook_url } = await agent.call('create_webhook_url', { port: handler.port });
  const listURLs = async () => JSON.stringify(await agent.call('list_webhook_urls'));
  expect(await listURLs()).toContain(webhook_url);
  const { socket, frames, closed } = await dial(gateway, token, { path: '/forward' });
  const hello = { type: 'hello', version: 3, id: 'x'.repeat(16), host: 'test', pid: process.pid };
  socket.send(JSON.stringify({ ...hello, ports: [{ port: handler.port }] }));
  await expect.poll(() => frames).toMatchObject([{ type: 'attached' }]);

  await team.setCeiling('alice', 'webhooks:read');

  expect(await closed).toBe(4002);
  expect((await dial(gateway, token, { path: '/forward' })).status).toBe(403);
  expect(await listURLs()).not.toContain(webhook_url);
});

test("the gateway's own forwarder stops when its user's ceiling is lowered", async () => {
  const { gateway, handler, proxy } = await setupForwarding();
  const holder = () =>
    withStore(
      gateway,
      async ({ db }) => (await db.selectFrom('webhookUrls').selectAll().execute())[0].leaseHolder,
    );
  await proxy({ port: handler.port });
  expect(await holder()).not.toBeNull();

  await manage(gateway).setCeiling('owner', 'webhooks:build');

  await expect.poll(holder).toBeNull();
});
