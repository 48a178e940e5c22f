// This module defines the commands that run and inspect the gateway.
import type { Command } from 'commander';
import { type Action, HELP_HINT } from '../support/action.js';
import { RULES_HELP, SEARCH_HELP } from './help.js';

export function defineGatewayCommands(program: Command, action: Action): void {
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
    .action(action(async () => (await import('../commands/serve.js')).serve, { runsAlone: true }));

  program
    .command('status')
    .description("Show the URL, each server's state, waiting pins, and waiting sign-ins with their codes.")
    .option('--json', 'print one JSON object')
    .addHelpText(
      'after',
      '\nExits with 0 whether or not the gateway is running, and with 2 if the config does not load.',
    )
    .action(
      action(async () => (await import('../commands/status.js')).status, {
        needsOnlyStore: true,
        failsWithConfig: true,
      }),
    );

  program
    .command('login')
    .description('Print a single-use link into the dashboard, and its QR code.')
    .option('--user <name>', 'whom it signs in (default: owner)')
    .option('--json', 'print one JSON object')
    .action(action(async () => (await import('../commands/login.js')).login));

  program
    .command('check')
    .description('Validate the config and print its servers, secrets masked. Starts nothing.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../commands/check.js')).checkWithTunnels, { runsAlone: true }));

  program
    .command('doctor')
    .description('Try each server and the public URL, and say how to fix each fault.')
    .option('--json', 'print a JSON array')
    .action(action(async () => (await import('../doctor/doctor.js')).doctor, { runsAlone: true }));

  program
    .command('stdio')
    .description('Serve a local client on stdin and stdout, through the running gateway if there is one.')
    .option('--allow <rule...>', 'what the client may use')
    .option('--search', SEARCH_HELP)
    .addHelpText('after', RULES_HELP)
    .action(action(async () => (await import('../stdio/stdio.js')).stdio, { runsAlone: true }));
}
