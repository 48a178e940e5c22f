// The scheduler of background maintenance, such as pruning old rows.

import type { Clock } from './clock.js';
import { SerialQueue } from './serial-queue.js';

const UPKEEP_MS = 60_000;

export interface Upkeep {
  runNow(): void;
  /** Aborts the task, and waits only until it notices that. */
  stop(): Promise<void>;
}

/** Runs a task every minute, in the background and never twice at once. */
export function startUpkeep(
  clock: Clock,
  task: (signal: AbortSignal) => Promise<void>,
  onFault: (error: unknown) => void,
): Upkeep {
  const stopping = new AbortController();
  const queue = new SerialQueue();
  const runNow = queue.coalesce(async () => {
    try {
      if (!stopping.signal.aborted) await task(stopping.signal);
    } catch (error) {
      onFault(error);
    }
  });

  const timer = clock.every(UPKEEP_MS, runNow);
  return {
    runNow,
    stop() {
      timer.stop();
      stopping.abort();
      return queue.idle();
    },
  };
}
