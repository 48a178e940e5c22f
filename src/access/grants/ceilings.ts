// A ceiling is a list of rules that no grant of a user can exceed. This module works out each user's ceilings from
// their level, their own ceiling and their groups' ceilings.
import type { Change, Database } from '../../store/store.js';
import type { Tables } from '../../store/tables.js';
import type { Ceilings } from './grant.js';
import { isWiderThan } from './rule-comparison.js';
import type { Rule } from './rules.js';

/** The group that every user is in. */
export const EVERYONE = 'everyone';

const USERS_PER_QUERY = 1000;

export interface GroupCeiling {
  readonly group: string;
  readonly ceiling: readonly Rule[];
}

/** The list is sorted by the group's name. */
export async function listGroupCeilings(db: Database): Promise<GroupCeiling[]> {
  const rows = await db.selectFrom('groupCeilings').selectAll().orderBy('name').execute();
  return rows.map(({ name, ceiling }) => ({ group: name, ceiling: JSON.parse(ceiling) }));
}

/** Updates `user.ceilings` for one user or all, and tells their open streams. Call it last in a transaction. */
export async function recomputeCeilings({ db, publish }: Change, userID?: string): Promise<void> {
  const groups = await listGroupCeilings(db);
  const users = db.selectFrom('user').selectAll().where('removedAt', 'is', null);
  // Most users have the same ceilings as many others, and are updated together.
  const usersByCeilings = new Map<string, string[]>();
  for (const user of await (userID === undefined ? users : users.where('id', '=', userID)).execute()) {
    const own: Rule[] | undefined = user.ceiling === null ? undefined : JSON.parse(user.ceiling);
    const ceilings = JSON.stringify(combine(user.level, own, pickGroups(groups, JSON.parse(user.groups))));
    if (ceilings === user.ceilings) continue;
    const ids = usersByCeilings.get(ceilings) ?? [];
    usersByCeilings.set(ceilings, ids);
    ids.push(user.id);
  }
  for (const [ceilings, ids] of usersByCeilings) {
    for (const batch of toBatches(ids))
      await db.updateTable('user').set({ ceilings }).where('id', 'in', batch).execute();
  }
  for (const batch of toBatches([...usersByCeilings.values()].flat())) {
    const grantIDs = await listGrantIDs(db, ...batch);
    if (grantIDs.length > 0) await publish('grant-edited', grantIDs.join(' '));
  }
}

/** A query takes only so many values. */
function toBatches(ids: readonly string[]): string[][] {
  return Array.from({ length: Math.ceil(ids.length / USERS_PER_QUERY) }, (_, index) =>
    ids.slice(index * USERS_PER_QUERY, (index + 1) * USERS_PER_QUERY),
  );
}

/** Picks the ceilings that bind a member of these groups. */
export function pickGroups(all: readonly GroupCeiling[], groups: readonly string[]): GroupCeiling[] {
  return all.filter(({ group }) => group === EVERYONE || groups.includes(group));
}

/**
 * A member with no group ceiling is bound by their own alone, so losing the last one could widen them. These are
 * the rules that their own ceiling must lose to prevent that: those that their groups did not cover.
 */
export function findUncoveredRules(
  own: readonly Rule[],
  before: readonly GroupCeiling[],
  after: readonly GroupCeiling[],
): Rule[] {
  if (before.length === 0 || after.length > 0) return [];
  const covered = before.flatMap(({ ceiling }) => ceiling);
  const uncovered = own.filter((rule) => isWiderThan([rule], [covered]));
  // A profile also restricts the rules beside it, so they cannot stay without it.
  return uncovered.some(({ kind }) => kind === 'profile') ? [...own] : uncovered;
}

/** Lists the ids of these users' grants that have not ended. */
export async function listGrantIDs(db: Database, ...userIDs: string[]): Promise<string[]> {
  const grants = db.selectFrom('grants').select('id').where('userId', 'in', userIDs);
  return (await grants.where('endedAt', 'is', null).execute()).map(({ id }) => id);
}

function combine(
  level: Tables['user']['level'],
  own: readonly Rule[] | undefined,
  groups: readonly GroupCeiling[],
): Ceilings {
  const ceilings = own ? [own] : [];
  if (level === 'admin') return ceilings;
  if (groups.length > 0) ceilings.push(groups.flatMap(({ ceiling }) => ceiling));
  return level === 'member' && ceilings.length > 0 ? ceilings : [[]];
}
