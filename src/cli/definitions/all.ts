// This module lists every command with its options and its help. It imports no command's code, so that `--help` stays
// fast.
import type { Command } from 'commander';
import { defineTunnelCommands } from '../../features/tunnel/command-definitions.js';
import { defineForwardCommand } from '../../features/webhooks/commands/command-definition.js';
import type { Action } from '../support/action.js';
import { defineAccessCommands } from './access.js';
import { defineBackupCommands } from './backup.js';
import { defineGatewayCommands } from './gateway.js';
import { defineOversightCommands } from './oversight.js';
import { defineSecretCommands } from './secrets.js';
import { definePinCommands, defineServerCommands } from './servers.js';
import { defineUserCommands } from './users.js';

export function defineCommands(program: Command, action: Action): void {
  defineGatewayCommands(program, action);
  defineServerCommands(program, action);
  defineSecretCommands(program, action);
  defineTunnelCommands(program, action);
  defineForwardCommand(program);
  definePinCommands(program, action);
  defineAccessCommands(program, action);
  defineUserCommands(program, action);
  defineOversightCommands(program, action);
  defineBackupCommands(program, action);
}
