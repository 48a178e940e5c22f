// The creation of a folder and its parents.
import { existsSync, mkdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { codeOf } from './operator-error.js';

/** Does `mkdir -p`. Node's own loops for ever on ENOENT under a parent that exists, as in /proc. */
export function makeFolder(path: string, mode?: number): void {
  if (!existsSync(dirname(path)) && dirname(path) !== path) makeFolder(dirname(path), mode);
  try {
    mkdirSync(path, { mode });
  } catch (error) {
    if (codeOf(error) !== 'EEXIST' || !statSync(path).isDirectory()) throw error;
  }
}
