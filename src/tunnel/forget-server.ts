import { dropServerRules } from '../grants/drop-server-rules.js';
import type { Change } from '../store/store.js';
import { dropCredentials } from '../upstreams/http/oauth/credential-store.js';

/**
 * Drops all that is stored under a server's name, so that a tunnel of that name starts with nothing.
 * Returns how many grants had a rule for it.
 */
export async function forgetServer(change: Change, name: string): Promise<number> {
  const { db, publish } = change;
  await dropCredentials(db, name);
  // Under every command line, since a tunnel belongs to none.
  await db.deleteFrom('upstreams').where('name', '=', name).execute();
  const pinned = await db.deleteFrom('pinnedServers').where('server', '=', name).executeTakeFirstOrThrow();
  if (pinned.numDeletedRows > 0n) await publish('pins-changed', name);
  return dropServerRules(change, name);
}
