// This module declares the columns that single sign-on adds to the store's tables.
import type { Level } from '../../access/users/user.js';
import type { Database } from '../../store/store.js';

/** The columns that only single sign-on uses. */
type Columns = {
  account: { unlinkedAt: number | null };
  user: { providerGroups?: string; levelBeforeAdmin?: Level | null };
  verification: { identifier: string; value: string; createdAt: string; updatedAt: string };
};

export function withSSOColumns(db: Database) {
  return db.withTables<Columns>();
}
