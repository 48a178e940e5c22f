// This module finds the values of `${secret:NAME}` and `${file:PATH}`.
import { statSync } from 'node:fs';
import { explainUnreadable, readText } from './file/text.js';

/** Linux passes no variable or argument of over twice this size to a program. */
export const MAX_SECRET_BYTES = 64 * 1024;

export const SECRET_NAME = /^\w[\w.-]{0,127}$/;
export const SECRET_NAME_RULE = 'use up to 128 letters, digits, "_", "-" and "."';

/**
 * A secret that is `unset` gives way to a default, and one that has `failed` does not. One that is `unread` is
 * replaced by a stand-in, so that a command that starts no server needs neither the store nor a secret manager.
 */
export type SecretValue =
  | { readonly kind: 'found'; readonly value: string }
  | { readonly kind: 'unset' | 'failed'; readonly problem: string }
  | { readonly kind: 'unread' };

/** `command` is the secret's entry under `secrets`, if it has one. */
export type FindSecret = (name: string, command: readonly string[] | undefined) => SecretValue;

export function readSecretFile(file: string): SecretValue {
  const fail = (problem: string): SecretValue => ({ kind: 'failed', problem: `${file} ${problem}` });
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats) return { kind: 'unset', problem: `${file} does not exist; create it, or correct the path` };
    // Reading a pipe could wait for ever.
    if (!stats.isFile()) return fail('is not a regular file; name one that holds the secret');
    if (stats.size > MAX_SECRET_BYTES) return fail('is over 64 KiB; name a file that holds only the secret');
    return { kind: 'found', value: dropLastLineEnd(readText(file)) };
  } catch (error) {
    return fail(explainUnreadable(error));
  }
}

export function dropLastLineEnd(text: string): string {
  return text.replace(/\r?\n$/, '');
}
