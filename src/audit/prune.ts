import { inSlices } from '../store/in-slices.js';
import { saveSetting } from '../store/settings.js';
import type { Database } from '../store/store.js';
import { findLastID } from './entries.js';

/** Small enough that calls are not held up behind it. */
const ROWS_PER_SLICE = 1000;

/** Drops the oldest entries: those before a time, and those past a count. */
export async function pruneTrail(
  db: Database,
  { before, keep }: { before: number; keep: number },
  signal?: AbortSignal,
): Promise<void> {
  const lastID = await findLastID(db);
  const oldest = db.selectFrom('auditEntries').select('id').orderBy('id').limit(ROWS_PER_SLICE);
  await inSlices(signal, () =>
    db.transaction().execute(async (transaction) => {
      const { numDeletedRows } = await transaction
        .deleteFrom('auditEntries')
        .where('id', 'in', oldest)
        .where((eb) => eb.or([eb('at', '<', before), eb('id', '<=', lastID - keep)]))
        .executeTakeFirstOrThrow();
      // In an emptied trail, SQLite's ids start again.
      if (numDeletedRows > 0n && (await findLastID(transaction)) === 0)
        for (const key of ['totalledID', 'indexedID'] as const) await saveSetting(transaction, key, 0);
      return numDeletedRows === BigInt(ROWS_PER_SLICE);
    }),
  );
}
