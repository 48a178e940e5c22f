import fc from 'fast-check';
import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { indexTrail } from '../../src/audit/block-index.js';
import { listEntries, recordEvent } from '../../src/audit/entries.js';
import { pruneTrail } from '../../src/audit/pruning.js';
import { searchTrail } from '../../src/audit/search.js';
import { MOST_SEARCHED, planSearch } from '../../src/audit/search-plan.js';
import { systemClock } from '../../src/platform/clock.js';
import { openStore } from '../../src/store/open-store.js';
import { createFolder } from '../harness/gateway.js';
import { execute } from '../harness/store.js';

/** Entry `i` has the client `c1` if `i` is 1, and values that recur at several distances. */
async function setup() {
  const dataDir = createFolder();
  const { db, close } = await openStore(dataDir, systemClock);
  onTestFinished(close);
  const add = (from, to) =>
    execute(
      { dataDir },
      `with recursive n(i) as (select ${from} union all select i + 1 from n where i < ${to})
      insert into "auditEntries" ("at", "kind", "outcome", "userId", "grantId", "client", "server")
      select i, 'call', 'o' || (i % 3), 'u' || (i / 500 % 3), 'g' || (i % 200), case when i = 1 then 'c1' end, 's' || (i % 127) from n`,
    );
  return { db, add };
}

const idsOf = (entries) => entries.map(({ id }) => id);

test('paging with a partial index finds what a plain query does', async () => {
  const { db, add } = await setup();
  add(1, 2700);
  await indexTrail(db);
  await pruneTrail(db, {
    keepMs: 1,
    keep: 10_000,
    now: 300,
    bounds: { earliest: 300, latest: 300, uptime: 0 },
  });
  await indexTrail(db);
  add(2701, 3000);
  const value = (prefix, max) => fc.nat(max).map((number) => `${prefix}${number}`);
  const filters = fc.record(
    {
      client: value('g', 200),
      outcome: value('o', 3),
      user: value('u', 2),
      server: value('s', 126),
      afterID: fc.nat(3000),
    },
    { requiredKeys: [] },
  );
  await fc.assert(
    fc.asyncProperty(filters, fc.constantFrom(7, 2000), async (filter, size) => {
      const found = [];
      let beforeID: number | undefined;
      for (let pages = 0; pages < 4 && (pages === 0 || beforeID); pages++) {
        const page = await searchTrail(db, { ...filter, beforeID }, size);
        found.push(...page.entries);
        beforeID = page.olderThan;
      }
      expect(idsOf(found)).toStrictEqual(idsOf(await listEntries(db, filter, 4 * size)));
    }),
    { seed: 8414, numRuns: 150 },
  );
  const oldest = await db.selectFrom('auditBlocks').select('start').orderBy('start').executeTakeFirst();
  expect(oldest?.start).toBe(256);
});

test('with the index one search reaches a rare entry at any distance', async () => {
  const { db, add } = await setup();
  add(1, MOST_SEARCHED + 500);
  expect(await searchTrail(db, { client: 'c1' }, 50)).toMatchObject({ entries: [], isCutShort: true });
  await indexTrail(db);
  expect(await searchTrail(db, { client: 'c1' }, 50)).toMatchObject({
    entries: [{ id: 1 }],
    isCutShort: false,
  });

  await pruneTrail(db, {
    keepMs: 1,
    keep: 10,
    now: 10 ** 9,
    bounds: { earliest: 10 ** 9, latest: 10 ** 9, uptime: 0 },
  });
  await recordEvent(db, 1, { kind: 'config', outcome: 'new' });
  expect((await searchTrail(db, { outcome: 'new' }, 50)).entries).toHaveLength(1);
});

test('a value that is spread thinly is read block by block, never by a walk of the table', async () => {
  const { db, add } = await setup();
  add(1, 20_000);
  await indexTrail(db);
  const { queries } = await planSearch(db, { client: 'g7' }, [1, 20_001]);
  expect(queries.length).toBeGreaterThan(0);
  for (const { matches, newestFirst } of queries) {
    for (const query of [matches.selectAll(), newestFirst.selectAll().limit(51)]) {
      const { rows } = await sql`explain query plan select * from ${query}`.execute(db);
      const steps = rows.map(({ detail }) => detail).join('\n');
      expect(steps).toContain('SEARCH auditEntries');
      expect(steps).not.toContain('SCAN auditEntries');
    }
  }
});
