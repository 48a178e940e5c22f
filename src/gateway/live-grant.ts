// Reads a grant again, for calls and streams that outlast their bearer check.
import { type Grant, toGrant } from '../access/grants/grant.js';
import { findGrant } from '../access/grants/grant-store.js';
import type { Store } from '../store/store.js';

/** The grant as it stands now, for a call that has outlasted its bearer check. One that has ended or is suspended covers nothing. */
export async function rereadGrant(store: Store, grant: Grant): Promise<Grant> {
  const row = await findGrant(store.db, grant.id);
  return row && row.endedAt === null && !row.suspension
    ? { ...toGrant(row), path: grant.path }
    : withoutRules(grant);
}

/** Calls the listener with the grant after each edit. Returns the way to stop. */
export function watchGrant(store: Store, grant: Grant, listener: (edited: Grant) => void): () => void {
  let isWatching = true;
  const unsubscribe = store.subscribe('grant-edited', async (ids) => {
    if (!ids.includes(grant.id)) return;
    const edited = await rereadGrant(store, grant).catch(() => withoutRules(grant));
    if (isWatching) listener(edited);
  });
  return () => {
    isWatching = false;
    unsubscribe();
  };
}

function withoutRules(grant: Grant): Grant {
  return { ...grant, rules: [], rulesKey: '[]' };
}
