// Random secrets and ids, and their hashing and comparison.
import { hash, randomBytes, timingSafeEqual } from 'node:crypto';

/** Returns 256 random bits. */
export function createSecret(): string {
  return randomBytes(32).toString('base64url');
}

/** Starts with a letter or digit, so that a command line never takes it for a flag. */
export function createID(bytes: number): string {
  return randomBytes(bytes).toString('hex');
}

/** A plain hash is enough to store a secret, because ours are random and long. */
export function digest(text: string): string {
  return hash('sha256', text, 'base64url');
}

export function isSameSecret(given: string, expected: string): boolean {
  return timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', expected, 'buffer'));
}
