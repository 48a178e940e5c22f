// Counts the calls that match a filter, from the stored totals where those can answer it and from entries elsewhere.
import { setImmediate as yieldToCalls } from 'node:timers/promises';
import { sql } from 'kysely';
import { findSetting } from '../store/settings.js';
import { type Database, dialectOf } from '../store/store.js';
import { NAMES_TOOL, ROUNDED_MS, TOOL_NAME, UNTIMED } from './call-totals.js';
import { type AuditFilter, matchOutcome } from './entries.js';
import { OUTCOME_IS_FAILURE } from './failures.js';
import { type Period, roundDown } from './periods.js';
import { planSearch } from './search-plan.js';

export interface Count {
  calls: number;
  failures: number;
}

export interface TimedCount extends Count {
  /** How many of the answered calls took each rounded duration. */
  readonly durations: Map<number, number>;
}

export interface ToolCount extends Count {
  readonly server: string;
  readonly name: string;
}

export interface Scope {
  readonly filter: AuditFilter & { readonly since: number };
  readonly period: Period;
}

/** The calls of a period: all together, by the start of their step, and by tool. */
export class CallCounts {
  readonly total = createTimedCount();
  readonly steps = new Map<number, TimedCount>();
  readonly tools = new Map<string, ToolCount>();

  addDurations(rows: readonly (Count & { start: number; ms: number })[]): void {
    for (const row of rows) {
      const step = this.steps.get(row.start) ?? createTimedCount();
      this.steps.set(row.start, step);
      for (const count of [step, this.total]) {
        count.calls += row.calls;
        count.failures += row.failures;
        if (row.ms !== UNTIMED) count.durations.set(row.ms, (count.durations.get(row.ms) ?? 0) + row.calls);
      }
    }
  }

  addTools(rows: readonly ToolCount[]): void {
    for (const row of rows) {
      const key = `${row.server}/${row.name}`;
      const { calls = 0, failures = 0 } = this.tools.get(key) ?? {};
      this.tools.set(key, { ...row, calls: calls + row.calls, failures: failures + row.failures });
    }
  }
}

/** Counts the calls up to `totalledID`. `firstID` is where the period's calls begin, whatever the filter. */
export async function countTotalled(db: Database, scope: Scope) {
  const { filter, period } = scope;
  const firstStep = roundDown(filter.since, period.stepMs);
  const hasTotals = [filter.name, filter.client, filter.user].every((value) => value === undefined);
  const counts = new CallCounts();
  // One snapshot, so that no slice is added to the totals between the reads and counted twice.
  const reading = dialectOf(db) === 'sqlite' ? db.connection() : db.transaction().setAccessMode('read only');
  const { totalledID, steps } = await reading.execute(async (snapshot) => {
    if (hasTotals) await addTotals(snapshot, counts, scope, firstStep + period.stepMs);
    return {
      totalledID: (await findSetting(snapshot, 'totalledID')) ?? 0,
      steps: await listSteps(snapshot, period, firstStep),
    };
  });
  const firstID = Math.min(totalledID + 1, ...steps.map(({ firstId }) => firstId));
  if (hasTotals) {
    // The period begins within its first step, so that step's totals hold too much.
    const first = steps.find(({ start }) => start === firstStep);
    const within = { period, filter: { ...filter, until: firstStep + period.stepMs } };
    if (first) await addEntries(db, counts, within, [first.firstId, first.lastId + 1]);
  } else await addEntries(db, counts, scope, [firstID, totalledID + 1]);
  return { counts, firstID, totalledID, hasTotals };
}

/** Adds the calls among the entries with these ids, from the first up to but not including the second. */
export async function addEntries(
  db: Database,
  counts: CallCounts,
  { filter, period }: Scope,
  ids: [from: number, to: number],
): Promise<void> {
  if (ids[0] >= ids[1]) return;
  const step = sql.lit(period.stepMs);
  const { queries } = await planSearch(db, { ...filter, kind: 'call' }, ids, Infinity);
  for (const { matches } of queries) {
    const sums = matches.select(selectCount('count'));
    const byDuration = sums.select([sql<number>`"at" / ${step} * ${step}`.as('start'), ROUNDED_MS.as('ms')]);
    const byTool = sums.select([sql<string>`"server"`.as('server'), TOOL_NAME.as('name')]).where(NAMES_TOOL);
    counts.addDurations(await byDuration.groupBy(['start', 'ms']).execute());
    counts.addTools(await byTool.groupBy(['server', 'name']).execute());
    await yieldToCalls();
  }
}

async function addTotals(db: Database, counts: CallCounts, scope: Scope, from: number): Promise<void> {
  const { server, outcome } = scope.filter;
  const select = (table: 'callTotals' | 'toolTotals') =>
    db
      .selectFrom(table)
      .select(selectCount('calls'))
      .where('stepMs', '=', scope.period.stepMs)
      .where('start', '>=', from)
      .$if(outcome !== undefined, (query) => query.where(matchOutcome(outcome ?? '')));
  const byDuration = select('callTotals').where('server', '=', server ?? '');
  const byTool = select('toolTotals').$if(server !== undefined, (query) =>
    query.where('server', '=', server ?? ''),
  );
  counts.addDurations(
    await byDuration
      .select(['start', sql<number>`"ms"`.as('ms')])
      .groupBy(['start', 'ms'])
      .execute(),
  );
  counts.addTools(
    await byTool
      .select(['server', sql<string>`"name"`.as('name')])
      .groupBy(['server', 'name'])
      .execute(),
  );
}

function listSteps(db: Database, { stepMs }: Period, from: number) {
  return db
    .selectFrom('callTotals')
    .select(({ fn }) => ['start', fn.min('firstId').as('firstId'), fn.max('lastId').as('lastId')])
    .where((eb) => eb.and({ stepMs, server: '' }))
    .where('start', '>=', from)
    .groupBy('start')
    .execute();
}

function selectCount(column: 'count' | 'calls') {
  const calls = sql.id(column);
  return [
    sql<number>`cast(sum(${calls}) as bigint)`.as('calls'),
    sql<number>`cast(sum(case when ${OUTCOME_IS_FAILURE} then ${calls} else 0 end) as bigint)`.as('failures'),
  ] as const;
}

function createTimedCount(): TimedCount {
  return { calls: 0, failures: 0, durations: new Map() };
}
