// This module defines the commands that manage tokens, clients and grants.
import { type Command, Option } from 'commander';
import { type Action, HELP_HINT, STORE_ONLY } from '../support/action.js';
import { RULES_HELP, SEARCH_HELP } from './help.js';

export function defineAccessCommands(program: Command, action: Action): void {
  const tokens = program
    .command('tokens')
    .description('Manage agent tokens, for clients that cannot open a browser.');
  tokens
    .command('create <name>')
    .description('Create a token and print it, once. A name is never reused.')
    .usage('NAME --allow RULE... [options]')
    .showHelpAfterError(`Write "tokens create NAME --allow RULE...", with the name first. ${HELP_HINT}`)
    .requiredOption('--allow <rule...>', 'what it may use')
    .option('--user <name>', 'whose it is; their ceiling bounds it (default: owner)')
    .option('--ask <rule...>', 'which of those calls are held for approval')
    .option('--calls-per-minute <count>', 'its rate limit (default: none)')
    .option('--search', SEARCH_HELP)
    .option('--expires <duration>', 'its lifetime, such as 90m, 12h or 30d (default: until revoked)')
    .option('--json', 'print one JSON object')
    .addHelpText(
      'after',
      `${RULES_HELP}\n\nExample:\n  gatehouse tokens create ci --allow files:read 'memory/search_*' --expires 30d`,
    )
    .action(action(async () => (await import('../commands/tokens.js')).create));
  tokens
    .command('list')
    .description('List the tokens that are in force.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../commands/tokens.js')).list, STORE_ONLY));
  tokens
    .command('rotate <name>')
    .description(
      'Replace a token, and print the new one. It keeps its name and its rules, and the old one ends.',
    )
    .option('--user <name>', 'whose it is (default: owner)')
    .option('--expires <duration>', 'its lifetime from now (default: it expires when the old one would have)')
    .option('--json', 'print one JSON object')
    .action(action(async () => (await import('../commands/tokens.js')).rotate, STORE_ONLY));
  tokens
    .command('revoke <name>')
    .description('Revoke a token, from its next request on.')
    .option('--user <name>', 'whose it is (default: owner)')
    .action(action(async () => (await import('../commands/tokens.js')).revoke, STORE_ONLY));

  const clients = program.command('clients').description('Manage OAuth clients. Most register themselves.');
  clients
    .command('add <name>')
    .description('Register a client by hand, and print its id.')
    .requiredOption('--redirect-uri <uri...>', 'where the browser may return to')
    .option('--secret', 'also give it a client secret, printed once, for apps that ask for one')
    .option('--json', 'print one JSON object')
    .addHelpText(
      'after',
      '\nExample:\n  gatehouse clients add Claude --redirect-uri https://claude.ai/api/mcp/auth_callback --secret',
    )
    .action(action(async () => (await import('../commands/clients.js')).add));
  clients
    .command('list')
    .description('List the registered clients.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../commands/clients.js')).list, STORE_ONLY));
  clients
    .command('remove <id>')
    .description('Remove a client and revoke its grants.')
    .action(action(async () => (await import('../commands/clients.js')).remove, STORE_ONLY));

  const grants = program.command('grants').description('See and revoke the consents that have been given.');
  grants
    .command('list')
    .description('List each grant with its client and its rules.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../commands/grants.js')).list, STORE_ONLY));
  grants
    .command('edit <id>')
    .description("Change a grant's terms, from its next request on.")
    .addOption(new Option('--allow <rule...>', 'replace what it may use').conflicts(['add', 'remove']))
    .option('--add <rule...>', 'add to what it may use')
    .option('--remove <rule...>', 'take away rules that it has')
    .option('--ask <rule...>', 'replace which calls are held for your approval')
    .option('--no-ask', 'hold only those that a server\'s own "ask" names')
    .option('--calls-per-minute <count>', 'limit its rate')
    .option('--no-calls-per-minute', 'lift that limit')
    .option('--verify-on-device', 'let an enrolled device approve its held calls')
    .option('--no-verify-on-device', 'take that back')
    .option('--search', SEARCH_HELP)
    .option('--no-search', 'give it the whole list')
    .option('--label <text>', 'your own name for it')
    .addHelpText('after', RULES_HELP)
    .action(action(async () => (await import('../commands/grants.js')).edit));
  grants
    .command('revoke <id>')
    .description('End a grant, its tokens and its open streams.')
    .action(action(async () => (await import('../commands/grants.js')).revoke, STORE_ONLY));
}
