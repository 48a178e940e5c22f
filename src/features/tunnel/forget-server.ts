import { dropServerRules } from '../../access/grants/server-rules.js';
import { dropIdentity } from '../../store/server-identities.js';
import type { Change } from '../../store/store.js';
import { dropCredentials } from '../../upstreams/http/oauth/credential-store.js';

/**
 * Drops all that is stored under a server's name, so that the next server of that name starts with nothing.
 * Returns how many grants had a rule for it.
 */
export async function forgetServer(
  change: Change,
  name: string,
  { wasReplaced = false } = {},
): Promise<number> {
  await dropPinsAndSignIns(change, name);
  await dropIdentity(change.db, name);
  return dropServerRules(change, name, { wasReplaced });
}

/** Also drops the server's last lists. */
export async function dropPinsAndSignIns({ db, publish }: Change, name: string): Promise<void> {
  await dropCredentials(db, name);
  await db
    .deleteFrom('upstreams')
    .where((eb) => eb.and({ commandLine: '', name }))
    .execute();
  const pinned = db.deleteFrom('pinnedServers').where((eb) => eb.and({ commandLine: '', server: name }));
  if ((await pinned.executeTakeFirstOrThrow()).numDeletedRows > 0n) await publish('pins-changed', name);
}
