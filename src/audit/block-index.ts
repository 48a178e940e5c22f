// A coarse index of the audit trail, which notes the values that occur in each block of entries.
import { sql } from 'kysely';
import { inSlices } from '../store/maintenance.js';
import { findSetting } from '../store/settings.js';
import type { Database } from '../store/store.js';
import { type AuditFilter, findFirstID, findLastID, listSpellings, selectClientGrants } from './entries.js';
import { ANY_FAILURE, OUTCOME_IS_FAILURE } from './failures.js';
import { processNewEntries } from './new-entries.js';

/** The index says only which blocks of ids have an entry with some value. Changing this needs a migration. */
export const BLOCK_IDS = 128;

const IDS_PER_SLICE = 2000;
const ROWS_PER_SLICE = 2000;

/** PostgreSQL's index cannot hold a name of any length. A key that is cut only finds more blocks. */
const KEY_LENGTH = sql.lit(200);

/** Each filter, the most telling first, and the values of an entry under which it is indexed. */
const INDEXED = {
  client: [sql`"grantId"`, sql`lower("client")`],
  name: [sql`"name"`],
  outcome: [
    sql`"outcome"`,
    sql`case when "kind" = 'call' and ${OUTCOME_IS_FAILURE} then ${sql.lit(ANY_FAILURE)} end`,
  ],
  server: [sql`"server"`],
  user: [sql`"userId"`],
  kind: [sql`"kind"`],
} as const;

/** Brings the index up to date. The database's own would cost every call a write for each column. */
export async function indexTrail(db: Database, signal?: AbortSignal): Promise<void> {
  const lastID = await findLastID(db);
  await processNewEntries(
    db,
    { cursor: 'indexedID', lastID, idsPerSlice: IDS_PER_SLICE, signal },
    addToIndex,
  );
  const firstID = await findFirstID(db);
  const pruned = db
    .selectFrom('auditBlocks')
    .select(['key', 'start'])
    .where('start', '<=', firstID - BLOCK_IDS);
  await inSlices(signal, async () => {
    const { numDeletedRows } = await db
      .deleteFrom('auditBlocks')
      .where(sql`("key", "start")`, 'in', pruned.limit(ROWS_PER_SLICE))
      .executeTakeFirstOrThrow();
    return numDeletedRows === BigInt(ROWS_PER_SLICE);
  });
}

/** Indexes again the blocks of these pruned ids, given in rising order. Searches would otherwise read emptied blocks. */
export async function reindexBlocks(db: Database, ids: readonly number[]): Promise<void> {
  const [first, last] = [ids[0], ids.at(-1)];
  if (first === undefined || last === undefined) return;
  const [fromID, endID] = [first - (first % BLOCK_IDS), last - (last % BLOCK_IDS) + BLOCK_IDS];
  await db.deleteFrom('auditBlocks').where('start', '>=', fromID).where('start', '<', endID).execute();
  await addToIndex(db, fromID - 1, endID - 1);
}

async function addToIndex(db: Database, afterID: number, untilID: number): Promise<void> {
  const block = sql.lit(BLOCK_IDS);
  const keys = Object.entries(INDEXED).flatMap(([filter, values]) =>
    values.map(
      (value) => sql`select ${toKey(filter, value)}, "start" from "seen" where ${value} is not null`,
    ),
  );
  await sql`with "seen" as materialized (
      select distinct "id" / ${block} * ${block} as "start", "grantId", "client", "name", "outcome", "server", "userId", "kind"
      from "auditEntries" where "id" > ${afterID} and "id" <= ${untilID}
    )
    insert into "auditBlocks" ${sql.join(keys, sql` union `)} on conflict do nothing`.execute(db);
}

function toKey(filter: string, value: unknown) {
  return sql<string>`substr(${sql.lit(`${filter} `)} || ${value}, 1, ${KEY_LENGTH})`;
}

/** Selects the keys under which the matches of one filter are indexed. A client has one for each name and grant. */
function selectKeys(db: Database, filter: string, value: string) {
  if (filter !== 'client') return sql<string>`(${toKey(filter, value)})`;
  const own = [value, ...listSpellings(value)].map((name) => sql`select ${toKey(filter, name)}`);
  const ofGrants = sql`select ${toKey(filter, sql`"id"`)} from ${selectClientGrants(db, value)} as "named"`;
  return sql<string>`(${sql.join([...own, ofGrants], sql` union `)})`;
}

/**
 * The first ids of the blocks that may hold a match, newest first, and the last id that the index covers.
 * Undefined for a filter that the index cannot narrow.
 */
export async function findBlocks(
  db: Database,
  filter: AuditFilter,
  { afterID, beforeID, limit }: { afterID: number; beforeID: number; limit: number },
): Promise<{ indexedID: number; starts: number[] } | undefined> {
  const [first, ...others] = (Object.keys(INDEXED) as (keyof typeof INDEXED)[]).flatMap((name) =>
    filter[name] === undefined ? [] : [selectKeys(db, name, filter[name])],
  );
  if (first === undefined) return undefined;
  // Read first, since the index only grows.
  const indexedID = (await findSetting(db, 'indexedID')) ?? 0;
  let blocks = db
    .selectFrom('auditBlocks as block')
    .select('start')
    .distinct()
    .where('key', 'in', first)
    .where('start', '>', afterID - BLOCK_IDS)
    .where('start', '<', Math.min(beforeID, indexedID + 1));
  for (const keys of others) {
    blocks = blocks.where(({ exists, selectFrom }) =>
      exists(
        selectFrom('auditBlocks as other')
          .select('other.start')
          .where('other.key', 'in', keys)
          .whereRef('other.start', '=', 'block.start'),
      ),
    );
  }
  const rows = await blocks.orderBy('start', 'desc').limit(limit).execute();
  return { indexedID, starts: rows.map(({ start }) => start) };
}
