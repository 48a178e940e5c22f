import { PostgresAdapter } from 'kysely';
import type { Database, Dialect } from './store.js';

/** For code that has a database or a transaction, and no store. */
export function dialectOf(db: Database): Dialect {
  return db.getExecutor().adapter instanceof PostgresAdapter ? 'postgres' : 'sqlite';
}
