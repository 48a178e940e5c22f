import { existsSync, lstatSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

export const KEEP_COPIES_DAYS = 14;

/** An upgrade's snapshot, the draft of one that was interrupted, and the folder of what a restore replaced. */
const COPY = /^(format-\d+\.backup(\.\w{8}\.partial)?|replaced-\d{4}-\d\d-\d\d-\w{6})$/;

/**
 * Deletes the gateway's own old copies of the store, which hold the key and all that has been deleted since.
 * `now` is a time that no step of the clock can have advanced. Returns the paths.
 */
export function pruneCopies(dataDir: string, now: number): string[] {
  if (!existsSync(dataDir)) return [];
  const old = readdirSync(dataDir)
    .filter((name) => COPY.test(name))
    .map((name) => join(dataDir, name))
    .filter((path) => lstatSync(path).mtimeMs < now - KEEP_COPIES_DAYS * 86_400_000);
  for (const path of old) rmSync(path, { recursive: true, force: true });
  return old;
}
