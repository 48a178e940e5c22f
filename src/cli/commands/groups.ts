// `gatehouse groups` lists groups and sets their ceilings.
import { formatRule } from '../../access/grants/rules.js';
import { explainDroppedRules } from '../../access/users/user-changes.js';
import { listGroups, setGroupCeiling } from '../../admin/groups.js';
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
  return withInstallation(config, output, async (installation) => {
    const groups = (await listGroups(installation)).map(({ name, ceiling, users }) => ({
      id: name,
      ceiling: ceiling?.map(formatRule) ?? null,
      users: users.map(({ id }) => id),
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
    const ceiling = texts && (await readCeiling(texts, installation, output));
    const { narrowed } = await setGroupCeiling(installation, group, () => ceiling);
    output.say(
      `The group ${quote(group)} has ${ceiling ? `the ceiling ${formatCeiling(ceiling)}` : 'no ceiling'}.`,
    );
    for (const user of narrowed) output.say(explainDroppedRules(user));
    const { users = [] } = (await listGroups(installation)).find(({ name }) => name === group) ?? {};
    const members = users.filter(({ level }) => level === 'member');
    await sayReach(installation, output, ...members);
    if (members.length === 0) output.say("No member is in it now, and a group's ceiling binds only members.");
  });
}
