import { sql } from 'kysely';
import { isDataFolderHeld } from './data-folder.js';
import type { Store } from './store.js';

/** The first half of the lock that each replica holds. See `replicas/line.ts`. */
export const PRESENCE = 0x67617465;

/** The rest of a PostgreSQL query, with one row for each running replica. */
export const FROM_PRESENT_REPLICAS = `from pg_locks
  where locktype = 'advisory' and classid = ${PRESENCE} and objsubid = 2 and granted
    and database = (select oid from pg_database where datname = current_database())`;

/** How many `serve` processes are running on this store. */
export async function countServes(store: Store, dataDir: string): Promise<number> {
  return (await listServes(store, dataDir)).length;
}

/** The replica id of each. The one `serve` of a SQLite store has none, and is ''. */
export async function listServes({ dialect, db }: Store, dataDir: string): Promise<string[]> {
  if (dialect === 'sqlite') return isDataFolderHeld(dataDir) ? [''] : [];
  const { rows } = await sql<{
    id: string;
  }>`select objid::text as id ${sql.raw(FROM_PRESENT_REPLICAS)}`.execute(db);
  return rows.map(({ id }) => id);
}
