// The stored sums of calls, from which the activity chart is drawn.
import { sql } from 'kysely';
import { inSlices } from '../store/maintenance.js';
import { findSetting, saveSetting } from '../store/settings.js';
import type { Database } from '../store/store.js';
import { findFirstID, findFirstIDSince, findLastID } from './entries.js';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

/** The stretches by which calls are summed, longest first, and how long their sums are kept. */
export const STEPS = [
  { stepMs: HOUR, keptMs: 31 * 24 * HOUR },
  { stepMs: 2 * MINUTE, keptMs: 2 * HOUR },
] as const;

/** Every other outcome of a call counts as an error. */
export const UNFAILED_OUTCOMES: readonly string[] = [
  'ok',
  'held',
  'input_required',
  'task_started',
  'cancelled',
];

const IDS_PER_SLICE = 2000;

/** The sums of a group of entries. A refusal takes no time, and would flatter the latency. */
export function selectSums() {
  const duration = sql`case when "outcome" in ('ok', 'error') then "durationMs" end`;
  return [
    sql<number>`cast(sum("count") as bigint)`.as('calls'),
    sql<number>`cast(sum(case when "outcome" in (${sql.join(UNFAILED_OUTCOMES)}) then 0 else "count" end) as bigint)`.as(
      'errors',
    ),
    sql<number>`count(${duration})`.as('timed'),
    sql<number>`coalesce(sum(${duration}), 0)`.as('totalMs'),
    sql<number>`coalesce(max(${duration}), 0)`.as('slowestMs'),
  ] as const;
}

/** Adds the entries that are new since last time to `callTotals`, so that neither a call nor the chart has to. */
export async function totalCalls(db: Database, now: number, signal?: AbortSignal): Promise<void> {
  const lastID = await findLastID(db);
  const isFirstRun = (await findSetting(db, 'totalledID')) === undefined;
  const skippedID = (await (isFirstRun ? findFirstIDSince(db, now - STEPS[0].keptMs) : findFirstID(db))) - 1;
  await inSlices(signal, () =>
    db.transaction().execute(async (transaction) => {
      const afterID = Math.max(skippedID, (await findSetting(transaction, 'totalledID')) ?? 0);
      const untilID = Math.min(afterID + IDS_PER_SLICE, lastID);
      if (untilID <= afterID) return false;
      await addToTotals(transaction, afterID, untilID, now);
      await saveSetting(transaction, 'totalledID', untilID);
      return untilID < lastID;
    }),
  );
}

async function addToTotals(db: Database, afterID: number, untilID: number, now: number): Promise<void> {
  const finest = sql.lit(STEPS[1].stepMs);
  const sums = db
    .selectFrom('auditEntries')
    .select([sql`"at" / ${finest} * ${finest}`.as('from'), 'server', ...selectSums()])
    .select(sql`min("id")`.as('firstId'))
    .where('id', '>', afterID)
    .where('id', '<=', untilID)
    .where('kind', '=', 'call')
    .groupBy([sql`"from"`, 'server']);
  const steps = STEPS.map(({ stepMs, keptMs }) => sql`(${sql.lit(stepMs)}, ${sql.lit(now - keptMs)})`);
  // Each call counts at each step twice: for its server, and for all servers.
  await sql`
    with "sums" as materialized ${sums},
      "steps" ("stepMs", "keptFrom") as (values ${sql.join(steps)}),
      "scopes" ("isAll") as (values (0), (1))
    insert into "callTotals" as kept
    select "stepMs", case "isAll" when 1 then '' else "server" end, "from" / "stepMs" * "stepMs",
      sum("calls"), sum("errors"), sum("timed"), sum("totalMs"), max("slowestMs"), min("firstId")
    from "sums", "steps", "scopes"
    where "from" >= "keptFrom" and ("isAll" = 1 or "server" != '')
    group by 1, 2, 3
    on conflict ("stepMs", "server", "start") do update set
      "calls" = kept."calls" + excluded."calls",
      "errors" = kept."errors" + excluded."errors",
      "timed" = kept."timed" + excluded."timed",
      "totalMs" = kept."totalMs" + excluded."totalMs",
      "slowestMs" = case when kept."slowestMs" > excluded."slowestMs" then kept."slowestMs" else excluded."slowestMs" end`.execute(
    db,
  );
}

/** Drops the sums that no chart reaches, and those that end before `before`. */
export async function pruneTotals(db: Database, now: number, before: number): Promise<void> {
  for (const { stepMs, keptMs } of STEPS) {
    await db
      .deleteFrom('callTotals')
      .where('stepMs', '=', stepMs)
      .where('start', '<=', Math.max(before, now - keptMs) - stepMs)
      .execute();
  }
}
