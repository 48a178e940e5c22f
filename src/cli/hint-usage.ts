import type { Command } from 'commander';
import { HELP_HINT } from './define-commands.js';

/** Has each command answer a slip with what it does take. One that has set a hint of its own keeps it. */
export function hintUsage(parent: Command, path = parent.name()): void {
  for (const command of parent.commands) {
    const name = `${path} ${command.name()}`;
    const write = command.configureOutput().writeErr;
    command.configureOutput({
      writeErr: (text) =>
        write?.(text === `${HELP_HINT}\n` ? `${describeUsage(command, name)} ${text}` : text),
    });
    hintUsage(command, name);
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
