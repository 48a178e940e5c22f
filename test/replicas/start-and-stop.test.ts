import { describe, expect, onTestFinished, test } from 'vitest';
import { findFreePort } from '../../bench/targets/start-process.js';
import { systemClock } from '../../src/platform/clock.js';
import { openStore } from '../../src/store/open-store.js';
import { fixture, MAIN, setupFolder } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient } from '../harness/mcp.js';
import { POSTGRES_URL } from '../harness/postgres.js';
import { startProcess } from '../webhooks/start-process.js';
import { ORIGIN, setupCluster } from './setup-cluster.js';

const CONFIG = { mcpServers: { fx: fixture({ tools: ['echo', 'hold'] }) } };

const probe = (replica, path) =>
  send(replica, path).then(
    ({ status }) => status,
    ({ code }) => code,
  );

describe.skipIf(!POSTGRES_URL)('behind a balancer that checks no health', () => {
  test('a replica that is starting keeps a call until it can serve it', async () => {
    const { env, createToken } = await setupCluster(CONFIG, { size: 1 });
    const token = await createToken();
    const folder = setupFolder({ config: CONFIG, env });
    const store = await openStore(folder.dataDir, systemClock, env.GATEHOUSE_DATABASE_URL);
    onTestFinished(store.close);
    const late = { origin: ORIGIN, port: await findFreePort() };
    // Its start needs the writers' lock, which this holds.
    const { call } = await store.transact(async ({ db }) => {
      startProcess(folder, [MAIN, 'serve', '--port', String(late.port)]);
      await expect
        .poll(async () => (await db.selectFrom('settings').selectAll().execute()) && probe(late, '/healthz'))
        .toBe(200);
      const call = createClient(late, token).callText('fx_echo', { text: 'kept' });
      expect(await probe(late, '/readyz')).toBe(503);
      return { call };
    });
    expect(await call).toBe('kept');
  });

  test('a call can be cancelled on a stopping replica whose port has closed', async () => {
    const { replicas, createToken } = await setupCluster(CONFIG, { size: 2 });
    const [leaving, staying] = replicas;
    const token = await createToken();
    const call = createClient(leaving, token).call('fx_hold', { key: 'k' }, { id: 7 });
    await expect.poll(() => leaving.received('tools/call')).toHaveLength(1);
    const stopped = leaving.stop();
    await expect.poll(() => probe(leaving, '/readyz')).toBe('ECONNREFUSED');
    await createClient(staying, token).notify('notifications/cancelled', { requestId: 7 });
    await Promise.all([call, stopped]);
    expect(leaving.received('notifications/cancelled')).toHaveLength(1);
  });
});
