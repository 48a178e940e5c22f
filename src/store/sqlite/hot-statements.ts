// This module runs the few SQLite statements that every call needs, without Kysely.
import { setTimeout as sleep } from 'node:timers/promises';
import type SQLite from 'better-sqlite3';
import type { Compilable } from 'kysely';
import { backoffDelay } from '../../platform/backoff.js';
import { isBusy } from '../outage.js';
import type { Store } from '../store.js';
import { BUSY_DELAYS, LOCK_WAIT_MS } from './busy-retry-driver.js';
import { openSQLiteFile } from './driver.js';

type HotStatements = Pick<Store, 'prepare' | 'prepareAppend' | 'revision'> & { closeHot(): void };

/** How often a stream of calls looks at the database's files. No command starts this fast to revoke a token. */
const RECHECK_MS = 10;

/**
 * The statements are prepared once. They have a connection of their own, so that they see only what is
 * committed, join nobody's transaction, and need not wait for the disk.
 */
export function createHotStatements(path: string, findOutage: () => Error | undefined): HotStatements {
  let opened: SQLite.Database | undefined;
  let dataVersion: SQLite.Statement<[], number> | undefined;
  let checkedUntil = 0;

  function requireFiles(): void {
    if (performance.now() < checkedUntil) return;
    const outage = findOutage();
    if (outage) throw outage;
    checkedUntil = performance.now() + RECHECK_MS;
  }

  function connect(): SQLite.Database {
    if (opened) return opened;
    opened = openSQLiteFile(path, { fileMustExist: true });
    opened.pragma('synchronous = normal');
    // Appended pages are never read again here.
    opened.pragma('cache_size = -2000');
    opened.pragma('busy_timeout = 0');
    return opened;
  }

  return {
    prepare<Row>(query: Compilable<Row>) {
      const statement = connect().prepare<[string], Row>(query.compile().sql);
      return (value: string) => whenUnlocked(() => statement.get(value));
    },
    prepareAppend(table, columns) {
      const sqlite = connect();
      const names = columns.map((column) => `"${column}"`);
      const insert = sqlite.prepare(`insert into "${table}" (${names}) values (${columns.map(() => '?')})`);
      const insertAll = sqlite.transaction((rows: readonly (readonly unknown[])[]) => {
        for (const row of rows) insert.run(...row);
      }).immediate;
      return (rows, failIfLocked) =>
        whenUnlocked(
          () => void (rows.length === 1 ? insert.run(rows[0]) : insertAll(rows)),
          failIfLocked ? 0 : LOCK_WAIT_MS,
        );
    },
    revision: () =>
      whenUnlocked(() => {
        requireFiles();
        dataVersion ??= connect().prepare<[], number>('pragma data_version').pluck();
        return dataVersion.get() as number;
      }),
    closeHot: () => void opened?.close(),
  };
}

/** SQLite's own waiting would stop the event loop, and with it a transaction of ours that holds the lock. */
async function whenUnlocked<T>(run: () => T, waitMs = LOCK_WAIT_MS): Promise<T> {
  for (let failures = 0, waited = 0; ; failures++) {
    try {
      return run();
    } catch (error) {
      if (!isBusy(error) || waited >= waitMs) throw error;
    }
    const delay = backoffDelay(failures, BUSY_DELAYS);
    await sleep(delay);
    waited += delay;
  }
}
