// Exponential backoff. It only computes delays; callers wait for them on their clock.

interface BackoffRange {
  readonly firstMs: number;
  readonly longestMs: number;
}

/** A server that accepts and then drops, over and over, must not keep the delay at its shortest. */
const STABLE_MS = 10_000;

/** The delay before the next attempt, which doubles with each earlier failure. */
export function backoffDelay(failures: number, { firstMs, longestMs }: BackoffRange): number {
  return Math.min(firstMs * 2 ** failures, longestMs);
}

/** Counts the failures in a row of one thing that is retried. */
export class Backoff {
  readonly #range: BackoffRange;
  #failures = 0;

  constructor(range: BackoffRange) {
    this.#range = range;
  }

  get failures(): number {
    return this.#failures;
  }

  /** Counts a failure, and returns how long to wait before the next attempt. */
  next(): number {
    return backoffDelay(this.#failures++, this.#range);
  }

  reset(): void {
    this.#failures = 0;
  }

  /** Starts afresh if the connection that has just ended lasted long enough to count as a success. */
  resetIfStable(connectedMs: number): void {
    if (connectedMs >= STABLE_MS) this.reset();
  }
}
