// This module defines the commands that manage servers and their pins.
import type { Command } from 'commander';
import { type Action, HELP_HINT, STORE_ONLY } from '../support/action.js';

const KEEP_KEYS_HELP = 'leave keys written out in the config (default: move them into the secret store)';

export function defineServerCommands(program: Command, action: Action): void {
  const servers = program
    .command('servers')
    .description('List, add and manage servers, and sign in to them.');
  const collect = (value: string, earlier: readonly string[] = []) => [...earlier, value];
  servers
    .command('list')
    .description('List the servers, each with its type, its state and its number of tools.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../commands/servers.js')).list));
  servers
    .command('add <name> [url]')
    .description('Add a server to the config, which is created if it is missing.')
    .usage('[options] NAME (URL | -- COMMAND ARG...)')
    .showHelpAfterError(`Write "servers add NAME URL" or "servers add NAME -- COMMAND ARG...". ${HELP_HINT}`)
    .option('--env <name=value>', 'a variable for the command; may be repeated', collect)
    .option('--header <header>', "a header for the URL, as 'Name: value'; may be repeated", collect)
    .option('--replace', 'change the command or URL of a server, which keeps its other keys and its rules')
    .option('--keep-keys', KEEP_KEYS_HELP)
    .option('--json', 'print one JSON object')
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
    .command('disable <name>')
    .description('Switch a server off in the config. It keeps its rules, pins and sign-ins.')
    .action(action(async () => (await import('../commands/servers.js')).disable));
  servers
    .command('enable <name>')
    .description('Switch a server on again.')
    .action(action(async () => (await import('../commands/servers.js')).enable));
  servers
    .command('restart <name>')
    .description('Restart a server of the running gateway, which cuts off its running calls.')
    .action(action(async () => (await import('../commands/servers.js')).restart));
  servers
    .command('logs <name>')
    .description('Print the latest lines that a local server wrote on stderr.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../commands/servers.js')).logs, STORE_ONLY));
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
    .option('--dry-run', 'say what would be imported, and write nothing')
    .option('--json', 'print a JSON array')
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
}

export function defineToolCommands(program: Command, action: Action): void {
  program
    .command('tools [server]')
    .description('List the tools that clients are offered, or those of one server.')
    .option('--json', 'print a JSON array, with their schemas')
    .action(action(async () => (await import('../commands/tools.js')).list));
  program
    .command('call <tool>')
    .description(
      'Call a tool as the owner. Its rules, approvals and audit entry apply as they do for a client.',
    )
    .option('--args <json>', "the tool's arguments (default: {})")
    .option('--json', 'print the whole result')
    .addHelpText('after', '\nExits with 1 if the tool reports an error.')
    .action(action(async () => (await import('../commands/tools.js')).call));
}

export function definePinCommands(program: Command, action: Action): void {
  const pins = program.command('pins').description('Review tools that are new or have changed.');
  pins
    .command('list')
    .description('Show how each differs from its accepted definition.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../commands/pins.js')).list, STORE_ONLY));
  pins
    .command('accept <server>')
    .description("Accept a server's new and changed tools, and print them.")
    .action(action(async () => (await import('../commands/pins.js')).accept));
}
