// This module implements the store's named locks for PostgreSQL.
import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOCK_TIMEOUT } from '../outage.js';
import { createQueues } from '../sqlite/locks.js';
import type { Store } from '../store.js';
import type { Channel } from './channel.js';
import type { Connection } from './connection.js';

const LONGEST_PAUSE_MS = 50;
const WAIT_MS = 60_000;

export interface Locks {
  readonly withLock: Store['withLock'];
  /** Throws while a task runs whose lock has gone with its session, since another replica may have that by now. */
  checkFence(): void;
}

/** Advisory locks, all on the channel's session. They are tried and not waited for, so none takes a connection. */
export function createLocks(channel: Channel): Locks {
  const inTurn = createQueues();
  const fenced = new Set<{ readonly connection: Connection }>();

  async function acquire(id: string): Promise<Connection> {
    const deadline = performance.now() + WAIT_MS;
    for (let pause = 2; performance.now() < deadline; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      const connection = channel.connect();
      const { rows } = await connection.query({
        text: 'select pg_try_advisory_lock($1) as won',
        values: [id],
      });
      if (rows[0]?.won) return connection;
      await sleep(pause);
    }
    throw Object.assign(new Error('another process has held a lock for a minute'), { code: LOCK_TIMEOUT });
  }

  return {
    withLock: (key, task, options) =>
      inTurn(key, async () => {
        const id = String(hash('sha256', key, 'buffer').readBigInt64BE());
        const held = { connection: await acquire(id) };
        // Such a task waits on another's server, and what it gets there cannot be had again, so it may still save.
        if (!options?.includingCommands) fenced.add(held);
        try {
          return await task();
        } finally {
          fenced.delete(held);
          held.connection
            .query({ text: 'select pg_advisory_unlock($1)', values: [id] })
            .catch((error) => held.connection.cut(error));
        }
      }),
    checkFence() {
      for (const { connection } of fenced) if (connection.fault) throw connection.fault;
    },
  };
}
