import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { fixture, setupInProcessGateway } from '../harness/gateway.js';
import { postForm, send } from '../harness/http.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { cookiesOf } from '../harness/owner.js';
import { withStore } from '../tunnel/raw-service.js';
import { connectAgent } from '../webhooks/setup-tools.js';
import { manage } from './setup-team.js';

const TABLES = [
  'ownerSessions',
  'loginLinks',
  'passkey',
  'devices',
  'asks',
  'webhookUrls',
  'webhookEvents',
  'upstreamCredentials',
  'account',
];

/** A member with one of everything. */
async function settleIn(gateway, user) {
  const team = manage(gateway);
  await team.add(user, { ceiling: ['*'], group: ['eng'] });
  const token = await team.token(user, { name: 'ci', ask: ['fx/write'] });
  const client = createClient(gateway, token);
  await client.initialize();
  expect(await client.callText('fx_write')).toMatch(/^approval_required/);
  const { webhook_url } = await (await connectAgent(gateway, token)).call('create_webhook_url', {
    port: 3000,
  });
  const hook = async () =>
    (await send(gateway, new URL(webhook_url).pathname, { method: 'POST', body: '{}' })).status;
  expect(await hook()).toBeLessThan(300);

  const use = (link) => postForm(gateway, link.split('?')[0], { link }, { origin: gateway.origin });
  const { headers } = await team.signIn(user);
  const unusedLink = (await team.command('.login', '', { user })).stdout;
  const publicKey = generateKeyPairSync('ec', { namedCurve: 'P-256' })
    .publicKey.export({ type: 'spki', format: 'der' })
    .toString('base64url');
  await team.command('devices.add', 'phone', { user, credentialId: 'c', publicKey });
  // These three come from an authenticator, a remote server and an identity provider.
  await withStore(gateway, async ({ db }) => {
    const [userId, time] = [user, new Date().toISOString()];
    const passkey = { publicKey: 'k', counter: 0, deviceType: 'singleDevice', backedUp: 0 };
    await db
      .insertInto('passkey')
      .values({ id: user, userId, credentialID: user, ...passkey })
      .execute();
    await db.insertInto('upstreamCredentials').values({ userId, server: 'tracker', sealed: 'x' }).execute();
    const account = { providerId: 'https://id.example', accountId: user, createdAt: time, updatedAt: time };
    await db
      .insertInto('account')
      .values({ id: user, userId, ...account })
      .execute();
  });

  return {
    client,
    probe: async () => ({
      token: await statusOf(gateway, token),
      hook: (await hook()) < 300,
      dashboard: (await send(gateway, '/dashboard/agents', { headers })).status === 200,
    }),
    signsInByOldLink: async () => cookiesOf(await use(unusedLink)) !== '',
    tablesWithRows: () =>
      withStore(gateway, async ({ db }) => {
        const found = [];
        for (const table of TABLES)
          if (await db.selectFrom(table).select('userId').where('userId', '=', user).executeTakeFirst())
            found.push(table);
        return found;
      }),
  };
}

test('removing a user ends exactly what is theirs, for good', async () => {
  const gateway = await setupInProcessGateway({ config: { mcpServers: { fx: fixture() }, webhooks: {} } });
  const team = manage(gateway);
  const [alice, bob] = [await settleIn(gateway, 'alice'), await settleIn(gateway, 'bob')];
  const stream = await alice.client.listen();
  const running = alice.client.call('fx_hold', { key: 'k' });
  await expect.poll(() => gateway.received('tools/call')).toHaveLength(1);

  await team.remove('alice');

  const gone = { token: 401, hook: false, dashboard: false };
  expect(await alice.probe()).toStrictEqual(gone);
  await Promise.all([stream.done, running]);
  await expect.poll(() => gateway.received('notifications/cancelled')).toHaveLength(1);
  expect(await alice.tablesWithRows()).toStrictEqual(['account']);
  expect(await bob.tablesWithRows()).toStrictEqual(TABLES);
  expect(await bob.probe()).toStrictEqual({ token: 200, hook: true, dashboard: true });
  expect((await team.list('users')).map(({ id }) => id)).toStrictEqual(['owner', 'bob']);
  expect(await team.trail({ user: 'alice', kind: 'revocation' })).toMatchObject([
    { outcome: 'user removed', client: 'ci' },
  ]);
  for (const attempt of [
    () => team.add('alice'),
    () => team.token('alice'),
    () => team.setLevel('alice', 'admin'),
    () => team.command('.login', '', { user: 'alice' }),
  ])
    await expect(attempt()).rejects.toThrow('users add alice --restore');

  await team.add('alice', { restore: true });

  expect((await team.list('users'))[1]).toMatchObject({
    id: 'alice',
    level: 'member',
    groups: [],
    reach: 'nothing',
  });
  expect(await alice.probe()).toStrictEqual(gone);
  expect([await alice.signsInByOldLink(), await bob.signsInByOldLink()]).toStrictEqual([false, true]);
  expect(await statusOf(gateway, await team.token('alice'))).toBe(200);
});
