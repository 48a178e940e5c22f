// Counts the audit entries of each grant, so that pruning can take from the heaviest first.
import { type Selectable, type SqlBool, sql } from 'kysely';
import { findSetting } from '../store/settings.js';
import type { Database } from '../store/store.js';
import type { Tables } from '../store/tables.js';
import { processNewEntries } from './new-entries.js';

export type Source = Selectable<Tables['auditSources']>;

const IDS_PER_SLICE = 2000;

/** What people decided, and the record of pruning itself, goes only by age. */
export const IS_EVICTABLE = sql<SqlBool>`("kind" not in ('grant', 'revocation', 'decision', 'pruning')
  and not ("kind" = 'pin' and "outcome" in ('accepted', 'rejected')))`;

/** Entries without a grant are kept apart by outcome, so that strangers' refusals do not evict sign-ins. */
export const SOURCE = sql<string>`coalesce("grantId", "kind" || ' ' || "outcome")`;

/** Adds the entries that are new since last time to `auditSources`, so that neither a call nor pruning counts the audit trail. */
export async function countSources(db: Database, lastID: number, signal?: AbortSignal): Promise<void> {
  await processNewEntries(
    db,
    { cursor: 'countedID', lastID, idsPerSlice: IDS_PER_SLICE, signal },
    addToCounts,
  );
}

async function addToCounts(db: Database, afterID: number, untilID: number): Promise<void> {
  await sql`insert into "auditSources" as kept
    select "userId", ${SOURCE}, count(*), min("id") from "auditEntries"
    where "id" > ${afterID} and "id" <= ${untilID} and ${IS_EVICTABLE} group by 1, 2
    on conflict ("userId", "source") do update set "entries" = kept."entries" + excluded."entries"`.execute(
    db,
  );
}

/** Deletes entries and takes them off the counts. `areOldest` says that their sources have none that are older. */
export async function deleteEntries(
  db: Database,
  ids: readonly number[],
  { areOldest }: { areOldest: boolean },
): Promise<void> {
  if (ids.length === 0) return;
  const countedID = (await findSetting(db, 'countedID')) ?? 0;
  await sql`update "auditSources"
    set "entries" = "auditSources"."entries" - gone."entries", "fromId" = ${sql.ref(areOldest ? 'lastId' : 'fromId')}
    from (
      select "userId", ${SOURCE} as "source", count(*) as "entries", max("id") as "lastId" from "auditEntries"
      where "id" in (${sql.join(ids)}) and "id" <= ${countedID} and ${IS_EVICTABLE} group by 1, 2
    ) as gone
    where gone."userId" = "auditSources"."userId" and gone."source" = "auditSources"."source"`.execute(db);
  await db.deleteFrom('auditEntries').where('id', 'in', ids).execute();
}

/**
 * How many entries each source must lose to leave `keep`. The heaviest user loses first, from their heaviest
 * grant, so that spreading calls over many grants gains nothing.
 */
export function planEviction(sources: readonly Source[], keep: number): Source[] {
  const byUser = new Map<string, { entries: number; sources: Source[] }>();
  for (const source of sources) {
    const user = byUser.get(source.userId) ?? { entries: 0, sources: [] };
    user.entries += source.entries;
    user.sources.push(source);
    byUser.set(source.userId, user);
  }
  return shareOut([...byUser.values()], keep)
    .flatMap(([user, kept]) => shareOut(user.sources, kept))
    .filter(([{ entries }, kept]) => kept < entries)
    .map(([source, kept]) => ({ ...source, entries: source.entries - kept }));
}

/** Max-min fair shares: each keeps all it has, or an equal part of what the lighter ones leave. */
function shareOut<T extends { entries: number }>(holders: readonly T[], room: number): [T, kept: number][] {
  let left = room;
  return holders
    .toSorted((a, b) => a.entries - b.entries)
    .map((holder, index) => {
      const kept = Math.min(holder.entries, Math.floor(left / (holders.length - index)));
      left -= kept;
      return [holder, kept];
    });
}
