// This module begins write transactions, one at a time among all processes.
import { SerialQueue } from '../../platform/serial-queue.js';
import { CHANGES } from './channel.js';
import type { Connection } from './connection.js';
import { HUNG_MS, type Pool } from './pool.js';

/** The advisory lock that every writer takes. */
export const WRITERS_LOCK = 0x67617465;

/** Long enough for the server to end a process that hangs with the lock. */
const LOCK_WAIT_MS = HUNG_MS + 2000;

const COMMIT = `select pg_notify('${CHANGES}', '') where pg_current_xact_id_if_assigned() is not null; commit`;

export interface Transaction {
  readonly connection: Connection;
  commit(): Promise<void>;
  /** Never fails, and does nothing after a commit. */
  rollback(): Promise<void>;
}

interface WritersOptions {
  readonly pool: Pool;
  /** Throws where this process must not commit. */
  checkFence(): void;
  onCommit(): void;
}

export interface Writers {
  begin(): Promise<Transaction>;
  /** Resolves when those who are queued now have had their turn. */
  settled(): Promise<void>;
}

/** As in SQLite, one transaction writes at a time. Ours queue here first, so that waiting takes no connection. */
export function createWriters({ pool, checkFence, onCommit }: WritersOptions): Writers {
  const queue = new SerialQueue();
  let lastLockedAt = 0;

  async function begin(): Promise<Transaction> {
    const queuedAt = performance.now();
    const release = await queue.acquire();
    const connection = await pool.borrow().catch((error) => {
      release();
      throw error;
    });

    let isOver = false;
    function finish(): void {
      isOver = true;
      pool.giveBack(connection);
      release();
    }
    async function rollback(): Promise<void> {
      if (isOver) return;
      await connection.query('rollback').catch((error) => connection.cut(error));
      finish();
    }
    async function commit(): Promise<void> {
      checkFence();
      // A commit whose answer is lost may have happened.
      await connection.query(COMMIT).finally(onCommit);
      finish();
    }

    // Waits for a lock that is stuck do not add up along the queue.
    const waitedMs = performance.now() - Math.max(queuedAt, lastLockedAt);
    const waitMs = Math.max(1, Math.round(LOCK_WAIT_MS - waitedMs));
    try {
      await connection.query(`begin; set local lock_timeout = ${waitMs};
        select pg_advisory_xact_lock(${WRITERS_LOCK}); set local lock_timeout = ${LOCK_WAIT_MS}`);
    } catch (error) {
      await rollback();
      throw error;
    }
    lastLockedAt = performance.now();
    return { connection, commit, rollback };
  }

  return { begin, settled: () => queue.idle() };
}
