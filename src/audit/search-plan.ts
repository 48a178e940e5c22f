// Chooses which parts of the audit trail a search has to read.
import { sql } from 'kysely';
import type { Database } from '../store/store.js';
import { BLOCK_IDS, findBlocks } from './block-index.js';
import { type AuditFilter, selectEntries } from './entries.js';

/** One request reads at most this many entries. */
export const MOST_SEARCHED = 100_000;

/** SQLite blocks the process while it reads, so a long stretch is read a few milliseconds at a time. */
const IDS_PER_QUERY = 10_000;
const SPANS_PER_QUERY = 32;

/** The ids from the first, up to but not including the second. */
type Span = [from: number, to: number];

type Query = ReturnType<typeof selectEntries>;

interface SearchPlan {
  /** Together they read, newest first, every match down to `stopID`. */
  readonly queries: readonly { readonly matches: Query; readonly newestFirst: Query }[];
  /** This is set if `most` did not reach to the start of the span. */
  readonly stopID: number | undefined;
}

/** Leaves out what the index rules out, so that a rare value costs no more than a common one. */
export async function planSearch(
  db: Database,
  filter: AuditFilter,
  [from, to]: Span,
  most = MOST_SEARCHED,
): Promise<SearchPlan> {
  // Two may be read only in part, and one more shows that the search is cut short.
  const limit = Math.ceil(Math.min(most, to - from) / BLOCK_IDS) + 3;
  const index = await findBlocks(db, filter, { afterID: from - 1, beforeID: to, limit });
  const indexedTo = Math.max(from, Math.min(to, (index?.indexedID ?? 0) + 1));
  const spans: Span[] = [[indexedTo, to]];
  for (const start of index?.starts ?? []) {
    const block: Span = [Math.max(from, start), Math.min(indexedTo, start + BLOCK_IDS)];
    const newer = spans.at(-1);
    if (newer?.[0] === block[1]) newer[0] = block[0];
    else spans.push(block);
  }

  const { slices, stopID } = cutIntoSlices(spans, most);
  const { afterID: _after, beforeID: _before, ...values } = filter;
  const queries = slices.map((slice) => {
    const matches = selectEntries(db, values).where((eb) =>
      eb.or(slice.map(([first, end]) => eb.between('id', first, end - 1))),
    );
    // To save sorting several spans, SQLite would walk the whole table. The plus sign takes that choice away.
    return { matches, newestFirst: matches.orderBy(slice.length > 1 ? sql`+"id"` : 'id', 'desc') };
  });
  return { queries, stopID };
}

function cutIntoSlices(
  spans: readonly Span[],
  most: number,
): { slices: Span[][]; stopID: number | undefined } {
  const slices: Span[][] = [];
  let slice: Span[] = [];
  let room = 0;
  let left = most;
  for (const [from, end] of spans) {
    for (let to = end; to > from; ) {
      if (left === 0) return { slices, stopID: to };
      if (room === 0 || slice.length === SPANS_PER_QUERY) {
        slice = [];
        slices.push(slice);
        room = IDS_PER_QUERY;
      }
      const size = Math.min(to - from, room, left);
      slice.push([to - size, to]);
      to -= size;
      room -= size;
      left -= size;
    }
  }
  return { slices, stopID: undefined };
}
