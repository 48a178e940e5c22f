// Rules, pins and sign-ins are stored under a server's name. These functions move or drop all of them together.
import { dropServerRules, moveServerRules } from '../../access/grants/server-rules.js';
import { dropIdentity } from '../../store/server-identities.js';
import type { Change } from '../../store/store.js';
import { dropCredentials, moveCredentials } from '../../upstreams/http/oauth/credential-store.js';
import { dropHosts, moveHosts } from './hosts.js';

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

/** Also drops the server's last lists, and its allowed and refused hosts. */
export async function dropPinsAndSignIns({ db, publish }: Change, name: string): Promise<void> {
  await dropCredentials(db, name);
  await dropHosts(db, name);
  await db
    .deleteFrom('upstreams')
    .where((eb) => eb.and({ commandLine: '', name }))
    .execute();
  const pinned = db.deleteFrom('pinnedServers').where((eb) => eb.and({ commandLine: '', server: name }));
  if ((await pinned.executeTakeFirstOrThrow()).numDeletedRows > 0n) await publish('pins-changed', name);
}

/** Gives a server's rules, approvals, sign-ins, hosts and pins to its new name, under which nothing may be stored. */
export async function moveServer(change: Change, from: string, to: string): Promise<void> {
  await moveServerRules(change, from, to);
  await moveCredentials(change.db, from, to);
  await moveHosts(change.db, from, to);
  await movePins(change, from, to);
  await dropIdentity(change.db, from);
}

/** No event names the old name, so a process that still runs the server under it keeps judging by its pins. */
async function movePins({ db, publish }: Change, from: string, to: string): Promise<void> {
  const key = { commandLine: '', server: from };
  const pinned = await db
    .selectFrom('pinnedServers')
    .selectAll()
    .where((eb) => eb.and(key))
    .executeTakeFirst();
  if (!pinned) return;
  await db
    .insertInto('pinnedServers')
    .values({ ...pinned, server: to })
    .execute();
  await db
    .updateTable('pins')
    .set({ server: to })
    .where((eb) => eb.and(key))
    .execute();
  await db
    .deleteFrom('pinnedServers')
    .where((eb) => eb.and(key))
    .execute();
  await publish('pins-changed', to);
}
