// This module reads a value that must not appear on the screen or in a list of processes.
import { decodeText, explainUnreadable } from '../../config/file/text.js';
import { dropLastLineEnd, MAX_SECRET_BYTES } from '../../config/secret-references.js';
import { OperatorError } from '../../platform/operator-error.js';
import { isCancel, password } from './prompts.js';

/** Asks at a terminal. Otherwise it reads all of stdin, without the last line end. */
export async function readHiddenInput(message: string): Promise<string> {
  if (process.stdin.isTTY) {
    const typed = await password({ message, output: process.stderr });
    if (isCancel(typed)) throw new OperatorError('cancelled. Nothing was changed.');
    return typed ?? '';
  }
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_SECRET_BYTES)
      throw new OperatorError('the input is over 64 KiB; give only the secret.', 2);
  }
  try {
    return dropLastLineEnd(decodeText(bytes));
  } catch (error) {
    throw new OperatorError(`the input ${explainUnreadable(error)}.`, 2);
  }
}
