// Summarizes the calls of a period: how many there were, how many failed, how long they took and which tools they used.
import { LRUCache } from 'lru-cache';
import { findSetting } from '../store/settings.js';
import type { Database } from '../store/store.js';
import {
  addEntries,
  CallCounts,
  type Count,
  countTotalled,
  type Scope,
  type TimedCount,
  type ToolCount,
} from './call-counts.js';
import { type AuditFilter, findFirstIDSince, findLastID, selectClientGrants } from './entries.js';
import { type Period, roundDown, startOf } from './periods.js';
import { searchTrail } from './search.js';

interface Figures extends Count {
  /** The percentiles are in milliseconds, and undefined if no server answered a call. */
  readonly p50: number | undefined;
  readonly p95: number | undefined;
}

export interface CallSummary {
  readonly total: Figures;
  /** The steps are oldest first. The period covers only a part of the first and of the last. */
  readonly steps: readonly (Figures & { readonly start: number })[];
  readonly busiest: readonly ToolCount[];
  readonly failing: readonly ToolCount[];
  /** The totals keep calls whose entries were pruned, so a search may then list fewer. */
  readonly mayCountPruned: boolean;
  /** With these added to the filter, a search lists the very calls that were counted. */
  readonly range: { readonly since: number; readonly afterID: number; readonly beforeID: number };
}

const RANKED_TOOLS = 5;
const CACHED_SCOPES = 32;

/** A call's entry has the time of its start but is written at its end, so ids only roughly follow times. */
const DISORDER_MS = 3_600_000;

/** What the totals cover changes only once a minute, so that part is kept and a live page reads just the rest. */
export class CallSummarizer {
  readonly #db: Database;
  readonly #totalled = new LRUCache({
    max: CACHED_SCOPES,
    ignoreFetchAbort: true,
    fetchMethod: (_key: string, _stale: unknown, { context }: { context: Scope }) => this.#count(context),
  });

  constructor(db: Database) {
    this.#db = db;
  }

  async summarize(filter: AuditFilter, period: Period, now: number): Promise<CallSummary> {
    const db = this.#db;
    const since = startOf(period, now);
    const scope = { filter: { ...filter, since }, period };
    // A new label changes which grants a client's name stands for.
    const grants = filter.client && (await selectClientGrants(db, filter.client).execute());
    const key = JSON.stringify([scope, grants, await findSetting(db, 'totalledID')]);
    const { counts, steps, leaders, firstID, totalledID, mayCountPruned } = await this.#totalled.forceFetch(
      key,
      {
        context: scope,
      },
    );
    const beforeID = (await findLastID(db)) + 1;
    const recent = new CallCounts();
    await addEntries(db, recent, scope, [totalledID + 1, beforeID]);

    // Only a tool that was ahead already, or that has been called since, can be ahead now.
    const contenders = new Set([...leaders, ...recent.tools.keys()]);
    recent.addTools([...contenders].flatMap((tool) => counts.tools.get(tool) ?? []));
    return {
      total: toFigures([counts.total, recent.total]),
      steps: steps.map(({ start, figures }) => {
        const added = findStep(recent, start, scope);
        return {
          start: Math.max(start, since),
          ...(added.length === 0 ? figures : toFigures([...findStep(counts, start, scope), ...added])),
        };
      }),
      busiest: rank(recent, 'calls').map(([, tool]) => tool),
      failing: rank(recent, 'failures').map(([, tool]) => tool),
      mayCountPruned,
      range: { since, afterID: firstID - 1, beforeID },
    };
  }

  async #count(scope: Scope) {
    const db = this.#db;
    const { counts, firstID, totalledID, hasTotals } = await countTotalled(db, scope);
    const earliestID = await findFirstIDSince(db, scope.filter.since - DISORDER_MS);
    const prunings = { kind: 'pruning', outcome: 'too many', afterID: earliestID - 1 };
    return {
      counts,
      totalledID,
      mayCountPruned: hasTotals && (await searchTrail(db, prunings, 1)).entries.length > 0,
      steps: listStarts(scope).map((start) => ({
        start,
        figures: toFigures(findStep(counts, start, scope)),
      })),
      leaders: [...rank(counts, 'calls'), ...rank(counts, 'failures')].map(([key]) => key),
      // The totals know only where the calls begin, and the list has other entries too.
      firstID: Math.min(firstID, earliestID),
    };
  }
}

function rank({ tools }: CallCounts, by: keyof Count): [key: string, ToolCount][] {
  return [...tools]
    .filter(([, tool]) => tool[by] > 0)
    .sort(([keyA, a], [keyB, b]) => b[by] - a[by] || (keyA < keyB ? -1 : 1))
    .slice(0, RANKED_TOOLS);
}

function listStarts({ filter, period: { lengthMs, stepMs } }: Scope): number[] {
  const first = roundDown(filter.since, stepMs);
  return Array.from({ length: lengthMs / stepMs + 1 }, (_, index) => first + index * stepMs);
}

/** The last step also takes the calls that a clock which was ahead has dated later. */
function findStep({ steps }: CallCounts, start: number, { filter, period }: Scope): TimedCount[] {
  const last = roundDown(filter.since + period.lengthMs, period.stepMs);
  return [...steps].filter(([at]) => Math.min(at, last) === start).map(([, count]) => count);
}

function toFigures(counts: readonly TimedCount[]): Figures {
  const durations = counts.flatMap((count) => [...count.durations]).sort(([a], [b]) => a - b);
  const timed = durations.reduce((sum, [, calls]) => sum + calls, 0);
  function findPercentile(percent: number): number | undefined {
    let seen = 0;
    for (const [ms, calls] of durations) {
      seen += calls;
      if (seen * 100 >= timed * percent) return ms;
    }
    return undefined;
  }
  return {
    calls: counts.reduce((sum, { calls }) => sum + calls, 0),
    failures: counts.reduce((sum, { failures }) => sum + failures, 0),
    p50: findPercentile(50),
    p95: findPercentile(95),
  };
}
