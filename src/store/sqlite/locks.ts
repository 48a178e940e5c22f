// This module implements the store's named locks for SQLite.
import { hash } from 'node:crypto';
import { join } from 'node:path';
import { type Clock, sleep } from '../../platform/clock.js';
import { KeyedQueue } from '../../platform/serial-queue.js';
import { tryLockFile } from '../file-lock.js';
import type { Store } from '../store.js';

const RETRY_MS = 25;

/** Only one process serves requests from a SQLite folder, so for those a queue in memory is the whole lock. */
export function createLocks(dataDir: string, clock: Clock): Store['withLock'] {
  const queue = new KeyedQueue();

  async function withFile<T>(key: string, task: () => Promise<T>): Promise<T> {
    const lock = tryLockFile(join(dataDir, `${hash('sha256', key, 'hex').slice(0, 16)}.lock`), 0);
    if (lock) return task().finally(lock.release);
    await sleep(clock, RETRY_MS);
    return withFile(key, task);
  }

  return (key, task, options) =>
    queue.run(key, options?.includingCommands ? () => withFile(key, task) : task);
}
