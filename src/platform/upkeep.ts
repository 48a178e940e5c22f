// The scheduler of background maintenance, such as pruning old rows.
import type { Clock } from './clock.js';

const UPKEEP_MS = 60_000;

export interface Upkeep {
  runNow(): void;
  /** Waits only for the slice at hand. */
  stop(): Promise<void>;
}

/** Runs a chore every minute, behind the requests and never twice at once. */
export function startUpkeep(
  clock: Clock,
  chore: (signal: AbortSignal) => Promise<void>,
  onFault: (error: unknown) => void,
): Upkeep {
  const stopping = new AbortController();
  let running = Promise.resolve();
  let isQueued = false;

  function runNow(): void {
    if (isQueued) return;
    isQueued = true;
    running = running
      .then(() => {
        isQueued = false;
        return stopping.signal.aborted ? undefined : chore(stopping.signal);
      })
      .catch(onFault);
  }

  const timer = clock.every(UPKEEP_MS, runNow);
  return {
    runNow,
    stop() {
      timer.stop();
      stopping.abort();
      return running;
    },
  };
}
