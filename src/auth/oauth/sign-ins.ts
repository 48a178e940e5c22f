// A sign-in is an authorization request that waits for a person. This module stores sign-ins and checks their
// approval codes.

import { randomInt } from 'node:crypto';
import { findWebHost, type Setup } from '../../access/grants/grant.js';
import { createID, createSecret, digest, isSameSecret } from '../../platform/secrets.js';
import { quote } from '../../platform/text.js';
import type { Keyring } from '../../store/keyring.js';
import type { Database } from '../../store/store.js';
import { OWNER_ID } from '../../store/tables.js';
import type { BrowserProof, SessionUser } from '../login/sessions.js';
import type { Services } from '../services.js';
import type { AuthorizationRequest } from './authorization-code.js';
import type { Client } from './clients.js';

/** A sign-in waits first for its approval code, and then for consent. */
export interface SignIn {
  readonly id: string;
  /** The grant will be this user's. That is `owner`, unless another user has begun to answer. */
  readonly userID: string;
  readonly clientID: string;
  readonly clientName: string;
  readonly request: AuthorizationRequest;
  readonly sealedCode: string;
  readonly triesLeft: number;
  /** It is null until the code has been entered. */
  readonly cookieHash: string | null;
  /** It is null until someone begins to answer, and then the hash of their browser's key. */
  readonly keyHash: string | null;
  readonly expiresAt: number;
}

export const SIGN_IN_MS = 600_000;
const CODE_TRIES = 5;

/** The alphabet leaves out 0, 1, I, L and O, which people misread. */
const ALPHABET = 'ABCDEFGHJKMNPQRSTUVWXYZ23456789';

/**
 * A sign-in that starts in a signed-in browser is that user's at once. A code approves for `owner`, so other users
 * get none.
 */
export async function startSignIn(
  services: Services,
  client: Client,
  request: AuthorizationRequest,
  starter?: SessionUser,
): Promise<string> {
  const userId = starter?.userID ?? OWNER_ID;
  const hasCode = userId === OWNER_ID;
  const id = createID(16);
  const code = Array.from({ length: 8 }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');
  await services.store.db
    .insertInto('signIns')
    .values({
      id,
      userId,
      clientId: client.id,
      request: JSON.stringify(request),
      code: services.keyring.sealer('sign-in-code').seal(code),
      triesLeft: hasCode ? CODE_TRIES : 0,
      cookieHash: hasCode ? null : digest(createSecret()),
      keyHash: starter?.keyHash ?? null,
      expiresAt: services.clock.now() + SIGN_IN_MS,
    })
    .execute();
  if (!hasCode) return id;
  services.output.say(
    `approval code ${formatCode(code)} for ${quote(client.name)} returning to ${describeDestination(request.redirectURI)}`,
  );
  return id;
}

/** A sign-in belongs to the URL that its client dialled, wherever its user answers it. */
export function issuerOf({ publicSite }: Services, { request }: SignIn): string {
  return request.localOrigin ?? publicSite.origin;
}

export function setupOf(services: Services, signIn: SignIn): Setup {
  return { ...services.setup, audience: `${issuerOf(services, signIn)}/mcp` };
}

export function describeDestination(redirectURI: string): string {
  return findWebHost(redirectURI) ?? 'an app on this device';
}

export async function findSignIn({ store, clock }: Services, id: string): Promise<SignIn | undefined> {
  return (await listSignIns(store.db, clock.now(), id))[0];
}

/** Runs one task at a time for each sign-in. The task gets its current state, or undefined once it is over. */
export function withSignIn<T>(
  services: Services,
  id: string,
  task: (signIn: SignIn | undefined) => Promise<T>,
): Promise<T> {
  return services.store.withLock(`sign-in:${id}`, async () => task(await findSignIn(services, id)));
}

/** Makes a sign-in this user's to answer, and returns it unless it is over or someone else has begun. */
export async function claimSignIn(
  services: Services,
  id: string,
  { userID, keyHash }: SessionUser,
): Promise<SignIn | undefined> {
  return withSignIn(services, id, async (signIn) => {
    if (signIn?.keyHash !== null) return signIn?.userID === userID ? signIn : undefined;
    await services.store.db
      .updateTable('signIns')
      .set({ userId: userID, keyHash })
      .where('id', '=', id)
      .execute();
    return { ...signIn, userID, keyHash };
  });
}

/** Lists the open sign-ins. One is over when it expires, or runs out of tries before anyone begins to answer. */
export async function listSignIns(db: Database, now: number, id?: string): Promise<SignIn[]> {
  const rows = await db
    .selectFrom('signIns')
    .innerJoin('oauthClient', 'oauthClient.clientId', 'signIns.clientId')
    .selectAll('signIns')
    .select('oauthClient.name')
    .where('expiresAt', '>', now)
    .where((eb) => eb.or([eb('triesLeft', '>', 0), eb('keyHash', 'is not', null)]))
    .$if(id !== undefined, (query) => query.where('signIns.id', '=', id ?? ''))
    .orderBy('expiresAt')
    .execute();
  return rows.map(({ userId, clientId, name, request, code, ...rest }) => ({
    ...rest,
    userID: userId,
    clientID: clientId,
    clientName: name,
    request: JSON.parse(request),
    sealedCode: code,
  }));
}

export function readCode(keyring: Keyring, signIn: SignIn): string | undefined {
  const code = keyring.sealer('sign-in-code').open(signIn.sealedCode);
  return code && formatCode(code);
}

type CodeOutcome =
  | { readonly kind: 'right'; readonly pass: BrowserProof }
  | { readonly kind: 'wrong'; readonly triesLeft: number }
  | { readonly kind: 'over' };

/**
 * A code works in one browser only: once entered, it is taken again only with the cookie that it yielded.
 * It makes the request `owner`'s, so nobody can keep one from the operator by opening it first.
 */
export function enterCode(
  services: Services,
  id: string,
  typed: string,
  cookie: string | undefined,
): Promise<CodeOutcome> {
  const { store, keyring, clock } = services;
  return withSignIn(services, id, async (signIn) => {
    const code = signIn && keyring.sealer('sign-in-code').open(signIn.sealedCode);
    if (!signIn || !code || signIn.triesLeft === 0) return { kind: 'over' };
    if (signIn.cookieHash !== null && signIn.cookieHash !== digest(cookie ?? '')) return { kind: 'over' };

    const update = store.db.updateTable('signIns').where('id', '=', id);
    if (!isSameSecret(normalizeCode(typed), code)) {
      const triesLeft = signIn.triesLeft - 1;
      await update.set({ triesLeft }).execute();
      return { kind: 'wrong', triesLeft };
    }
    const pass = { cookie: createSecret(), key: createSecret() };
    await update
      .set({
        userId: OWNER_ID,
        cookieHash: digest(pass.cookie),
        keyHash: digest(pass.key),
        // Consent gets its own ten minutes, but only once.
        expiresAt: signIn.cookieHash === null ? clock.now() + SIGN_IN_MS : signIn.expiresAt,
      })
      .execute();
    return { kind: 'right', pass };
  });
}

export function isProofFor(signIn: SignIn, pass: BrowserProof): boolean {
  return signIn.cookieHash === digest(pass.cookie) && signIn.keyHash === digest(pass.key);
}

export async function endSignIn(db: Database, id: string): Promise<void> {
  await db.deleteFrom('signIns').where('id', '=', id).execute();
}

/** Phones and chat apps swap in their own dashes and spaces. */
function normalizeCode(typed: string): string {
  return typed
    .normalize('NFKC')
    .toUpperCase()
    .replace(/[\s\p{Pd}\p{Cf}]/gu, '');
}

function formatCode(code: string): string {
  return `${code.slice(0, 4)}-${code.slice(4)}`;
}
