import { join } from 'node:path';
import SQLite from 'better-sqlite3';
import { expect, test, vi } from 'vitest';
import { fixture } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient, ERAS, statusOf } from '../harness/mcp.js';
import { obtainCode, outcomeOf, postToken, refresh, register, revoke, signIn } from '../harness/oauth.js';
import { IS_ON_POSTGRES } from '../harness/postgres.js';
import { DAY, failInserts, MINUTE, setupAuth } from './setup-auth.js';

async function rotate(gateway, session) {
  const response = await refresh(gateway, session);
  expect(response.status, response.text).toBe(200);
  return { client: session.client, ...response.json };
}

test('simultaneous refreshes all get the same new pair, which goes on working', async () => {
  const gateway = await setupAuth();
  let session = await signIn(gateway);
  for (let round = 0; round < 5; round++) {
    const answers = await Promise.all([1, 2, 3, 4].map(() => rotate(gateway, session)));
    expect(new Set(answers.map((answer) => answer.access_token + answer.refresh_token)).size).toBe(1);
    expect(answers[round % 4].refresh_token).not.toBe(session.refresh_token);
    session = answers[round % 4];
    expect(await statusOf(gateway, session.access_token)).toBe(200);
    gateway.clock.advance(2 * MINUTE);
  }
});

test('within the window, a token two rotations behind gets the newest pair and its true lifetime', async () => {
  const gateway = await setupAuth({ refreshReuseSeconds: 600 });
  const first = await signIn(gateway);
  const third = await rotate(gateway, await rotate(gateway, first));
  gateway.clock.advance(9 * MINUTE);
  const late = await rotate(gateway, first);
  expect([late.access_token, late.refresh_token]).toEqual([third.access_token, third.refresh_token]);
  expect(late.expires_in).toBeCloseTo(3600 - 540, -1);
});

test('after the window, a rotated token revokes only its own grant', async () => {
  const gateway = await setupAuth();
  const laptop = await signIn(gateway);
  const phone = await signIn(gateway, { client: laptop.client });
  const successor = await rotate(gateway, laptop);
  gateway.clock.advance(55_000);
  expect(outcomeOf(await refresh(gateway, laptop))).toBe('200');
  gateway.clock.advance(6000);

  expect(outcomeOf(await refresh(gateway, laptop))).toBe('400 invalid_grant');
  expect(await statusOf(gateway, successor.access_token)).toBe(401);
  expect(outcomeOf(await refresh(gateway, successor))).toBe('400 invalid_grant');
  expect(await statusOf(gateway, phone.access_token)).toBe(200);
  expect(outcomeOf(await refresh(gateway, phone))).toBe('200');
  await expect.poll(() => gateway.stderr).toMatch(/old refresh token .*"Test client".* the grant was ended/);
});

test('with refreshReuse set to refuse, a stale token does not revoke its grant', async () => {
  const gateway = await setupAuth({ refreshReuse: 'refuse', refreshReuseSeconds: 0 });
  const stale = await signIn(gateway);
  const successor = await rotate(gateway, stale);
  expect(outcomeOf(await refresh(gateway, stale))).toBe('400 invalid_grant');
  expect(await statusOf(gateway, successor.access_token)).toBe(200);
  expect(outcomeOf(await refresh(gateway, successor))).toBe('200');
  await expect.poll(() => gateway.stderr).toContain('was used again, and was refused');
});

test('a token works only in its own place and for its own client', async () => {
  const gateway = await setupAuth();
  const session = await signIn(gateway);
  const other = await register(gateway);
  expect(await statusOf(gateway, session.refresh_token)).toBe(401);
  expect((await send(gateway, `/mcp?access_token=${session.access_token}`)).status).toBe(401);
  for (const change of [{ refresh_token: session.access_token }, { client: other }]) {
    expect(outcomeOf(await refresh(gateway, { ...session, ...change }))).toBe('400 invalid_grant');
  }
  for (const token of [session.access_token, session.refresh_token, 'unknown']) {
    expect(outcomeOf(await revoke(gateway, other, token))).toBe('200');
  }
  expect(await statusOf(gateway, session.access_token)).toBe(200);
  expect(outcomeOf(await refresh(gateway, session))).toBe('200');
});

test('each kind of OAuth token works for exactly its lifetime', async () => {
  const gateway = await setupAuth();
  let session = await signIn(gateway);
  gateway.clock.advance(59 * MINUTE);
  expect(await statusOf(gateway, session.access_token)).toBe(200);
  gateway.clock.advance(MINUTE);
  const { status, headers } = await createClient(gateway, session.access_token).request('ping');
  expect(status).toBe(401);
  expect(headers['www-authenticate']).toMatch(/^Bearer error="invalid_token", resource_metadata="/);

  for (let round = 0; round < 2; round++) {
    gateway.clock.advance(89 * DAY);
    session = await rotate(gateway, session);
    expect(await statusOf(gateway, session.access_token)).toBe(200);
  }
  gateway.clock.advance(90 * DAY);
  expect(outcomeOf(await refresh(gateway, session))).toBe('400 invalid_grant');
  expect(await gateway.list('grants')).toEqual([]);
});

test('both lifetimes follow the config', async () => {
  const gateway = await setupAuth({ limits: { accessTokenSeconds: 20, refreshTokenDays: 1 } });
  const session = await signIn(gateway);
  expect(session.expires_in).toBe(20);
  gateway.clock.advance(20_000);
  expect(await statusOf(gateway, session.access_token)).toBe(401);
  gateway.clock.advance(DAY);
  expect(outcomeOf(await refresh(gateway, session))).toBe('400 invalid_grant');
});

test('revoking any refresh token of a grant revokes all of that grant alone', async () => {
  const gateway = await setupAuth();
  const bystander = await signIn(gateway);
  const { client } = bystander;
  for (const [index, era] of ERAS.entries()) {
    const first = await signIn(gateway, { client });
    const generations = [first, await rotate(gateway, first)];
    const stream = await createClient(gateway, first.access_token, { era }).listen();
    expect(stream.status).toBe(200);

    expect(outcomeOf(await revoke(gateway, client, generations[index].refresh_token))).toBe('200');
    await stream.done;
    for (const session of generations) {
      const { status, headers } = await createClient(gateway, session.access_token).request('ping');
      expect([status, headers['www-authenticate']]).toEqual([401, expect.stringContaining('invalid_token')]);
      expect(outcomeOf(await refresh(gateway, session))).toBe('400 invalid_grant');
      // Claude Code goes on to revoke the access token.
      expect(outcomeOf(await revoke(gateway, client, session.access_token))).toBe('200');
    }
  }
  expect(await statusOf(gateway, bystander.access_token)).toBe(200);
});

test('revoking an access token ends only that token', async () => {
  const gateway = await setupAuth();
  const session = await signIn(gateway);
  await revoke(gateway, session.client, session.access_token);
  expect(await statusOf(gateway, session.access_token)).toBe(401);
  expect(await statusOf(gateway, (await rotate(gateway, session)).access_token)).toBe(200);
});

test.skipIf(IS_ON_POSTGRES)(
  'a refresh or a code that is overtaken by a revocation gets invalid_grant',
  async () => {
    const gateway = await setupAuth();
    const session = await signIn(gateway);
    const code = await obtainCode(gateway, session.client);
    const waits = vi.spyOn(gateway.clock, 'after');
    const other = new SQLite(join(gateway.dataDir, 'gatehouse.db'));
    other.exec('begin immediate; update grants set endedAt = 1; delete from oauthRefreshToken');
    const answers = Promise.all([refresh(gateway, session), postToken(gateway, session.client, code)]);
    // Both have passed their checks once they pause for the lock.
    await expect.poll(() => waits.mock.calls.filter(([ms]) => ms === 2).length).toBeGreaterThanOrEqual(2);
    other.exec('commit').close();
    expect((await answers).map(outcomeOf)).toEqual(['400 invalid_grant', '400 invalid_grant']);
  },
);

test("a server's own 401, a limit and a fault in the store are never reported as a bad token", async () => {
  const gateway = await setupAuth({ mcpServers: { fx: fixture() }, limits: { openCallsPerGrant: 1 } });
  const session = await signIn(gateway);
  const client = createClient(gateway, session.access_token);
  expect(await client.call('fx_fail')).toMatchObject({ status: 200, error: { code: 401 } });
  await client.listen();
  expect((await client.call('fx_echo')).status).toBe(429);

  failInserts(gateway, 'oauthAccessToken');
  const response = await refresh(gateway, session);
  expect([outcomeOf(response), response.headers['retry-after']]).toEqual([
    '503 temporarily_unavailable',
    '1',
  ]);
  await expect.poll(() => gateway.stderr).toMatch(/request to \/oauth2\/token failed: .*the disk failed/);
});

test('a token request that is not a posted form is told so', async () => {
  const gateway = await setupAuth();
  const asJSON = await send(gateway, '/oauth2/token', { method: 'POST', body: '{"grant_type":"x"}' });
  expect(outcomeOf(asJSON)).toBe('400 invalid_request');
  expect(asJSON.json.error_description).toContain('x-www-form-urlencoded');
  const asGET = await send(gateway, '/oauth2/token');
  expect([asGET.status, asGET.headers.allow]).toEqual([405, 'POST, OPTIONS']);
});
