// This module reads and writes text in the encodings that editors save a config in.
import { readFileSync } from 'node:fs';
import { codeOf, messageOf } from '../../platform/operator-error.js';

/** Reads UTF-8, or the UTF-16 that a byte-order mark announces. Throws rather than garble a path or a secret. */
export function readText(path: string): string {
  return decodeText(readFileSync(path));
}

export function decodeText(bytes: Buffer): string {
  const mark = bytes.toString('hex', 0, 2);
  const encoding = mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8';
  return new TextDecoder(encoding, { fatal: true }).decode(bytes);
}

/** Encodes text as `original` is encoded, byte-order mark included. */
export function encodeTextLike(text: string, original: Buffer): Buffer {
  const mark = original.toString('hex', 0, 3);
  if (mark.startsWith('fffe')) return Buffer.from(`\ufeff${text}`, 'utf16le');
  if (mark.startsWith('feff')) return Buffer.from(`\ufeff${text}`, 'utf16le').swap16();
  return Buffer.from(mark === 'efbbbf' ? `\ufeff${text}` : text);
}

/** Returns the cause and the fix for an error of `readText`, to follow the file's name. */
export function explainUnreadable(error: unknown): string {
  switch (codeOf(error)) {
    case 'ENOENT':
      return 'does not exist; create it, or correct the path';
    case 'EISDIR':
      return 'is a folder; name a file';
    case 'EACCES':
      return 'cannot be read; give this user permission to read it';
    case 'ERR_ENCODING_INVALID_ENCODED_DATA':
      return 'is not UTF-8 text; save it as UTF-8';
    default:
      return `cannot be read (${messageOf(error)}); check the path`;
  }
}
