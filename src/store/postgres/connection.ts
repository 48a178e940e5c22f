// This is one PostgreSQL session, which gives up on a server that has gone silent.
import type { Socket } from 'node:net';
import pg from 'pg';
import { codeOf, messageOf } from '../../platform/operator-error.js';
import { SerialQueue } from '../../platform/serial-queue.js';
import { toDriverURL } from '../database-url.js';
import { UNREACHABLE } from '../outage.js';

type Statement = string | pg.QueryConfig<unknown[]>;

/** Time is counted in ticks of one timer, so that a query needs none of its own and a stalled process blames nobody. */
export const TICK_MS = 250;

const DIAL_MS = 5000;

/** The server's idle timeouts do not run while it waits to send a result, or for the rest of a statement. */
const WATCH_PEER =
  'set tcp_user_timeout = 15000; set tcp_keepalives_idle = 10; set tcp_keepalives_interval = 2';

const { INT8, NUMERIC } = pg.types.builtins;

/** Large numbers are parsed as SQLite gives them. */
const TYPES: pg.CustomTypesConfig = {
  getTypeParser: (oid, format) =>
    oid === INT8 || oid === NUMERIC ? Number : pg.types.getTypeParser(oid, format),
};

interface ConnectionOptions {
  readonly url: string;
  /** Run before the first query. */
  readonly setup: string;
  /** How long a query may go unanswered before the connection is given up. */
  readonly silenceMs: number;
  onNotification?(channel: string): void;
  /** Called once, however it ends. */
  onEnd(fault: Error): void;
}

/** A connection runs one query at a time, and once it has ended every query fails with the reason. */
export class Connection {
  fault: Error | undefined;
  readonly #options: ConnectionOptions;
  readonly #queue = new SerialQueue();
  #client: pg.Client | undefined;
  #pending = 0;
  #isDialling = true;
  #quietMs = 0;
  #bytesRead = 0;

  constructor(options: ConnectionOptions) {
    this.#options = options;
    const dialled = this.#dial().catch((error) => this.cut(error));
    void this.#queue.run(() => dialled);
  }

  /** How long it has had nothing to do. */
  get idleMs(): number {
    return this.#pending === 0 ? this.#quietMs : 0;
  }

  async query<Row extends pg.QueryResultRow>(statement: Statement): Promise<pg.QueryResult<Row>> {
    if (this.#pending++ === 0) this.#quietMs = 0;
    const run = () =>
      this.fault || !this.#client ? Promise.reject(this.fault) : this.#client.query<Row>(statement);
    try {
      return await this.#queue.run(run);
    } catch (error) {
      // These codes mean that the connection is lost, or that the server is going away.
      if (!(error instanceof pg.DatabaseError) || /^(08|57P|25P03)/.test(error.code ?? '')) this.cut(error);
      throw this.fault ?? error;
    } finally {
      this.#pending--;
      this.#quietMs = 0;
    }
  }

  tick(): void {
    // A large result that is still arriving is no silence.
    const { bytesRead = 0 } = (this.#client?.connection.stream ?? {}) as Partial<Socket>;
    if (bytesRead !== this.#bytesRead) this.#quietMs = 0;
    this.#bytesRead = bytesRead;
    this.#quietMs += TICK_MS;
    const limit = this.#isDialling ? DIAL_MS : this.#options.silenceMs;
    if (this.#pending > 0 && this.#quietMs > limit) this.cut(new Error(`no answer in ${limit / 1000} s`));
  }

  /** Ends it at once. The server rolls back what was open, and frees its locks. */
  cut(cause: unknown): void {
    if (this.fault) return;
    this.fault = toUnreachable(cause);
    // An orderly close keeps a line out of the server's log. Its answer is not waited for.
    if (this.#pending === 0 && !this.#isDialling) this.#client?.end().catch(() => {});
    this.#client?.connection.stream.destroy();
    this.#options.onEnd(this.fault);
  }

  async #dial(): Promise<void> {
    const options = this.#options;
    // The client is made here, because it reads the certificates that the URL names, and may throw.
    this.#client = new pg.Client({
      connectionString: toDriverURL(options.url),
      fallback_application_name: 'gatehouse',
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
      types: TYPES,
    });
    this.#client.on('error', (error) => this.cut(error));
    this.#client.on('notification', ({ channel }) => options.onNotification?.(channel));
    await this.#client.connect();
    await this.#client.query(`${WATCH_PEER}; ${options.setup}`);
    this.#isDialling = false;
    this.#quietMs = 0;
  }
}

function toUnreachable(cause: unknown): Error {
  if (codeOf(cause) === UNREACHABLE) return cause as Error;
  // A name with several addresses fails with an empty message.
  const reason = messageOf(cause) || codeOf(cause);
  return Object.assign(new Error(`the database is out of reach (${reason})`, { cause }), {
    code: UNREACHABLE,
  });
}
