// The record of open calls, which decides whose call a server's question or log line belongs to.
import type { PastCallers } from '../../mcp/past-callers.js';
import type { ReadonlyMembers } from '../../mcp/raw-json.js';
import type { Clock } from '../../platform/clock.js';
import { InFlight } from '../../platform/in-flight.js';
import type { Call } from '../upstream.js';
import { wantsLog } from './calls.js';
import type { Outcome } from './peer.js';

/** A server may go on with a call that was cancelled or cut off, and never says when it has stopped. */
const CANCELLED_MS = 30_000;

export class RecentCalls<Entry extends { readonly call: Call }> {
  /** The open calls by our request id, oldest first. */
  readonly #open = new InFlight<number, Entry>();
  readonly #cancelledUntil = new Map<string, number>();
  readonly #clock: Clock;
  readonly #callers: PastCallers;

  constructor(clock: Clock, callers: PastCallers) {
    this.#clock = clock;
    this.#callers = callers;
  }

  get size(): number {
    return this.#open.size;
  }

  add(id: number, entry: Entry): void {
    const { access, grantID } = entry.call;
    this.#callers.add(access?.userID ?? grantID, grantID);
    this.#open.set(id, entry);
  }

  remove(id: number, outcome: Outcome): void {
    const grantID = this.#open.take(id)?.call.grantID;
    const mayRunOn =
      outcome.kind === 'cancelled' ||
      (outcome.kind === 'lost' && !outcome.unsent && outcome.code === 'unavailable');
    if (!mayRunOn || grantID === undefined) return;
    this.#forgetOldCancellations();
    this.#cancelledUntil.set(grantID, this.#clock.monotonic() + CANCELLED_MS);
  }

  values(): Iterable<Entry> {
    return this.#open.values();
  }

  deliverLog(params: ReadonlyMembers, related: number | undefined): void {
    if (related === undefined && this.#callers.hasSeveralGrants) return;
    const owner = this.findOwners(related)?.find(({ call }) => wantsLog(call.request, params));
    owner?.call.request.notify('notifications/message', params);
  }

  /** Returns the possible owners, oldest first, or undefined if a guess could reach the wrong user or grant. */
  findOwners(
    related: number | undefined,
    runningTasks: readonly { grantID: string }[] = [],
  ): Entry[] | undefined {
    if (related !== undefined) return [this.#open.get(related) ?? []].flat() as Entry[];
    if (this.#callers.hasSeveralUsers) return undefined;
    this.#forgetOldCancellations();
    const entries = this.#open.values();
    const grants = new Set([...entries.map(({ call }) => call.grantID), ...this.#cancelledUntil.keys()]);
    for (const { grantID } of runningTasks) grants.add(grantID);
    return grants.size > 1 ? undefined : entries;
  }

  #forgetOldCancellations(): void {
    for (const [grantID, until] of this.#cancelledUntil) {
      if (until <= this.#clock.monotonic()) this.#cancelledUntil.delete(grantID);
    }
  }
}
