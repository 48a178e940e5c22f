// A confirmation is what the identity provider last said of a user. It decides whether the user is suspended.
import type { Selectable } from 'kysely';
import { setSuspension } from '../../access/users/suspension.js';
import type { User } from '../../access/users/user.js';
import { DEFAULT_SIGN_IN_DAYS, type SSOConfig } from '../../config/sso.js';
import { DAY_MS, HOUR_MS } from '../../platform/clock.js';
import type { Change, Database } from '../../store/store.js';
import { OWNER_ID, type Suspension, type Tables } from '../../store/tables.js';
import { findRefusal } from './admission.js';
import type { Person } from './person.js';
import { syncUser } from './user-sync.js';

export type Confirmation = Selectable<Tables['confirmations']>;

/** What the provider answered to a sign-in or a refresh. */
export interface Identity {
  readonly person: Person;
  readonly sealedRefreshToken: string | null;
}

export const REFRESH_MS = HOUR_MS;

export function findConfirmation(db: Database, userID: string): Promise<Confirmation | undefined> {
  return db.selectFrom('confirmations').selectAll().where('userId', '=', userID).executeTakeFirst();
}

/**
 * Stores what the provider says of a user, and suspends or resumes them by it. With `mayGain` false, they gain no
 * group and no level.
 */
export async function confirmUser(
  change: Change,
  sso: SSOConfig,
  { user, person, sealedRefreshToken, mayGain }: Identity & { user: User; mayGain: boolean },
  now: number,
): Promise<Suspension | null> {
  const before = await findConfirmation(change.db, user.id);
  const isSameAccount = before?.issuer === person.issuer && before.subject === person.subject;
  // An answer that hides the groups neither takes them away nor confirms them. Once they are too old, whoever
  // gets in without them goes on without them.
  const keepsGroups =
    person.areGroupsUnknown &&
    isSameAccount &&
    before.groups !== '[]' &&
    (!isOverdue(sso, before, now) || findRefusal(sso, person) !== undefined);
  const earlierGroups: string[] = isSameAccount ? JSON.parse(before.groups) : [];
  if (!keepsGroups) await syncUser(change, user, { sso, person, earlierGroups, mayGain }, now);
  // The owner is whoever has the machine, whatever the provider says.
  if (user.id === OWNER_ID) return null;

  const confirmation = {
    userId: user.id,
    issuer: person.issuer,
    subject: person.subject,
    email: person.email ?? null,
    groups: keepsGroups ? before.groups : JSON.stringify(person.groups ?? []),
    // A clock that is behind must not make the confirmation older.
    confirmedAt: keepsGroups ? before.confirmedAt : Math.max(now, before?.confirmedAt ?? 0),
    refreshToken: sealedRefreshToken ?? (isSameAccount && !before.isRefused ? before.refreshToken : null),
    refreshAt: now + REFRESH_MS,
    isRefused: 0,
  };
  await change.db
    .insertInto('confirmations')
    .values(confirmation)
    .onConflict((conflict) => conflict.column('userId').doUpdateSet(confirmation))
    .execute();
  const suspension = findSuspension(sso, confirmation, user.suspension ?? null, now);
  await setSuspension(change, user.id, suspension, now);
  return suspension;
}

/** It goes by the wall clock, because a suspension deletes nothing and ends when a wrong clock is corrected. */
export function findSuspension(
  sso: SSOConfig | undefined,
  confirmation: Confirmation,
  current: Suspension | null,
  now: number,
): Suspension | null {
  const { issuer, email, groups, isRefused, refreshToken } = confirmation;
  // `allow` speaks of its own provider's people, so without that provider its last verdict stands.
  const isOwnIssuer = sso?.issuer === issuer;
  const isExcluded = isOwnIssuer
    ? findRefusal(sso, { email: email ?? undefined, groups: JSON.parse(groups) }) !== undefined
    : current === 'not allowed';
  if (isExcluded) return 'not allowed';
  if (isRefused) return 'refused';
  if (!isOverdue(sso, confirmation, now)) return null;
  return isOwnIssuer && refreshToken !== null ? 'unconfirmed' : 'sign-in due';
}

export function isOverdue(sso: SSOConfig | undefined, { confirmedAt }: Confirmation, now: number): boolean {
  return confirmedAt !== null && now - confirmedAt >= (sso?.signInDays ?? DEFAULT_SIGN_IN_DAYS) * DAY_MS;
}
