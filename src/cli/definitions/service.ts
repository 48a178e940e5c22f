// This module defines the commands that manage the user's service.
import type { Command } from 'commander';
import type { Action } from '../support/action.js';

export function defineServiceCommands(program: Command, action: Action): void {
  const load = () => import('../commands/service.js');
  const service = program
    .command('service')
    .description('Keep the gateway running as a user service, under systemd or launchd.');

  service
    .command('install')
    .description(
      'Start the gateway now and at each login, with this config and your PATH. Restarts a running service.',
    )
    .option('--json', 'print one JSON object')
    .action(action(async () => (await load()).install, { runsAlone: true }));

  service
    .command('uninstall')
    .description('Stop and remove the service. The config and the data stay.')
    .action(async () => (await load()).uninstall());

  service
    .command('status')
    .description('Say whether the service is installed and running, and where its log is.')
    .option('--json', 'print one JSON object')
    .action(async (options) => (await load()).status(options));
}
