// The stored sums of calls, which spare a summary from reading every entry of its period.
import { type Expression, type SqlBool, sql } from 'kysely';
import type { Database } from '../store/store.js';
import { findLastID } from './entries.js';
import { processNewEntries } from './new-entries.js';
import { PERIODS, type Period } from './periods.js';

const IDS_PER_SLICE = 2000;

/** Stands in for the duration of a call that no server answered. A refusal takes no time, and would flatter the rest. */
export const UNTIMED = -1;

/** Durations are rounded to about two digits, so that few rows can hold the percentiles of many calls. */
export const ROUNDED_MS = sql<number>`cast(case
  when "outcome" not in ('ok', 'error') or "durationMs" is null then ${sql.lit(UNTIMED)}
  when "durationMs" < 100 then round("durationMs")
  when "durationMs" < 1000 then round("durationMs" / 10.0) * 10
  when "durationMs" < 10000 then round("durationMs" / 100.0) * 100
  else round("durationMs" / 1000.0) * 1000 end as bigint)`;

/** A resource's URI is an argument, which viewers must not see. An unknown name has no server. */
export const NAMES_TOOL = sql<SqlBool>`"server" is not null and "name" != ''
  and coalesce("detail", '') not like 'resources/%'`;

/** PostgreSQL's index cannot hold a name of any length. */
export const TOOL_NAME = sql<string>`substr("name", 1, 256)`;

/** Adds the entries that are new since last time to the totals, so that neither a call nor a page has to. */
export async function totalCalls(db: Database, now: number, signal?: AbortSignal): Promise<void> {
  const lastID = await findLastID(db);
  await processNewEntries(
    db,
    { cursor: 'totalledID', lastID, idsPerSlice: IDS_PER_SLICE, signal },
    (transaction, afterID, untilID) => addToTotals(transaction, afterID, untilID, now),
  );
}

async function addToTotals(db: Database, afterID: number, untilID: number, now: number): Promise<void> {
  const steps = Object.values(PERIODS).map(
    (period) => sql`(${sql.lit(period.stepMs)}, ${sql.lit(now - keptMs(period))})`,
  );
  // Every step is a multiple of the shortest, so the entries are grouped once, and the groups counted at each step.
  const withGroups = (column: Expression<unknown>, isCounted: Expression<SqlBool>) =>
    sql`with "steps" ("stepMs", "keptFrom") as (values ${sql.join(steps)}), "groups" as materialized (
      select "server", "outcome", ${column}, max("at") as "at", sum("count") as "calls", min("id") as "firstId", max("id") as "lastId"
      from "auditEntries" where "id" > ${afterID} and "id" <= ${untilID} and "kind" = 'call' and ${isCounted}
      group by "auditEntries"."at" / ${sql.lit(PERIODS.hour.stepMs)}, 3, 2, 1
    )`;
  const start = sql`"at" / "stepMs" * "stepMs"`;
  // Each call counts at each step twice: for its server, and for all servers.
  await sql`${withGroups(sql`${ROUNDED_MS} as "ms"`, sql`true`)}, "scopes" ("isAll") as (values (0), (1))
    insert into "callTotals" as kept
    select "stepMs", case "isAll" when 1 then '' else "server" end, ${start}, "outcome", "ms",
      sum("calls"), min("firstId"), max("lastId")
    from "groups" cross join "steps" cross join "scopes"
    where "at" >= "keptFrom" and ("isAll" = 1 or "server" != '')
    group by 1, 2, 3, 4, 5
    on conflict ("stepMs", "server", "start", "outcome", "ms")
      do update set "calls" = kept."calls" + excluded."calls", "lastId" = excluded."lastId"`.execute(db);
  await sql`${withGroups(sql`${TOOL_NAME} as "tool"`, NAMES_TOOL)}
    insert into "toolTotals" as kept
    select "stepMs", ${start}, "server", "tool", "outcome", sum("calls")
    from "groups" cross join "steps"
    where "at" >= "keptFrom"
    group by 1, 2, 3, 4, 5
    on conflict ("stepMs", "start", "server", "name", "outcome")
      do update set "calls" = kept."calls" + excluded."calls"`.execute(db);
}

/** Drops the sums that no period reaches, and those that end before `before`. */
export async function pruneTotals(db: Database, now: number, before: number): Promise<void> {
  for (const period of Object.values(PERIODS)) {
    for (const table of ['callTotals', 'toolTotals'] as const) {
      await db
        .deleteFrom(table)
        .where('stepMs', '=', period.stepMs)
        .where('start', '<=', Math.max(before, now - keptMs(period)) - period.stepMs)
        .execute();
    }
  }
}

function keptMs({ lengthMs, stepMs }: Period): number {
  return lengthMs + stepMs;
}
