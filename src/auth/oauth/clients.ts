// This module stores OAuth clients, in better-auth's table.
import type { Insertable, Selectable } from 'kysely';
import { createID, createSecret } from '../../platform/secrets.js';
import type { Keyring } from '../../store/keyring.js';
import type { Database } from '../../store/store.js';
import type { Tables } from '../../store/tables.js';
import type { AUTH_METHODS } from './metadata.js';

type AuthMethod = (typeof AUTH_METHODS)[number];

export interface ClientMetadata {
  readonly name: string;
  readonly redirectURIs: readonly string[];
  readonly authMethod: AuthMethod;
  readonly grantTypes: readonly string[];
}

export interface Client extends ClientMetadata {
  readonly id: string;
  readonly sealedSecret: string | null;
  readonly addedByHand: boolean;
  readonly createdAt: string;
}

export interface AuthenticatedClient extends Client {
  readonly secret: string | undefined;
}

/** Loads the clients whose id is the URL of their metadata. The last good copy of each is its row among the clients. */
export interface ClientDocuments {
  /** Throws an OAuthError if there is no good copy. */
  load(clientID: string, requester: DocumentRequester): Promise<Client>;
}

export interface DocumentRequester {
  /** This is called, and may throw, before a request makes us fetch anything. */
  checkRateLimit(): void;
  /** A signed-in user does not draw on the budget that strangers share. */
  readonly isSignedIn: boolean;
}

export async function createClient(
  db: Database,
  keyring: Keyring,
  metadata: ClientMetadata,
  { now, addedBy }: { now: number; addedBy: string | null },
): Promise<{ id: string; secret: string | undefined }> {
  const id = createID(16);
  const secret = metadata.authMethod === 'none' ? undefined : `gth_client_${createSecret()}`;
  const clientSecret = secret === undefined ? null : keyring.sealer('client-secret').seal(secret);
  await db
    .insertInto('oauthClient')
    .values({ ...buildClientRow(id, metadata, now), clientSecret, userId: addedBy })
    .execute();
  return { id, secret };
}

export function buildClientRow(
  id: string,
  metadata: ClientMetadata,
  now: number,
): Insertable<Tables['oauthClient']> {
  const createdAt = new Date(now).toISOString();
  return {
    id,
    clientId: id,
    name: metadata.name,
    redirectUris: JSON.stringify(metadata.redirectURIs),
    tokenEndpointAuthMethod: metadata.authMethod,
    grantTypes: JSON.stringify(metadata.grantTypes),
    responseTypes: '["code"]',
    // To better-auth this means that loopback and custom-scheme redirects are allowed beside https.
    applicationType: 'native',
    // better-auth sees a request only after our own consent page has approved it.
    skipConsent: 1,
    requirePKCE: 1,
    createdAt,
    updatedAt: createdAt,
  };
}

export async function findClient(db: Database, id: string): Promise<Client | undefined> {
  const row = await db.selectFrom('oauthClient').selectAll().where('clientId', '=', id).executeTakeFirst();
  return row && toClient(row);
}

export async function listClients(db: Database): Promise<Client[]> {
  return (await db.selectFrom('oauthClient').selectAll().orderBy('createdAt').execute()).map(toClient);
}

export async function wasEverApproved(db: Database, clientID: string): Promise<boolean> {
  const grant = await db
    .selectFrom('grants')
    .select('id')
    .where('clientId', '=', clientID)
    .limit(1)
    .executeTakeFirst();
  return grant !== undefined;
}

/** Drops self-registered clients that were never approved: the old, and the oldest past the cap. */
export async function pruneUnapprovedClients(
  db: Database,
  { before = 0, keep }: { before?: number; keep: number },
): Promise<void> {
  const unapproved = db
    .selectFrom('oauthClient')
    .select('id')
    .where('userId', 'is', null)
    .where('wasApproved', '=', 0)
    .where(({ not, exists, selectFrom }) =>
      not(
        exists(
          selectFrom('grants').select('grants.id').whereRef('grants.clientId', '=', 'oauthClient.clientId'),
        ),
      ),
    );
  const newest = unapproved.orderBy('createdAt', 'desc').limit(keep);
  await db
    .deleteFrom('oauthClient')
    .where('id', 'in', unapproved)
    // A flood of registrations must not evict a client whose sign-in is waiting.
    .where('clientId', 'not in', db.selectFrom('signIns').select('clientId'))
    .where((eb) => eb.or([eb('createdAt', '<', new Date(before).toISOString()), eb('id', 'not in', newest)]))
    .execute();
}

function toClient(row: Selectable<Tables['oauthClient']>): Client {
  return {
    id: row.clientId,
    name: row.name,
    redirectURIs: JSON.parse(row.redirectUris),
    authMethod: row.tokenEndpointAuthMethod as AuthMethod,
    grantTypes: JSON.parse(row.grantTypes),
    sealedSecret: row.clientSecret,
    addedByHand: row.userId !== null,
    createdAt: row.createdAt,
  };
}
