// This module defines the commands that manage secrets.
import type { Command } from 'commander';
import { type Action, STORE_ONLY } from '../support/action.js';

export function defineSecretCommands(program: Command, action: Action): void {
  const load = () => import('../commands/secrets.js');
  const secrets = program.command('secrets').description("Keep servers' keys out of the config.");
  secrets
    .command('set <name>')
    .description('Store a secret, from a hidden prompt or stdin. The servers that use it restart.')
    .option('--json', 'print one JSON object')
    // The command refuses a value here itself, since the parser's message would repeat it.
    .allowExcessArguments()
    .addHelpText(
      'after',
      '\nThe config refers to it as ${secret:NAME}. One line end after the value is dropped.\n' +
        '\nExamples:\n  gatehouse secrets set SEARCH_KEY\n  gh auth token | gatehouse secrets set GITHUB_TOKEN',
    )
    .action(action(async () => (await load()).set));
  secrets
    .command('list')
    .description('Show each secret and where it is used, but no value.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await load()).list));
  secrets
    .command('remove <name>')
    .description('Delete a stored secret. The servers that need it stop.')
    .action(action(async () => (await load()).remove, STORE_ONLY));
  secrets
    .command('refresh <name>')
    .description(
      "Have the gateway run a secret's command again, after it has changed in your secret manager.",
    )
    .action(action(async () => (await load()).refresh));
}
