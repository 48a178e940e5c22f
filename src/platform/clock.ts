// The clock that every part is given, and the ways to wait on it.

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

export interface Timer {
  stop(): void;
}

/** Time as a dependency, so that tests move it instead of sleeping. */
export interface Clock {
  /** The wall clock, which can be wrong and can step either way. */
  now(): number;
  /** Milliseconds from an arbitrary start. It never steps, so it measures waits and windows within one process. */
  monotonic(): number;
  after(ms: number, run: () => void): Timer;
  every(ms: number, run: () => void): Timer;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  after(ms, run) {
    const timeout = setTimeout(run, ms);
    return { stop: () => clearTimeout(timeout) };
  },
  every(ms, run) {
    const interval = setInterval(run, ms);
    return { stop: () => clearInterval(interval) };
  },
};

/** Resolves to the promise's value, or to undefined once `ms` have passed. */
export async function within<T>(clock: Clock, ms: number, promise: Promise<T>): Promise<T | undefined> {
  let timer: Timer | undefined;
  const deadline = new Promise<undefined>((resolve) => {
    timer = clock.after(ms, () => resolve(undefined));
  });
  try {
    return await Promise.race([promise, deadline]);
  } finally {
    timer?.stop();
  }
}

/** Resolves after `ms`, or as soon as the signal aborts. It never rejects. */
export function sleep(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const wake = (): void => {
      timer.stop();
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const timer = clock.after(ms, wake);
    signal?.addEventListener('abort', wake);
  });
}

/** Lets calls pass between two pieces of blocking work. One turn of the event loop would not do, as a call takes several. */
export function pauseForCalls(): Promise<void> {
  return sleep(systemClock, 4);
}
