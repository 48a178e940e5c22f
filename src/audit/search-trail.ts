import { setImmediate as yieldToCalls } from 'node:timers/promises';
import type { Database } from '../store/store.js';
import { type AuditEntry, type AuditFilter, findFirstID, findLastID, selectEntries } from './entries.js';

/** The trail has no index, which every call would pay for, so one request reads at most this many entries. */
export const MOST_SEARCHED = 100_000;

/** SQLite blocks the process while it reads, so a long stretch is read a few milliseconds at a time. */
export const IDS_PER_QUERY = 10_000;

export interface TrailPage {
  readonly entries: readonly AuditEntry[];
  /** Where the next page starts, if there is one. */
  readonly olderThan: number | undefined;
  /** Whether the search stopped at `MOST_SEARCHED`, with room left on the page. */
  readonly isCutShort: boolean;
  /** The newest entry that was looked at, whether or not it matched. */
  readonly lastID: number;
}

export interface TrailFilter extends AuditFilter {
  readonly user?: string | undefined;
}

export function selectTrail(db: Database, filter: TrailFilter) {
  const entries = selectEntries(db, filter);
  return filter.user === undefined ? entries : entries.where('userId', '=', filter.user);
}

/** One page of the entries that match, newest first. */
export async function searchTrail(db: Database, filter: TrailFilter, size: number): Promise<TrailPage> {
  // Fixed first, so that an entry written meanwhile is neither shown twice nor skipped.
  const lastID = await findLastID(db);
  const firstID = Math.max(await findFirstID(db), (filter.afterID ?? 0) + 1);
  const endID = Math.min(filter.beforeID ?? Infinity, lastID + 1);
  const stopID = Math.max(firstID, endID - MOST_SEARCHED);
  const found: AuditEntry[] = [];
  for (let beforeID = endID; beforeID > stopID; beforeID -= IDS_PER_QUERY) {
    const afterID = Math.max(stopID, beforeID - IDS_PER_QUERY) - 1;
    const slice = selectTrail(db, { ...filter, afterID, beforeID })
      .selectAll()
      .orderBy('id', 'desc');
    found.push(...(await slice.limit(size + 1 - found.length).execute()));
    if (found.length > size)
      return { entries: found.slice(0, size), olderThan: found[size - 1]?.id, isCutShort: false, lastID };
    await yieldToCalls();
  }
  const isCutShort = stopID > firstID;
  return { entries: found, olderThan: isCutShort ? stopID : undefined, isCutShort, lastID };
}
