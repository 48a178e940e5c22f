// This module changes users and their groups' ceilings inside a transaction, and records each change in the audit
// trail. Its callers are admin/ and single sign-on.
import { recordEvent } from '../../audit/entries.js';
import { OperatorError } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';
import type { Change, Database } from '../../store/store.js';
import { OWNER_ID } from '../../store/tables.js';
import {
  EVERYONE,
  findUncoveredRules,
  listGroupCeilings,
  pickGroups,
  recomputeCeilings,
} from '../grants/ceilings.js';
import { formatRule, type Rule } from '../grants/rules.js';
import { type Actor, isGroupName, isUserName, LEVELS, type Level, type User } from './user.js';
import { deleteUserData, revokeTunnelTokens } from './user-data.js';
import { findUserRow, listUsers, requireUser, requireUserRow, toUser, type UserRow } from './user-store.js';

export interface UserEdit {
  readonly level?: Level | undefined;
  readonly email?: string | undefined;
  readonly groups?: readonly string[] | undefined;
  /** Null takes their own ceiling away. */
  readonly ceiling?: readonly Rule[] | null | undefined;
}

export interface NewUser extends UserEdit {
  readonly id: string;
  readonly level: Level;
}

export interface EditedUser extends User {
  /** Their own ceiling lost these rules, so that losing their last group ceiling did not widen them. */
  readonly droppedRules: readonly Rule[];
}

type Terms = Pick<UserRow, 'level' | 'shownEmail' | 'groups' | 'ceiling'>;

const NO_TERMS = { level: 'viewer', shownEmail: null, groups: '[]', ceiling: null } as const;

export async function insertUser(change: Change, user: NewUser, actor: Actor, now: number): Promise<User> {
  const { db } = change;
  const { id } = user;
  if (!isUserName(id)) {
    throw new OperatorError(
      'a user\'s name has 1 to 64 lower-case letters, digits, ".", "_" or "-", and starts with a letter or digit.',
      2,
    );
  }
  const holder = await findUserRow(db, id);
  if (holder) {
    throw new OperatorError(
      holder.removedAt === null
        ? `there is already a user "${id}".`
        : `"${id}" was removed, and a name is never given to another. Choose another, or let the same person in again with "gatehouse users add ${id} --restore".`,
    );
  }
  const time = new Date(now).toISOString();
  const made = { name: id, email: `${id}@gatehouse.invalid`, emailVerified: 0, createdAt: time };
  await db
    .insertInto('user')
    .values({ id, ...made, ...NO_TERMS, updatedAt: time })
    .execute();
  return saveTerms(change, id, applyEdit(NO_TERMS, user), 'user added', actor, now);
}

/** Lets a removed user in again, on new terms and with nothing of what they had. */
export async function restoreUser(change: Change, user: NewUser, actor: Actor, now: number): Promise<User> {
  const row = await findUserRow(change.db, user.id);
  if (!row || row.removedAt === null)
    throw new OperatorError(`no user ${quote(user.id)} has been removed, so there is none to restore.`);
  // A request that was under way at the removal may have stored something since.
  await deleteUserData(change, row.id, now);
  return saveTerms(change, row.id, applyEdit(row, user), 'user restored', actor, now);
}

/** The edit holds from their next request on. One that changes nothing is not audited. */
export async function updateUser(
  change: Change,
  id: string,
  edit: UserEdit,
  actor: Actor,
  now: number,
): Promise<EditedUser> {
  const row = await requireUserRow(change.db, id);
  const asked = applyEdit(row, edit);
  const all = await listGroupCeilings(change.db);
  const [before, after] = [
    pickGroups(all, JSON.parse(row.groups)),
    pickGroups(all, JSON.parse(asked.groups)),
  ];
  // A rule that this very edit adds is meant.
  const held = readCeiling(asked).filter((rule) => hasRule(readCeiling(row), rule));
  const droppedRules = asked.level === 'admin' ? [] : findUncoveredRules(held, before, after);
  const terms = dropRules(asked, droppedRules);
  if (id === OWNER_ID && terms.level !== 'admin') throw new OperatorError('"owner" is always an admin.');
  const isSame = Object.entries(terms).every(([column, value]) => row[column as keyof Terms] === value);
  if (isSame) return { ...toUser(row), droppedRules };
  return saveTerms(change, id, terms, 'user edited', actor, now, droppedRules);
}

/** Their row and their link to an identity provider stay, so that signing in there cannot bring them back. */
export async function markUserRemoved(change: Change, id: string, actor: Actor, now: number): Promise<void> {
  const { db } = change;
  if (id === OWNER_ID) throw new OperatorError('"owner" cannot be removed.');
  const { shownEmail } = await requireUserRow(db, id);
  const removed = { shownEmail, ceilings: '[[]]', removedAt: now, updatedAt: new Date(now).toISOString() };
  await db
    .updateTable('user')
    .set({ ...NO_TERMS, ...removed })
    .where('id', '=', id)
    .execute();
  await deleteUserData(change, id, now);
  await auditChange(db, now, actor, 'user removed', id, []);
}

/** Null takes the group's ceiling away. Returns the users whose own ceiling lost rules by that. */
export async function saveGroupCeiling(
  change: Change,
  group: string,
  rules: readonly Rule[] | null,
  actor: Actor,
  now: number,
): Promise<EditedUser[]> {
  const { db } = change;
  checkGroupName(group);
  const before = await listGroupCeilings(db);
  await db.deleteFrom('groupCeilings').where('name', '=', group).execute();
  const ceiling = rules && JSON.stringify(rules);
  if (ceiling !== null) await db.insertInto('groupCeilings').values({ name: group, ceiling }).execute();
  await auditChange(db, now, actor, 'group edited', group, [describeCeiling(ceiling)]);

  const after = await listGroupCeilings(db);
  const narrowed: EditedUser[] = [];
  for (const { id, level, groups, ceiling: own = [] } of await listUsers(db)) {
    const dropped = findUncoveredRules(own, pickGroups(before, groups), pickGroups(after, groups));
    if (level === 'admin' || dropped.length === 0) continue;
    const terms = dropRules(applyEdit(await requireUserRow(db, id), {}), dropped);
    narrowed.push(await saveTerms(change, id, terms, 'user edited', actor, now, dropped));
  }
  await recomputeCeilings(change);
  return narrowed;
}

/** Tells an admin what a change took from a user's own ceiling. Empty if it took nothing. */
export function explainDroppedRules({ id, droppedRules }: EditedUser): string {
  if (droppedRules.length === 0) return '';
  return `The own ceiling of ${id} lost ${droppedRules.map(formatRule).join(' ')}, which their groups did not cover, so that they reach no more than before.`;
}

function readCeiling({ ceiling }: Terms): Rule[] {
  return JSON.parse(ceiling ?? '[]');
}

function hasRule(rules: readonly Rule[], rule: Rule): boolean {
  return rules.some((other) => formatRule(other) === formatRule(rule));
}

function dropRules(terms: Terms, dropped: readonly Rule[]): Terms {
  if (dropped.length === 0) return terms;
  return applyEdit(terms, { ceiling: readCeiling(terms).filter((rule) => !hasRule(dropped, rule)) });
}

async function saveTerms(
  change: Change,
  id: string,
  terms: Terms,
  outcome: string,
  actor: Actor,
  now: number,
  droppedRules: readonly Rule[] = [],
): Promise<EditedUser> {
  const { db } = change;
  const columns = { ...terms, removedAt: null, updatedAt: new Date(now).toISOString() };
  await db.updateTable('user').set(columns).where('id', '=', id).execute();
  if (terms.level !== 'admin') await revokeTunnelTokens(change, id, now);
  await recomputeCeilings(change, id);
  const user = await requireUser(db, id);
  const groups = user.groups.length > 0 ? [`groups ${user.groups.join(', ')}`] : [];
  const lost =
    droppedRules.length > 0
      ? [`lost ${droppedRules.map(formatRule).join(' ')} with their last group ceiling`]
      : [];
  await auditChange(db, now, actor, outcome, id, [
    user.level,
    describeCeiling(terms.ceiling),
    ...lost,
    ...groups,
  ]);
  return { ...user, droppedRules };
}

function applyEdit(before: Terms, { level, email, groups, ceiling }: UserEdit): Terms {
  if (level !== undefined && !LEVELS.includes(level))
    throw new OperatorError(`${quote(level)} is not a level. There are: ${LEVELS.join(', ')}.`, 2);
  groups?.forEach(checkGroupName);
  const named = groups && [...new Set(groups)].filter((group) => group !== EVERYONE).sort();
  return {
    level: level ?? before.level,
    shownEmail: email ?? before.shownEmail,
    groups: named ? JSON.stringify(named) : before.groups,
    ceiling: ceiling === undefined ? before.ceiling : ceiling && JSON.stringify(ceiling),
  };
}

function checkGroupName(group: string): void {
  if (!isGroupName(group)) throw new OperatorError("a group's name has 1 to 256 printable characters.", 2);
}

function describeCeiling(stored: string | null): string {
  if (stored === null) return 'no ceiling';
  return `ceiling ${(JSON.parse(stored) as Rule[]).map(formatRule).join(' ') || 'nothing'}`;
}

function auditChange(
  db: Database,
  now: number,
  actor: Actor,
  outcome: string,
  name: string,
  terms: string[],
) {
  const detail = [...terms, `via ${actor.via}`].join('; ');
  return recordEvent(db, now, { kind: 'config', outcome, userId: actor.userID, name, detail });
}
