import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import { dialectOf } from './dialect-of.js';
import { LOCK_WAIT_MS, LONGEST_PAUSE_MS } from './patient-driver.js';
import type { Database } from './store.js';
import type { Tables } from './tables.js';

const REWRITE_MS = 10 * 60_000;

/** Rewrites the tables, and on SQLite the whole file, so that no earlier value of a row is left in them. */
export async function scrubTables(
  db: Database,
  databaseUrl: string | undefined,
  tables: readonly (keyof Tables)[],
): Promise<void> {
  if (databaseUrl) return vacuumPostgres(databaseUrl, tables);
  await sql`vacuum`.execute(db);
  for (let waited = 0; !(await tryEmptyLog(db)); waited += LONGEST_PAUSE_MS) {
    if (waited >= LOCK_WAIT_MS) throw new Error('another process keeps the database busy');
    await sleep(LONGEST_PAUSE_MS);
  }
}

/** SQLite's write-ahead log keeps earlier versions of pages. False if another process is still using it. */
export async function tryEmptyLog(db: Database): Promise<boolean> {
  if (dialectOf(db) !== 'sqlite') return true;
  const { rows } = await sql<{ busy: number }>`pragma wal_checkpoint(truncate)`.execute(db);
  return rows[0]?.busy === 0;
}

/** On a connection of its own, because the store's writes are transactions and have a time limit. */
async function vacuumPostgres(url: string, tables: readonly string[]): Promise<void> {
  const { Connection } = await import('./postgres/connection.js');
  const setup = `set statement_timeout = ${REWRITE_MS}`;
  const connection = new Connection({ url, setup, silenceMs: REWRITE_MS, onEnd() {} });
  try {
    // The planner's statistics hold samples of each column too.
    await connection.query(`vacuum (full, analyze) ${tables.map((table) => `"${table}"`).join(', ')}`);
  } finally {
    connection.cut(new Error('done'));
  }
}
