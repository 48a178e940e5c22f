// This module moves a SQLite store into an empty PostgreSQL database, for `gatehouse migrate-store`.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import type { Clock } from '../../platform/clock.js';
import { codeOf, OperatorError } from '../../platform/operator-error.js';
import {
  DATABASE_FILE,
  explainStorageFault,
  holdDataFolder,
  isDataFolderHeld,
  markMoved,
  requireUnmoved,
} from '../data-folder.js';
import { describeDatabase, explainDatabaseFault } from '../database-url.js';
import { openStore } from '../open-store.js';
import { LOCK_WAIT_MS } from '../sqlite/busy-retry-driver.js';
import { openSQLiteFile } from '../sqlite/driver.js';
import type { Database } from '../store.js';
import { copyTables } from './copy-tables.js';

/** Moves all of a SQLite store or none of it, and gives each table's count of rows. The file keeps its rows. */
export async function moveStore(dataDir: string, url: string, clock: Clock): Promise<Map<string, number>> {
  const place = describeDatabase(url);
  const path = join(dataDir, DATABASE_FILE);
  if (!statSync(path, { throwIfNoEntry: false })?.size) {
    throw new OperatorError(
      `there is no database in ${dataDir}. Give the same --config or --data-dir as "gatehouse serve" has.`,
    );
  }
  if (isDataFolderHeld(dataDir)) {
    throw new OperatorError(
      `a gateway is running on the data folder ${dataDir}. Nothing was moved. Stop it, then try again.`,
    );
  }
  requireUnmoved(dataDir);
  const stops: (() => unknown)[] = [holdDataFolder(dataDir).release];
  try {
    // Brings it to this release's format.
    await (await openStore(dataDir, clock)).close();
    const target = await openStore(dataDir, clock, url);
    stops.push(target.close);
    const source = openSQLiteFile(path, { fileMustExist: true, timeout: LOCK_WAIT_MS });
    stops.push(() => source.close());
    // Keeps commands from writing what the copy would lack.
    source.exec('begin immediate');
    const counts = await target.db.transaction().execute(async (db) => {
      // Counting a large table's rows in SQLite may take longer than a writer is allowed to pause.
      await sql`set local idle_in_transaction_session_timeout = '10min'`.execute(db);
      await requireUnused(db, place);
      return copyTables(source, db);
    });
    markMoved(dataDir, place);
    // Only for the planner, which would otherwise take every table for empty until the server's own turn.
    await sql`analyze`.execute(target.db).catch(() => {});
    return counts;
  } catch (error) {
    const isLocal = /^(SQLITE_|EACCES|ENOSPC)/.test(codeOf(error) ?? '');
    throw isLocal ? explainStorageFault(error, path) : explainDatabaseFault(error, url);
  } finally {
    for (const stop of stops.reverse()) await stop();
  }
}

/** Every `serve` leaves a setting, and every command that changes something an entry. */
async function requireUnused(db: Database, place: string): Promise<void> {
  for (const table of ['settings', 'auditEntries', 'oauthClient'] as const) {
    if (await db.selectFrom(table).select(sql.lit(1).as('one')).limit(1).executeTakeFirst())
      throw new OperatorError(
        `${place} already holds a gateway's data. Nothing was moved. Name an empty database.`,
      );
  }
}
