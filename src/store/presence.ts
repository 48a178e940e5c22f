import { sql } from 'kysely';
import { isDataFolderHeld } from './data-folder.js';
import type { Store } from './store.js';

/** The first half of the lock that each replica holds. See `replicas/line.ts`. */
export const PRESENCE = 0x67617465;

/** How many `serve` processes are running on this store. */
export async function countServes({ dialect, db }: Store, dataDir: string): Promise<number> {
  if (dialect === 'sqlite') return isDataFolderHeld(dataDir) ? 1 : 0;
  const { rows } = await sql`select 1 from pg_locks
    where locktype = 'advisory' and classid = ${sql.lit(PRESENCE)} and objsubid = 2 and granted
      and database = (select oid from pg_database where datname = current_database())`.execute(db);
  return rows.length;
}
