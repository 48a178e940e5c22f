// This module is the command line's entry point. It parses the arguments, loads the config, runs one command and
// turns its outcome into an exit code.
import { Command, CommanderError } from 'commander';
import type { ConfigFlags } from '../config/loader.js';
import { messageOf, OperatorError } from '../platform/operator-error.js';
import { createOutput } from '../platform/output.js';
import { printable } from '../platform/text.js';
import { VERSION } from '../platform/version.js';
import { defineCommands } from './definitions/all.js';
import { type Action, HELP_HINT } from './support/action.js';

/** Runs one command line and returns its exit code. Each command's code is loaded only when it runs. */
export async function run(argv: readonly string[]): Promise<number> {
  // A reader that has gone, such as `head`, must not end the process with a stack trace.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  const { own, commandLine } = splitOffCommandLine(argv);
  let exitCode = 0;

  const action: Action = (load, traits) =>
    async function (this: Command): Promise<void> {
      if (commandLine?.length === 0)
        throw new OperatorError('give a command after "--", or leave "--" out.', 2);
      const options = this.optsWithGlobals<ConfigFlags>();
      const { loadConfig, loadStoreConfig } = await import('../config/loader.js');
      const isServe = this.name() === 'serve';
      const source = {
        flags: options,
        env: process.env,
        cwd: process.cwd(),
        commandLine: isServe ? commandLine : undefined,
        mayBeMissing: traits?.createsConfig,
      };
      const { config, fault } = traits?.needsOnlyStore
        ? loadStoreConfig(source)
        : { config: loadConfig(source), fault: undefined };
      const output = createOutput(process, isServe ? config.logFormat : 'text');
      try {
        (await import('./other-gateways.js')).requireIntendedGateway(config, source, traits ?? {}, output);
        if (fault && !traits?.failsWithConfig)
          output.warn(`warning: going on without the config, which does not load: ${fault.message}`);
        const task = await load();
        const given = { ...options, commandLine, operands: this.args.slice(1) };
        const result = await task(config, given as Parameters<typeof task>[1], output, this.args[0] ?? '');
        if (typeof result === 'number') exitCode = result;
        if (fault && traits?.failsWithConfig) throw fault;
      } finally {
        output.flush();
      }
    };

  try {
    await createProgram(action).parseAsync(own, { from: 'user' });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    for (const line of messageOf(error).split('\n')) process.stderr.write(`gatehouse: ${printable(line)}\n`);
    return error instanceof OperatorError ? error.exitCode : 1;
  }
}

/** Defines every command and runs none. The command reference is generated from this too. */
export function createProgram(action: Action): Command {
  const program = new Command('gatehouse')
    .description('A self-hosted, OAuth-protected gateway for your MCP servers.')
    .version(VERSION)
    .option(
      '--config <file>',
      'the config file (default: ./gatehouse.json, else ~/.config/gatehouse/gatehouse.json)',
    )
    .option('--data-dir <dir>', 'the data folder (default: one for each config, in your user data directory)')
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError(HELP_HINT)
    .exitOverride()
    .addHelpText(
      'after',
      '\nTo try it with one server and no config:\n  gatehouse serve -- npx -y @modelcontextprotocol/server-memory\n' +
        '\nExit codes: 0 success, 1 failure, 2 bad usage or bad config.',
    );

  defineCommands(program, action);
  addUsageHints(program);
  return program;
}

/** For `serve` and `servers add`, what follows `--` is another program's command line. Elsewhere it only ends the options. */
function splitOffCommandLine(argv: readonly string[]): {
  own: readonly string[];
  commandLine?: readonly string[];
} {
  const split = argv.indexOf('--');
  const own = argv.slice(0, Math.max(split, 0));
  const takesOne = own.includes('serve') || (own.includes('servers') && own.includes('add'));
  return takesOne ? { own, commandLine: argv.slice(split + 1) } : { own: argv };
}

/** Has each command answer a slip with what it does take. One that has set a hint of its own keeps it. */
function addUsageHints(parent: Command, path = parent.name()): void {
  for (const command of parent.commands) {
    const name = `${path} ${command.name()}`;
    const write = command.configureOutput().writeErr;
    command.configureOutput({
      writeErr: (text) =>
        write?.(text === `${HELP_HINT}\n` ? `${describeUsage(command, name)} ${text}` : text),
    });
    addUsageHints(command, name);
  }
}

function describeUsage(command: Command, name: string): string {
  if (command.commands.length > 0)
    return `"${name}" has: ${command.commands.map((child) => child.name()).join(', ')}.`;
  const options = command.options
    .filter(({ hidden }) => !hidden)
    .map(({ flags, mandatory }) => (mandatory ? flags : `[${flags}]`));
  const operands = command.usage().replace('[options]', '').trim();
  const unnamed = options.filter((flags) => !operands.includes(/--[\w-]+/.exec(flags)?.[0] ?? flags));
  return `Write "${[name, operands, ...unnamed].filter(Boolean).join(' ')}".`;
}
