import { setTimeout as pause } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { revokeGrant } from '../../src/access/grants/grant-store.js';
import { systemClock } from '../../src/platform/clock.js';
import { openStore } from '../../src/store/open-store.js';
import { describeOutage } from '../../src/store/outage.js';
import { findSetting, saveSetting } from '../../src/store/settings.js';
import { createDatabaseProxy } from '../harness/database-proxy.js';
import { createFolder, setupGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { refresh, signIn } from '../harness/oauth.js';
import { createDatabase, POSTGRES_URL } from '../harness/postgres.js';
import { isFull, sized } from './size.js';

async function open(url) {
  const store = await openStore(createFolder(), systemClock, url);
  onTestFinished(store.close);
  return store;
}

/** One database, reached directly and through a proxy. */
async function setupLink() {
  const url = createDatabase();
  return { direct: await open(url), proxy: await createDatabaseProxy(url) };
}

describe.skipIf(!POSTGRES_URL)('a lost database', () => {
  test('gets 503 for requests sent a second later, while the replica could miss a revocation', async () => {
    const { direct, proxy } = await setupLink();
    const gateway = await setupGateway({ env: { GATEHOUSE_DATABASE_URL: proxy.url } });
    const session = await signIn(gateway);
    const kept = createClient(gateway, session.access_token);
    let slowest = 0;

    for (let round = 0; round < sized(1, 5); round++) {
      for (const lose of [proxy.blackHole, proxy.refuse]) {
        const name = `revoked-${round}-${lose.name}`;
        const revoked = createClient(gateway, await gateway.createToken(['*'], name));
        expect((await revoked.request('ping')).status).toBe(200);
        const grant = direct.db.selectFrom('grants').select('id').where('name', '=', name);

        lose();
        await revokeGrant(direct, (await grant.executeTakeFirstOrThrow()).id, 'revoked', Date.now());
        await pause(1000);
        const startedAt = performance.now();
        const answers = await Promise.all([
          revoked.request('ping'),
          kept.call('fx_echo', { text: 'hello' }),
          refresh(gateway, session),
        ]);
        slowest = Math.max(slowest, performance.now() - startedAt);
        expect(answers.map(({ status }) => status)).toEqual([503, 503, 503]);
        expect(answers[0].text).toContain('database is out of reach');

        proxy.mend();
        await expect.poll(() => kept.callText('fx_echo', { text: 'back' })).toBe('back');
        expect((await revoked.request('ping')).status).toBe(401);
      }
    }
    expect((await refresh(gateway, session)).status).toBe(200);
    proxy.blackHole();
    expect(await gateway.stop()).toBe(0);
    if (isFull) console.log(`the slowest 503 took ${Math.round(slowest)} ms`);
  });

  test('costs a task its lock without losing any event', async () => {
    const { direct, proxy } = await setupLink();
    const store = await open(proxy.url);
    const heard = [];
    store.subscribe('grant-ended', (id) => heard.push(id));

    const fault = await store
      .withLock('key', async () => {
        proxy.refuse();
        await expect.poll(store.findOutage).toBeDefined();
        for (const id of ['a', 'b']) await direct.withLock('key', () => direct.publish('grant-ended', id));
        proxy.mend();
        await expect.poll(() => heard).toEqual(['a', 'b']);
        await saveSetting(store.db, 'totalledID', 1);
      })
      .catch((error) => error);

    expect(describeOutage(fault)).toMatch(/out of reach/);
    expect(await findSetting(store.db, 'totalledID')).toBeUndefined();
    await store.withLock('key', () => saveSetting(store.db, 'totalledID', 2));
  });

  test('a replica that hangs in a transaction gives way to other writers', async () => {
    const url = createDatabase();
    const [hung, other] = [await open(url), await open(url)];

    const change = hung.transact(async ({ db }) => {
      await saveSetting(db, 'totalledID', 1);
      await saveSetting(other.db, 'totalledID', 2);
    });

    expect(describeOutage(await change.catch((error) => error))).toBeDefined();
    expect(await findSetting(hung.db, 'totalledID')).toBe(2);
  });
});
