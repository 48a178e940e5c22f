// This module lists groups and sets their ceilings. A group exists as long as it has a user or a ceiling.
import { EVERYONE, type GroupCeiling, listGroupCeilings } from '../access/grants/ceilings.js';
import type { Rule } from '../access/grants/rules.js';
import type { User } from '../access/users/user.js';
import { type EditedUser, saveGroupCeiling } from '../access/users/user-changes.js';
import { listUsers } from '../access/users/user-store.js';
import type { AdminContext, QueryContext } from './context.js';

interface Group {
  readonly name: string;
  readonly ceiling: readonly Rule[] | undefined;
  readonly users: readonly User[];
}

/** Lists `everyone` first, and then the others by name. */
export async function listGroups({ store: { db } }: QueryContext): Promise<Group[]> {
  const users = await listUsers(db);
  const ceilings = new Map((await listGroupCeilings(db)).map(({ group, ceiling }) => [group, ceiling]));
  const named = [...ceilings.keys(), ...users.flatMap(({ groups }) => groups)].sort();
  return [...new Set([EVERYONE, ...named])].map((name) => ({
    name,
    ceiling: ceilings.get(name),
    users: users.filter(({ groups }) => name === EVERYONE || groups.includes(name)),
  }));
}

export interface CountedGroup extends Omit<Group, 'users'> {
  readonly userCount: number;
}

/** Lists the same groups as `listGroups`, without reading each user. */
export async function countGroups({ store: { db } }: QueryContext): Promise<CountedGroup[]> {
  const memberships = await db
    .selectFrom('user')
    .select((eb) => ['groups', eb.fn.countAll().as('count')])
    .where('removedAt', 'is', null)
    .groupBy('groups')
    .execute();
  const counts = new Map<string, number>();
  for (const { groups, count } of memberships) {
    for (const name of [EVERYONE, ...JSON.parse(groups)])
      counts.set(name, (counts.get(name) ?? 0) + Number(count));
  }
  const ceilings = new Map((await listGroupCeilings(db)).map(({ group, ceiling }) => [group, ceiling]));
  return [...new Set([EVERYONE, ...[...ceilings.keys(), ...counts.keys()].sort()])].map((name) => ({
    name,
    ceiling: ceilings.get(name),
    userCount: counts.get(name) ?? 0,
  }));
}

export function listAllGroupCeilings({ store }: QueryContext): Promise<GroupCeiling[]> {
  return listGroupCeilings(store.db);
}

/**
 * `decide` is given the current ceiling inside the transaction, and returns the new one, or null for none.
 * `narrowed` lists the users whose own ceiling lost rules by that.
 */
export function setGroupCeiling(
  { store, clock, actor }: AdminContext,
  name: string,
  decide: (current: readonly Rule[] | undefined) => readonly Rule[] | null,
): Promise<{ ceiling: readonly Rule[] | null; narrowed: EditedUser[] }> {
  return store.transact(async (change) => {
    const ceiling = decide((await listGroupCeilings(change.db)).find(({ group }) => group === name)?.ceiling);
    return { ceiling, narrowed: await saveGroupCeiling(change, name, ceiling, actor, clock.now()) };
  });
}
