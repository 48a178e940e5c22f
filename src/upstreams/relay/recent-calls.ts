import type { Clock } from '../../platform/clock.js';
import { InFlight } from '../../platform/in-flight.js';
import type { Call } from '../upstream.js';
import type { Outcome } from './peer.js';

/** A server may go on with a call that was cancelled or cut off, and never says when it has stopped. */
const CANCELLED_MS = 30_000;

/** The calls that a server's request or log line may belong to, when it does not say which. */
export class RecentCalls<Entry extends { readonly call: Call }> {
  /** By our request id, oldest first. */
  readonly #open = new InFlight<number, Entry>();
  readonly #cancelledUntil = new Map<string, number>();
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get size(): number {
    return this.#open.size;
  }

  add(id: number, entry: Entry): void {
    this.#open.set(id, entry);
  }

  remove(id: number, outcome: Outcome): void {
    const grantID = this.#open.take(id)?.call.grantID;
    const mayRunOn =
      outcome.kind === 'cancelled' ||
      (outcome.kind === 'lost' && !outcome.unsent && outcome.code === 'unavailable');
    if (!mayRunOn || grantID === undefined) return;
    this.#forgetOldCancellations();
    this.#cancelledUntil.set(grantID, this.#clock.now() + CANCELLED_MS);
  }

  values(): Iterable<Entry> {
    return this.#open.values();
  }

  /** Oldest first. Undefined if they are not all one grant's, since a guess could reach the wrong person. */
  findOwners(related: number | undefined): Entry[] | undefined {
    if (related !== undefined) return [this.#open.get(related) ?? []].flat() as Entry[];
    this.#forgetOldCancellations();
    const entries = this.#open.values();
    const grants = new Set([...entries.map(({ call }) => call.grantID), ...this.#cancelledUntil.keys()]);
    return grants.size > 1 ? undefined : entries;
  }

  #forgetOldCancellations(): void {
    for (const [grantID, until] of this.#cancelledUntil) {
      if (until <= this.#clock.now()) this.#cancelledUntil.delete(grantID);
    }
  }
}
