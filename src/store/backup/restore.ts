// This module puts a backup's database and key into the data folder.
import {
  createReadStream,
  createWriteStream,
  existsSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { codeOf, OperatorError } from '../../platform/operator-error.js';
import { DATABASE_FILE, explainStorageFault, holdDataFolder, KEY_FILE } from '../data-folder.js';
import { tryLockFile } from '../file-lock.js';
import { type Backup, flushFolder } from './backup-file.js';

/** A log that was left beside the restored database would be replayed into it. */
const DATABASE_FILES = ['-wal', '-shm', '-journal', ''].map((suffix) => DATABASE_FILE + suffix);

/**
 * Puts a backup's database and key in place, and returns the folder that has what they replaced, if anything.
 * `beforeSwap` runs when only renames are left to do. It may edit the staged database and keep files in that folder
 * too, and if it throws, nothing has changed.
 */
export async function restoreData(
  backup: Backup,
  dataDir: string,
  beforeSwap: (paths: { stagedDatabase: string; keptDir: string }) => Promise<void>,
): Promise<string | undefined> {
  const lock = holdDataFolder(dataDir);
  const stagedDatabase = join(dataDir, `${DATABASE_FILE}.partial`);
  const stagedKey = join(dataDir, `${KEY_FILE}.partial`);
  let keptDir: string | undefined;
  try {
    const database = { fd: backup.file, start: 0, end: backup.databaseBytes - 1, autoClose: false };
    await pipeline(
      createReadStream('', { ...database, highWaterMark: 1024 * 1024 }).iterator({ destroyOnReturn: false }),
      createWriteStream(stagedDatabase, { mode: 0o600, flush: true }),
    );
    if (backup.key) writeFileSync(stagedKey, `${backup.key}\n`, { mode: 0o600, flush: true });
    requireUnused(join(dataDir, DATABASE_FILE));

    keptDir = mkdtempSync(join(dataDir, `replaced-${new Date().toISOString().slice(0, 10)}-`));
    await beforeSwap({ stagedDatabase, keptDir });
    for (const name of backup.key ? [...DATABASE_FILES, KEY_FILE] : DATABASE_FILES)
      if (existsSync(join(dataDir, name))) renameSync(join(dataDir, name), join(keptDir, name));
    if (backup.key) renameSync(stagedKey, join(dataDir, KEY_FILE));
    renameSync(stagedDatabase, join(dataDir, DATABASE_FILE));
    for (const folder of [keptDir, dataDir]) flushFolder(folder);
    return readdirSync(keptDir).length > 0 ? keptDir : undefined;
  } catch (error) {
    throw explainStorageFault(error, dataDir);
  } finally {
    for (const staged of [stagedDatabase, stagedKey]) rmSync(staged, { force: true });
    if (keptDir && readdirSync(keptDir).length === 0) rmdirSync(keptDir);
    lock.release();
  }
}

/** `gatehouse stdio` serves without holding the folder. Taking the lock also folds the log into the database. */
function requireUnused(path: string): void {
  // SQLite would delete the log beside an empty file.
  if (!statSync(path, { throwIfNoEntry: false })?.size) return;
  try {
    const lock = tryLockFile(path, 500);
    lock?.release();
    if (lock) return;
  } catch (error) {
    // A damaged database is the usual reason to restore.
    if (/^SQLITE_(NOTADB|CORRUPT)/.test(codeOf(error) ?? '')) return;
    throw error;
  }
  throw new OperatorError(
    `another program, such as "gatehouse stdio", has ${path} open. Nothing was changed. Stop it, then restore again.`,
  );
}
