// This module defines the commands that manage servers and their pins.
import type { Command } from 'commander';
import { type Action, HELP_HINT } from '../support/action.js';

const KEEP_KEYS_HELP = 'leave keys written out in the config (default: move them into the secret store)';

export function defineServerCommands(program: Command, action: Action): void {
  const servers = program.command('servers').description("Edit the config's servers, and sign in to them.");
  const collect = (value: string, earlier: readonly string[] = []) => [...earlier, value];
  servers
    .command('add <name> [url]')
    .description('Add a server to the config, which is created if it is missing.')
    .usage('[options] NAME (URL | -- COMMAND ARG...)')
    .showHelpAfterError(`Write "servers add NAME URL" or "servers add NAME -- COMMAND ARG...". ${HELP_HINT}`)
    .option('--env <name=value>', 'a variable for the command; may be repeated', collect)
    .option('--header <header>', "a header for the URL, as 'Name: value'; may be repeated", collect)
    .option('--keep-keys', KEEP_KEYS_HELP)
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
    .description(
      'Copy the servers of Claude, Cursor, VS Code, Gemini CLI, Codex, opencode, Zed and Windsurf.',
    )
    .option('--keep-keys', KEEP_KEYS_HELP)
    .addHelpText(
      'after',
      '\nWith no file, it looks in your home and in the current folder. It changes none of their files.',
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

export function definePinCommands(program: Command, action: Action): void {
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
