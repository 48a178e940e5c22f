// This module adds, verifies and removes the passkeys with which users sign in to the dashboard.
import { isIP } from 'node:net';
import type { Selectable } from 'kysely';
import { recordEvent } from '../../audit/entries.js';
import type { Site } from '../../http/site.js';
import type { Tables } from '../../store/tables.js';
import type { PasskeyResponse } from '../better-auth/passkey-ceremonies.js';
import type { Services } from '../services.js';

export type Passkey = Selectable<Tables['passkey']>;

/** WebAuthn binds a passkey to a host's name, and an IP address is none. */
export function canHavePasskeys(site: Site): boolean {
  return isIP(new URL(site.origin).hostname.replace(/^\[|\]$/g, '')) === 0;
}

/** Until this is true, no stranger's request loads better-auth or stores a challenge. */
export async function canSignInWithPasskey({ site, store }: Services): Promise<boolean> {
  return (
    canHavePasskeys(site) && (await store.db.selectFrom('passkey').select('id').limit(1).execute()).length > 0
  );
}

export function listPasskeys({ store }: Pick<Services, 'store'>, userID: string): Promise<Passkey[]> {
  return store.db
    .selectFrom('passkey')
    .selectAll()
    .where('userId', '=', userID)
    .orderBy('createdAt')
    .execute();
}

/** Returns false if the browser's answer is refused. */
export async function addPasskey(
  { store: { db }, clock, loadBetterAuth }: Services,
  { userID, name, answer }: { userID: string; name: string; answer: PasskeyResponse },
): Promise<boolean> {
  const id = await (await loadBetterAuth()).passkeys.finishEnrolment(userID, name, answer);
  if (id === undefined) return false;
  try {
    await recordEvent(db, clock.now(), { kind: 'sign-in', outcome: 'passkey added', userId: userID, name });
  } catch (error) {
    // The plugin has committed the passkey already, and no credential may exist that the audit trail does not show.
    await db.deleteFrom('passkey').where('id', '=', id).execute();
    throw error;
  }
  return true;
}

/** Finds whose passkey answered, and what they named it. */
export async function verifyPasskey(
  { store, loadBetterAuth }: Services,
  answer: PasskeyResponse,
): Promise<{ userID: string; name: string } | undefined> {
  const userID = await (await loadBetterAuth()).passkeys.finishSignIn(answer);
  if (userID === undefined) return undefined;
  const used = (await listPasskeys({ store }, userID)).find(
    ({ credentialID }) => credentialID === answer.credential.id,
  );
  return used && { userID, name: used.name ?? '' };
}

/** Returns false if the user has no such passkey. */
export function removePasskey({ store, clock }: Services, userID: string, id: string): Promise<boolean> {
  return store.db.transaction().execute(async (transaction) => {
    const removed = await transaction
      .deleteFrom('passkey')
      .where('id', '=', id)
      .where('userId', '=', userID)
      .returning('name')
      .executeTakeFirst();
    if (!removed) return false;
    await recordEvent(transaction, clock.now(), {
      kind: 'sign-in',
      outcome: 'passkey removed',
      userId: userID,
      name: removed.name,
    });
    return true;
  });
}
