// This module creates the SQLite file, and notices when it is missing or has been replaced.
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { OperatorError } from '../../platform/operator-error.js';
import { createWholeFile, DATABASE_FILE, KEY_FILE } from '../data-folder.js';
import { FILES_MOVED } from '../outage.js';
import { openSQLiteFile } from './driver.js';

/**
 * Creates the database of a new data folder, and refuses a folder that has lost its own. SQLite would take an empty
 * file for a new database, and delete the write-ahead log beside it.
 */
export function requireDatabaseFile(dataDir: string): void {
  const path = join(dataDir, DATABASE_FILE);
  // These are looked for first, because a process that starts beside this one makes them after the database.
  const remains = [KEY_FILE, `${DATABASE_FILE}-wal`].filter((name) => existsSync(join(dataDir, name)));
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (size) return;
  if (size === undefined && remains.length === 0) {
    createWholeFile(path, buildBlankDatabase());
    return;
  }
  const state = size === 0 ? 'is empty' : `is missing, although the folder has ${remains.join(' and ')}`;
  throw new OperatorError(
    `${path} ${state}. Put the database back, or run "gatehouse restore" on a backup. ` +
      'If the store is in PostgreSQL, set GATEHOUSE_DATABASE_URL. ' +
      `To start afresh, move ${[...(size === 0 ? [DATABASE_FILE] : []), ...remains].join(' and ')} out of that folder.`,
  );
}

/** A header with no tables, so that a file of no bytes is always a fault. */
function buildBlankDatabase(): Buffer {
  const sqlite = openSQLiteFile(':memory:');
  sqlite.pragma('user_version = 0');
  const bytes = sqlite.serialize();
  sqlite.close();
  return bytes;
}

/**
 * Returns a check that the open database's files are still the ones at its path. SQLite goes on using files that
 * were deleted or replaced, where its writes are lost and no other process's are seen.
 */
export function watchDatabaseFiles(path: string): () => Error | undefined {
  const files = ['', '-wal', '-shm'].map((suffix) => ({ path: path + suffix, id: identify(path + suffix) }));
  return () => {
    const moved = files.find((file) => identify(file.path) !== file.id);
    if (!moved) return undefined;
    const message = `${moved.path} was deleted or replaced while in use. Move it back, or restart the gateway`;
    return Object.assign(new Error(message), { code: FILES_MOVED });
  };
}

function identify(path: string): string | undefined {
  try {
    const { dev, ino } = statSync(path, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    return undefined;
  }
}
