// A sign-in is an authorization request that waits for a person. This module stores sign-ins and checks their
// approval codes.

import { randomInt } from 'node:crypto';
import { findWebHost } from '../../access/grants/grant.js';
import { createID, createSecret, digest, isSameSecret } from '../../platform/secrets.js';
import { quote } from '../../platform/text.js';
import type { Keyring } from '../../store/keyring.js';
import type { Database } from '../../store/store.js';
import { OWNER_ID } from '../../store/tables.js';
import type { BrowserProof, SessionUser } from '../login/sessions.js';
import type { Services } from '../services.js';
import type { AuthorizationRequest } from './authorization-code.js';
import type { Client } from './clients.js';

/** An authorization request that waits for its code, and then for consent. */
export interface SignIn {
  readonly id: string;
  /** Whose grant it will be: `owner`, unless another user has begun to answer it. */
  readonly userID: string;
  readonly clientID: string;
  readonly clientName: string;
  readonly request: AuthorizationRequest;
  readonly sealedCode: string;
  readonly triesLeft: number;
  /** Null while its code waits to be entered. */
  readonly cookieHash: string | null;
  /** Null until someone has begun to answer, and then of their pass's key or their session's. */
  readonly keyHash: string | null;
  readonly expiresAt: number;
}

export const SIGN_IN_MS = 600_000;
const CODE_TRIES = 5;

/** Without 0, 1, I, L and O, which are misread. */
const ALPHABET = 'ABCDEFGHJKMNPQRSTUVWXYZ23456789';

/** Started in a signed-in browser, it is that user's at once. A code approves for `owner`, so no other gets one. */
export async function startSignIn(
  context: Services,
  client: Client,
  request: AuthorizationRequest,
  starter?: SessionUser,
): Promise<string> {
  const userId = starter?.userID ?? OWNER_ID;
  const hasCode = userId === OWNER_ID;
  const id = createID(16);
  const code = Array.from({ length: 8 }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');
  await context.store.db
    .insertInto('signIns')
    .values({
      id,
      userId,
      clientId: client.id,
      request: JSON.stringify(request),
      code: context.keyring.sealer('sign-in-code').seal(code),
      triesLeft: hasCode ? CODE_TRIES : 0,
      cookieHash: hasCode ? null : digest(createSecret()),
      keyHash: starter?.keyHash ?? null,
      expiresAt: context.clock.now() + SIGN_IN_MS,
    })
    .execute();
  if (!hasCode) return id;
  context.output.say(
    `approval code ${formatCode(code)} for ${quote(client.name)} returning to ${describeDestination(request.redirectURI)}`,
  );
  return id;
}

export function describeDestination(redirectURI: string): string {
  return findWebHost(redirectURI) ?? 'an app on this device';
}

export async function findSignIn({ store, clock }: Services, id: string): Promise<SignIn | undefined> {
  return (await listSignIns(store.db, clock.now(), id))[0];
}

/** Runs one task at a time for each sign-in, with its current state: undefined once it is over. */
export function withSignIn<T>(
  context: Services,
  id: string,
  task: (signIn: SignIn | undefined) => Promise<T>,
): Promise<T> {
  return context.store.withLock(`sign-in:${id}`, async () => task(await findSignIn(context, id)));
}

/** Makes it this user's to answer. Undefined if it is over, or if someone else has begun. */
export async function claimSignIn(
  context: Services,
  id: string,
  { userID, keyHash }: SessionUser,
): Promise<SignIn | undefined> {
  return withSignIn(context, id, async (signIn) => {
    if (signIn?.keyHash !== null) return signIn?.userID === userID ? signIn : undefined;
    await context.store.db
      .updateTable('signIns')
      .set({ userId: userID, keyHash })
      .where('id', '=', id)
      .execute();
    return { ...signIn, userID, keyHash };
  });
}

/** Those that have not expired, nor lost their tries before anyone began to answer, or just the one with this id. */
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

export type CodeOutcome =
  | { readonly kind: 'right'; readonly pass: BrowserProof }
  | { readonly kind: 'wrong'; readonly triesLeft: number }
  | { readonly kind: 'over' };

/**
 * A code works in one browser only: once entered, it is taken again only with the cookie that it yielded.
 * It makes the request `owner`'s, so nobody can keep one from the operator by opening it first.
 */
export function enterCode(
  context: Services,
  id: string,
  typed: string,
  cookie: string | undefined,
): Promise<CodeOutcome> {
  const { store, keyring, clock } = context;
  return withSignIn(context, id, async (signIn) => {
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

export type { BrowserProof };
