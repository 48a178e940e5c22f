// This module adds, edits and removes users, and makes the links with which they sign in.

import { tryCountChange } from '../access/users/change-limit.js';
import { findProtection, mayCreateLoginLink } from '../access/users/levels.js';
import type { Actor, User } from '../access/users/user.js';
import {
  type EditedUser,
  insertUser,
  markUserRemoved,
  type NewUser,
  restoreUser,
  type UserEdit,
  updateUser,
} from '../access/users/user-changes.js';
import { listTunnelsKnownTo } from '../access/users/user-data.js';
import { findUser, listUserRange, listUsers, requireUser } from '../access/users/user-store.js';
import { recordEvent } from '../audit/entries.js';
import { createLoginLink } from '../auth/login/links.js';
import { OperatorError } from '../platform/operator-error.js';
import { type AdminContext, COMMAND_LINE, type QueryContext } from './context.js';

export interface UserChangeEffects {
  /** The tunnels whose token was revoked, because the user had been shown it and is no longer an admin. */
  readonly revokedTunnels: readonly string[];
}

export function listAllUsers({ store }: QueryContext): Promise<User[]> {
  return listUsers(store.db);
}

export function listSomeUsers({ store }: QueryContext, offset: number, limit: number): Promise<User[]> {
  return listUserRange(store.db, offset, limit);
}

export function findUserByID({ store }: QueryContext, id: string): Promise<User | undefined> {
  return findUser(store.db, id);
}

/** Throws an OperatorError for a user who was removed or never added. */
export function getUser({ store }: QueryContext, id: string): Promise<User> {
  return requireUser(store.db, id);
}

/** With `restore`, it lets a removed user in again instead. */
export function addUser(
  { store, clock, actor }: AdminContext,
  user: NewUser,
  { restore = false } = {},
): Promise<User> {
  return store.transact((change) => (restore ? restoreUser : insertUser)(change, user, actor, clock.now()));
}

/** `decide` runs inside the transaction, so it sees the very user that its edit replaces, and it can throw to refuse. */
export function editUser(
  { store, clock, actor }: AdminContext,
  id: string,
  decide: (current: User) => UserEdit,
): Promise<EditedUser & UserChangeEffects> {
  return store.transact(async (change) => {
    const current = await requireUser(change.db, id);
    const edit = decide(current);
    if ((edit.level ?? current.level) !== current.level) refuseLockOut(actor, id);
    const tunnels = await listTunnelsKnownTo(change.db, id);
    const user = await updateUser(change, id, edit, actor, clock.now());
    return { ...user, revokedTunnels: user.level === 'admin' ? [] : tunnels };
  });
}

export function removeUser({ store, clock, actor }: AdminContext, id: string): Promise<UserChangeEffects> {
  return store.transact(async (change) => {
    refuseLockOut(actor, id);
    const revokedTunnels = await listTunnelsKnownTo(change.db, id);
    await markUserRemoved(change, id, actor, clock.now());
    return { revokedTunnels };
  });
}

/** Whoever opens the link is signed in as that user, so the audit trail records who made it. */
export function issueLoginLink(
  { store, clock, actor }: AdminContext,
  userID: string,
  origin: string,
): Promise<string> {
  return store.transact(async ({ db }) => {
    if (!mayCreateLoginLink(actor.userID, userID))
      throw new OperatorError('no other admin can sign in as owner.');
    const entry = {
      kind: 'sign-in',
      outcome: 'link made',
      name: userID,
      detail: `via ${actor.via}`,
    } as const;
    await recordEvent(db, clock.now(), { ...entry, userId: actor.userID });
    return createLoginLink(db, { origin, userID }, clock.now());
  });
}

function refuseLockOut(actor: Actor, id: string): void {
  // The command line can lock out only the owner, and the change itself refuses that.
  const protection = actor === COMMAND_LINE ? undefined : findProtection(actor.userID, id);
  if (protection) throw new OperatorError(protection);
}

/** Counts one change of a member's towards the daily limit. Resolves to false if the limit has been reached. */
export function countUserChange(
  { store, clock }: QueryContext,
  userID: string,
  limit: number,
): Promise<boolean> {
  return tryCountChange(store.db, userID, limit, clock.now());
}
