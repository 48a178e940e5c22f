// This module defines the commands that decide held calls, test a policy, enrol devices and read the audit trail.
import type { Command } from 'commander';
import { type Action, STORE_ONLY } from '../support/action.js';

const WHOSE = 'whose device (default: owner)';

export function defineOversightCommands(program: Command, action: Action): void {
  const asks = program
    .command('asks')
    .description("Decide the calls that are held for approval, any user's.");
  asks
    .command('list')
    .description('List the waiting calls with their arguments, secrets masked.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../commands/asks.js')).list, STORE_ONLY));
  asks
    .command('approve <id>')
    .description('Let one waiting call run, once.')
    .option('--hour', 'also let that grant make calls like this unasked, for an hour')
    .option('--always', 'the same, until you end the allowance')
    .option('--when <json>', 'change what counts as "like this", for some arguments')
    .option('--any-arguments', 'count every call of that tool as "like this"')
    .addHelpText(
      'after',
      `\nExample:\n  gatehouse asks approve ID --always --when '{"path": {"under": "/srv/notes"}, "content": "any"}'`,
    )
    .action(action(async () => (await import('../commands/asks.js')).approve));
  asks
    .command('deny <id>')
    .description('Refuse one waiting call.')
    .action(action(async () => (await import('../commands/asks.js')).deny, STORE_ONLY));

  const hosts = program
    .command('hosts')
    .description("Decide on the hosts that servers' sandboxes have refused.");
  hosts
    .command('list')
    .description('List the refused hosts, and those that were allowed.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../commands/hosts.js')).list));
  hosts
    .command('allow <server> <host:port>')
    .description('Let a server reach a public host that its sandbox has refused.')
    .option('--json', 'print one JSON object')
    .action(action(async () => (await import('../commands/hosts.js')).allow));
  hosts
    .command('remove <server> <host:port>')
    .description('Take back a host that was allowed, and end the connections to it.')
    .action(action(async () => (await import('../commands/hosts.js')).remove, STORE_ONLY));

  const allowances = program
    .command('allowances')
    .description('Manage the calls that a grant may make without being held.');
  allowances
    .command('list')
    .description('List the hourly and the standing allowances.')
    .option('--grant <id>', "only one grant's")
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../commands/allowances.js')).list, STORE_ONLY));
  allowances
    .command('end <id>')
    .description('End an allowance, so that its calls are held again.')
    .action(action(async () => (await import('../commands/allowances.js')).end, STORE_ONLY));

  program
    .command('policy')
    .description("Check the rules on calls' arguments.")
    .command('test <tool>')
    .description('Say which rule would decide a call, and call nothing.')
    .option('--args <json>', "the call's arguments (default: {})")
    .option('--grant <id>', "also apply this grant's rules and allowances")
    .option('--json', 'print one JSON object')
    .addHelpText(
      'after',
      `\nExample:\n  gatehouse policy test files_write_file --args '{"path": "/srv/notes/a.md"}'`,
    )
    .action(action(async () => (await import('../commands/policy.js')).test));

  const devices = program
    .command('devices')
    .description('Manage the keys of devices that can approve a held call.');
  devices
    .command('add <name>')
    .description("Enrol a device's public key.")
    .requiredOption('--credential-id <id>', 'the id under which the client offers it')
    .requiredOption('--public-key <key>', 'P-256, as SPKI DER in base64url')
    .option('--user <name>', WHOSE)
    .option('--json', 'print one JSON object')
    .action(action(async () => (await import('../commands/devices.js')).add));
  devices
    .command('list')
    .description('List the enrolled devices.')
    .option('--json', 'print a JSON array')
    .option('--user <name>', WHOSE)
    .action(action(async () => (await import('../commands/devices.js')).list, STORE_ONLY));
  devices
    .command('remove <name>')
    .description('Remove a device.')
    .option('--user <name>', WHOSE)
    .action(action(async () => (await import('../commands/devices.js')).remove, STORE_ONLY));

  program
    .command('audit')
    .description('Print the trail of calls, grants and decisions, oldest first.')
    .option('--limit <count>', 'only the newest so many (default: 100, and all for an export)')
    .option('--kind <kind>', 'call, grant, revocation, decision, pin, sandbox, sign-in, config or pruning')
    .option('--outcome <outcome>', 'any-failure, or one such as ok, error, refused or held')
    .option('--user <name>', 'one user, even a removed one')
    .option('--client <name>', "a client's name or label in any letter case, or a grant's id")
    .option('--server <name>', 'one server')
    .option('--name <name>', "a tool's or prompt's own name, or a URI")
    .option('--since <time>', 'an ISO time, or an age such as 2h')
    .option('--until <time>', 'the same')
    .option('--json', 'export JSON lines')
    .option('--csv', 'export CSV')
    .action(action(async () => (await import('../commands/audit.js')).audit, STORE_ONLY));
}
