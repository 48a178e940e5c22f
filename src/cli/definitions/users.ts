// This module defines the commands that manage users and groups.
import type { Command } from 'commander';
import { type Action, STORE_ONLY } from '../support/action.js';
import { RULES_HELP } from './help.js';

const LEVELS_HELP = `
A level is one of:
  admin   does everything
  member  has their own grants, tokens, webhooks, asks and activity
  viewer  looks, and changes nothing`;

export function defineUserCommands(program: Command, action: Action): void {
  const users = program
    .command('users')
    .description('Manage who may sign in, and how far their grants can reach.');
  users
    .command('add <name>')
    .description('Add a user. A name is never given to another.')
    .usage('NAME [options]')
    .showHelpAfterError('Write "users add NAME [options]", with the name first. Add --help for usage.')
    .option('--level <level>', 'admin, member or viewer (default: member)')
    .option('--ceiling <rule...>', 'what no grant of theirs can exceed')
    .option('--group <group...>', 'their groups')
    .option('--restore', 'let a removed user in again, on these terms')
    .option('--json', 'print one JSON object')
    .addHelpText(
      'after',
      `${LEVELS_HELP}\n${RULES_HELP}\n\nExample:\n  gatehouse users add alice --ceiling files:read memory:all`,
    )
    .action(action(async () => (await import('../commands/users.js')).add));
  users
    .command('list')
    .description('List the users, and what each can reach at most.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../commands/users.js')).list, STORE_ONLY));
  users
    .command('remove <name>')
    .description('Remove a user, and end their grants, sessions, passkeys, webhook URLs and linked accounts.')
    .action(action(async () => (await import('../commands/users.js')).remove, STORE_ONLY));
  users
    .command('unlink <name>')
    .description('Make a user independent of the identity provider, which also ends their suspension.')
    .action(action(async () => (await import('../commands/users.js')).unlink));
  users
    .command('set-level <name> <level>')
    .description("Change a user's level, from their next request on.")
    .addHelpText('after', LEVELS_HELP)
    .action(action(async () => (await import('../commands/users.js')).setLevel));
  users
    .command('set-ceiling <name> [rule...]')
    .description("Replace a user's own ceiling, from their next request on.")
    .usage('NAME (RULE... | --none)')
    .option('--none', "take it away, which leaves a member with their groups' and an admin with none")
    .addHelpText('after', RULES_HELP)
    .action(action(async () => (await import('../commands/users.js')).setCeiling));
  users
    .command('set-groups <name> [group...]')
    .description("Replace a user's groups, from their next request on.")
    .usage('NAME (GROUP... | --none)')
    .option('--none', 'leave them in "everyone" alone')
    .action(action(async () => (await import('../commands/users.js')).setGroups));

  const groups = program
    .command('groups')
    .description('Set ceilings for groups of members. All are in "everyone".');
  groups
    .command('list')
    .description('List the groups that have a user or a ceiling.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../commands/groups.js')).list, STORE_ONLY));
  groups
    .command('set-ceiling <group> [rule...]')
    .description("Replace a group's ceiling, from its members' next request on.")
    .usage('GROUP (RULE... | --none)')
    .option('--none', 'take it away')
    .addHelpText('after', `${RULES_HELP}\n\nExample:\n  gatehouse groups set-ceiling everyone files:read`)
    .action(action(async () => (await import('../commands/groups.js')).setCeiling));
}
