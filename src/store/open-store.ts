// This module opens the store: a SQLite file in the data folder, or a PostgreSQL database.
import type { Clock } from '../platform/clock.js';
import { openSQLite } from './sqlite/sqlite-store.js';
import type { Store } from './store.js';

/** With a `databaseUrl` the store is in PostgreSQL, and the data folder is not touched. */
export async function openStore(dataDir: string, clock: Clock, databaseUrl?: string): Promise<Store> {
  if (databaseUrl) return (await import('./postgres/postgres-store.js')).openPostgres(databaseUrl, clock);
  return openSQLite(dataDir, clock);
}
