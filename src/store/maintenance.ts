// These are tools for background work on the store: running it in slices, erasing deleted data, and waiting for
// appends.
import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import { pauseForCalls } from '../platform/clock.js';
import { LOCK_TIMEOUT } from './outage.js';
import { BUSY_DELAYS, LOCK_WAIT_MS } from './sqlite/busy-retry-driver.js';
import { type Database, dialectOf } from './store.js';
import type { Tables } from './tables.js';

/** SQLite blocks the process while it works, so long upkeep runs a slice at a time. `slice` says whether more is left. */
export async function inSlices(
  signal: AbortSignal | undefined,
  slice: () => Promise<boolean>,
): Promise<void> {
  while (!signal?.aborted && (await slice())) await pauseForCalls();
}

const REWRITE_MS = 10 * 60_000;

/** Rewrites the tables, and on SQLite the whole file, so that no earlier value of a row is left in them. */
export async function scrubTables(
  db: Database,
  databaseUrl: string | undefined,
  tables: readonly (keyof Tables)[],
): Promise<void> {
  if (databaseUrl) return vacuumPostgres(databaseUrl, tables);
  await sql`vacuum`.execute(db);
  for (let waited = 0; !(await tryEmptyLog(db)); waited += BUSY_DELAYS.longestMs) {
    if (waited >= LOCK_WAIT_MS) throw new Error('another process keeps the database busy');
    await sleep(BUSY_DELAYS.longestMs);
  }
}

/** SQLite's write-ahead log keeps earlier versions of pages. This returns false if another process is still using it. */
export async function tryEmptyLog(db: Database): Promise<boolean> {
  if (dialectOf(db) !== 'sqlite') return true;
  const { rows } = await sql<{ busy: number }>`pragma wal_checkpoint(truncate)`.execute(db);
  return rows[0]?.busy === 0;
}

/** This takes a connection of its own, because the store's writes are transactions and have a time limit. */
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

const APPENDS_WAIT_MS = 10_000;
const APPENDS_POLL_MS = 5;

/**
 * Waits for the writes to a table that are under way, without holding up new ones. On PostgreSQL ids commit out
 * of order; after this, no row can appear below an id that was seen before it.
 */
export async function settleAppends(db: Database, table: keyof Tables): Promise<void> {
  if (dialectOf(db) === 'sqlite') return;
  async function listWriters(): Promise<string[]> {
    const { rows } = await sql<{ id: string }>`select virtualtransaction as id from pg_locks
      where relation = ${`"${table}"`}::regclass and mode = 'RowExclusiveLock' and granted and pid <> pg_backend_pid()
        and database = (select oid from pg_database where datname = current_database())`.execute(db);
    return rows.map(({ id }) => id);
  }

  const deadline = performance.now() + APPENDS_WAIT_MS;
  for (let writers = await listWriters(); writers.length > 0; ) {
    if (performance.now() > deadline)
      throw Object.assign(new Error(`another program keeps writing to ${table}`), { code: LOCK_TIMEOUT });
    await sleep(APPENDS_POLL_MS);
    const current = await listWriters();
    writers = writers.filter((id) => current.includes(id));
  }
}
