// This module implements the store's named locks for PostgreSQL.
import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Backoff } from '../../platform/backoff.js';
import { KeyedQueue } from '../../platform/serial-queue.js';
import { LOCK_TIMEOUT } from '../outage.js';
import type { Store } from '../store.js';
import type { Channel } from './channel.js';
import type { Connection } from './connection.js';

const RETRY_DELAYS = { firstMs: 2, longestMs: 50 };
const WAIT_MS = 60_000;

interface Locks {
  readonly withLock: Store['withLock'];
  /** Throws while a task runs whose lock has gone with its session, since another replica may have that by now. */
  checkFence(): void;
}

/** These are advisory locks on the channel's session. They are polled, so that waiting for one takes no connection. */
export function createLocks(channel: Channel): Locks {
  const queue = new KeyedQueue();
  const fenced = new Set<{ readonly connection: Connection }>();

  async function acquire(id: string): Promise<Connection> {
    const deadline = performance.now() + WAIT_MS;
    const backoff = new Backoff(RETRY_DELAYS);
    while (performance.now() < deadline) {
      const connection = channel.connect();
      const { rows } = await connection.query({
        text: 'select pg_try_advisory_lock($1) as won',
        values: [id],
      });
      if (rows[0]?.won) return connection;
      await sleep(backoff.next());
    }
    throw Object.assign(new Error('another process has held a lock for a minute'), { code: LOCK_TIMEOUT });
  }

  return {
    withLock: (key, task, options) =>
      queue.run(key, async () => {
        const id = String(hash('sha256', key, 'buffer').readBigInt64BE());
        const held = { connection: await acquire(id) };
        // Such a task fetches something that cannot be had again, so it may save that even without its lock.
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
