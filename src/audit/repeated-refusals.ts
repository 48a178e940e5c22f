// Decides when a grant's refused calls are folded into one entry.
import { type Clock, sleep } from '../platform/clock.js';
import { createRateCounter } from '../platform/rate-counter.js';
import type { Database } from '../store/store.js';
import type { CallEntry } from './entries.js';
import { DISTINCT_ENTRIES, recordFolded } from './folding.js';

/** A flood costs the store one commit in this time, however fast it is. */
const GATHER_MS = 20;

/** Folds the refused calls of a grant that has had its share of entries this minute. */
export class RepeatedRefusals {
  readonly #db: Database;
  readonly #clock: Clock;
  readonly #countUse: ReturnType<typeof createRateCounter>;
  #batch: { entries: CallEntry[]; written: Promise<void> } | undefined;

  constructor(db: Database, clock: Clock) {
    this.#db = db;
    this.#clock = clock;
    this.#countUse = createRateCounter(clock, 20_000);
  }

  /** Resolves once the refusal is counted in the store. Returns nothing for one that is to have an entry of its own. */
  fold(entry: CallEntry): Promise<void> | undefined {
    if (this.#countUse(entry.grantId ?? entry.userId, DISTINCT_ENTRIES) === 0) return undefined;
    if (!this.#batch) {
      const entries: CallEntry[] = [];
      this.#batch = { entries, written: this.#write(entries) };
    }
    this.#batch.entries.push(entry);
    return this.#batch.written;
  }

  async #write(entries: readonly CallEntry[]): Promise<void> {
    await sleep(this.#clock, GATHER_MS);
    this.#batch = undefined;
    const bare = entries.map((entry) => ({
      ...entry,
      kind: 'call' as const,
      durationMs: null,
      arguments: null,
    }));
    await this.#db.transaction().execute((db) => recordFolded(db, bare));
  }
}
