// The store of sign-ins that wait for the browser to return.
import { digest } from '../../../platform/secrets.js';
import type { Database } from '../../../store/store.js';
import { OWNER_ID } from '../../../store/tables.js';
import type { OAuthContext } from './context.js';
import type { Registration } from './registration.js';

/** A sign-in whose link was printed. It is in the store because the browser may return to another process. */
export interface WaitingSignIn {
  readonly registration: Registration;
  /** The server's configured headers. */
  readonly headers: Readonly<Record<string, string>>;
  readonly redirectURI: string;
  readonly codeVerifier: string | undefined;
  /** This is present if the sign-in links one user's own account. */
  readonly linker?: LinkingUser | undefined;
}

export interface LinkingUser {
  readonly userID: string;
  /** The dashboard session that began it, which alone can finish it, or `OWNERS_COMMAND`. */
  readonly browser: string;
}

export type SignInOutcome =
  | { readonly kind: 'signed-in'; readonly canRenew: boolean }
  | { readonly kind: 'failed'; readonly cause: string };

export const CALLBACK_PATH = '/oauth2/callback/upstream';
/** Starts the `state` of a sign-in that a dashboard session began. */
export const BROWSER_STATE = 'link.';
/** Starts the `state` of the owner's own link, when their command began it. */
export const COMMAND_STATE = 'owner.';
/** Stands for whoever shows that they are the owner: at the waiting command, or by a dashboard session. */
export const OWNERS_COMMAND = "the owner's command";
export const WAIT_MINUTES = 10;

/** A browser that returns in the last second still needs time for the exchange. */
const EXCHANGE_MS = 60_000;

/** A user has one link at a time for a server, so this ends any earlier one. */
export async function saveWaitingSignIn(
  { store, keyring, clock }: OAuthContext,
  state: string,
  signIn: WaitingSignIn,
): Promise<void> {
  const { db } = store;
  const { earliest } = await store.readTimeBounds();
  const { server } = signIn.registration;
  const userId = signIn.linker?.userID ?? OWNER_ID;
  await db
    .deleteFrom('upstreamSignIns')
    .where((eb) => eb.or([eb.and({ server, userId }), eb('expiresAt', '<', earliest)]))
    .execute();
  await db
    .insertInto('upstreamSignIns')
    .values({
      stateHash: digest(state),
      userId,
      server,
      sealed: keyring.sealer('upstream-sign-in').seal(JSON.stringify(signIn)),
      expiresAt: clock.now() + WAIT_MINUTES * 60_000,
    })
    .execute();
}

/** Gives a sign-in to only one of any number of callers, and only until it expires. */
export async function takeWaitingSignIn(
  { store: { db }, keyring, clock }: OAuthContext,
  state: string,
): Promise<WaitingSignIn | undefined> {
  const row = await findRow(db, state);
  if (!row?.sealed || row.expiresAt <= clock.now()) return undefined;
  const { numUpdatedRows } = await db
    .updateTable('upstreamSignIns')
    .set({ sealed: null, expiresAt: clock.now() + EXCHANGE_MS })
    .where('stateHash', '=', row.stateHash)
    .where('sealed', 'is not', null)
    .executeTakeFirstOrThrow();
  const text = numUpdatedRows > 0n && keyring.sealer('upstream-sign-in').open(row.sealed);
  return text ? JSON.parse(text) : undefined;
}

export async function recordOutcome(db: Database, state: string, outcome: SignInOutcome): Promise<void> {
  await db
    .updateTable('upstreamSignIns')
    .set({ outcome: JSON.stringify(outcome) })
    .where('stateHash', '=', digest(state))
    .execute();
}

/** Returns undefined while the sign-in still waits. */
export async function findOutcome(
  { store, clock }: OAuthContext,
  state: string,
): Promise<SignInOutcome | undefined> {
  const row = await findRow(store.db, state);
  if (!row) return { kind: 'failed', cause: 'a newer sign-in replaced it, or the server was removed' };
  if (row.outcome) return JSON.parse(row.outcome);
  if (row.expiresAt > clock.now()) return undefined;
  const cause = row.sealed
    ? `the browser did not return within ${WAIT_MINUTES} minutes`
    : 'the gateway stopped before it had the tokens';
  return { kind: 'failed', cause };
}

export async function dropWaitingSignIn({ store }: OAuthContext, state: string): Promise<void> {
  await store.db.deleteFrom('upstreamSignIns').where('stateHash', '=', digest(state)).execute();
}

function findRow(db: Database, state: string) {
  return db
    .selectFrom('upstreamSignIns')
    .selectAll()
    .where('stateHash', '=', digest(state))
    .executeTakeFirst();
}
