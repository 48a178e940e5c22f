import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { CallSummarizer } from '../../src/audit/call-summary.js';
import { totalCalls } from '../../src/audit/call-totals.js';
import { recordEvent } from '../../src/audit/entries.js';
import { PERIODS } from '../../src/audit/periods.js';
import { pruneTrail } from '../../src/audit/pruning.js';
import { systemClock } from '../../src/platform/clock.js';
import { openStore } from '../../src/store/open-store.js';
import { createFolder } from '../harness/gateway.js';

const MINUTE = 60_000;

async function setupTrail() {
  const store = await openStore(createFolder(), systemClock);
  onTestFinished(store.close);
  return store.db;
}

test('each step of the chart has the calls that fell in it', async () => {
  const db = await setupTrail();
  const calls = [
    [11 * MINUTE - 1, 'ok', 999],
    [11 * MINUTE, 'ok', 10],
    [11 * MINUTE + 1, 'error', 1234],
    [70 * MINUTE, 'refused', 0],
    [99 * MINUTE, 'held', 1],
  ];
  for (const [at, outcome, durationMs] of calls)
    await recordEvent(db, at, { kind: 'call', outcome, durationMs });
  await totalCalls(db, 71 * MINUTE);

  const { steps } = await new CallSummarizer(db).summarize({}, PERIODS.hour, 71.5 * MINUTE);

  expect(steps.filter((step) => step.calls > 0)).toStrictEqual([
    { start: 11 * MINUTE, calls: 2, failures: 1, p50: 10, p95: 1200 },
    { start: 70 * MINUTE, calls: 2, failures: 1, p50: undefined, p95: undefined },
  ]);
});

test("a resource's URI is never ranked as a tool", async () => {
  const db = await setupTrail();
  const call = { kind: 'call', outcome: 'error', server: 's' } as const;
  await recordEvent(db, 1, { ...call, name: 'file:///private', detail: 'resources/read error -32603' });
  await recordEvent(db, 1, { ...call, name: 'tool' });

  const { busiest, failing } = await new CallSummarizer(db).summarize({}, PERIODS.hour, MINUTE);

  expect([...busiest, ...failing].map(({ name }) => name)).toStrictEqual(['tool', 'tool']);
});

test('the totals keep the figures of the entries, even after those are pruned', async () => {
  const db = await setupTrail();
  const now = 300 * MINUTE;
  const addCalls = (from) =>
    sql`with recursive n(i) as (select ${sql.lit(from)} union all select i + 1 from n where i < ${sql.lit(from)} + 1499)
      insert into "auditEntries" ("at", "kind", "outcome", "userId", "server", "name", "durationMs")
      select i * 6000, case i % 11 when 0 then 'pin' else 'call' end, case i % 7 when 0 then 'timeout' else 'ok' end,
        'owner', nullif('s' || cast(i % 3 as int), 's0'), 't' || cast(i % 8 as int), i % 13
      from n`.execute(db);
  async function read() {
    const { range, ...figures } = await new CallSummarizer(db).summarize({}, PERIODS.day, now);
    return figures;
  }
  await addCalls(0);
  await totalCalls(db, now);
  await addCalls(1500);
  const halfTotalled = await read();
  expect(halfTotalled.total.calls).toBe(3000 - Math.ceil(3000 / 11));
  await totalCalls(db, now);

  await pruneTrail(db, {
    keepMs: 1,
    keep: 10,
    now: now + 2,
    bounds: { earliest: now + 2, latest: now + 2, uptime: 0 },
  });

  expect(await read()).toStrictEqual(halfTotalled);
});
