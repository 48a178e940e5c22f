// `gatehouse groups` lists groups and sets their ceilings.
import { EVERYONE } from '../../access/grants/ceilings.js';
import { formatRule } from '../../access/grants/rules.js';
import type { User } from '../../access/users/user.js';
import {
  explainDroppedRules,
  listGroupCeilings,
  listUsers,
  saveGroupCeiling,
} from '../../access/users/user-store.js';
import { COMMAND_LINE } from '../../admin/context.js';
import { withInstallation } from '../../admin/installation.js';
import type { Config } from '../../config/config.js';
import type { Output } from '../../platform/output.js';
import { quote } from '../../platform/text.js';
import {
  formatCeiling,
  type ListOrNone,
  readCeiling,
  readListOrNone,
  sayReach,
} from '../support/ceilings.js';
import { sayListing } from '../support/print.js';

export function list(config: Config, { json }: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async ({ store: { db } }) => {
    const users = await listUsers(db);
    const ceilings = new Map((await listGroupCeilings(db)).map(({ group, ceiling }) => [group, ceiling]));
    const named = [...ceilings.keys(), ...users.flatMap(({ groups }) => groups)].sort();
    const groups = [...new Set([EVERYONE, ...named])].map((id) => ({
      id,
      ceiling: ceilings.get(id)?.map(formatRule) ?? null,
      users: users.filter((user) => isIn(user, id)).map((user) => user.id),
    }));
    sayListing(output, groups, {
      json,
      empty: 'No groups.',
      columns: {
        GROUP: ({ id }) => id,
        CEILING: ({ ceiling }) => (ceiling ? ceiling.join(' ') || 'nothing' : '-'),
        USERS: (group) => group.users.join(', ') || '-',
      },
    });
  });
}

export function setCeiling(
  config: Config,
  options: ListOrNone,
  output: Output,
  group: string,
): Promise<void> {
  const texts = readListOrNone(options, 'rules');
  return withInstallation(config, output, async (installation) => {
    const { store, clock } = installation;
    const ceiling = texts && (await readCeiling(texts, installation, output));
    const narrowed = await store.transact((change) =>
      saveGroupCeiling(change, group, ceiling, COMMAND_LINE, clock.now()),
    );
    output.say(
      `The group ${quote(group)} has ${ceiling ? `the ceiling ${formatCeiling(ceiling)}` : 'no ceiling'}.`,
    );
    for (const user of narrowed) output.say(explainDroppedRules(user));
    const members = (await listUsers(store.db)).filter(
      (user) => user.level === 'member' && isIn(user, group),
    );
    for (const member of members) await sayReach(installation, output, member);
    if (members.length === 0) output.say("No member is in it now, and a group's ceiling binds only members.");
  });
}

function isIn({ groups }: User, group: string): boolean {
  return group === EVERYONE || groups.includes(group);
}
