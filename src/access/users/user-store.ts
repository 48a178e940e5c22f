// This module reads users.
import type { Selectable } from 'kysely';
import { OperatorError } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';
import type { Database } from '../../store/store.js';
import { OWNER_ID, type Tables } from '../../store/tables.js';
import type { User } from './user.js';

export type UserRow = Selectable<Tables['user']>;

export async function findUser(db: Database, id: string): Promise<User | undefined> {
  const row = await findUserRow(db, id);
  return row?.removedAt === null ? toUser(row) : undefined;
}

export async function requireUser(db: Database, id: string): Promise<User> {
  return toUser(await requireUserRow(db, id));
}

/** Lists `owner` first, and then the others by name. */
export async function listUsers(db: Database): Promise<User[]> {
  const rows = await db.selectFrom('user').selectAll().where('removedAt', 'is', null).execute();
  const keyOf = ({ id }: UserRow): string => (id === OWNER_ID ? '' : id);
  return rows.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1)).map(toUser);
}

/** Lists a part of the users: `owner` first, and then the others by name. */
export async function listUserRange(db: Database, offset: number, limit: number): Promise<User[]> {
  const users = db.selectFrom('user').selectAll().where('removedAt', 'is', null);
  const sorted = users.orderBy((eb) => eb('id', '!=', OWNER_ID)).orderBy('id');
  return (await sorted.limit(limit).offset(offset).execute()).map(toUser);
}

/** A name stays taken after its user is removed. */
export async function isNameTaken(db: Database, id: string): Promise<boolean> {
  return (await findUserRow(db, id)) !== undefined;
}

export function findUserRow(db: Database, id: string): Promise<UserRow | undefined> {
  return db.selectFrom('user').selectAll().where('id', '=', id).executeTakeFirst();
}

export async function requireUserRow(db: Database, id: string): Promise<UserRow> {
  const row = await findUserRow(db, id);
  if (row?.removedAt === null) return row;
  throw new OperatorError(
    row
      ? `the user "${id}" was removed. "gatehouse users add ${id} --restore" lets them in again.`
      : `there is no user ${quote(id)}. "gatehouse users list" shows those that there are.`,
  );
}

export function toUser({ id, level, shownEmail, groups, ceiling, ceilings, suspension }: UserRow): User {
  return {
    id,
    level,
    email: shownEmail ?? undefined,
    groups: JSON.parse(groups),
    ceiling: ceiling === null ? undefined : JSON.parse(ceiling),
    ceilings: JSON.parse(ceilings),
    suspension: suspension ?? undefined,
  };
}
