// The counter behind the rate limits, which counts uses of a key in windows of a minute.
import { LRUCache } from 'lru-cache';
import type { Clock } from './clock.js';

const WINDOW_MS = 60_000;

/** Counts one use of a key. Returns 0 within the limit, and otherwise the seconds until its minute ends. */
export type RateCounter = (key: string, limit: number) => number;

export interface RateCounters {
  /** Makes the counter for a limit that holds across the whole gateway. `name` is one word that no other limit has. */
  createRateCounter(name: string, maxKeys: number): RateCounter;
}

export function createRateCounter(clock: Clock, maxKeys: number): RateCounter {
  const windows = new LRUCache<string, { endsAt: number; count: number }>({ max: maxKeys });
  return (key, limit) => {
    const now = clock.monotonic();
    let window = windows.get(key);
    if (!window || window.endsAt <= now) {
      window = { endsAt: now + WINDOW_MS, count: 0 };
      windows.set(key, window);
    }
    return ++window.count <= limit ? 0 : Math.ceil((window.endsAt - now) / 1000);
  };
}
