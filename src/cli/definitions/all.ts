// This module lists every command with its options and its help. It imports no command's code, so that `--help` stays
// fast.
import type { Command } from 'commander';
import { defineTunnelCommands } from '../../features/tunnel/command-definitions.js';
import { defineForwardCommand } from '../../features/webhooks/commands/command-definition.js';
import { type Action, HELP_HINT } from '../support/action.js';
import { defineBackupCommands } from './backup.js';
import { defineOversightCommands } from './oversight.js';
import { defineUserCommands } from './users.js';

const RULES_HELP = `
A rule is one of:
  '*'            everything, servers added later included
  SERVER:ROLE    a role: all, read, prompts, or one that the config or the server defines
  'SERVER/GLOB'  tools by their own name, without the prefix`;

const SEARCH_HELP = 'give it tools to search with, in place of the whole list';

/** Every command, with its options and its help. */
export function defineCommands(program: Command, action: Action): void {
  defineGatewayCommands(program, action);
  defineServerCommands(program, action);
  defineTunnelCommands(program, action);
  defineForwardCommand(program);
  definePinCommands(program, action);
  defineAccessCommands(program, action);
  defineUserCommands(program, action, RULES_HELP);
  defineOversightCommands(program, action);
  defineBackupCommands(program, action);
}

function defineGatewayCommands(program: Command, action: Action): void {
  program
    .command('serve')
    .description('Run the gateway.')
    .usage('[options] [-- COMMAND ARG...]')
    .showHelpAfterError(`A server's command goes after "--". ${HELP_HINT}`)
    .option('--host <address>', 'the address to bind (default: 127.0.0.1)')
    .option('--port <number>', 'the port; 0 takes a free one (default: 8414)')
    .option('--public-url <url>', 'the https origin that clients use (default: http://localhost:<port>)')
    .option('--log-format <format>', 'text or json, for stderr (default: text)')
    .option('--metrics-port <number>', 'serve Prometheus metrics on this port (default: none)')
    .option('--metrics-host <address>', 'the address to bind for them (default: 127.0.0.1)')
    .option('--new-secret', 'go on although the secret that the data folder was set up with is lost')
    .addHelpText(
      'after',
      '\nAfter "--", serves that one stdio server as "default", in place of the config\'s servers.\n' +
        'Each setting has a variable, such as GATEHOUSE_PUBLIC_URL, and a config key, such as "publicUrl".',
    )
    .action(action(async () => (await import('../commands/serve.js')).serve));

  program
    .command('status')
    .description("Show the URL, each server's state, and waiting sign-ins with their codes.")
    .option('--json', 'print one JSON object')
    .addHelpText(
      'after',
      '\nExits with 0 whether or not the gateway is running, and with 2 if the config does not load.',
    )
    .action(action(async () => (await import('../commands/status.js')).status, { needsOnlyStore: true }));

  program
    .command('login')
    .description('Print a single-use link into the dashboard, and its QR code.')
    .option('--user <name>', 'whom it signs in (default: owner)')
    .action(action(async () => (await import('../commands/login.js')).login));

  program
    .command('check')
    .description('Validate the config and print its servers, secrets masked. Starts nothing.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../commands/check.js')).checkWithTunnels));

  program
    .command('doctor')
    .description('Try each server and the public URL, and say how to fix each fault.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../doctor/doctor.js')).doctor));

  program
    .command('stdio')
    .description('Serve a local client on stdin and stdout, through the running gateway if there is one.')
    .option('--allow <rule...>', 'what the client may use')
    .option('--search', SEARCH_HELP)
    .addHelpText('after', RULES_HELP)
    .action(action(async () => (await import('../stdio/stdio.js')).stdio));
}

function defineServerCommands(program: Command, action: Action): void {
  const servers = program.command('servers').description("Edit the config's servers, and sign in to them.");
  const collect = (value: string, earlier: readonly string[] = []) => [...earlier, value];
  servers
    .command('add <name> [url]')
    .description('Add a server to the config, which is created if it is missing.')
    .usage('[options] NAME (URL | -- COMMAND ARG...)')
    .showHelpAfterError(`Write "servers add NAME URL" or "servers add NAME -- COMMAND ARG...". ${HELP_HINT}`)
    .option('--env <name=value>', 'a variable for the command; may be repeated', collect)
    .option('--header <header>', "a header for the URL, as 'Name: value'; may be repeated", collect)
    .addHelpText(
      'after',
      '\nExamples:\n  gatehouse servers add memory -- npx -y @modelcontextprotocol/server-memory\n' +
        "  gatehouse servers add tracker https://tracker.example.com/mcp --header 'Authorization: Bearer ${TRACKER_KEY}'",
    )
    .action(action(async () => (await import('../commands/servers.js')).add, { createsConfig: true }));
  servers
    .command('rename <old> <new>')
    .description('Rename a server in the config. It keeps its rules, pins and sign-ins.')
    .action(action(async () => (await import('../commands/servers.js')).rename));
  servers
    .command('remove <name>')
    .description(
      'Remove a server from the config, with its rules in every grant and ceiling, its pins and its credentials.',
    )
    .action(action(async () => (await import('../commands/servers.js')).remove));
  servers
    .command('import [file]')
    .description('Copy the servers of Claude Desktop, Claude Code, Cursor, VS Code, Gemini CLI and Codex.')
    .addHelpText(
      'after',
      '\nWith no file, it looks in your home and in the current folder. It changes only the config.',
    )
    .action(
      action(async () => (await import('../commands/servers-import.js')).importServers, {
        createsConfig: true,
      }),
    );
  servers
    .command('auth <name>')
    .description('Sign the gateway in to a remote server that needs OAuth.')
    .option('--trust <origin...>', 'a private origin that the server may name as its authorization server')
    .action(action(async () => (await import('../commands/servers-auth.js')).auth));
  // People guess "servers list". This comes last, because a command inherits what is set when it is defined.
  servers.showHelpAfterError(`"gatehouse status" and "gatehouse check" list the servers. ${HELP_HINT}`);
}

function definePinCommands(program: Command, action: Action): void {
  const pins = program.command('pins').description('Review tools that are new or have changed.');
  pins
    .command('list')
    .description('Show how each differs from its accepted definition.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../commands/pins.js')).list));
  pins
    .command('accept <server>')
    .description("Accept a server's new and changed tools, and print them.")
    .action(action(async () => (await import('../commands/pins.js')).accept));
}

function defineAccessCommands(program: Command, action: Action): void {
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
    .addHelpText(
      'after',
      `${RULES_HELP}\n\nExample:\n  gatehouse tokens create ci --allow files:read 'memory/search_*' --expires 30d`,
    )
    .action(action(async () => (await import('../commands/tokens.js')).create));
  tokens
    .command('list')
    .description('List the tokens that are in force.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../commands/tokens.js')).list));
  tokens
    .command('revoke <name>')
    .description('Revoke a token, from its next request on.')
    .option('--user <name>', 'whose it is (default: owner)')
    .action(action(async () => (await import('../commands/tokens.js')).revoke));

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
    .action(action(async () => (await import('../commands/clients.js')).list));
  clients
    .command('remove <id>')
    .description('Remove a client and revoke its grants.')
    .action(action(async () => (await import('../commands/clients.js')).remove));

  const grants = program.command('grants').description('See and revoke the consents that have been given.');
  grants
    .command('list')
    .description('List each grant with its client and its rules.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../commands/grants.js')).list));
  grants
    .command('edit <id>')
    .description("Change a grant's terms, from its next request on.")
    .option('--allow <rule...>', 'replace what it may use')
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
    .action(action(async () => (await import('../commands/grants.js')).revoke));
}

export { type Action, HELP_HINT };
