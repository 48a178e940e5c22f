import type { Command } from 'commander';

/** The commands for servers that dial in: the gateway's side, and the server's. */
export function defineTunnelCommands(program: Command): void {
  program
    .command('connect [command...]')
    .description("Publish a local stdio server through a gateway's tunnel.")
    .usage('--url URL [--token TOKEN] [--role NAME=PATTERN]... -- COMMAND ARG...')
    .showHelpAfterError('The server\'s command goes after "--". Add --help for usage.')
    .option('--url <url>', "the gateway's origin (default: GATEHOUSE_URL)")
    .option('--token <token>', 'from "gatehouse tunnels create" (default: GATEHOUSE_TOKEN)')
    .option(
      '--role <name=patterns>',
      'declare a role by its tools, as NAME=PATTERN[,PATTERN...]; may be repeated',
      (value: string, earlier: readonly string[] = []) => [...earlier, value],
    )
    .addHelpText(
      'after',
      '\nOther users of a machine can see a command line, so prefer the variable to --token.\n' +
        '\nExample:\n  gatehouse connect --url https://mcp.example.com -- npx -y @modelcontextprotocol/server-memory',
    )
    // Not through `action`, which loads the config: this machine need not have a gateway.
    .action(async (commandLine: string[], options: { url?: string; token?: string; role?: string[] }) => {
      await (await import('./connect.js')).connect(commandLine, options);
    });
}
