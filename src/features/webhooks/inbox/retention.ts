// Deletes the settled events that are too old, or that take a user past the size limit.
import { type Expression, type SqlBool, sql } from 'kysely';
import { DAY_MS } from '../../../platform/clock.js';
import { findAgeLimit } from '../../../store/age-limit.js';
import { inSlices } from '../../../store/maintenance.js';
import type { Database } from '../../../store/store.js';
import type { InboxContext } from './inbox.js';

const SLICE_EVENTS = 200;
const SLICE_BYTES = 512 * 1024;

export async function readUsage(
  db: Database,
  userID: string,
): Promise<{ storedBytes: number; pendingBytes: number }> {
  const usage = await db
    .selectFrom('webhookUsage')
    .selectAll()
    .where('userId', '=', userID)
    .executeTakeFirst();
  return usage ?? { storedBytes: 0, pendingBytes: 0 };
}

/** Deletes settled events, oldest first, until `bytes` are free or none that `isTooOld` is left. Says whether they are free. */
export async function pruneOldest(
  db: Database,
  userID: string,
  bytes: number,
  isTooOld: Expression<SqlBool> = sql.lit(true),
): Promise<boolean> {
  let bytesLeft = bytes;
  while (bytesLeft > 0) {
    const oldest = await db
      .selectFrom('webhookEvents')
      .select(['seq', 'storedBytes'])
      .where('userId', '=', userID)
      .where('state', '<>', sql.lit('pending'))
      .where(isTooOld)
      .orderBy('seq')
      .limit(SLICE_EVENTS)
      .execute();
    if (oldest.length === 0) return false;
    const toDelete: number[] = [];
    for (const { seq, storedBytes } of oldest) {
      if (bytesLeft <= 0) break;
      bytesLeft -= storedBytes;
      toDelete.push(seq);
    }
    await db.deleteFrom('webhookEvents').where('seq', 'in', toDelete).execute();
  }
  return true;
}

/** Keeps every inbox within its age and size. A pending event is never pruned. */
export async function pruneInboxes({ store, config }: InboxContext, signal: AbortSignal): Promise<void> {
  const { db } = store;
  const [last] = await db.selectFrom('webhookEvents').select('seq').orderBy('seq', 'desc').limit(1).execute();
  const isTooOld = await findAgeLimit(
    db,
    {
      key: 'webhookCheckpoints',
      idColumn: 'seq',
      timeColumn: 'receivedAt',
      lastID: last?.seq ?? 0,
      keepMs: config().retentionDays * DAY_MS,
    },
    await store.readTimeBounds(),
  );
  for (const { userId } of await db.selectFrom('webhookUsage').select('userId').execute()) {
    await inSlices(signal, () => pruneOldest(db, userId, SLICE_BYTES, isTooOld));
    await inSlices(signal, async () => {
      const excess = (await readUsage(db, userId)).storedBytes - config().storedBytes;
      return excess > 0 && pruneOldest(db, userId, Math.min(excess, SLICE_BYTES));
    });
  }
}
