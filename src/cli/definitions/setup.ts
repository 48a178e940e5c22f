// This module defines `gatehouse setup`.
import type { Command } from 'commander';
import type { Action } from '../support/action.js';

export function defineSetupCommand(program: Command, action: Action): void {
  program
    .command('setup')
    .description("Move your clients' servers behind the gateway, and point the clients at it.")
    .option('-y, --yes', 'go ahead without asking')
    .option('--dry-run', 'show the plan, and write nothing')
    .option('--no-service', 'install no service; you run "gatehouse serve" yourself')
    .option('--undo', 'put the clients back, keeping their later edits')
    .addHelpText('after', "\nIt backs up each client's file, and is safe to run again.")
    .action(action(async () => (await import('../commands/setup.js')).setup, { createsConfig: true }));
}
