// This module tells which `serve` processes are running on a store, and where a local one listens.

import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import {
  explainStorageFault,
  isDataFolderHeld,
  prepareDataFolder,
  REPLICA_LOCK_FILE,
} from './data-folder.js';
import { isFileLocked, tryLockFile } from './file-lock.js';
import type { Store } from './store.js';

/** What one `serve` knows of the others on its store. */
export interface Presence {
  /** This process's id, for as long as it lives. */
  readonly id: string;
  /** Lists the others as of the last second. The list is empty while the database is out of reach. */
  list(): string[];
  /** Asks the database, and rejects if that is out of reach. */
  isPresent(id: string): Promise<boolean>;
}

/** A SQLite store has one `serve` at most, which needs no id. */
export const SOLE_PRESENCE: Presence = { id: '', list: () => [], isPresent: async () => false };

/** The first half of the lock that each replica holds. Its id is the second half. */
export const PRESENCE = 0x67617465;

/** The rest of a PostgreSQL query, with one row for each running replica. */
export const FROM_PRESENT_REPLICAS = `from pg_locks
  where locktype = 'advisory' and classid = ${PRESENCE} and objsubid = 2 and granted
    and database = (select oid from pg_database where datname = current_database())`;

/** Lists the ids of the `serve` processes that are running on this store. */
export async function listServes({ dialect, db }: Store, dataDir: string): Promise<string[]> {
  if (dialect === 'sqlite') return isDataFolderHeld(dataDir) ? [''] : [];
  const query = sql<{ id: string }>`select objid::text as id ${sql.raw(FROM_PRESENT_REPLICAS)}`;
  return (await query.execute(db)).rows.map(({ id }) => id);
}

const ADDRESS_FILE = 'replica.address';

/**
 * Tells this machine's commands where a replica listens, since an address in the database may be another
 * machine's. Of replicas that share a data folder, the first one does. Returns the way to stop.
 */
export function recordLocalReplica(dataDir: string, listening: string): () => void {
  prepareDataFolder(dataDir);
  const path = join(dataDir, ADDRESS_FILE);
  try {
    const lock = tryLockFile(join(dataDir, REPLICA_LOCK_FILE), 50);
    if (!lock) return () => {};
    writeFileSync(path, listening, { mode: 0o600 });
    return () => {
      rmSync(path, { force: true });
      lock.release();
    };
  } catch (error) {
    throw explainStorageFault(error, dataDir);
  }
}

export function findLocalReplica(dataDir: string): string | undefined {
  try {
    return isFileLocked(join(dataDir, REPLICA_LOCK_FILE))
      ? readFileSync(join(dataDir, ADDRESS_FILE), 'utf8')
      : undefined;
  } catch {
    // It is just starting or stopping.
    return undefined;
  }
}
