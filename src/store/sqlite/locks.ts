// This module implements the store's named locks for SQLite.
import { hash } from 'node:crypto';
import { join } from 'node:path';
import type { Clock } from '../../platform/clock.js';
import { tryLockFile } from '../file-lock.js';
import type { Store } from '../store.js';

const RETRY_MS = 25;

/** Only one process serves requests from a SQLite folder, so for those a queue in memory is the whole lock. */
export function createLocks(dataDir: string, clock: Clock): Store['withLock'] {
  const inTurn = createQueues();

  async function withFile<T>(key: string, task: () => Promise<T>): Promise<T> {
    const lock = tryLockFile(join(dataDir, `${hash('sha256', key, 'hex').slice(0, 16)}.lock`), 0);
    if (lock) return task().finally(lock.release);
    await new Promise<void>((resolve) => clock.after(RETRY_MS, resolve));
    return withFile(key, task);
  }

  return (key, task, options) => inTurn(key, options?.includingCommands ? () => withFile(key, task) : task);
}

/** Runs one task at a time for each key, within this process. */
export function createQueues(): <T>(key: string, run: () => Promise<T>) => Promise<T> {
  const queues = new Map<string, Promise<unknown>>();
  return async (key, run) => {
    const turn = (queues.get(key) ?? Promise.resolve()).then(run, run);
    queues.set(key, turn);
    try {
      return await turn;
    } finally {
      if (queues.get(key) === turn) queues.delete(key);
    }
  };
}
