// Declares the `tunnels` and `connect` commands, whose code is loaded only when they run.
import type { Command } from 'commander';
import { type Action, STORE_ONLY } from '../../cli/support/action.js';
import type { ConnectOptions } from './connect/options.js';

/** The commands for servers that dial in: the gateway's side, and the server's. */
export function defineTunnelCommands(program: Command, action: Action): void {
  const tunnels = program
    .command('tunnels')
    .description('Manage the tokens with which servers behind NAT connect to the gateway.');
  tunnels
    .command('create <name>')
    .description('Create a tunnelled server and print its token, once.')
    .option('--json', 'print one JSON object')
    .addHelpText(
      'after',
      '\nThe name has lower-case letters, digits and "-". It needs no entry in the config.\n' +
        '\nExample:\n  gatehouse tunnels create laptop',
    )
    .action(action(async () => (await import('./commands.js')).create));
  tunnels
    .command('list')
    .description('List the tunnels, and which are online.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('./commands.js')).list, STORE_ONLY));
  tunnels
    .command('rotate <name>')
    .description('Print a new token. The old ones work until it is first used, and at most 24 hours.')
    .option('--now', 'end the old ones at once, and close their connection')
    .option('--json', 'print one JSON object')
    .action(action(async () => (await import('./commands.js')).rotate, STORE_ONLY));
  tunnels
    .command('revoke <name>')
    .description('Close a tunnel and delete it, with its tokens, its rules in every grant and its pins.')
    .action(action(async () => (await import('./commands.js')).revoke, STORE_ONLY));

  const collect = (value: string, earlier: readonly string[] = []) => [...earlier, value];
  program
    .command('connect [command...]')
    .description("Publish a local stdio server through a gateway's tunnel.")
    .usage('--url URL [options] -- COMMAND ARG...')
    .showHelpAfterError('The server\'s command goes after "--". Add --help for usage.')
    .option('--url <url>', "the gateway's origin (default: GATEHOUSE_URL)")
    .option('--token <token>', 'from "gatehouse tunnels create" (default: GATEHOUSE_TOKEN)')
    .option(
      '--role <name=patterns>',
      'declare a role by its tools, as NAME=PATTERN[,PATTERN...]; may be repeated',
      collect,
    )
    .option(
      '--pass-env <names>',
      'variables to pass on to the server; may be repeated (default: GATEHOUSE_PASS_ENV)',
      collect,
    )
    .option(
      '--isolation <mode>',
      "shared, grant for a process for each caller, or project for one for each of a caller's sets of roots (default: GATEHOUSE_ISOLATION, or shared)",
    )
    .option('--sandbox', 'confine the server to the system, its own program and the paths in its arguments')
    .option('--sandbox-read <path>', 'confine it, and let it read this path too; may be repeated', collect)
    .option('--sandbox-write <path>', 'confine it, and let it write this path too; may be repeated', collect)
    .option(
      '--sandbox-network <hosts>',
      'confine it, and let it reach these hosts, or all with "true"; may be repeated',
      collect,
    )
    .option('--no-sandbox', 'run the server unconfined')
    .option('--allow-http', 'send the token unencrypted to another host (default: GATEHOUSE_ALLOW_HTTP)')
    .addHelpText(
      'after',
      '\nOther users of a machine can see a command line, so prefer the variable to --token.\n' +
        '\nExample:\n  gatehouse connect --url https://mcp.example.com -- npx -y @modelcontextprotocol/server-memory',
    )
    // This skips `action`, which loads the config, because this machine need not have a gateway.
    .action(async (commandLine: string[], options: ConnectOptions) => {
      await (await import('./connect/command.js')).connect(commandLine, options);
    });
}
