// `gatehouse users` adds, lists, edits and removes users.
import { formatRule } from '../../access/grants/rules.js';
import type { Level } from '../../access/users/user.js';
import { explainDroppedRules, type UserEdit } from '../../access/users/user-changes.js';
import { type Installation, withInstallation } from '../../admin/installation.js';
import { addUser, editUser, listAllUsers, removeUser } from '../../admin/users.js';
import type { Config } from '../../config/config.js';
import { detachFromProviders } from '../../features/sso/admin.js';
import { warnOfReturn, warnOfSync } from '../../features/sso/user-warnings.js';
import type { Output } from '../../platform/output.js';
import { quote } from '../../platform/text.js';
import { formatReach, type ListOrNone, readCeiling, readListOrNone, sayReach } from '../support/ceilings.js';
import { sayJSON, sayListing } from '../support/print.js';

interface AddOptions {
  readonly json?: boolean;
  /** This is as it was typed. An unknown level is refused when the user is added. */
  readonly level?: Level;
  readonly ceiling?: string[];
  readonly group?: string[];
  readonly restore?: boolean;
}

export function add(config: Config, options: AddOptions, output: Output, id: string): Promise<void> {
  const { level = 'member', group: groups, restore } = options;
  return withInstallation(config, output, async (installation) => {
    const ceiling = options.ceiling && (await readCeiling(options.ceiling, installation, output));
    const user = await addUser(installation, { id, level, groups, ceiling }, { restore });
    if (options.json)
      return sayJSON(output, { id, level, groups: user.groups, reach: formatReach(user.ceilings) });
    output.say(`${restore ? 'Restored' : 'Added'} ${id}.`);
    await sayReach(installation, output, user);
    output.say(`To let them in, send them the link from "gatehouse login --user ${id}".`);
  });
}

export function list(config: Config, { json }: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const users = (await listAllUsers(installation)).map(
      ({ id, level, email, groups, ceiling, ceilings, suspension }) => ({
        id,
        level,
        email: email ?? null,
        groups,
        ceiling: ceiling?.map(formatRule) ?? null,
        ceilings: ceilings.map((rules) => rules.map(formatRule)),
        reach: formatReach(ceilings),
        suspension: suspension ?? null,
      }),
    );
    sayListing(output, users, {
      json,
      empty: 'No users.',
      columns: {
        NAME: ({ id }) => id,
        LEVEL: ({ level }) => level,
        EMAIL: ({ email }) => email ?? '-',
        GROUPS: ({ groups }) => groups.join(', ') || '-',
        'CAN REACH': ({ reach, suspension }) =>
          suspension ? `nothing while suspended (${suspension})` : reach,
      },
    });
  });
}

export function remove(config: Config, _options: object, output: Output, id: string): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const { revokedTunnels } = await removeUser(installation, id);
    output.say(
      `Removed ${id}, with their grants, sessions, passkeys, devices, webhook URLs and linked accounts.`,
    );
    reportEndedTokens(output, revokedTunnels);
    const warning = config.sso && (await warnOfReturn(installation, config.sso, id));
    if (warning) output.warn(warning);
  });
}

export function unlink(config: Config, _options: object, output: Output, id: string): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const user = await detachFromProviders(installation, id);
    output.say(`Unlinked ${id}. The identity provider no longer signs them in, or has to confirm them.`);
    await sayReach(installation, output, user);
  });
}

export function setLevel(
  config: Config,
  { operands: [level] }: { operands: [Level] },
  output: Output,
  id: string,
): Promise<void> {
  return withInstallation(config, output, (installation) => edit(installation, output, id, { level }));
}

function reportEndedTokens(output: Output, tunnels: readonly string[]): void {
  for (const name of tunnels)
    output.warn(
      `the token of the tunnel ${quote(name)} that they were shown has ended. For a new one, run "gatehouse tunnels rotate ${name}".`,
    );
}

export function setCeiling(config: Config, options: ListOrNone, output: Output, id: string): Promise<void> {
  const texts = readListOrNone(options, 'rules');
  return withInstallation(config, output, async (installation) => {
    const ceiling = texts && (await readCeiling(texts, installation, output));
    await edit(installation, output, id, { ceiling });
  });
}

export function setGroups(config: Config, options: ListOrNone, output: Output, id: string): Promise<void> {
  const groups = readListOrNone(options, 'groups') ?? [];
  return withInstallation(config, output, (installation) => edit(installation, output, id, { groups }));
}

async function edit(installation: Installation, output: Output, id: string, terms: UserEdit): Promise<void> {
  const user = await editUser(installation, id, () => terms);
  if (user.droppedRules.length > 0) output.say(explainDroppedRules(user));
  await sayReach(installation, output, user);
  reportEndedTokens(output, user.revokedTunnels);
  const { sso } = installation.config;
  const warning = sso && (await warnOfSync(installation, sso, user));
  if (warning) output.warn(warning);
}
