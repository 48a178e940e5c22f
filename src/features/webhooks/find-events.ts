import { sql } from 'kysely';
import { inSlices } from '../../store/in-slices.js';
import type { Database } from '../../store/store.js';
import type { InboxContext } from './context.js';
import type { EventFilter, EventSummary } from './model.js';

export interface EventRange {
  readonly order: 'asc' | 'desc';
  /** Where to go on from, exclusively. Without `seq`, all events of that time are left out. */
  readonly from: { readonly receivedAt: number; readonly seq?: number | undefined } | undefined;
  /** Leaves out events that are dated later. */
  readonly until?: number;
  readonly limit: number;
}

const LARGEST_SLICE = 500;
const MOST_EXCLUDED_PATHS = 200;

/** A user's matching events, in the order of their arrival or its reverse. */
export async function findEvents(
  { store: { db }, sealers }: InboxContext,
  userID: string,
  filter: EventFilter,
  range: EventRange,
): Promise<EventSummary[]> {
  const { pathContains } = filter;
  if (!pathContains) {
    const rows = await selectRange(db, userID, filter, range).execute();
    return rows.map((row) => sealers.event.openSummary(row));
  }

  // Paths are encrypted, so they are searched here. Most events share a few paths, and once one of those is known
  // not to match, the database passes over its events.
  const found: EventSummary[] = [];
  const excluded = new Set<string>();
  let slice = { ...range, limit: Math.max(range.limit, 50) };
  await inSlices(undefined, async () => {
    const query = selectRange(db, userID, filter, slice);
    const rows = await (excluded.size > 0
      ? query.where('pathDigest', 'not in', [...excluded])
      : query
    ).execute();
    const missed = new Set<string>();
    for (const row of rows) {
      if (missed.has(row.pathDigest)) {
        if (excluded.size < MOST_EXCLUDED_PATHS) excluded.add(row.pathDigest);
        continue;
      }
      const event = sealers.event.openSummary(row);
      if (!event.path.includes(pathContains)) missed.add(row.pathDigest);
      else if (found.push(event) === range.limit) return false;
    }
    const hasMore = rows.length === slice.limit;
    slice = { ...range, from: rows.at(-1), limit: LARGEST_SLICE };
    return hasMore;
  });
  return found;
}

/** A query has one owner's condition, the user's or the URL's, so that it can only take that one's index. */
function selectRange(
  db: Database,
  userID: string,
  { channelID, method, state }: EventFilter,
  { order, from, until, limit }: EventRange,
) {
  let query = db.selectFrom('webhookEvents').selectAll();
  const urls = db.selectFrom('webhookUrls').select('id').where('userId', '=', userID);
  if (channelID !== undefined) query = query.where('channelId', '=', urls.where('id', '=', channelID));
  else if (state === 'pending') query = query.where('channelId', 'in', urls);
  else query = query.where('userId', '=', userID);
  if (method) query = query.where('method', '=', method);
  if (state) query = query.where('state', '=', sql.lit(state));

  const beyond = order === 'asc' ? '>' : '<';
  if (until !== undefined) query = query.where('receivedAt', '<=', until);
  if (from?.seq === undefined) query = from ? query.where('receivedAt', beyond, from.receivedAt) : query;
  else if (state === 'pending') query = query.where(sql`"seq" + 0`, beyond, from.seq);
  else query = query.where(sql`("receivedAt", "seq")`, beyond, sql`(${from.receivedAt}, ${from.seq})`);
  // Each order is that of an index. They differ only where the clock was set back.
  if (state !== 'pending') query = query.orderBy('receivedAt', order);
  return query.orderBy('seq', order).limit(limit);
}
