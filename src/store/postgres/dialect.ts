// This Kysely dialect gives our queries the same guarantees on PostgreSQL that they have on SQLite.
import {
  type CompiledQuery,
  type DatabaseConnection,
  type Dialect,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
  type QueryResult,
  type TransactionSettings,
} from 'kysely';
import type { Connection } from './connection.js';
import type { Pool } from './pool.js';
import type { Transaction, Writers } from './writers.js';

interface Backing {
  readonly readers: Pool;
  readonly writers: Writers;
  readonly inOrder: InOrder;
}

export function createDialect(readers: Pool, writers: Writers): Dialect {
  const backing = { readers, writers, inOrder: createInOrder() };
  return {
    createAdapter: () => new PostgresAdapter(),
    createIntrospector: (db) => new PostgresIntrospector(db),
    createQueryCompiler: () => new Compiler(),
    createDriver: () => ({
      async init() {},
      acquireConnection: async () => new Session(backing),
      beginTransaction: (session, settings) => (session as Session).begin(settings),
      commitTransaction: async (session) => (session as Session).transaction?.commit(),
      rollbackTransaction: async (session) => (session as Session).transaction?.rollback(),
      releaseConnection: async (session) => (session as Session).transaction?.rollback(),
      async destroy() {},
    }),
  };
}

/** PostgreSQL's text holds neither NUL nor half a surrogate pair, and a client may send both. */
export function toStorable(value: unknown): unknown {
  return typeof value === 'string' ? value.replace(/[\0\p{Surrogate}]/gu, '\ufffd') : value;
}

class Compiler extends PostgresQueryCompiler {
  // Left untyped, a fraction or a huge number would be refused beside an integer column.
  protected override appendValue(value: unknown): void {
    super.appendValue(value);
    if (typeof value === 'number' && !Number.isSafeInteger(value)) this.append('::float8');
  }
}

/** Kysely takes this for a connection. It has a real one only during a query or a transaction. */
class Session implements DatabaseConnection {
  transaction: Transaction | undefined;
  readonly #backing: Backing;

  constructor(backing: Backing) {
    this.#backing = backing;
  }

  async begin({ accessMode }: TransactionSettings): Promise<void> {
    const { readers, writers } = this.#backing;
    this.transaction = await (accessMode === 'read only' ? beginSnapshot(readers) : writers.begin());
  }

  async executeQuery<Row>(query: CompiledQuery): Promise<QueryResult<Row>> {
    if (this.transaction) return run(this.transaction.connection, query);
    const { readers, writers, inOrder } = this.#backing;
    if (isRead(query))
      return inOrder(
        query.sql,
        readers.use((connection) => run<Row>(connection, query)),
      );
    const { connection, commit, rollback } = await writers.begin();
    try {
      const result = await run<Row>(connection, query);
      await commit();
      return result;
    } finally {
      await rollback();
    }
  }

  streamQuery(): never {
    throw new Error('the store streams no query');
  }
}

async function beginSnapshot(readers: Pool): Promise<Transaction> {
  const connection = await readers.borrow();
  let ended: Promise<void> | undefined;
  function end(): Promise<void> {
    ended ??= connection.query('rollback').then(
      () => readers.giveBack(connection),
      (error) => connection.cut(error),
    );
    return ended;
  }
  await connection.query('begin isolation level repeatable read read only').catch(async (error) => {
    await end();
    throw error;
  });
  return { connection, commit: end, rollback: end };
}

function isRead({ sql, query }: CompiledQuery): boolean {
  if (/^\s*select\b/i.test(sql)) return true;
  return query.kind === 'SelectQueryNode' && !/\((insert|update|delete) /.test(sql);
}

async function run<Row>(
  connection: Connection,
  { sql, parameters }: CompiledQuery,
): Promise<QueryResult<Row>> {
  const result = await connection.query({ text: sql, values: parameters.map(toStorable) });
  const { command, rowCount, rows = [] } = result;
  const isChange = command === 'INSERT' || command === 'UPDATE' || command === 'DELETE';
  return { rows: rows as Row[], ...(isChange && { numAffectedRows: BigInt(rowCount ?? 0) }) };
}

type InOrder = <T>(sql: string, result: Promise<T>) => Promise<T>;

/**
 * Reads run side by side, but those of one kind are answered in the order of asking, as in SQLite. So an older
 * reload never overwrites a newer one, and no request overtakes another at its first lookup.
 */
export function createInOrder(): InOrder {
  const latest = new Map<string, Promise<void>>();
  return async (sql, result) => {
    const turn = Promise.allSettled([latest.get(sql), result]).then(() => {});
    latest.set(sql, turn);
    await turn;
    if (latest.get(sql) === turn) latest.delete(sql);
    return result;
  };
}
