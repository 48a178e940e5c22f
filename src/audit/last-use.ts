import type { Database } from '../store/store.js';

/** How far a grant's last use may lag. */
export const LAST_USE_MS = 60_000;

/** It is only shown, so a store that fails is left for other writes to report. */
export function noteLastUse(db: Database, grantID: string, at: number): void {
  db.updateTable('grants')
    .set({ lastUsedAt: at })
    .where('id', '=', grantID)
    .execute()
    .catch(() => {});
}
