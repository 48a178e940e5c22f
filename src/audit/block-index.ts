// A coarse index of the audit trail, which notes the values that occur in each block of entries.
import { sql } from 'kysely';
import { inSlices } from '../store/maintenance.js';
import { findSetting, saveSetting } from '../store/settings.js';
import type { Database } from '../store/store.js';
import { findFirstID, findLastID } from './entries.js';

/** The index says only which blocks of ids have an entry with some value. Changing this needs a migration. */
export const BLOCK_IDS = 128;

const IDS_PER_SLICE = 2000;
const ROWS_PER_SLICE = 2000;

/** Each filter that has an index, the most telling first, and the columns that it looks in. */
const INDEXED = {
  client: ['grantId', 'client'],
  outcome: ['outcome'],
  server: ['server'],
  user: ['userId'],
  kind: ['kind'],
} as const;

type IndexedFilter = Partial<Readonly<Record<keyof typeof INDEXED, string | undefined>>>;

/** Brings the index up to date. The database's own would cost every call a write for each column. */
export async function indexTrail(db: Database, signal?: AbortSignal): Promise<void> {
  const [firstID, lastID] = [await findFirstID(db), await findLastID(db)];
  await inSlices(signal, () =>
    db.transaction().execute(async (transaction) => {
      const afterID = Math.max(firstID - 1, (await findSetting(transaction, 'indexedID')) ?? 0);
      const untilID = Math.min(afterID + IDS_PER_SLICE, lastID);
      if (untilID <= afterID) return false;
      await addToIndex(transaction, afterID, untilID);
      await saveSetting(transaction, 'indexedID', untilID);
      return untilID < lastID;
    }),
  );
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
  const distinct = db
    .selectFrom('auditEntries')
    .select([sql`"id" / ${block} * ${block}`.as('start'), ...Object.values(INDEXED).flat()])
    .distinct()
    .where('id', '>', afterID)
    .where('id', '<=', untilID);
  const keys = Object.entries(INDEXED).flatMap(([filter, columns]) =>
    columns.map(
      (column) =>
        sql`select ${sql.lit(`${filter} `)} || ${sql.id(column)}, "start" from "seen" where ${sql.id(column)} is not null`,
    ),
  );
  await sql`with "seen" as materialized ${distinct}
    insert into "auditBlocks" ${sql.join(keys, sql` union `)} on conflict do nothing`.execute(db);
}

/**
 * The first ids of the blocks that may hold a match, newest first, and the last id that the index covers.
 * Undefined for a filter that the index cannot narrow.
 */
export async function findBlocks(
  db: Database,
  filter: IndexedFilter,
  { afterID, beforeID, limit }: { afterID: number; beforeID: number; limit: number },
): Promise<{ indexedID: number; starts: number[] } | undefined> {
  const [first, ...others] = (Object.keys(INDEXED) as (keyof IndexedFilter)[]).flatMap((name) =>
    filter[name] === undefined ? [] : [`${name} ${filter[name]}`],
  );
  if (first === undefined) return undefined;
  // Read first, since the index only grows.
  const indexedID = (await findSetting(db, 'indexedID')) ?? 0;
  let blocks = db
    .selectFrom('auditBlocks as block')
    .select('start')
    .where('key', '=', first)
    .where('start', '>', afterID - BLOCK_IDS)
    .where('start', '<', Math.min(beforeID, indexedID + 1));
  for (const key of others) {
    blocks = blocks.where(({ exists, selectFrom }) =>
      exists(
        selectFrom('auditBlocks as other')
          .select('other.start')
          .where('other.key', '=', key)
          .whereRef('other.start', '=', 'block.start'),
      ),
    );
  }
  const rows = await blocks.orderBy('start', 'desc').limit(limit).execute();
  return { indexedID, starts: rows.map(({ start }) => start) };
}
