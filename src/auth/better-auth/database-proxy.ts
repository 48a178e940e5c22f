// better-auth opens no transaction of its own, so this proxy sends its queries into one of ours.
import { type CompiledQuery, type DatabaseConnection, DummyDriver, Kysely, SqliteIntrospector } from 'kysely';
import type { Database } from '../../store/store.js';

interface DatabaseProxy {
  /** better-auth is given this database, and keeps it for its lifetime. */
  readonly db: Kysely<unknown>;
  /**
   * Sends the queries of `step` into `transaction`. The store has one transaction at a time, so steps never overlap.
   */
  inTransaction<T>(transaction: Database, step: () => Promise<T>): Promise<T>;
}

export function createDatabaseProxy(store: Database): DatabaseProxy {
  let active: { transaction: Database; fault?: unknown } | undefined;

  const driver = new DummyDriver();
  driver.acquireConnection = async (): Promise<DatabaseConnection> => ({
    async executeQuery<Row>(query: CompiledQuery) {
      const current = active;
      try {
        return await (current?.transaction ?? store).executeQuery<Row>(query as CompiledQuery<Row>);
      } catch (error) {
        if (current) current.fault ??= error;
        throw error;
      }
    },
    streamQuery() {
      throw new Error('better-auth streams no query');
    },
  });

  return {
    db: new Kysely({
      dialect: {
        createDriver: () => driver,
        createAdapter: () => store.getExecutor().adapter,
        createQueryCompiler: () => store.getExecutor(),
        createIntrospector: (db) => new SqliteIntrospector(db),
      },
    }),
    async inTransaction(transaction, step) {
      const current: typeof active = { transaction };
      active = current;
      const [outcome] = await Promise.allSettled([step()]);
      active = undefined;
      // Whatever better-auth made of a fault in the store, it is not the client's mistake.
      if (current.fault) throw current.fault;
      if (outcome.status === 'rejected') throw outcome.reason;
      return outcome.value;
    },
  };
}
