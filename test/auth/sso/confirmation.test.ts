import { cpSync } from 'node:fs';
import { join } from 'node:path';
import SQLite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { createTestClock } from '../../harness/clock.js';
import { createFolder, ROOT, setupInProcessGateway } from '../../harness/gateway.js';
import { postForm, send } from '../../harness/http.js';
import { readDataFolder } from '../../harness/leaks.js';
import { createClient, statusOf } from '../../harness/mcp.js';
import { buildAuthorization, outcomeOf, postToken, refresh, register } from '../../harness/oauth.js';
import { sessionHeaders, signInOwner } from '../../harness/owner.js';
import { IS_ON_POSTGRES } from '../../harness/postgres.js';
import { dial } from '../../tunnel/credentials-setup.js';
import { manage } from '../../users/setup-team.js';
import { ADA, setupSSO } from './setup-sso.js';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const STAFF = { sub: ADA.sub, preferred_username: 'ada', groups: ['staff'] };
const OVERAGE = { sub: ADA.sub, _claim_names: { groups: 'src1' } };

/** Ada has signed in as an admin and has an agent token. With `refreshes`, the provider gave a refresh token. */
async function setupAda({ settings = {}, claims = ADA as object, refreshes = false, config = {} } = {}) {
  const clock = createTestClock();
  const start = (setup) => setupInProcessGateway({ ...setup, options: { clock } });
  const world = await setupSSO({ level: 'admin', ...settings }, { start, config });
  const { gateway, provider, sso } = world;
  if (refreshes) provider.people.set(ADA.sub, claims);
  const session = await world.signIn(claims);
  const team = manage(gateway);
  const token = await team.token('ada');
  const status = () => statusOf(gateway, token);
  const row = () =>
    world.change(({ db }) =>
      db.selectFrom('confirmations').selectAll().where('userId', '=', 'ada').executeTakeFirst(),
    );
  return {
    ...world,
    clock,
    team,
    token,
    session,
    status,
    expectStatus: (expected) => expect.poll(status).toBe(expected),
    /** Lets time pass, until the provider's answer to a refresh has been stored. */
    async refreshAfter(ms) {
      clock.advance(ms);
      await expect.poll(async () => (await row()).refreshAt - clock.now()).toBeGreaterThan(HOUR / 2);
    },
    /** Restarts it with these settings, or with null without single sign-on. */
    async restart(changes: object | null = {}) {
      await gateway.stop();
      const next = { ...config, ...(changes && { sso: { ...sso, ...changes } }) };
      Object.assign(gateway, await start({ config: next, env: gateway.env }), { dataDir: gateway.dataDir });
    },
  };
}

test('a stored user is suspended for as long as allow leaves them out', async () => {
  const { gateway, restart, status, token, signIn, team, entries } = await setupAda();
  await restart({ allow: { domains: ['exmaple.com'] } });

  const refused = await createClient(gateway, token).request('ping');
  expect([refused.status, refused.text]).toEqual([401, expect.stringContaining('sso.allow')]);
  expect((await team.signIn('ada')).cookie).toBe('');
  expect((await signIn(ADA)).status).toBe(403);
  expect((await team.list('users'))[1]).toMatchObject({ id: 'ada', suspension: 'not allowed' });
  expect((await (await signInOwner(gateway)).get('/dashboard/users')).text).toContain('suspended');

  await restart();
  expect(await status()).toBe(200);
  for (const outcome of ['user suspended', 'user resumed'])
    expect(await entries(outcome)).toMatchObject([{ userId: 'ada' }]);
});

test('a group that is taken out of adminGroups makes no more admins', async () => {
  const settings = { level: 'member', allow: { groups: ['staff'] }, adminGroups: ['staff'] };
  const { restart, user } = await setupAda({ settings, claims: STAFF });
  await restart();
  expect((await user('ada')).level).toBe('admin');
  await restart({ adminGroups: [] });
  expect((await user('ada')).level).toBe('member');
});

test('someone who is disabled at the provider loses all access within the hour', async () => {
  const { gateway, provider, session, token, refreshAfter, status, whoIs } = await setupAda({
    refreshes: true,
    config: { webhooks: {} },
  });
  const { origin } = gateway;
  const form = { name: 'lab', ownerKey: session.key };
  const page = await postForm(gateway, '/dashboard/tunnels', form, { origin, cookie: session.cookie });
  const tunnelToken = /gth_tunnel_[\w-]+/.exec(page.text)[0];
  await refreshAfter(HOUR);
  const service = await dial(gateway, tunnelToken);
  const stream = await createClient(gateway, token).listen();
  expect([await status(), service.status, stream.status]).toStrictEqual([200, 101, 200]);

  provider.people.clear();
  provider.refreshFault = [400, { error: 'invalid_grant' }];
  await refreshAfter(HOUR);
  await stream.done;
  // After either of these, a service or a forwarder keeps trying.
  expect([await service.closed, (await dial(gateway, tunnelToken)).status]).toStrictEqual([4002, 403]);
  const upgrade = { connection: 'upgrade', upgrade: 'websocket', authorization: `Bearer ${token}` };
  expect((await send(gateway, '/forward', { headers: upgrade })).status).toBe(403);
  expect([await status(), await whoIs(session)]).toStrictEqual([401, undefined]);

  provider.people.set(ADA.sub, ADA);
  provider.refreshFault = undefined;
  await refreshAfter(HOUR);
  expect([await status(), (await dial(gateway, tunnelToken)).status]).toStrictEqual([200, 101]);
});

test('a refresh token keeps a user as the provider now describes them', async () => {
  const settings = { allow: { groups: ['staff'] } };
  const world = await setupAda({ settings, claims: STAFF, refreshes: true });
  const { gateway, provider, refreshAfter, status, user } = world;
  provider.people.set(ADA.sub, { ...STAFF, groups: ['staff', 'ops'] });
  for (let round = 0; round < 3; round++) await refreshAfter(4 * DAY);
  expect([await status(), (await user('ada')).groups]).toStrictEqual([200, ['ops', 'staff']]);
  expect(readDataFolder(gateway) + gateway.stderr).not.toContain([...provider.refreshTokens.keys()][0]);

  provider.people.set(ADA.sub, { sub: ADA.sub });
  await refreshAfter(HOUR);
  expect(await status()).toBe(401);
});

test('consent is asked for only until there is a refresh token', async () => {
  const { gateway, provider, session, signIn, refreshAfter, status } = await setupAda({ refreshes: true });
  provider.discovery = { scopes_supported: ['offline_access'] };
  async function asksConsent({ cookie, key }) {
    const { headers } = await send(gateway, '/dashboard/sign-in/sso', {
      headers: sessionHeaders(cookie, key),
    });
    return headers.location.includes('prompt=consent');
  }
  const other = await signIn({ ...ADA, sub: 'has-none' });
  expect([await asksConsent(session), await asksConsent(other)]).toStrictEqual([false, true]);

  provider.people.clear();
  await signIn(ADA);
  provider.people.set(ADA.sub, ADA);
  await refreshAfter(8 * DAY);
  expect(await status()).toBe(200);
});

test('a refresh that repeats no claim still confirms someone who got in by their address', async () => {
  const { provider, refreshAfter, status } = await setupAda({ refreshes: true });
  provider.editRefresh = (tokens) => ({ ...tokens, id_token: undefined });
  for (let round = 0; round < 2; round++) await refreshAfter(4 * DAY);
  expect(await status()).toBe(200);
});

test('without a refresh token, grants are suspended after signInDays until the next sign-in', async () => {
  const { gateway, clock, session, signIn, status, expectStatus, restart, team } = await setupAda();
  const client = await register(gateway);
  const { url, verifier, redirectURI } = buildAuthorization(client);
  const started = await send(gateway, url, { headers: sessionHeaders(session.cookie, session.key) });
  const consent = `/consent${new URL(started.headers.location).search}`;
  const approved = await (await team.signIn('ada')).post(consent, { access: '*', decision: 'approve' });
  const code = new URL(approved.headers.location).searchParams.get('code');
  const form = { grant_type: 'authorization_code', code, code_verifier: verifier, redirect_uri: redirectURI };
  const app = { client, ...(await postToken(gateway, client, form)).json };

  clock.advance(7 * DAY + MINUTE);
  await expectStatus(401);
  expect(outcomeOf(await refresh(gateway, app))).toBe('400 invalid_grant');
  const link = (await team.command('.login', '', { user: 'ada' })).stdout;
  const byLink = await postForm(gateway, link.split('?')[0], { link }, { origin: gateway.origin });
  expect([byLink.status, byLink.text]).toEqual([403, expect.stringContaining('through the provider')]);

  await signIn(ADA);
  expect([await status(), outcomeOf(await refresh(gateway, app))]).toStrictEqual([200, '200']);
  clock.advance(7 * DAY - HOUR);
  await restart();
  expect(await status()).toBe(200);
  await restart({ signInDays: 6 });
  expect(await status()).toBe(401);
});

test.for([
  ['is down', (provider) => Object.assign(provider, { isDown: true })],
  ['fails', (provider) => Object.assign(provider, { refreshFault: [503, { error: 'invalid_grant' }] })],
  [
    'refuses the gateway',
    (provider) => Object.assign(provider, { refreshFault: [401, { error: 'invalid_client' }] }),
  ],
  [
    'sends a bad ID token',
    (provider) => Object.assign(provider, { editRefresh: (all) => ({ ...all, id_token: 'x' }) }),
  ],
  [
    'names another subject',
    (provider) => provider.people.set(ADA.sub, { ...ADA, sub: 'another' }).set('another', ADA),
  ],
] as const)('a provider that %s neither refuses nor confirms anybody', async ([, breakProvider]) => {
  const { gateway, provider, clock, status, expectStatus, refreshAfter } = await setupAda({
    refreshes: true,
  });
  breakProvider(provider);
  clock.advance(3 * DAY);
  await expect.poll(() => gateway.stderr).toMatch(/single sign-on: .*confirmed/);
  expect(await status()).toBe(200);
  clock.advance(5 * DAY);
  await expectStatus(503);

  Object.assign(provider, { isDown: false, refreshFault: undefined, editRefresh: (tokens) => tokens });
  provider.people.set(ADA.sub, ADA);
  await refreshAfter(10 * MINUTE);
  expect(await status()).toBe(200);
});

test("Entra's overage marker neither removes nor confirms a group", async () => {
  const settings = { level: 'member', allow: { groups: ['staff'] }, adminGroups: ['staff'] };
  const world = await setupAda({ settings, claims: STAFF, refreshes: true });
  const { provider, signIn, status, user, refreshAfter } = world;
  provider.people.set(ADA.sub, OVERAGE);
  expect((await signIn(OVERAGE)).isIn).toBe(true);
  await refreshAfter(DAY);
  expect([await status(), await user('ada')]).toMatchObject([200, { level: 'admin', groups: ['staff'] }]);
  const newcomer = await signIn({ ...OVERAGE, sub: 'new' });
  expect([newcomer.status, newcomer.text]).toEqual([403, expect.stringContaining('too many groups')]);

  await refreshAfter(7 * DAY);
  expect([await status(), (await signIn(OVERAGE)).status]).toStrictEqual([503, 403]);
  await signIn(STAFF);
  expect(await status()).toBe(200);
});

test('a sign-in without the groups claim suspends only until the next good one', async () => {
  const { signIn, status } = await setupAda({ settings: { allow: { groups: ['staff'] } }, claims: STAFF });
  expect([(await signIn({ sub: ADA.sub })).status, await status()]).toStrictEqual([403, 401]);
  await signIn(STAFF);
  expect(await status()).toBe(200);
});

test('an admin who is refused at a sign-in keeps no working tunnel token', async () => {
  const { gateway, session, signIn } = await setupAda();
  const headers = { origin: gateway.origin, cookie: session.cookie };
  const page = await postForm(gateway, '/dashboard/tunnels', { name: 'lab', ownerKey: session.key }, headers);
  await signIn({ ...ADA, email: 'gone@other.test' });
  expect((await dial(gateway, /gth_tunnel_[\w-]+/.exec(page.text)[0])).status).toBe(403);
});

test.for([365 * DAY, -365 * DAY])(
  'a clock that is off by %i ms suspends nobody once it is corrected',
  async (ms) => {
    const { clock, restart, status, expectStatus } = await setupAda();
    clock.step(ms);
    await restart();
    clock.step(-ms);
    await restart();
    expect(await status()).toBe(200);
    clock.advance(8 * DAY);
    await expectStatus(401);
  },
);

test('a sign-in under a clock that is ahead does not last for longer', async () => {
  const { clock, restart, signIn, status } = await setupAda();
  clock.step(365 * DAY);
  await signIn(ADA);
  clock.step(-365 * DAY);
  for (const days of [0, 2, 8]) {
    clock.advance(days * DAY);
    await restart();
  }
  expect(await status()).toBe(401);
});

test('only "users unlink" frees a user from being confirmed by the provider', async () => {
  const { gateway, clock, session, restart, status } = await setupAda({ refreshes: true });
  await session.post('/dashboard/account/sso/unlink');
  clock.advance(8 * DAY);
  await restart(null);
  expect(await status()).toBe(401);

  expect(await gateway.run('users', 'unlink', 'ada')).toMatchObject({ code: 0, stderr: '' });
  clock.advance(8 * DAY);
  await restart();
  expect(await status()).toBe(200);
  expect((await gateway.run('users', 'unlink', 'ada')).stderr).toContain('no identity provider');
});

test('the owner is never suspended', async () => {
  const { gateway, clock, link, team, restart } = await setupAda();
  await link(await signInOwner(gateway), { ...ADA, sub: 'boss' });
  const token = await team.token('owner');
  clock.advance(30 * DAY);
  await restart({ allow: { domains: ['other.test'] } });
  expect(await statusOf(gateway, token)).toBe(200);
});

test.runIf(IS_ON_POSTGRES)('replicas use a refresh token once', async () => {
  const { gateway, provider, sso, clock, refreshAfter, status } = await setupAda({ refreshes: true });
  await setupInProcessGateway({ config: { sso }, env: gateway.env, options: { clock } });
  for (let round = 0; round < 3; round++) await refreshAfter(HOUR);
  expect([await status(), provider.requests.filter(({ url }) => url === '/token').length]).toEqual([200, 4]);
});

test.skipIf(IS_ON_POSTGRES)('a restore keeps the newest refresh token', async () => {
  const { gateway, refreshAfter, restart, status } = await setupAda({ refreshes: true });
  const file = join(gateway.dir, 'before.backup');
  expect((await gateway.run('backup', file)).code).toBe(0);
  await refreshAfter(HOUR);
  await gateway.stop();
  expect(await gateway.run('restore', file)).toMatchObject({ code: 0 });
  await restart();
  await refreshAfter(HOUR);
  expect(await status()).toBe(200);
});

test.skipIf(IS_ON_POSTGRES)(
  'users from format 17 come under allow and signInDays from the upgrade on',
  async () => {
    const dataDir = join(createFolder(), 'data');
    cpSync(join(ROOT, 'test/fixtures/format-17/data'), dataDir, { recursive: true });
    const clock = createTestClock();
    function start(setup) {
      const sqlite = new SQLite(join(dataDir, 'gatehouse.db'));
      const made = '2020-01-01T00:00:00.000Z';
      for (const [id, email, linkedAt, unlinkedAt] of [
        ['s-linked', 'a@example.com', made, null],
        ['s-outside', 'b@other.test', made, null],
        ['s-unlinked', 'c@other.test', made, 1],
        ['s-was-added', 'd@example.com', '2021-01-01T00:00:00.000Z', 1],
      ]) {
        sqlite
          .prepare(
            `insert into user (id, name, email, emailVerified, createdAt, updatedAt, shownEmail) values (?, ?, ?, 0, ?, ?, ?)`,
          )
          .run(id, id, id, made, made, email);
        sqlite
          .prepare(
            `insert into account (id, accountId, providerId, userId, createdAt, updatedAt, unlinkedAt) values (?, ?, ?, ?, ?, ?, ?)`,
          )
          .run(id, id, setup.config.sso.issuer, id, linkedAt, linkedAt, unlinkedAt);
      }
      sqlite.close();
      return setupInProcessGateway({ ...setup, options: { clock } });
    }
    const { gateway } = await setupSSO({}, { start, env: { GATEHOUSE_DATA_DIR: dataDir } });
    const listSuspensions = async () =>
      (await manage(gateway).list('users'))
        .filter(({ id }) => id.startsWith('s-'))
        .map((user) => user.suspension);

    expect(await listSuspensions()).toStrictEqual([null, 'not allowed', null, null]);
    clock.advance(8 * DAY);
    await expect.poll(listSuspensions).toStrictEqual(['sign-in due', 'not allowed', 'sign-in due', null]);
  },
);
