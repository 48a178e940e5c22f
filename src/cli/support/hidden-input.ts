// This module reads a value that must not appear on the screen or in a list of processes.
import { buffer } from 'node:stream/consumers';
import { isCancel, password } from '@clack/prompts';
import { decodeText, explainUnreadable } from '../../config/file/text.js';
import { OperatorError } from '../../platform/operator-error.js';

/** Asks at a terminal. Otherwise it reads all of stdin, without the last line end. */
export async function readHiddenInput(message: string): Promise<string> {
  if (process.stdin.isTTY) {
    const typed = await password({ message, output: process.stderr });
    if (isCancel(typed)) throw new OperatorError('cancelled. Nothing was changed.');
    return typed ?? '';
  }
  try {
    return decodeText(await buffer(process.stdin)).replace(/\r?\n$/, '');
  } catch (error) {
    throw new OperatorError(`the input ${explainUnreadable(error)}.`, 2);
  }
}
