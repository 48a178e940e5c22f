// The store of encrypted sign-ins to remote servers.
import { createID, digest } from '../../../platform/secrets.js';
import type { Change, Database } from '../../../store/store.js';
import { OWNER_ID } from '../../../store/tables.js';
import { voidApprovals } from '../../../store/void-approvals.js';
import type { OAuthContext } from './context.js';
import {
  type ProtectedServer,
  type Registration,
  type Tokens,
  usesClientCredentials,
} from './registration.js';

export interface StoredCredentials {
  readonly registration: Registration;
  /** These are undefined once the sign-in has ended. The registration stays, to tie a client to its issuer. */
  readonly tokens: Tokens | undefined;
  /** This is present for a user's own account. `id` outlasts refreshes, and is new each time that they link. */
  readonly link?: { readonly id: string; readonly userID: string; readonly at: number } | undefined;
  /** The row as it was read. */
  readonly sealed: string;
}

type Server = Pick<ProtectedServer, 'name' | 'url' | 'oauth'>;

/**
 * A user's own, or without one the shared sign-in, which is in the owner's row. Undefined also if they were given
 * for another name, URL, user or client credentials, or sealed under another secret.
 */
export async function findCredentials(
  context: OAuthContext,
  server: Server,
  userID?: string,
): Promise<StoredCredentials | undefined> {
  const row = await context.store.db
    .selectFrom('upstreamCredentials')
    .select(['sealed', 'sealedName'])
    .where('userId', '=', userID ?? OWNER_ID)
    .where('server', '=', server.name)
    .executeTakeFirst();
  const stored = row && open(context, server, row);
  // A shared sign-in can become the owner's own, but nobody's own ever becomes shared.
  const isTheirs = stored?.link ? stored.link.userID === userID : (userID ?? OWNER_ID) === OWNER_ID;
  return isTheirs && stored?.registration.settingsDigest === digestSettings(server) ? stored : undefined;
}

/** A token from client credentials serves only the settings that it was obtained under. */
export function digestSettings(server: Server): string | undefined {
  return usesClientCredentials(server) ? digest(JSON.stringify(server.oauth)) : undefined;
}

/** Where the gateway has signed in to this server before: as the owner, or else as anyone. */
export async function findEarlierRegistration(
  context: OAuthContext,
  server: Server,
): Promise<Registration | undefined> {
  const rows = await context.store.db
    .selectFrom('upstreamCredentials')
    .select(['userId', 'sealed', 'sealedName'])
    .where('server', '=', server.name)
    .execute();
  for (const row of [...rows.filter(({ userId }) => userId === OWNER_ID), ...rows]) {
    const stored = open(context, server, row);
    if (stored) return stored.registration;
  }
  return undefined;
}

/** Stores a new sign-in, as a user's own if one is given, and tells the running gateway. */
export function saveCredentials(
  context: OAuthContext,
  registration: Registration,
  tokens: Tokens,
  userID?: string,
): Promise<void> {
  const { server } = registration;
  const link = userID === undefined ? undefined : { id: createID(12), userID, at: context.clock.now() };
  const userId = userID ?? OWNER_ID;
  const sealed = seal(context, { registration, tokens, link });
  return context.store.transact(async (change) => {
    const { db } = change;
    const user = await db.selectFrom('user').select('removedAt').where('id', '=', userId).executeTakeFirst();
    if (user?.removedAt !== null) throw new Error('its user was removed meanwhile');
    await db
      .insertInto('upstreamCredentials')
      .values({ userId, server, sealed, awaitsList: 1 })
      .onConflict((conflict) =>
        conflict.columns(['userId', 'server']).doUpdateSet({ sealed, sealedName: null, awaitsList: 1 }),
      )
      .execute();
    // The same calls may now reach another account.
    await voidApprovals(change, link ? { server, userId } : { server });
    if (link) await announce(change, userId, server);
    else await change.publish('upstream-signed-in', server);
  });
}

/** Stores the first token of client credentials. Nobody signed in, so no pin or approval is affected. */
export async function saveClientTokens(
  context: OAuthContext,
  registration: Registration,
  tokens: Tokens,
): Promise<void> {
  const row = { sealed: seal(context, { registration, tokens }), sealedName: null, awaitsList: 0 };
  await context.store.db
    .insertInto('upstreamCredentials')
    .values({ userId: OWNER_ID, server: registration.server, ...row })
    .onConflict((conflict) => conflict.columns(['userId', 'server']).doUpdateSet(row))
    .execute();
}

/** Does nothing, and returns false, if the sign-in has been replaced or removed since it was read. */
export function replaceTokens(
  context: OAuthContext,
  { registration, link, sealed }: StoredCredentials,
  tokens: Tokens | undefined,
): Promise<boolean> {
  const userId = link?.userID ?? OWNER_ID;
  const { server } = registration;
  return context.store.transact(async (change) => {
    const { numUpdatedRows } = await change.db
      .updateTable('upstreamCredentials')
      .set({ sealed: seal(context, { registration, tokens, link }), sealedName: server })
      // The name is not matched, because the server may have been renamed while the old token was being spent.
      .where((eb) => eb.and({ userId, sealed }))
      .executeTakeFirstOrThrow();
    if (numUpdatedRows > 0n && !tokens) await announce(change, userId, server);
    return numUpdatedRows > 0n;
  });
}

/** Forgets one user's link, and any that still waits for their browser. Returns false if they had none. */
export async function dropLink(change: Change, userId: string, server: string): Promise<boolean> {
  const key = { userId, server };
  await change.db
    .deleteFrom('upstreamSignIns')
    .where((eb) => eb.and(key))
    .execute();
  const { numDeletedRows } = await change.db
    .deleteFrom('upstreamCredentials')
    .where((eb) => eb.and(key))
    .executeTakeFirstOrThrow();
  await announce(change, userId, server);
  return numDeletedRows > 0n;
}

/** Forgets everyone's sign-in to a server, and any that still waits for the browser. */
export async function dropCredentials(db: Database, server: string): Promise<void> {
  await db.deleteFrom('upstreamSignIns').where('server', '=', server).execute();
  await db.deleteFrom('upstreamCredentials').where('server', '=', server).execute();
}

/** Gives everyone's sign-in to the server's new name. Those that still wait for the browser end. */
export async function moveCredentials(db: Database, from: string, to: string): Promise<void> {
  await db.deleteFrom('upstreamSignIns').where('server', '=', from).execute();
  await db
    .updateTable('upstreamCredentials')
    .set((eb) => ({ server: to, sealedName: eb.fn.coalesce('sealedName', 'server') }))
    .where('server', '=', from)
    .execute();
}

function announce({ publish }: Change, userID: string, server: string): Promise<void> {
  return publish('upstream-account-changed', JSON.stringify([userID, server]));
}

function seal({ keyring }: OAuthContext, credentials: Omit<StoredCredentials, 'sealed'>): string {
  return keyring.sealer('upstream-credentials').seal(JSON.stringify(credentials));
}

function open(
  { keyring }: OAuthContext,
  { name, url }: Server,
  { sealed, sealedName }: { sealed: string; sealedName: string | null },
): StoredCredentials | undefined {
  const text = keyring.sealer('upstream-credentials').open(sealed);
  if (!text) return undefined;
  const stored: StoredCredentials = { ...JSON.parse(text), sealed };
  const { registration } = stored;
  return registration.server === (sealedName ?? name) && registration.url === url
    ? { ...stored, registration: { ...registration, server: name } }
    : undefined;
}
