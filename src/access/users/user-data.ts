// This module revokes and deletes what belongs to a user who is removed, refused or no longer an admin.
import { recordEvent } from '../../audit/entries.js';
import type { Change, Database } from '../../store/store.js';
import { listGrantIDs } from '../grants/ceilings.js';
import { type RevocationReason, revokeGrantIn } from '../grants/grant-store.js';

const CREDENTIAL_TABLES = ['ownerSessions', 'loginLinks', 'signIns', 'passkey'] as const;
/** No process waits on a row of these tables, so deleting one needs no event. */
const UNWATCHED_TABLES = ['devices', 'allowances', 'upstreamSignIns', 'resourceLinks'] as const;

/** Revokes every grant, session, link and passkey of a user. */
export async function revokeAccess(
  change: Change,
  userID: string,
  reason: RevocationReason,
  now: number,
): Promise<void> {
  const { db } = change;
  for (const id of await listGrantIDs(db, userID)) await revokeGrantIn(change, id, reason, now);
  for (const table of CREDENTIAL_TABLES) await db.deleteFrom(table).where('userId', '=', userID).execute();
  await db
    .withTables<{ session: { userId: string } }>()
    .deleteFrom('session')
    .where('userId', '=', userID)
    .execute();
}

/**
 * Revokes a user's access and deletes their data. The audit trail stays, and so do the tunnels and clients that
 * they added as an admin, which are the gateway's.
 */
export async function deleteUserData(change: Change, userID: string, now: number): Promise<void> {
  const { db, publish } = change;
  await revokeAccess(change, userID, 'user removed', now);
  await revokeTunnelTokens(change, userID, now);
  await db.updateTable('confirmations').set({ refreshToken: null }).where('userId', '=', userID).execute();
  for (const table of UNWATCHED_TABLES) await db.deleteFrom(table).where('userId', '=', userID).execute();

  const asks = db.deleteFrom('asks').where('userId', '=', userID).returning(['id', 'state']);
  for (const { id, state } of await asks.execute()) if (state === 'waiting') await publish('ask-decided', id);

  const urls = db.deleteFrom('webhookUrls').where('userId', '=', userID).returning('id');
  for (const { id: channelID } of await urls.execute())
    await publish('webhook-url-changed', JSON.stringify({ userID, channelID }));

  const accounts = db.deleteFrom('upstreamCredentials').where('userId', '=', userID).returning('server');
  for (const { server } of await accounts.execute())
    await publish('upstream-account-changed', JSON.stringify([userID, server]));
}

/** Whoever has a tunnel's token can stand in for its service, so a token ends when its admin is no longer one. */
export async function revokeTunnelTokens(
  { db, publish }: Change,
  userID: string,
  now: number,
): Promise<void> {
  for (const server of await listTunnelsKnownTo(db, userID)) {
    await db.deleteFrom('tunnelTokens').where('tunnel', '=', server).where('userId', '=', userID).execute();
    const detail = `it was shown to ${userID}, who is no longer an admin`;
    await recordEvent(db, now, { kind: 'revocation', outcome: 'tunnel token ended', server, detail });
    await publish('tunnels-changed', server);
  }
}

/** The tunnels that have a token which this user was shown. */
export async function listTunnelsKnownTo(db: Database, userID: string): Promise<string[]> {
  const tokens = db.selectFrom('tunnelTokens').select('tunnel').distinct().where('userId', '=', userID);
  return (await tokens.orderBy('tunnel').execute()).map(({ tunnel }) => tunnel);
}
