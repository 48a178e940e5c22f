import { sql } from 'kysely';
import { inSlices } from '../store/in-slices.js';
import type { Database } from '../store/store.js';
import { DAY_MS, type InboxContext } from './context.js';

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

/** Deletes settled events, oldest first, until `bytes` are free or none from `before` is left. Says whether they are free. */
export async function pruneOldest(
  db: Database,
  userID: string,
  bytes: number,
  before = Number.MAX_SAFE_INTEGER,
): Promise<boolean> {
  let owed = bytes;
  while (owed > 0) {
    const oldest = await db
      .selectFrom('webhookEvents')
      .select(['seq', 'storedBytes'])
      .where('userId', '=', userID)
      .where('state', '<>', sql.lit('pending'))
      .where('receivedAt', '<', before)
      .orderBy('receivedAt')
      .limit(SLICE_EVENTS)
      .execute();
    if (oldest.length === 0) return false;
    const doomed: number[] = [];
    for (const { seq, storedBytes } of oldest) {
      if (owed <= 0) break;
      owed -= storedBytes;
      doomed.push(seq);
    }
    await db.deleteFrom('webhookEvents').where('seq', 'in', doomed).execute();
  }
  return true;
}

/** Keeps every inbox within its age and size. A pending event is never pruned. */
export async function pruneInboxes(
  { store: { db }, clock, config }: InboxContext,
  signal: AbortSignal,
): Promise<void> {
  for (const { userId } of await db.selectFrom('webhookUsage').select('userId').execute()) {
    const before = clock.now() - config().retentionDays * DAY_MS;
    await inSlices(signal, () => pruneOldest(db, userId, SLICE_BYTES, before));
    await inSlices(signal, async () => {
      const excess = (await readUsage(db, userId)).storedBytes - config().storedBytes;
      return excess > 0 && pruneOldest(db, userId, Math.min(excess, SLICE_BYTES));
    });
  }
}
