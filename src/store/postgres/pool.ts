// This is a pool of PostgreSQL connections.
import { Connection } from './connection.js';

const STATEMENT_MS = 30_000;
const IDLE_MS = 30_000;

/** A process that hangs in a transaction loses its session after this long, and with that the writers' lock. */
export const HUNG_MS = 5000;

const SETUP = `set statement_timeout = ${STATEMENT_MS}; set idle_in_transaction_session_timeout = ${HUNG_MS};
  set idle_session_timeout = ${2 * IDLE_MS}; set tcp_user_timeout = ${HUNG_MS}; set jit = off;
  set default_transaction_isolation = 'read committed'`;

/** Unlike the driver's own pool, this one can fail all who use or await one when the database is lost. */
export class Pool {
  readonly #url: string;
  readonly #size: number;
  readonly #all = new Set<Connection>();
  #idle: Connection[] = [];
  readonly #waiting: { resolve(connection: Connection): void; reject(fault: Error): void }[] = [];
  #fault: Error | undefined;

  constructor(url: string, size: number) {
    this.#url = url;
    this.#size = size;
  }

  async borrow(): Promise<Connection> {
    if (this.#fault) throw this.#fault;
    const connection = this.#idle.pop() ?? (this.#all.size < this.#size ? this.#dial() : undefined);
    return connection ?? new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
  }

  giveBack(connection: Connection): void {
    if (connection.fault) return;
    const next = this.#waiting.shift();
    if (next) next.resolve(connection);
    else this.#idle.push(connection);
  }

  async use<T>(task: (connection: Connection) => Promise<T>): Promise<T> {
    const connection = await this.borrow();
    try {
      return await task(connection);
    } finally {
      this.giveBack(connection);
    }
  }

  tick(): void {
    for (const connection of this.#all) connection.tick();
    for (const connection of this.#idle) if (connection.idleMs > IDLE_MS) connection.cut(new Error('idle'));
  }

  /** Fails everything, now and until it is called with no fault. */
  setFault(fault: Error | undefined): void {
    this.#fault = fault;
    if (!fault) return;
    for (const { reject } of this.#waiting.splice(0)) reject(fault);
    for (const connection of this.#all) connection.cut(fault);
  }

  #dial(): Connection {
    const connection: Connection = new Connection({
      url: this.#url,
      setup: SETUP,
      silenceMs: STATEMENT_MS + 5000,
      onEnd: () => {
        this.#all.delete(connection);
        this.#idle = this.#idle.filter((other) => other !== connection);
        this.#waiting.shift()?.resolve(this.#dial());
      },
    });
    this.#all.add(connection);
    return connection;
  }
}
