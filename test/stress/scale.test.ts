import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import SQLite from 'better-sqlite3';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MOST_SEARCHED } from '../../src/audit/search-plan.js';
import { DAY, roomyConfig } from '../auth/setup-auth.js';
import { createFolder, setupClockedGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { refresh, revoke, signIn } from '../harness/oauth.js';
import { signInOwner } from '../harness/owner.js';
import { seedStore, startServers } from './large-store.js';
import { isFull, sized } from './size.js';

const SIZE = sized(
  { servers: 2, grants: 120, entries: MOST_SEARCHED + 1000 },
  { servers: 100, grants: 10_000, entries: 1_000_000 },
);
const UPKEEP_WAIT = { timeout: sized(30_000, 300_000) };

const GROWING =
  /^(SCAN|SEARCH) (grants|oauthClient|oauth\w+Token|rotations|unsentAnswers|auditEntries|auditBlocks|callTotals|toolTotals|pins|asks|events)\b/;

/** Records each statement that this process runs, with the values of its first run. */
function recordStatements() {
  const statements = new Map<string, unknown[]>();
  const { prepare } = SQLite.prototype;
  const spy = vi.spyOn(SQLite.prototype, 'prepare').mockImplementation(function (source) {
    const statement = prepare.call(this, source);
    for (const method of ['all', 'get', 'run']) {
      const run = statement[method];
      statement[method] = (...values) => {
        if (!statements.has(source)) statements.set(source, values);
        return run.apply(statement, values);
      };
    }
    return statement;
  });
  onTestFinished(() => spy.mockRestore());
  return statements;
}

/** The steps that read a growing table whole. A scan in the order asked for stops at its limit. */
function findScans(db, source, values) {
  const steps = db
    .prepare(`explain query plan ${source}`)
    .all(...values)
    .map(({ detail }) => detail);
  const stopsEarly = /order by .* limit /.test(source) && !steps.some((step) => /TEMP B-TREE/.test(step));
  return steps.filter((step) => GROWING.test(step) && /^SCAN|AUTOMATIC/.test(step) && !stopsEarly);
}

const findOlder = ({ text }) => /href="([^"]+)">Older/.exec(text)?.[1].replaceAll('&amp;', '&');

test('in a large store, no page, sign-in, start or sweep reads a growing table whole', async () => {
  const dataDir = join(createFolder(), 'data');
  const db = await seedStore(dataDir, SIZE);
  onTestFinished(() => void db.close());
  const count = (from) => db.prepare(`select count(*) from ${from}`).pluck().get() as number;
  const config = roomyConfig({
    mcpServers: await startServers(SIZE.servers),
    limits: { agentTokensPerUser: 2000 },
  });
  const statements = recordStatements();
  const gateway = Object.assign(await setupClockedGateway({ config, env: { GATEHOUSE_DATA_DIR: dataDir } }), {
    dataDir,
  });
  await expect.poll(() => gateway.stdout).toMatch(/servers ready/);
  await expect
    .poll(() => count(`settings where key = 'indexedID' and value + 0 >= ${SIZE.entries}`), UPKEEP_WAIT)
    .toBe(1);

  const owner = await signInOwner(gateway);
  const figures = {};
  async function open(path) {
    const startedAt = performance.now();
    const page = await owner.get(`/dashboard/${path}`);
    figures[path] =
      `${(performance.now() - startedAt).toFixed(0)} ms, ${(page.text.length / 1000).toFixed(0)} kB`;
    expect(page.status, path).toBe(200);
    return page;
  }
  const pages = [
    'home',
    'waiting',
    'waiting/version',
    'servers',
    'servers?server=s1',
    'clients',
    'clients/g1',
    'agents',
    'agents/new',
    'account',
    'activity',
    'activity?server=s1&period=month',
    'activity?client=no+such+client&outcome=any-failure',
  ];
  for (const path of pages) await open(path);
  expect((await open('activity?period=month')).text).toContain(
    `>${SIZE.entries.toLocaleString('en')}</a></dd>`,
  );

  expect((await open('activity?name=rare&period=month')).text).toContain('id="entry-1"');

  const listed = [];
  for (let path = '/dashboard/clients'; path; ) {
    const page = await owner.get(path);
    const ids = [...page.text.matchAll(/href="\/dashboard\/clients\/(g\d+)"/g)].map(([, id]) => id);
    expect(ids.length).toBeLessThanOrEqual(50);
    listed.push(...ids);
    path = findOlder(page);
  }
  expect([listed.length, new Set(listed).size]).toEqual([SIZE.grants, SIZE.grants]);

  const session = await signIn(gateway);
  expect((await createClient(gateway, session.access_token).call('s1_tool1')).result).toBeDefined();
  expect((await refresh(gateway, session)).status).toBe(200);
  expect((await revoke(gateway, session.client, session.refresh_token)).status).toBe(200);
  expect(
    (await owner.post('/dashboard/agents/new', { name: 'new', lifetime: '1', access: '*' })).status,
  ).toBe(200);

  // Every token expires, and half of the trail.
  const stalls = monitorEventLoopDelay({ resolution: 1 });
  stalls.enable();
  gateway.clock.advance(sized(70.5, 80) * DAY);
  const oldest = db.prepare('select at from auditEntries order by id limit 1').pluck();
  await expect.poll(() => oldest.get()).toBeGreaterThan(Date.now() - 90.01 * DAY);
  gateway.clock.advance(sized(10, 0.5) * DAY);
  await expect.poll(() => count(`grants where kind = 'oauth' and endedAt is null`), UPKEEP_WAIT).toBe(0);
  await expect.poll(() => count('grants where endedAt is null')).toBe(SIZE.grants / 10);
  stalls.disable();

  const own = [...statements].filter(([source]) => /^\s*(select|with|update|delete) .*"/s.test(source));
  expect(own.length).toBeGreaterThan(50);
  expect(
    own.flatMap(([source, values]) => findScans(db, source, values).map((step) => `${step}: ${source}`)),
  ).toEqual([]);
  if (isFull) {
    const stall = `p99 ${(stalls.percentile(99) / 1e6).toFixed(0)} ms, longest ${(stalls.max / 1e6).toFixed(0)} ms`;
    console.log(`${own.length} plans checked; stalls under upkeep: ${stall};`, JSON.stringify(figures));
  }
});
