// The index, the totals and the counts by source each take in the audit trail's new entries through this module.
import { inSlices } from '../store/maintenance.js';
import { findSetting, saveSetting } from '../store/settings.js';
import type { Database } from '../store/store.js';
import { findFirstID } from './entries.js';

interface Options {
  /** This setting holds the last id that has been processed. */
  readonly cursor: 'indexedID' | 'totalledID' | 'countedID';
  /** It must come from `findLastID`, which waits for the entries that are still being written. */
  readonly lastID: number;
  readonly idsPerSlice: number;
  readonly signal: AbortSignal | undefined;
}

/** Processes each slice of ids exactly once, because the cursor moves in the same transaction. */
export async function processNewEntries(
  db: Database,
  { cursor, lastID, idsPerSlice, signal }: Options,
  processSlice: (transaction: Database, afterID: number, untilID: number) => Promise<void>,
): Promise<void> {
  const firstID = await findFirstID(db);
  await inSlices(signal, () =>
    db.transaction().execute(async (transaction) => {
      const afterID = Math.max(firstID - 1, (await findSetting(transaction, cursor)) ?? 0);
      const untilID = Math.min(afterID + idsPerSlice, lastID);
      if (untilID <= afterID) return false;
      await processSlice(transaction, afterID, untilID);
      await saveSetting(transaction, cursor, untilID);
      return untilID < lastID;
    }),
  );
}
