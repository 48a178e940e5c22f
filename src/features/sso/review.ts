// The review suspends and resumes users as the config changes and as their confirmations age.
import { setSuspension } from '../../access/users/suspension.js';
import { requireUser } from '../../access/users/user-store.js';
import type { Services } from '../../auth/services.js';
import type { Database } from '../../store/store.js';
import { findSuspension } from './confirmations.js';
import { withSSOColumns } from './tables.js';
import { hasAdminGroup, removeProviderAdmin } from './user-sync.js';

/** Applies the config and the time to what the provider last said of each user. It does not ask the provider. */
export async function reviewUsers({ store, clock, config: { sso } }: Services): Promise<void> {
  // This starts the period of users from before confirmations were stored, and undoes a clock that was ahead.
  const { latest } = await store.readTimeBounds();
  const isUndated = (confirmedAt: number | null) => (confirmedAt === null ? !!sso : confirmedAt > latest);

  async function listChanges(db: Database) {
    const rows = await withSSOColumns(db)
      .selectFrom('confirmations')
      .innerJoin('user', 'user.id', 'userId')
      .selectAll('confirmations')
      .select(['suspension', 'level', 'levelBeforeAdmin'])
      .where('removedAt', 'is', null)
      .execute();
    return rows.flatMap((row) => {
      const confirmedAt = isUndated(row.confirmedAt) ? latest : row.confirmedAt;
      const suspension = findSuspension(sso, { ...row, confirmedAt }, row.suspension, clock.now());
      const losesAdmin =
        row.level === 'admin' &&
        row.levelBeforeAdmin &&
        sso?.issuer === row.issuer &&
        !hasAdminGroup(sso, JSON.parse(row.groups));
      const isChanged = losesAdmin || confirmedAt !== row.confirmedAt || suspension !== row.suspension;
      return isChanged ? [{ userID: row.userId, confirmedAt, suspension, losesAdmin }] : [];
    });
  }

  if ((await listChanges(store.db)).length === 0) return;
  await store.transact(async (change) => {
    const { db } = change;
    for (const { userID, confirmedAt, suspension, losesAdmin } of await listChanges(db)) {
      await db.updateTable('confirmations').set({ confirmedAt }).where('userId', '=', userID).execute();
      await setSuspension(change, userID, suspension, clock.now());
      if (losesAdmin) await removeProviderAdmin(change, await requireUser(db, userID), clock.now());
    }
  });
}
