// Declares the `forward` command, whose code is loaded only when it runs.
import { type Command, Option } from 'commander';

export function defineForwardCommand(program: Command): void {
  program
    .command('forward')
    .description("Deliver a gateway's webhook events to ports of this machine.")
    .usage('--url URL --port N... [options]')
    .option('--url <url>', "the gateway's origin (default: GATEHOUSE_URL)")
    .option('--token <token>', 'an agent token that has webhooks:forward (default: GATEHOUSE_TOKEN)')
    .option('--port <ports...>', 'where a handler listens; each port has a URL of its own')
    .option('--path <prefix>', "goes before each event's own path")
    .option('--retry-until-2xx', 'retry an event until it gets a 2xx, and hold later ones of its key')
    .option('--no-retry-until-2xx', 'let any answer complete an event, as a new URL does')
    .option('--order-by <key>', "the ordering key: header:NAME, or a JSON path such as '$.data.object.id'")
    .option('--reply-status <code>', 'what senders get once an event is stored, from 200 to 299')
    .option('--reply-body <text>', "the text that they get, such as '<Response/>' for Twilio")
    .addOption(
      new Option('--reply-receipt', 'give them the JSON receipt, as a new URL does').conflicts('replyBody'),
    )
    .option('--allow-http', 'send the token unencrypted to another host (default: GATEHOUSE_ALLOW_HTTP)')
    .addHelpText(
      'after',
      '\nOther users of a machine can see a command line, so prefer the variable to --token.\n' +
        '\nExample:\n  gatehouse tokens create laptop --allow webhooks:forward    # on the gateway\n' +
        '  gatehouse forward --url https://mcp.example.com --port 3000',
    )
    // It loads no config: this machine need not have a gateway.
    .action(async (options) => {
      await (await import('./forward.js')).forward(options);
    });
}
