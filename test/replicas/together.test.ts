import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { createTestClock } from '../harness/clock.js';
import { createClient } from '../harness/mcp.js';
import { setupNotices } from '../harness/notices.js';
import { POSTGRES_URL } from '../harness/postgres.js';
import { startRemoteServer } from '../harness/remote-server.js';
import { setupCluster } from './setup-cluster.js';

describe.skipIf(!POSTGRES_URL)('across replicas', () => {
  test("a grant's calls a minute are counted by all together", async () => {
    const { url } = await startRemoteServer({ era: 'modern' });
    const { replicas, run } = await setupCluster({ mcpServers: { full: { url } } }, { size: 2 });
    const token = await run('tokens', 'create', 'slow', '--allow', '*', '--calls-per-minute', '2');
    const call = async (replica) => (await createClient(replica, token).call('full_echo')).status;
    expect([await call(replicas[0]), await call(replicas[0])]).toStrictEqual([200, 200]);
    await setTimeout(1000);
    expect(await call(replicas[1])).toBe(429);
  });

  test('a server that is down for all is told of once', async () => {
    const clock = createTestClock();
    const notices = await setupNotices();
    const config = { mcpServers: { gone: { command: 'no-such-command' } }, notify: notices.url };
    await setupCluster(config, { options: { clock } });
    clock.advance(301_000);
    await expect.poll(() => notices.received.length).toBeGreaterThan(0);
    await setTimeout(1000);
    expect(notices.received).toMatchObject([{ event: 'server-down' }]);
  });
});
