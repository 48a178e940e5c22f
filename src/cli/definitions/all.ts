// This module lists every command with its options and its help. It imports no command's code, so that `--help` stays
// fast.
import { Argument, type Command, Option } from 'commander';
import { defineTunnelCommands } from '../../features/tunnel/command-definitions.js';
import { defineForwardCommand } from '../../features/webhooks/commands/command-definition.js';
import type { Action } from '../support/action.js';
import { defineAccessCommands } from './access.js';
import { defineBackupCommands } from './backup.js';
import { defineGatewayCommands } from './gateway.js';
import { defineOversightCommands } from './oversight.js';
import { defineSecretCommands } from './secrets.js';
import { definePinCommands, defineServerCommands, defineToolCommands } from './servers.js';
import { defineServiceCommands } from './service.js';
import { defineSetupCommand } from './setup.js';
import { defineUserCommands } from './users.js';

export function defineCommands(program: Command, action: Action): void {
  program.commandsGroup('Run the gateway:');
  defineSetupCommand(program, action);
  defineGatewayCommands(program, action);
  defineServiceCommands(program, action);
  program.commandsGroup('Servers and their tools:');
  defineServerCommands(program, action);
  defineToolCommands(program, action);
  defineSecretCommands(program, action);
  program.commandsGroup('Who may use them:');
  defineAccessCommands(program, action);
  defineUserCommands(program, action);
  program.commandsGroup('Approve and review:');
  definePinCommands(program, action);
  defineOversightCommands(program, action);
  program.commandsGroup('Other machines and webhooks:');
  defineTunnelCommands(program, action);
  defineForwardCommand(program);
  program.commandsGroup('Your data:');
  defineBackupCommands(program, action);
  program.commandsGroup('Help:');
  defineCompletionCommand(program);
  program.helpCommand(true);
}

function defineCompletionCommand(program: Command): void {
  program
    .command('completion')
    .description('Print the script with which a shell completes commands and options.')
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']))
    .addOption(new Option('--after <words>').hideHelp())
    .addHelpText(
      'after',
      '\nIn ~/.bashrc:\n  source <(gatehouse completion bash)\nIn ~/.zshrc, after compinit:\n  source <(gatehouse completion zsh)' +
        '\nIn fish:\n  gatehouse completion fish > ~/.config/fish/completions/gatehouse.fish',
    )
    .action(async (shell: string, { after }: { after?: string }) =>
      (await import('../commands/completion.js')).complete(program, shell, after),
    );
}
