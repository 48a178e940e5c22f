// Searches the audit trail, one page at a time.
import { setImmediate as yieldToCalls } from 'node:timers/promises';
import type { Database } from '../store/store.js';
import { type AuditEntry, type AuditFilter, findFirstID, findLastID, listEntries } from './entries.js';
import { planSearch } from './search-plan.js';

export interface TrailPage {
  readonly entries: readonly AuditEntry[];
  /** Where the next page starts, if there is one. */
  readonly olderThan: number | undefined;
  /** Whether the search stopped at `MOST_SEARCHED`, with room left on the page. */
  readonly isCutShort: boolean;
}

/** One page of the entries that match, newest first. */
export async function searchTrail(db: Database, filter: AuditFilter, size: number): Promise<TrailPage> {
  const firstID = Math.max(await findFirstID(db), (filter.afterID ?? 0) + 1);
  const endID = Math.min(filter.beforeID ?? Infinity, (await findLastID(db)) + 1);
  // Pruning by count leaves long gaps between ids. Where every entry matches, they need not end a search.
  const { afterID: _after, beforeID: _before, since, ...values } = filter;
  if (Object.values(values).every((value) => value === undefined))
    return toPage(await listEntries(db, { since, afterID: firstID - 1, beforeID: endID }, size + 1), size);

  const { queries, stopID } = await planSearch(db, filter, [firstID, Math.max(firstID, endID)]);
  const found: AuditEntry[] = [];
  for (const { newestFirst } of queries) {
    const wanted = size + 1 - found.length;
    found.push(...(await newestFirst.selectAll().limit(wanted).execute()));
    if (found.length > size) return toPage(found, size);
    await yieldToCalls();
  }
  const [next] = stopID === undefined ? [] : await listEntries(db, { beforeID: stopID }, 1);
  return { entries: found, olderThan: next && next.id + 1, isCutShort: next !== undefined };
}

function toPage(found: readonly AuditEntry[], size: number): TrailPage {
  const olderThan = found.length > size ? found[size - 1]?.id : undefined;
  return { entries: found.slice(0, size), olderThan, isCutShort: false };
}
