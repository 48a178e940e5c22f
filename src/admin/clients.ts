// This module adds, lists and removes OAuth clients. Most clients register themselves, through auth/.
import { listGrants, revokeGrantIn } from '../access/grants/grant-store.js';
import { type ClientMetadata, createClient, listClients } from '../auth/oauth/clients.js';
import { readClientMetadata } from '../auth/oauth/registration.js';
import { messageOf, OperatorError } from '../platform/operator-error.js';
import type { QueryContext } from './context.js';
import type { Installation } from './installation.js';

/** Checks a client that is added by hand as strictly as one that registers itself. */
export function validateClient(
  name: string,
  redirectURIs: readonly string[],
  hasSecret: boolean,
): ClientMetadata {
  try {
    return readClientMetadata({
      client_name: name,
      redirect_uris: redirectURIs,
      token_endpoint_auth_method: hasSecret ? 'client_secret_post' : 'none',
    });
  } catch (error) {
    throw new OperatorError(messageOf(error), 2);
  }
}

export async function addClient(
  { store, clock, actor, openKeyring }: Installation,
  metadata: ClientMetadata,
): Promise<{ id: string; secret: string | undefined }> {
  return createClient(store.db, await openKeyring(), metadata, { now: clock.now(), addedBy: actor.userID });
}

/** This is also what `gatehouse clients list --json` prints. */
export async function describeClients({ store: { db } }: QueryContext) {
  const grants = await listGrants(db);
  return (await listClients(db)).map((client) => ({
    id: client.id,
    name: client.name,
    redirectUris: client.redirectURIs,
    authMethod: client.authMethod,
    addedByHand: client.addedByHand,
    grants: grants.filter(({ clientId }) => clientId === client.id).length,
    createdAt: client.createdAt,
  }));
}

/** Removes a client and revokes its grants. */
export function removeClient(
  { store, clock }: QueryContext,
  id: string,
): Promise<{ wasRegistered: boolean; revokedGrants: number }> {
  return store.transact(async (change) => {
    const { db } = change;
    const { numDeletedRows } = await db
      .deleteFrom('oauthClient')
      .where('clientId', '=', id)
      .executeTakeFirstOrThrow();
    const grants = await db
      .selectFrom('grants')
      .select('id')
      .where('clientId', '=', id)
      .where('endedAt', 'is', null)
      .execute();
    for (const grant of grants) await revokeGrantIn(change, grant.id, 'client removed', clock.now());
    return { wasRegistered: numDeletedRows > 0n, revokedGrants: grants.length };
  });
}
