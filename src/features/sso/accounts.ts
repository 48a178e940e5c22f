// This module links people at the identity provider to the gateway's users, and creates users for newcomers.

import { setSuspension } from '../../access/users/suspension.js';
import { isUserName, type User } from '../../access/users/user.js';
import { insertUser } from '../../access/users/user-changes.js';
import { revokeAccess } from '../../access/users/user-data.js';
import { findUser, isNameTaken, requireUser } from '../../access/users/user-store.js';
import { recordEvent } from '../../audit/entries.js';
import type { SSOConfig } from '../../config/sso.js';
import { OperatorError } from '../../platform/operator-error.js';
import { createID } from '../../platform/secrets.js';
import { printable } from '../../platform/text.js';
import type { Change, Database } from '../../store/store.js';
import { OWNER_ID } from '../../store/tables.js';
import { findRefusal } from './admission.js';
import { confirmUser, findConfirmation, type Identity } from './confirmations.js';
import type { Person } from './person.js';
import { recordRefusal } from './refusal-audit.js';
import { withSSOColumns } from './tables.js';
import { actorFor, hasAdminGroup, readProviderRights, removeProviderRights } from './user-sync.js';

/** A refusal is a result and no error, because what it changed and its audit entry must commit. */
export type Verdict =
  | { readonly kind: 'admitted'; readonly userID: string }
  | { readonly kind: 'refused'; readonly reason: string };

export interface Link {
  readonly subject: string;
  readonly linkedAt: number;
}

const REMOVED = 'the user of this account has been removed from the gateway';
const UNLINKED =
  'this account was unlinked from its user. Sign in another way, and link it again on the Account page';

/** Finds the person's user, or makes one for a newcomer. */
export async function admitPerson(
  change: Change,
  sso: SSOConfig,
  identity: Identity,
  now: number,
): Promise<Verdict> {
  const { db } = change;
  const { person } = identity;
  const refusal = findRefusal(sso, person);
  const account = await findAccount(db, person);
  if (!account && refusal) return refuse(db, person, undefined, refusal, now);

  const user = account ? await findUser(db, account.userId) : await addNewcomer(change, sso, person, now);
  if (!user) return refuse(db, person, account?.userId, REMOVED, now);
  if (account && account.unlinkedAt !== null) return refuse(db, person, user.id, UNLINKED, now);
  // A mistake in `allow` has suspended its users before they get here. Like a missing claim, it must end nothing.
  const lacksGroups = sso.allow.groups.length > 0 && !person.groups;
  const isTakenOut = refusal !== undefined && !user.suspension && !lacksGroups;
  const suspension = await confirmUser(change, sso, { ...identity, user, mayGain: !isTakenOut }, now);
  const isOwner = user.id === OWNER_ID;
  // Someone whose groups are unknown gets in by those that were last confirmed.
  if (!refusal || (!suspension && !isOwner)) return { kind: 'admitted', userID: user.id };
  // The owner is whoever has the machine, whatever the provider says.
  if (isTakenOut && !isOwner) await revokeAccess(change, user.id, 'user refused', now);
  return refuse(db, person, user.id, refusal, now);
}

/** Links a person to a user who is signed in, and who has just shown that they are that person. */
export async function linkPerson(
  change: Change,
  sso: SSOConfig,
  { userID, ...identity }: Identity & { userID: string },
  now: number,
): Promise<Verdict> {
  const { db } = change;
  const { person } = identity;
  const user = await findUser(db, userID);
  if (!user) return refuse(db, person, userID, REMOVED, now);
  if (user.level === 'viewer') return refuse(db, person, userID, 'a viewer changes nothing', now);
  const refusal = findRefusal(sso, person);
  if (refusal) return refuse(db, person, userID, refusal, now);
  if (await findLink(db, sso, userID))
    return refuse(db, person, userID, 'you already have an account linked; unlink that first', now);

  const account = await findAccount(db, person);
  if (account && account.userId !== userID) {
    const holder = await findUser(db, account.userId);
    // An admin could restore that user anyway.
    if (!holder && user.level !== 'admin') return refuse(db, person, userID, REMOVED, now);
    if (holder && account.unlinkedAt === null) {
      const reason = `this account is linked to the user "${holder.id}". Sign in with it, and unlink it there first`;
      return refuse(db, person, userID, reason, now);
    }
    const wouldRaise = user.level !== 'admin' && hasAdminGroup(sso, person.groups);
    if (holder && wouldRaise && (await readProviderRights(db, holder)).levelBeforeAdmin) {
      const reason = `this account belongs to the user "${holder.id}", whose level was lowered. Link it there`;
      return refuse(db, person, userID, reason, now);
    }
  }
  if (account) await db.deleteFrom('account').where('id', '=', account.id).execute();
  await insertAccount(db, person, userID, now);
  await confirmUser(change, sso, { ...identity, user, mayGain: true }, now);
  return { kind: 'admitted', userID };
}

/**
 * Returns false if there was no link. The user loses what the provider gave them, because the provider can no longer
 * take it away. Their last confirmation still expires.
 */
export async function unlinkUser(
  change: Change,
  sso: SSOConfig,
  userID: string,
  now: number,
): Promise<boolean> {
  const { db } = change;
  const user = await findUser(db, userID);
  const link = await findLink(db, sso, userID);
  if (!user || !link) return false;
  await withSSOColumns(db)
    .updateTable('account')
    .set({ unlinkedAt: now })
    .where('providerId', '=', sso.issuer)
    .where('accountId', '=', link.subject)
    .execute();
  await removeProviderRights(change, user, now);
  await db.updateTable('confirmations').set({ refreshToken: null }).where('userId', '=', userID).execute();
  const detail = describeAccount({ issuer: sso.issuer, subject: link.subject });
  await recordEvent(db, now, { kind: 'sign-in', outcome: 'provider unlinked', userId: userID, detail });
  return true;
}

/** For the operator: unlinks a user from every provider, and makes them like one who was added by hand. */
export async function detachUser(change: Change, userID: string, now: number): Promise<User> {
  const { db } = change;
  const user = await requireUser(db, userID);
  if (!(await findConfirmation(db, userID)))
    throw new OperatorError(`no identity provider has to confirm "${userID}", so nothing was changed.`);
  await withSSOColumns(db)
    .updateTable('account')
    .set({ unlinkedAt: now })
    .where('userId', '=', userID)
    .where('unlinkedAt', 'is', null)
    .execute();
  await db.deleteFrom('confirmations').where('userId', '=', userID).execute();
  await removeProviderRights(change, user, now);
  const detail = 'via command line';
  await recordEvent(db, now, { kind: 'sign-in', outcome: 'provider unlinked', userId: userID, detail });
  await setSuspension(change, userID, null, now);
  return requireUser(db, userID);
}

export async function findLink(
  db: Database,
  { issuer }: SSOConfig,
  userID: string,
): Promise<Link | undefined> {
  const account = await withSSOColumns(db)
    .selectFrom('account')
    .select(['accountId', 'createdAt'])
    .where('userId', '=', userID)
    .where('providerId', '=', issuer)
    .where('unlinkedAt', 'is', null)
    .executeTakeFirst();
  return account && { subject: account.accountId, linkedAt: Date.parse(account.createdAt) };
}

function findAccount(db: Database, { issuer, subject }: Person) {
  return withSSOColumns(db)
    .selectFrom('account')
    .select(['id', 'userId', 'unlinkedAt'])
    .where('providerId', '=', issuer)
    .where('accountId', '=', subject)
    .executeTakeFirst();
}

async function addNewcomer(change: Change, { level }: SSOConfig, person: Person, now: number) {
  const id = await chooseName(change.db, person);
  const user = await insertUser(change, { id, level, email: person.email }, actorFor(id), now);
  await insertAccount(change.db, person, id, now);
  return user;
}

async function insertAccount(db: Database, person: Person, userId: string, now: number): Promise<void> {
  const time = new Date(now).toISOString();
  const identity = { providerId: person.issuer, accountId: person.subject };
  await db
    .insertInto('account')
    .values({ id: createID(16), ...identity, userId, createdAt: time, updatedAt: time })
    .execute();
  const detail = describeAccount(person);
  await recordEvent(db, now, {
    kind: 'sign-in',
    outcome: 'provider linked',
    userId,
    name: person.email ?? null,
    detail,
  });
}

async function refuse(
  db: Database,
  { email, subject }: Person,
  userID: string | undefined,
  reason: string,
  now: number,
): Promise<Verdict> {
  await recordRefusal(db, { userID, name: email ?? subject, reason }, now);
  return { kind: 'refused', reason };
}

function describeAccount({ issuer, subject }: Pick<Person, 'issuer' | 'subject'>): string {
  return `subject ${printable(subject)} at ${issuer}`;
}

const MAX_STEM_LENGTH = 32;

/** Chooses a name that nobody has or had, such as `ada` or `ada-2`. */
async function chooseName(db: Database, { names }: Person): Promise<string> {
  // People choose their own claims, and "owner-2" would pass for the owner's second account.
  const stem = names.map(toStem).find((name) => isUserName(name) && !name.startsWith(OWNER_ID)) ?? 'user';
  for (let count = 1; ; count++) {
    const name = count === 1 ? stem : `${stem}-${count}`;
    if (!(await isNameTaken(db, name))) return name;
  }
}

function toStem(claim: string): string {
  return claim
    .slice(0, 256)
    .replace(/@.*/s, '')
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .replace(/[^a-z0-9._]+/g, '-')
    .slice(0, MAX_STEM_LENGTH)
    .replace(/^[._-]+|[._-]+$/g, '');
}
