// A file lock excludes other processes on this machine, and ends with the process that holds it.
import { existsSync } from 'node:fs';
import { codeOf } from '../platform/operator-error.js';
import { openSQLiteFile } from './sqlite/driver.js';

export interface FileLock {
  release(): void;
}

/**
 * Locks a file, or returns undefined if another holder keeps it for `waitMs`. Node has no file locks and SQLite
 * has portable ones, which the system drops when their process ends, even by kill -9.
 */
export function tryLockFile(path: string, waitMs: number): FileLock | undefined {
  const lock = openSQLiteFile(path, { timeout: waitMs });
  try {
    lock.pragma('journal_mode = memory');
    lock.exec('begin exclusive');
    return { release: () => void lock.close() };
  } catch (error) {
    lock.close();
    if (codeOf(error) === 'SQLITE_BUSY') return undefined;
    throw error;
  }
}

export function isFileLocked(path: string): boolean {
  if (!existsSync(path)) return false;
  const lock = openSQLiteFile(path, { timeout: 0, readonly: true });
  try {
    lock.pragma('user_version');
    return false;
  } catch (error) {
    if (codeOf(error) === 'SQLITE_BUSY') return true;
    throw error;
  } finally {
    lock.close();
  }
}
