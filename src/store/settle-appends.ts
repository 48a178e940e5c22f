import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import { dialectOf } from './dialect-of.js';
import { LOCK_TIMEOUT } from './outage.js';
import type { Database } from './store.js';
import type { Tables } from './tables.js';

const WAIT_MS = 10_000;
const PAUSE_MS = 5;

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

  const deadline = performance.now() + WAIT_MS;
  for (let writers = await listWriters(); writers.length > 0; ) {
    if (performance.now() > deadline)
      throw Object.assign(new Error(`another program keeps writing to ${table}`), { code: LOCK_TIMEOUT });
    await sleep(PAUSE_MS);
    const current = await listWriters();
    writers = writers.filter((id) => current.includes(id));
  }
}
