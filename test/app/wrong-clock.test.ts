import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE, roomyConfig } from '../auth/setup-auth.js';
import { setupClockedGateway, setupInProcessGateway } from '../harness/gateway.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { outcomeOf, postRegistration, refresh, register, signIn } from '../harness/oauth.js';
import { readTrail, signInOwner } from '../harness/owner.js';
import { execute, select } from '../harness/store.js';
import { manage } from '../users/setup-team.js';

const YEAR = 365 * DAY;
const config = roomyConfig({ webhooks: {} });

/** Lets a minute or more pass, and waits until the sweep and the pruning have run to their ends. */
async function tidy(gateway, ms = MINUTE) {
  const marker = `m${gateway.clock.monotonic()}`;
  // The write below blocks this thread, so a transaction that the gateway has begun on it must end first.
  await setImmediate();
  execute(
    gateway,
    `insert into "grants" ("id", "userId", "kind", "name", "rules", "createdAt", "expiresAt")
      values ('${marker}', 'owner', 'agent', '${marker}', '[]', 1, 1);
    insert into "auditBlocks" values ('${marker}', -1000)`,
  );
  gateway.clock.advance(ms);
  const left = `select "id" from "grants" where "id" = '${marker}' and "endedAt" is null
    union select "key" from "auditBlocks" where "key" = '${marker}'`;
  await expect.poll(() => select(gateway, left), { interval: 10 }).toStrictEqual([]);
}

const listCalls = (gateway) => readTrail(gateway, 'call').map(({ name }) => name);

test.each([
  ['ahead', YEAR],
  ['behind', -YEAR],
])('a start with the clock a year %s loses nothing', async (_, step) => {
  const first = await setupClockedGateway({ config });
  const { clock } = first;
  const tokens = await signIn(first);
  const unapproved = await register(first);
  const { command } = manage(first);
  const { stdout: agent } = await command('tokens.create', 'ci', { allow: ['*'], expires: '30d' });
  await createClient(first, agent).call('fx_echo');
  await signInOwner(first);
  await tidy(first);
  const count = () =>
    ['oauthAccessToken', 'oauthRefreshToken', 'oauthClient', 'ownerSessions', 'callTotals'].map(
      (table) => select(first, `select * from "${table}"`).length,
    );
  const [counts, trail] = [count(), readTrail(first)];
  await first.stop();

  clock.step(step);
  const env = { GATEHOUSE_DATA_DIR: first.dataDir };
  const gateway = Object.assign(await setupInProcessGateway({ config, env, options: { clock } }), {
    clock,
    dataDir: first.dataDir,
  });
  await tidy(gateway);
  clock.step(-step);
  await tidy(gateway);

  expect(count()).toStrictEqual(counts);
  expect(readTrail(first).slice(0, trail.length)).toStrictEqual(trail);
  expect(await statusOf(gateway, agent)).toBe(200);
  await signIn(gateway, { client: unapproved });
  expect(
    select(first, `select "endedAt" from "grants" where "clientId" = '${tokens.client.client_id}'`),
  ).toStrictEqual([{ endedAt: null }]);
});

test('tokens are refused only while the clock is a year ahead', async () => {
  const gateway = await setupClockedGateway({ config });
  const tokens = await signIn(gateway);

  gateway.clock.step(YEAR);
  await tidy(gateway);
  expect(await statusOf(gateway, tokens.access_token)).toBe(401);
  expect(outcomeOf(await refresh(gateway, tokens))).toBe('400 invalid_grant');
  gateway.clock.step(-YEAR);

  expect(await statusOf(gateway, tokens.access_token)).toBe(200);
  expect(outcomeOf(await refresh(gateway, tokens))).toBe('200');
});

test('sign-ins, refreshes and calls from a clock that was behind outlast its correction', async () => {
  const gateway = await setupClockedGateway({ config });
  const earlier = await signIn(gateway);
  // A server that is still starting would time out when the clock advances.
  await createClient(gateway, earlier.access_token).listNames();
  await tidy(gateway);

  gateway.clock.step(-YEAR);
  const refreshed = { ...earlier, ...(await refresh(gateway, earlier)).json };
  const later = await signIn(gateway);
  await createClient(gateway, later.access_token).call('fx_echo');
  gateway.clock.step(YEAR);
  await tidy(gateway);
  await tidy(gateway, 40 * DAY);

  expect(outcomeOf(await refresh(gateway, refreshed))).toBe('200');
  expect(outcomeOf(await refresh(gateway, later))).toBe('200');
  expect(listCalls(gateway)).toStrictEqual(['echo']);
});

test('what was issued while the clock was ahead does not last until that date', async () => {
  const gateway = await setupClockedGateway({ config });
  await tidy(gateway);
  gateway.clock.step(YEAR);
  const tokens = await signIn(gateway);
  const owner = await signInOwner(gateway);
  const readPage = async () => (await owner.get('/dashboard/clients')).text;
  expect(await readPage()).toContain('Test client');
  await createClient(gateway, tokens.access_token).call('fx_echo');
  gateway.clock.step(-YEAR);
  await tidy(gateway);

  await tidy(gateway, DAY + HOUR);
  expect(await statusOf(gateway, tokens.access_token)).toBe(401);
  expect(await readPage()).not.toContain('Test client');
  await tidy(gateway, 5 * DAY);
  await tidy(gateway, 91 * DAY);
  expect(outcomeOf(await refresh(gateway, tokens))).toBe('400 invalid_grant');
  expect(listCalls(gateway)).toStrictEqual([]);
});

test('a year that has really passed is believed after a month of running', async () => {
  const gateway = await setupClockedGateway({ config });
  await createClient(gateway, (await signIn(gateway)).access_token).call('fx_echo');
  await tidy(gateway);
  gateway.clock.step(YEAR);
  await tidy(gateway);

  await tidy(gateway, 29 * DAY);
  expect(listCalls(gateway)).toStrictEqual(['echo']);
  await tidy(gateway, 2 * DAY);
  expect(listCalls(gateway)).toStrictEqual([]);
  expect(select(gateway, 'select * from "oauthRefreshToken"')).toStrictEqual([]);
});

test('a step of the clock between two racing refreshes is not taken for theft', async () => {
  const gateway = await setupClockedGateway({ config });
  const tokens = await signIn(gateway);
  const next = { ...tokens, ...(await refresh(gateway, tokens)).json };

  gateway.clock.step(DAY);

  expect(outcomeOf(await refresh(gateway, tokens))).toBe('400 invalid_grant');
  expect(outcomeOf(await refresh(gateway, next))).toBe('200');
});

test('setting the clock back does not make an old refresh token work again', async () => {
  const gateway = await setupClockedGateway({ config });
  const tokens = await signIn(gateway);
  await refresh(gateway, tokens);

  gateway.clock.step(-DAY);
  gateway.clock.advance(HOUR);

  expect(outcomeOf(await refresh(gateway, tokens))).toBe('400 invalid_grant');
  expect(readTrail(gateway, 'revocation')).toMatchObject([{ outcome: 'token reused' }]);
});

test('a rate limit ends after its minute although the clock was set back', async () => {
  const gateway = await setupClockedGateway({
    config: roomyConfig({ limits: { registrationsPerMinute: 1 } }),
  });
  await register(gateway);
  expect((await postRegistration(gateway)).status).toBe(429);

  gateway.clock.step(-YEAR);
  gateway.clock.advance(MINUTE);

  expect((await postRegistration(gateway)).status).toBe(201);
});
