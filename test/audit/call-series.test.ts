import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { readCallSeries, sumBuckets } from '../../src/audit/call-series.js';
import { totalCalls } from '../../src/audit/call-totals.js';
import { recordEvent } from '../../src/audit/entries.js';
import { pruneTrail } from '../../src/audit/pruning.js';
import { systemClock } from '../../src/platform/clock.js';
import { openStore } from '../../src/store/open-store.js';
import { createFolder } from '../harness/gateway.js';

const MINUTE = 60_000;
const PERIOD = { bucketMs: MINUTE, buckets: 3 };

const readBuckets = async (db, filter, period, now) =>
  (await readCallSeries(db, filter, period, now)).buckets;

async function setupTrail() {
  const store = await openStore(createFolder(), systemClock);
  onTestFinished(store.close);
  return store.db;
}

test('each minute sums the calls that fell in it', async () => {
  const db = await setupTrail();
  expect(sumBuckets(await readBuckets(db, {}, PERIOD, 12.5 * MINUTE)).calls).toBe(0);
  const calls = [
    [10 * MINUTE - 1, 'ok', 999],
    [10 * MINUTE, 'ok', 10],
    [10 * MINUTE + 1, 'error', 30],
    [12 * MINUTE, 'refused', 0],
    [12 * MINUTE, 'held', 1],
  ];
  for (const [at, outcome, durationMs] of calls)
    await recordEvent(db, at, { kind: 'call', outcome, durationMs, server: outcome });
  await recordEvent(db, 12 * MINUTE, { kind: 'grant', outcome: 'created' });

  expect(await readBuckets(db, {}, PERIOD, 12.5 * MINUTE)).toStrictEqual([
    { start: 10 * MINUTE, calls: 2, errors: 1, timed: 2, totalMs: 40, slowestMs: 30 },
    { start: 11 * MINUTE, calls: 0, errors: 0, timed: 0, totalMs: 0, slowestMs: 0 },
    { start: 12 * MINUTE, calls: 2, errors: 1, timed: 0, totalMs: 0, slowestMs: 0 },
  ]);
  expect(sumBuckets(await readBuckets(db, { server: 'ok' }, PERIOD, 12.5 * MINUTE)).calls).toBe(1);
});

test('a period is read exactly out of a long audit trail, one query to a bucket', async () => {
  const db = await setupTrail();
  await sql`with recursive n(i) as (select 1 union all select i + 1 from n where i < 199999)
    insert into "auditEntries" ("at", "kind", "outcome", "userId", "durationMs")
    select i * 6, 'call', 'ok', 'owner', 1 from n`.execute(db);
  let sums = 0;
  const counted = db.withPlugin({
    transformQuery: ({ node }) => {
      if (node.groupBy) sums++;
      return node;
    },
    transformResult: async ({ result }) => result,
  });

  const series = await readBuckets(counted, {}, PERIOD, 19.5 * MINUTE);

  expect(series.map(({ calls }) => calls)).toStrictEqual([10_000, 10_000, 10_000]);
  expect(sums).toBe(3);
});

test('the totals keep the figures of the entries, even after those are pruned', async () => {
  const db = await setupTrail();
  const now = 300 * MINUTE;
  const addCalls = (from) =>
    sql`with recursive n(i) as (select ${sql.lit(from)} union all select i + 1 from n where i < ${sql.lit(from)} + 4499)
      insert into "auditEntries" ("at", "kind", "outcome", "userId", "server", "durationMs")
      select i * 2000, case i % 11 when 0 then 'pin' else 'call' end, case i % 7 when 0 then 'timeout' else 'ok' end,
        'owner', nullif('s' || cast(i % 3 as int), 's0'), i % 13
      from n`.execute(db);
  const readAll = () =>
    Promise.all(
      [{}, { server: 's1' }].flatMap((filter) =>
        [2 * MINUTE, 120 * MINUTE].map((bucketMs) => readBuckets(db, filter, { bucketMs, buckets: 30 }, now)),
      ),
    );
  await addCalls(0);
  await totalCalls(db, now);
  await addCalls(4500);
  const halfTotalled = await readAll();
  expect(sumBuckets(halfTotalled[1]).calls).toBe(9000 - Math.ceil(9000 / 11));
  await totalCalls(db, now);
  expect(await readAll()).toStrictEqual(halfTotalled);

  await pruneTrail(db, {
    keepMs: 1,
    keep: 10,
    now: now + 2,
    bounds: { earliest: now + 2, latest: now + 2, uptime: 0 },
  });
  expect(await readAll()).toStrictEqual(halfTotalled);
  await recordEvent(db, now, { kind: 'call', outcome: 'ok' });
  expect(sumBuckets((await readAll())[0]).calls).toBe(sumBuckets(halfTotalled[0]).calls + 1);
});
