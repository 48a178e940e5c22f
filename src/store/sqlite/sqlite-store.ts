// This module puts the SQLite store together from the parts in this folder.
import { join } from 'node:path';
import SQLite from 'better-sqlite3';
import { Kysely, SqliteDialect } from 'kysely';
import type { Clock } from '../../platform/clock.js';
import { DATABASE_FILE, explainStorageFault, prepareDataFolder, requireUnmoved } from '../data-folder.js';
import { createPolledEventBus } from '../event-bus.js';
import type { Store } from '../store.js';
import type { Tables } from '../tables.js';
import { trackTimeBounds } from '../time-bounds.js';
import { BusyRetryDriver, LOCK_WAIT_MS } from './busy-retry-driver.js';
import { requireDatabaseFile, watchDatabaseFiles } from './database-files.js';
import { createHotStatements } from './hot-statements.js';
import { createLocks } from './locks.js';
import { migrate } from './migrate.js';

export async function openSQLite(dataDir: string, clock: Clock): Promise<Store> {
  const sqlite = openDatabase(dataDir);
  const findOutage = watchDatabaseFiles(sqlite.name);
  const dialect = new SqliteDialect({ database: sqlite });
  dialect.createDriver = () => new BusyRetryDriver(sqlite, clock, findOutage);
  const db = new Kysely<Tables>({ dialect });
  const events = await createPolledEventBus(db, clock);
  const { closeHot, ...hotStatements } = createHotStatements(sqlite.name, findOutage);

  return {
    dialect: 'sqlite',
    db,
    findOutage,
    ...hotStatements,
    readTimeBounds: trackTimeBounds(db, clock),
    transact: events.transact,
    publish: events.publish,
    subscribe: events.subscribe,
    withLock: createLocks(dataDir, clock),
    async close() {
      events.stop();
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
    sqlite = new SQLite(path, { fileMustExist: true, timeout: LOCK_WAIT_MS });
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
