// This module stores the dashboard's sessions. They are not better-auth's, because it stores its own in the clear.

import { UserSuspended } from '../../access/users/suspension.js';
import type { User } from '../../access/users/user.js';
import { findUser } from '../../access/users/user-store.js';
import { recordEvent } from '../../audit/entries.js';
import { DAY_MS } from '../../platform/clock.js';
import { OperatorError } from '../../platform/operator-error.js';
import { createSecret, digest } from '../../platform/secrets.js';
import type { Database } from '../../store/store.js';
import type { Services } from '../services.js';
import { spendLoginLink } from './links.js';

export const DASHBOARD_SESSION_MS = 7 * DAY_MS;

/**
 * A browser needs both secrets to change anything. Cookies ignore ports, so on loopback every local server receives
 * `cookie`, while `key` travels only in our own URLs and forms.
 */
export interface BrowserProof {
  readonly cookie: string;
  readonly key: string;
}

/** This is the user of a browser that is signed in to the dashboard. */
export interface SessionUser {
  readonly userID: string;
  /** The user is read for each request, so that a new level or ceiling holds at once. */
  readonly user: User;
  /** Whether the gateway has any other user. */
  readonly isInTeam: boolean;
  readonly cookieHash: string;
  readonly keyHash: string;
}

/** `proof` tells the audit trail how the person showed who they are. Throws for a removed or suspended user. */
export function startDashboardSession(
  services: Services,
  userID: string,
  proof: string,
): Promise<BrowserProof> {
  return services.store.db.transaction().execute(async (db) => {
    const user = await findUser(db, userID);
    if (!user) throw new OperatorError(`the user "${userID}" has been removed.`);
    return insertSession(db, services, user, proof);
  });
}

/** Returns undefined for a link that is spent or expired. A valid one is spent only if the session is stored. */
export function startSessionByLink(services: Services, secret: string): Promise<BrowserProof | undefined> {
  return services.store.db.transaction().execute(async (db) => {
    const userID = await spendLoginLink(db, secret, services.clock.now());
    const user = userID === undefined ? undefined : await findUser(db, userID);
    return user && insertSession(db, services, user, 'login link');
  });
}

async function insertSession(
  db: Database,
  { site, clock }: Services,
  { id: userID, suspension }: User,
  proof: string,
): Promise<BrowserProof> {
  if (suspension) throw new UserSuspended(userID, suspension);
  const secrets = { cookie: createSecret(), key: createSecret() };
  const now = clock.now();
  await db
    .insertInto('ownerSessions')
    .values({
      cookieHash: digest(secrets.cookie),
      keyHash: digest(secrets.key),
      userId: userID,
      origin: site.origin,
      expiresAt: now + DASHBOARD_SESSION_MS,
    })
    .execute();
  await recordEvent(db, now, { kind: 'sign-in', outcome: 'signed in', userId: userID, detail: proof });
  return secrets;
}

/** A session holds for one public URL, so a cookie that local servers saw is worthless once that is https. */
export async function findDashboardSession(
  { store, site, clock }: Services,
  cookie: string,
): Promise<SessionUser | undefined> {
  const session = await store.db
    .selectFrom('ownerSessions')
    .select(['userId as userID', 'cookieHash', 'keyHash'])
    .where('cookieHash', '=', digest(cookie))
    .where('origin', '=', site.origin)
    .where('expiresAt', '>', clock.now())
    .executeTakeFirst();
  const user = session && (await findUser(store.db, session.userID));
  if (!session || !user || user.suspension) return undefined;
  return { ...session, user, isInTeam: await hasOtherUser({ store }, user.id) };
}

export async function hasOtherUser({ store }: Pick<Services, 'store'>, userID: string): Promise<boolean> {
  const others = store.db
    .selectFrom('user')
    .select('id')
    .where('id', '!=', userID)
    .where('removedAt', 'is', null);
  return (await others.limit(1).executeTakeFirst()) !== undefined;
}

export function endDashboardSessions(
  { store, clock }: Services,
  { userID, cookieHash }: SessionUser,
  which: 'this' | 'all',
): Promise<void> {
  return store.db.transaction().execute(async (db) => {
    const sessions = db.deleteFrom('ownerSessions').where('userId', '=', userID);
    await (which === 'all' ? sessions : sessions.where('cookieHash', '=', cookieHash)).execute();
    if (which === 'all') await db.deleteFrom('loginLinks').where('userId', '=', userID).execute();
    const detail = which === 'all' ? 'every browser' : null;
    await recordEvent(db, clock.now(), { kind: 'sign-in', outcome: 'signed out', userId: userID, detail });
  });
}
