import { setImmediate as yieldToCalls } from 'node:timers/promises';
import type { Database } from '../store/store.js';
import { type AuditEntry, type AuditFilter, findFirstID, findLastID } from './entries.js';
import { planSearch } from './plan-search.js';

export interface TrailPage {
  readonly entries: readonly AuditEntry[];
  /** Where the next page starts, if there is one. */
  readonly olderThan: number | undefined;
  /** Whether the search stopped at `MOST_SEARCHED`, with room left on the page. */
  readonly isCutShort: boolean;
  /** The newest entry that was looked at, whether or not it matched. */
  readonly lastID: number;
}

/** One page of the entries that match, newest first. */
export async function searchTrail(db: Database, filter: AuditFilter, size: number): Promise<TrailPage> {
  // Fixed first, so that an entry written meanwhile is neither shown twice nor skipped.
  const lastID = await findLastID(db);
  const firstID = Math.max(await findFirstID(db), (filter.afterID ?? 0) + 1);
  const endID = Math.min(filter.beforeID ?? Infinity, lastID + 1);
  const { queries, stopID } = await planSearch(db, filter, [firstID, Math.max(firstID, endID)]);
  const found: AuditEntry[] = [];
  for (const { newestFirst } of queries) {
    const wanted = size + 1 - found.length;
    found.push(...(await newestFirst.selectAll().limit(wanted).execute()));
    if (found.length > size)
      return { entries: found.slice(0, size), olderThan: found[size - 1]?.id, isCutShort: false, lastID };
    await yieldToCalls();
  }
  return { entries: found, olderThan: stopID, isCutShort: stopID !== undefined, lastID };
}
