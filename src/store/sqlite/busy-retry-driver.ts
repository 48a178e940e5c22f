// This Kysely driver retries a query while another process has the SQLite file locked.
import type SQLite from 'better-sqlite3';
import { CompiledQuery, type DatabaseConnection, type QueryResult, SqliteDriver } from 'kysely';
import { backoffDelay } from '../../platform/backoff.js';
import { type Clock, sleep } from '../../platform/clock.js';
import { isBusy } from '../outage.js';

/** How long a write waits for another process's lock. */
export const LOCK_WAIT_MS = 5000;

export const BUSY_DELAYS = { firstMs: 1, longestMs: 50 };

/** It waits on a timer, because SQLite's own wait would stop the event loop. */
export class BusyRetryDriver extends SqliteDriver {
  readonly #sqlite: SQLite.Database;
  readonly #clock: Clock;
  readonly #findOutage: () => Error | undefined;
  #connection: DatabaseConnection | undefined;

  constructor(sqlite: SQLite.Database, clock: Clock, findOutage: () => Error | undefined) {
    super({ database: sqlite });
    this.#sqlite = sqlite;
    this.#clock = clock;
    this.#findOutage = findOutage;
  }

  override async acquireConnection(): Promise<DatabaseConnection> {
    const outage = this.#findOutage();
    if (outage) throw outage;
    const plain = await super.acquireConnection();
    this.#connection ??= {
      executeQuery: (query) => this.#execute(plain, query),
      streamQuery: (query, chunkSize) => plain.streamQuery(query, chunkSize),
    };
    return this.#connection;
  }

  // A transaction that reads first and writes later fails outright if another process wrote in between.
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw('begin immediate'));
  }

  async #execute<Row>(plain: DatabaseConnection, query: CompiledQuery): Promise<QueryResult<Row>> {
    const deadline = this.#clock.monotonic() + LOCK_WAIT_MS;
    for (let failures = 0; ; failures++) {
      try {
        return await plain.executeQuery<Row>(query);
      } catch (error) {
        if (!isBusy(error) || this.#sqlite.inTransaction || this.#clock.monotonic() >= deadline) throw error;
      }
      // Others have the connection meanwhile, so reads go on and waits do not add up.
      await super.releaseConnection();
      await sleep(this.#clock, backoffDelay(failures, BUSY_DELAYS));
      await super.acquireConnection();
    }
  }
}
