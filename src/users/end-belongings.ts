import { listGrantIDs } from '../grants/ceilings.js';
import { endGrantIn } from '../grants/grant-store.js';
import type { Change } from '../store/store.js';

/** Those whose rows nobody waits on. */
const QUIET_TABLES = [
  'ownerSessions',
  'loginLinks',
  'signIns',
  'passkey',
  'devices',
  'allowances',
  'upstreamSignIns',
] as const;

/**
 * Ends all that lets a user in or works in their name. The trail stays, and so do the tunnels and clients that
 * they added as an admin, which are the gateway's.
 */
export async function endBelongings(change: Change, userID: string, now: number): Promise<void> {
  const { db, publish } = change;
  for (const id of await listGrantIDs(db, userID)) await endGrantIn(change, id, 'user removed', now);
  for (const table of QUIET_TABLES) await db.deleteFrom(table).where('userId', '=', userID).execute();
  await db
    .withTables<{ session: { userId: string } }>()
    .deleteFrom('session')
    .where('userId', '=', userID)
    .execute();

  const asks = db.deleteFrom('asks').where('userId', '=', userID).returning(['id', 'state']);
  for (const { id, state } of await asks.execute()) if (state === 'waiting') await publish('ask-decided', id);

  const urls = db.deleteFrom('webhookUrls').where('userId', '=', userID).returning('id');
  for (const { id: channelID } of await urls.execute())
    await publish('webhook-url-changed', JSON.stringify({ userID, channelID }));

  const accounts = db.deleteFrom('upstreamCredentials').where('userId', '=', userID).returning('server');
  for (const { server } of await accounts.execute())
    await publish('upstream-account-changed', JSON.stringify([userID, server]));
}
