import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fixture } from '../harness/gateway.js';
import { readTrail } from '../harness/owner.js';
import { POSTGRES_URL } from '../harness/postgres.js';
import { awaitTool, setupReplicas } from './call-setup.js';

/** More than an index entry holds, however it is compressed. */
const LONG = randomBytes(3000).toString('hex');

const withTools = (tools, options = {}) => ({
  mcpServers: { fx: fixture({ tools, ...options }, { pin: 'warn' }) },
});

describe.skipIf(!POSTGRES_URL)('what replicas store of their servers', () => {
  test('leaves the records of the other replicas intact', async () => {
    const { replicas, add, query } = await setupReplicas(1, withTools(['echo', 'rare']));
    const read = () =>
      query(`select state, "toolCount", names like '%fx_rare%', listing is not null from upstreams`);
    await expect.poll(read).toBe('ready|2|t|t');
    const failing = await add({ config: withTools(['echo'], { failIf: 'gatehouse.json' }) });
    await expect.poll(read).toBe('offline|2|t|t');
    await failing.stop();
    await expect.poll(read).toBe('ready|2|t|t');

    await replicas[0].client.call('fx_echo');
    const other = await add({ config: withTools(['echo', 'setTools']) });
    await other.client.call('fx_setTools', { tools: ['setTools', 'own'] });
    await expect.poll(() => query(`select names like '%fx_own%' from upstreams`)).toBe('t');
    query("update upstreams set state = 'stale'");
    await other.stop();
    await expect.poll(read).toBe('ready|2|t|t');
    expect(query(`select names like '%fx_own%' from upstreams`)).toBe('t');
  });

  test('gives a contested name to one server on all of them', async () => {
    const server = (record) => fixture({ record, tools: ['find', record], waitFor: record }, { prefix: '' });
    const { replicas } = await setupReplicas(2, { mcpServers: { one: server('one'), two: server('two') } });
    const start = ({ dir }, name) => writeFileSync(join(dir, name), '');
    start(replicas[0], 'one');
    await expect.poll(() => readTrail(replicas[0], 'pin')).toHaveLength(1);
    expect(await replicas[0].client.callText('find')).toBe('one ran find');
    start(replicas[1], 'two');
    await expect.poll(() => replicas[1].stderr).toMatch(/server "two" .*"find"/);
    start(replicas[1], 'one');
    start(replicas[0], 'two');
    await awaitTool('find', ...replicas);
    for (const { client } of replicas) expect(await client.callText('find')).toBe('one ran find');
  });

  test('keeps a changed tool waiting while any replica is offered it', async () => {
    const { replicas, add, query } = await setupReplicas(1, withTools(['echo', LONG]));
    const readState = () => query(`select state from pins where tool = 'fresh'`);
    await expect.poll(() => readTrail(replicas[0], 'pin')).toHaveLength(1);
    const upgraded = await add({ config: withTools(['echo', LONG, 'fresh']) });
    await expect.poll(readState).toBe('waiting');
    const seenAt = () => query(`select "seenAt" from pins where tool = 'fresh' and state = 'waiting'`);
    const first = seenAt();

    await add();
    await expect.poll(() => Number(seenAt())).toBeGreaterThan(Number(first));
    await upgraded.stop();
    await expect.poll(readState).toBe('withdrawn');
    expect(readTrail(replicas[0], 'pin').map(({ outcome }) => outcome)).toEqual(['recorded', 'new']);
  });
});
