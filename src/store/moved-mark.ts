import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OperatorError } from '../platform/operator-error.js';

const MARK_FILE = 'moved-to-postgres';

export function markMoved(dataDir: string, place: string): void {
  writeFileSync(join(dataDir, MARK_FILE), `${place}\n`, { mode: 0o600, flush: true });
}

/** A revocation in the copy that was left behind would seem to work, and a `serve` on it would undo real ones. */
export function requireUnmoved(dataDir: string): void {
  const path = join(dataDir, MARK_FILE);
  if (!existsSync(path)) return;
  throw new OperatorError(
    `the store in ${dataDir} was moved to ${readFileSync(path, 'utf8').trim()}. Set GATEHOUSE_DATABASE_URL to use it there. ` +
      `To go back to it as it was then, without the revocations made since, delete ${path}.`,
  );
}
