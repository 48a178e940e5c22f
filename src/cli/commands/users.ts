// `gatehouse users` adds, lists, edits and removes users.
import { formatRule } from '../../access/grants/rules.js';
import type { Level } from '../../access/users/user.js';
import { listTunnelsKnownTo } from '../../access/users/user-data.js';
import {
  explainDroppedRules,
  insertUser,
  listUsers,
  markUserRemoved,
  restoreUser,
  type UserEdit,
  updateUser,
} from '../../access/users/user-store.js';
import { COMMAND_LINE } from '../../admin/context.js';
import { type Installation, withInstallation } from '../../admin/installation.js';
import type { Config } from '../../config/config.js';
import { detachUser } from '../../features/sso/accounts.js';
import type { Output } from '../../platform/output.js';
import { quote } from '../../platform/text.js';
import { formatReach, type ListOrNone, readCeiling, readListOrNone, sayReach } from '../support/ceilings.js';
import { sayListing } from '../support/print.js';

interface AddOptions {
  /** As typed. The store refuses any other. */
  readonly level?: Level;
  readonly ceiling?: string[];
  readonly group?: string[];
  readonly restore?: boolean;
}

export function add(config: Config, options: AddOptions, output: Output, id: string): Promise<void> {
  const { level = 'member', group: groups, restore } = options;
  return withInstallation(config, output, async (installation) => {
    const { store, clock } = installation;
    const ceiling = options.ceiling && (await readCeiling(options.ceiling, installation, output));
    const user = await store.transact((change) =>
      (restore ? restoreUser : insertUser)(change, { id, level, groups, ceiling }, COMMAND_LINE, clock.now()),
    );
    output.say(`${restore ? 'Restored' : 'Added'} ${id}.`);
    await sayReach(installation, output, user);
    output.say(`To let them in, send them the link from "gatehouse login --user ${id}".`);
  });
}

export function list(config: Config, { json }: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async ({ store }) => {
    const users = (await listUsers(store.db)).map(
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
  return withInstallation(config, output, async ({ store, clock }) => {
    const tunnels = await listTunnelsKnownTo(store.db, id);
    await store.transact((change) => markUserRemoved(change, id, COMMAND_LINE, clock.now()));
    output.say(
      `Removed ${id}, with their grants, sessions, passkeys, devices, webhook URLs and linked accounts.`,
    );
    reportEndedTokens(output, tunnels);
  });
}

export function unlink(config: Config, _options: object, output: Output, id: string): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const { store, clock } = installation;
    const user = await store.transact((change) => detachUser(change, id, clock.now()));
    output.say(`Unlinked ${id}. The identity provider no longer signs them in, or has to confirm them.`);
    await sayReach(installation, output, user);
  });
}

export function setLevel(
  config: Config,
  { operands }: { operands: [Level] },
  output: Output,
  id: string,
): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const [level] = operands;
    const tunnels = await listTunnelsKnownTo(installation.store.db, id);
    await edit(installation, output, id, { level });
    if (level !== 'admin') reportEndedTokens(output, tunnels);
  });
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
  const { store, clock } = installation;
  const user = await store.transact((change) => updateUser(change, id, terms, COMMAND_LINE, clock.now()));
  if (user.droppedRules.length > 0) output.say(explainDroppedRules(user));
  await sayReach(installation, output, user);
}
