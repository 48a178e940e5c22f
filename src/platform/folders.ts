// The creation of a folder and its parents.
import { existsSync, mkdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { codeOf } from './operator-error.js';

/** `mkdir -p`. Node's own spins for ever where a file system answers ENOENT under a parent that exists, as /proc does. */
export function makeFolder(path: string, mode?: number): void {
  if (!existsSync(dirname(path)) && dirname(path) !== path) makeFolder(dirname(path), mode);
  try {
    mkdirSync(path, { mode });
  } catch (error) {
    if (codeOf(error) !== 'EEXIST' || !statSync(path).isDirectory()) throw error;
  }
}
