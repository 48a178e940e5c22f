// This module shows the steps of a long command, and asks before it goes on.
import * as prompts from '@clack/prompts';
import { OperatorError } from '../../platform/operator-error.js';
import { printable } from '../../platform/text.js';
import { confirm } from './prompts.js';

export function show(kind: 'step' | 'info' | 'success' | 'warn', ...lines: readonly string[]): void {
  prompts.log[kind](lines.map(printable).join('\n'));
}

/** Shows a spinner while the task runs. A pipe gets one line instead. */
export async function showWhile<T>(
  message: string,
  task: (update: (message: string) => void) => Promise<T>,
): Promise<T> {
  if (!process.stdout.isTTY) {
    show('step', message);
    return task(() => {});
  }
  const spinner = prompts.spinner();
  spinner.start(message);
  return task((next) => spinner.message(printable(next))).finally(() => spinner.stop(message));
}

/** Throws unless the person agrees. */
export async function requireConsent(question: string): Promise<void> {
  if (!process.stdin.isTTY)
    throw new OperatorError(
      'nothing was changed, because there is no terminal to ask at. Add --yes to go ahead.',
      2,
    );
  if ((await confirm({ message: question })) !== true) throw new OperatorError('nothing was changed.');
}
