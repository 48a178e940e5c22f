import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import SQLite from 'better-sqlite3';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { roomyConfig } from '../auth/setup-auth.js';
import { fixture, setupGateway } from '../harness/gateway.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { obtainCode, outcomeOf, postToken, refresh, register, revoke, signIn } from '../harness/oauth.js';
import { isFull, sized } from './size.js';

const KILLS = sized(3, 100);
const SEED = Number(process.env.STRESS_SEED ?? 1);
const DELAYS = fc.sample(fc.noBias(fc.integer({ min: 0, max: sized(250, 1500) })), {
  seed: SEED,
  numRuns: KILLS,
});

test(`kill -9 at ${KILLS} random moments undoes nothing that a client was told`, async () => {
  // With no reuse window, every downtime outlasts it.
  const config = roomyConfig({ refreshReuseSeconds: 0, mcpServers: { fx: fixture({ record: '' }) } });
  const gateway = await setupGateway({ config });
  const caller = await signIn(gateway);
  const refreshers = [await signIn(gateway), await signIn(gateway)];
  // What the clients have been told, and what they sent without an answer.
  const issued = new Set<string>();
  const revoked = [];
  const revocable = [];
  const told = { calls: 0, refreshes: 0, signIns: 0, unsentAnswers: 0 };
  let exchanging: { client: object; code: object } | undefined;
  let revoking: { client: object; refresh_token: string } | undefined;

  function takeTokens(response, client) {
    expect(outcomeOf(response), response.text).toBe('200');
    issued.add(response.json.access_token);
    return { client, ...response.json };
  }

  async function renew(index) {
    refreshers[index] = takeTokens(await refresh(gateway, refreshers[index]), refreshers[index].client);
    told.refreshes++;
  }

  async function signInAnother() {
    if (!exchanging) {
      const client = await register(gateway);
      exchanging = { client, code: await obtainCode(gateway, client) };
    }
    const { client, code } = exchanging;
    revocable.push(takeTokens(await postToken(gateway, client, code), client));
    exchanging = undefined;
    told.signIns++;
  }

  async function revokeOne() {
    // Some stay, to show that they last.
    if (!revoking && revocable.length <= told.signIns / 3) return sleep(5);
    const session = revoking ?? revocable.shift();
    revoking = session;
    issued.delete(session.access_token);
    expect(outcomeOf(await revoke(gateway, session.client, session.refresh_token))).toBe('200');
    revoked.push(session);
    revoking = undefined;
  }

  async function call() {
    const answer = await createClient(gateway, caller.access_token).call('fx_echo', { text: 'hello' });
    if (answer.aborted) return;
    expect(answer.status, answer.text).toBe(200);
    told.calls++;
  }

  async function expectKept(tokens, sessions) {
    for (const token of tokens) expect(await statusOf(gateway, token), 'an issued token').toBe(200);
    for (const session of sessions) {
      expect(await statusOf(gateway, session.access_token), 'a revoked token').toBe(401);
      expect(outcomeOf(await refresh(gateway, session))).toBe('400 invalid_grant');
    }
  }

  function expectSoundStore() {
    const db = new SQLite(join(gateway.dataDir, 'gatehouse.db'), { readonly: true });
    const count = (from) => db.prepare(`select count(*) from ${from}`).pluck().get() as number;
    expect(db.pragma('integrity_check', { simple: true })).toBe('ok');
    expect(db.pragma('foreign_key_check')).toEqual([]);
    expect(count(`auditEntries where kind = 'call'`)).toBeGreaterThanOrEqual(told.calls);
    // A call that was cut off may have an entry too, which must not stand in for a missing one next time.
    const surplus = count(`auditEntries where kind = 'call'`) - told.calls;
    told.calls += surplus;
    expect(count(`auditEntries where kind = 'grant'`)).toBe(count('grants'));
    expect(count(`auditEntries where kind = 'revocation'`)).toBe(count('grants where endedAt is not null'));
    expect(count('oauthRefreshToken where revoked is not null'), 'half a refresh').toBe(count('rotations'));
    told.unsentAnswers += count('unsentAnswers');
    db.close();
  }

  for (const delay of DELAYS) {
    const before = { issued: new Set(issued), revoked: revoked.length };
    let isKilled = false;
    const isCutOff = (error) =>
      isKilled && (/^(ECONN|EPIPE)/.test(error.code) || /Matcher did not succeed/.test(error.cause?.message));
    const steps = [() => renew(0), () => renew(1), signInAnother, revokeOne, call, call, call];
    // The first of each also repeats what the last kill cut off.
    await Promise.all(steps.map((step) => step()));
    const load = Promise.all(
      steps.map(async (step) => {
        try {
          while (!isKilled) await step();
        } catch (error) {
          if (!isCutOff(error)) throw error;
        }
      }),
    );
    await Promise.race([sleep(delay), load]);
    isKilled = true;
    await gateway.stop('SIGKILL');
    await load;

    await gateway.start();
    expectSoundStore();
    await expectKept(
      [...issued].filter((token) => !before.issued.has(token)),
      revoked.slice(before.revoked),
    );
  }
  for (const index of refreshers.keys()) await renew(index);
  for (const session of revocable) takeTokens(await refresh(gateway, session), session.client);
  await expectKept(issued, revoked);
  expect(revoked.length).toBeGreaterThan(0);
  if (isFull)
    console.log(`${KILLS} kills, seed ${SEED}:`, JSON.stringify({ ...told, revocations: revoked.length }));
});
