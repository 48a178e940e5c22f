// This module limits how many changes a member can make in a day.

import { DAY_MS } from '../../platform/clock.js';
import { findSetting, saveSetting } from '../../store/settings.js';
import type { Database } from '../../store/store.js';
import { findUser } from './user-store.js';

/**
 * Counts a change whose audit entry is never pruned by count, so that a member cannot fill the disk with those.
 * Returns false once they have made `limit` in this UTC day. Admins are not counted.
 */
export async function tryCountChange(
  db: Database,
  userID: string,
  limit: number,
  now: number,
): Promise<boolean> {
  if ((await findUser(db, userID))?.level !== 'member') return true;
  return db.transaction().execute(async (transaction) => {
    const day = Math.floor(now / DAY_MS);
    const saved = await findSetting(transaction, `changes ${userID}`);
    const count = saved?.day === day ? saved.count : 0;
    if (count < limit) await saveSetting(transaction, `changes ${userID}`, { day, count: count + 1 });
    return count < limit;
  });
}
