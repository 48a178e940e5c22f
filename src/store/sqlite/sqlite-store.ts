// This module puts the SQLite store together from the parts in this folder.

import { hash } from 'node:crypto';
import { join } from 'node:path';
import type SQLite from 'better-sqlite3';
import { Kysely, SqliteDialect } from 'kysely';
import { type Clock, sleep } from '../../platform/clock.js';
import { KeyedQueue } from '../../platform/serial-queue.js';
import { DATABASE_FILE, explainStorageFault, prepareDataFolder, requireUnmoved } from '../data-folder.js';
import { createPolledEventBus } from '../event-bus.js';
import { tryLockFile } from '../file-lock.js';
import type { Store } from '../store.js';
import type { Tables } from '../tables.js';
import { trackTimeBounds } from '../time-bounds.js';
import { BusyRetryDriver, LOCK_WAIT_MS } from './busy-retry-driver.js';
import { requireDatabaseFile, watchDatabaseFiles } from './database-files.js';
import { openSQLiteFile } from './driver.js';
import { createHotStatements } from './hot-statements.js';
import { migrate } from './migrate.js';

export async function openSQLite(dataDir: string, clock: Clock): Promise<Store> {
  const sqlite = openDatabase(dataDir);
  const findOutage = watchDatabaseFiles(sqlite.name);
  const dialect = new SqliteDialect({ database: sqlite });
  dialect.createDriver = () => new BusyRetryDriver(sqlite, clock, findOutage);
  const db = new Kysely<Tables>({ dialect });
  const { stopPolling, ...events } = await createPolledEventBus(db, clock);
  const { closeHot, ...hotStatements } = createHotStatements(sqlite.name, findOutage);

  return {
    dialect: 'sqlite',
    db,
    findOutage,
    ...hotStatements,
    readTimeBounds: trackTimeBounds(db, clock),
    ...events,
    withLock: createLocks(dataDir, clock),
    async close() {
      stopPolling();
      closeHot();
      await db.destroy();
    },
  };
}

function openDatabase(dataDir: string): SQLite.Database {
  requireUnmoved(dataDir);
  prepareDataFolder(dataDir);
  const path = join(dataDir, DATABASE_FILE);
  let sqlite: SQLite.Database | undefined;
  try {
    requireDatabaseFile(dataDir);
    sqlite = openSQLiteFile(path, { fileMustExist: true, timeout: LOCK_WAIT_MS });
    sqlite.pragma('foreign_keys = on');
    migrate(sqlite, path);
    sqlite.pragma('journal_mode = wal');
    // The first read opens the log's files, which are watched from then on.
    sqlite.pragma('user_version');
    // A revocation must outlast a power cut.
    sqlite.pragma('synchronous = full');
    // What is deleted is overwritten, since the key that would decrypt it lies beside this file.
    sqlite.pragma('secure_delete = on');
    // Nothing is served yet, so opening may block. From here on the waiting is done on timers.
    sqlite.pragma('busy_timeout = 0');
    return sqlite;
  } catch (error) {
    sqlite?.close();
    throw explainStorageFault(error, path);
  }
}

const RETRY_MS = 25;

/** Only one process serves requests from a SQLite folder, so for those a queue in memory is the whole lock. */
function createLocks(dataDir: string, clock: Clock): Store['withLock'] {
  const queue = new KeyedQueue();

  async function withFile<T>(key: string, task: () => Promise<T>): Promise<T> {
    const lock = tryLockFile(join(dataDir, `${hash('sha256', key, 'hex').slice(0, 16)}.lock`), 0);
    if (lock) return task().finally(lock.release);
    await sleep(clock, RETRY_MS);
    return withFile(key, task);
  }

  return (key, task, options) =>
    queue.run(key, options?.includingCommands ? () => withFile(key, task) : task);
}
