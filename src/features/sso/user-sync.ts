// This module gives users the groups and the level that the identity provider says they have, and takes them back.
import { type Actor, isGroupName, type User } from '../../access/users/user.js';
import { updateUser } from '../../access/users/user-changes.js';
import type { SSOConfig } from '../../config/sso.js';
import type { Change, Database } from '../../store/store.js';
import type { Person } from './person.js';
import { withSSOColumns } from './tables.js';

export function actorFor(userID: string): Actor {
  return { userID, via: 'single sign-on' };
}

interface Sync {
  readonly sso: SSOConfig;
  readonly person: Person;
  /** What the provider said last time, if that was of the same account. */
  readonly earlierGroups: readonly string[];
  readonly mayGain: boolean;
}

export function hasAdminGroup(sso: SSOConfig, groups: readonly string[] = []): boolean {
  return groups.some((group) => sso.adminGroups.includes(group));
}

/**
 * Brings a user's groups, address and level into line with what the provider says now. It takes away only what
 * the provider gave, so a group or a level that an admin set by hand stays. An admin group raises a user once, which
 * `levelBeforeAdmin` records until they leave it, so a demotion by hand stays too.
 */
export async function syncUser(
  change: Change,
  user: User,
  { sso, person, earlierGroups, mayGain }: Sync,
  now: number,
): Promise<void> {
  const { groups: before, levelBeforeAdmin } = await readProviderRights(change.db, user);
  const claimed = (person.groups ?? []).filter(isGroupName);
  const groups = mayGain ? claimed : claimed.filter((group) => before.includes(group));
  const isInAdminGroup = hasAdminGroup(sso, claimed);
  const isAdmin = isInAdminGroup && mayGain;
  // Only this ends a demotion. Another account, which the user could link, has not left the group.
  const hasLeft = !isInAdminGroup && !person.areGroupsUnknown && hasAdminGroup(sso, earlierGroups);
  // The level goes first, because only a member's own ceiling is narrowed when they leave their groups.
  if (user.level === 'admin' ? !isAdmin : hasLeft) await removeProviderAdmin(change, user, now);
  await setProviderGroups(change, user, { groups, email: person.email }, now);
  if (isAdmin && !levelBeforeAdmin) await setLevel(change, user, 'admin', user.level, now);
}

export async function removeProviderRights(change: Change, user: User, now: number): Promise<void> {
  // A demoted user keeps the record, or unlinking and linking again would raise them.
  if (user.level === 'admin') await removeProviderAdmin(change, user, now);
  await setProviderGroups(change, user, { groups: [] }, now);
}

async function setProviderGroups(
  change: Change,
  user: User,
  { groups, email }: { groups: readonly string[]; email?: string | undefined },
  now: number,
): Promise<void> {
  const { id } = user;
  const { groups: before } = await readProviderRights(change.db, user);
  const byHand = user.groups.filter((group) => !before.includes(group));
  await withSSOColumns(change.db)
    .updateTable('user')
    .set({ providerGroups: JSON.stringify(groups) })
    .where('id', '=', id)
    .execute();
  await updateUser(change, id, { email, groups: [...byHand, ...groups] }, actorFor(id), now);
}

export async function removeProviderAdmin(change: Change, user: User, now: number): Promise<void> {
  const { levelBeforeAdmin } = await readProviderRights(change.db, user);
  if (levelBeforeAdmin)
    await setLevel(change, user, user.level === 'admin' ? levelBeforeAdmin : user.level, null, now);
}

async function setLevel(
  change: Change,
  { id }: User,
  level: User['level'],
  levelBeforeAdmin: User['level'] | null,
  now: number,
): Promise<void> {
  await withSSOColumns(change.db)
    .updateTable('user')
    .set({ levelBeforeAdmin })
    .where('id', '=', id)
    .execute();
  await updateUser(change, id, { level }, actorFor(id), now);
}

export async function readProviderRights(db: Database, { id }: User) {
  const { providerGroups = '[]', levelBeforeAdmin } = await withSSOColumns(db)
    .selectFrom('user')
    .select(['providerGroups', 'levelBeforeAdmin'])
    .where('id', '=', id)
    .executeTakeFirstOrThrow();
  return { groups: JSON.parse(providerGroups) as string[], levelBeforeAdmin };
}
