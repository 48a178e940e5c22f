/** The part of our time that one stream's flood may take, and the longest stretch of it. */
const SHARE = 0.2;
const BURST_MS = 5;
const LONGEST_PAUSE_MS = 1000;

/** What one stream has taken of the event loop. */
export class TimeShare {
  /** When the time spent so far will have been earned. */
  #paidAt = 0;

  /** Charges the time since `startedAt`, a `performance.now()`. Returns how long to pause for. */
  charge(startedAt: number): number {
    const now = performance.now();
    this.#paidAt = Math.min(
      Math.max(this.#paidAt, startedAt) + (now - startedAt) / SHARE,
      now + LONGEST_PAUSE_MS,
    );
    return this.#paidAt - now > BURST_MS / SHARE ? this.#paidAt - now : 0;
  }
}
