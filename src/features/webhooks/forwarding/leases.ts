// A lease gives one forwarder at a time the right to deliver a URL's events.

import type { Clock } from '../../../platform/clock.js';
import type { Change, Database, Store } from '../../../store/store.js';
import { CLOCK_SKEW_MS } from '../../../store/time-bounds.js';
import { publishChange } from '../inbox/change-feed.js';
import type { ForwarderPresence } from './forwarder-presence.js';
import type { Attachment } from './forwarding.js';

/** A forwarder, as a lease names it. Its `id` lasts as long as its memory does: across sockets, not processes. */
export interface LeaseHolder extends Attachment {
  readonly id: string;
  readonly host: string;
  readonly pid: number;
}

interface Lease {
  readonly holder: LeaseHolder;
  readonly expiresAt: number;
}

/** One forwarder's request to deliver one URL's events. */
export interface LeaseClaim {
  readonly userID: string;
  readonly channelID: string;
  holder(): LeaseHolder;
}

const LEASE_MS = 15_000;
export const RENEW_MS = 5000;

export function describeHolder({ kind, host }: LeaseHolder): string {
  return kind === 'gateway' ? 'the gateway itself' : `gatehouse forward on ${host}`;
}

export class Leases {
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #presence: ForwarderPresence;
  readonly #startedAt: number;
  #lastFaultAt = -Infinity;
  /** The claims of the forwarders that are connected to this process. */
  readonly #present = new Set<LeaseClaim>();

  constructor(store: Store, clock: Clock, presence: ForwarderPresence) {
    this.#presence = presence;
    this.#store = store;
    this.#clock = clock;
    this.#startedAt = clock.monotonic();
  }

  /** Resolves to undefined if the URL is gone. The lease may have run out. */
  async read(userID: string, channelID: string) {
    const row = await this.#store.db
      .selectFrom('webhookUrls')
      .select(['policy', 'leaseHolder', 'leaseExpiresAt'])
      .where('id', '=', channelID)
      .where('userId', '=', userID)
      .executeTakeFirst();
    if (!row) return undefined;
    const expiresAt = row.leaseExpiresAt ?? 0;
    // A lease from a clock that was ahead counts as run out, or a holder that has gone would keep it until then.
    const isPostdated = expiresAt > this.#clock.now() + LEASE_MS + CLOCK_SKEW_MS;
    const lease: Lease | undefined =
      row.leaseHolder === null
        ? undefined
        : { holder: JSON.parse(row.leaseHolder), expiresAt: isPostdated ? 0 : expiresAt };
    return { policy: row.policy, lease };
  }

  enter(claim: LeaseClaim): void {
    this.#present.add(claim);
  }

  /** While the store fails, no holder can renew. Each is given a turn to do so before its lease is taken. */
  noteFault(): void {
    this.#lastFaultAt = this.#clock.monotonic();
  }

  /** How long another's lease still keeps the claim out. */
  async findWait(
    claim: LeaseClaim,
    lease: Lease,
    hasEnded: (pid: number) => Promise<boolean>,
  ): Promise<number> {
    const { holder } = lease;
    for (const other of this.#present)
      if (other.channelID === claim.channelID && other.holder().id === holder.id) return LEASE_MS;
    // While the gateway was down the holder could not renew, and it may have an outcome to hand in.
    const graceEndsAt = holder.kind === 'command' ? this.#startedAt + LEASE_MS : 0;
    const waitMs = Math.max(
      lease.expiresAt - this.#clock.now(),
      Math.max(graceEndsAt, this.#lastFaultAt + 2 * RENEW_MS) - this.#clock.monotonic(),
    );
    if (waitMs <= 0) return 0;
    // A forwarder that was killed and started again need not wait for the lease of its earlier process.
    if (holder.host !== claim.holder().host) return waitMs;
    // Containers may share a host's name and a pid, so those prove nothing of another process's forwarder.
    if (await this.#presence.mayBeElsewhere(claim.userID, holder)) return waitMs;
    return (await hasEnded(holder.pid)) ? 0 : waitMs;
  }

  /** Takes or renews the lease, unless its holder is no longer the one that was seen. */
  take(claim: LeaseClaim, seen: Lease | undefined): Promise<void> {
    const holder = claim.holder();
    const leaseHolder = JSON.stringify(holder);
    return this.#store.transact(async (change) => {
      await updateIfHeldBy(change.db, claim, seen?.holder)
        .set({ leaseHolder, leaseName: describeHolder(holder), leaseExpiresAt: this.#clock.now() + LEASE_MS })
        .execute();
      if (leaseHolder !== JSON.stringify(seen?.holder)) await publishLeaseChange(change, claim);
    });
  }

  async renew(claim: LeaseClaim): Promise<void> {
    const lease = await this.#readOwn(claim);
    if (lease) await this.take(claim, lease);
  }

  /** A forwarder that may come back with an outcome keeps its lease until it runs out. */
  async leave(claim: LeaseClaim, { keepsLease }: { keepsLease: boolean }): Promise<void> {
    this.#present.delete(claim);
    const lease = await this.#readOwn(claim);
    if (!lease) return;
    await this.#store.transact(async (change) => {
      const free = { leaseHolder: null, leaseName: null, leaseExpiresAt: null };
      if (!keepsLease) await updateIfHeldBy(change.db, claim, lease.holder).set(free).execute();
      await publishLeaseChange(change, claim);
    });
  }

  async #readOwn(claim: LeaseClaim): Promise<Lease | undefined> {
    const lease = (await this.read(claim.userID, claim.channelID))?.lease;
    return lease?.holder.id === claim.holder().id ? lease : undefined;
  }
}

function publishLeaseChange(change: Change, { userID, channelID }: LeaseClaim): Promise<void> {
  return publishChange(change, 'webhook-url-changed', { userID, channelID });
}

function updateIfHeldBy(db: Database, { channelID }: LeaseClaim, holder: LeaseHolder | undefined) {
  const url = db.updateTable('webhookUrls').where('id', '=', channelID);
  return holder
    ? url.where('leaseHolder', '=', JSON.stringify(holder))
    : url.where('leaseHolder', 'is', null);
}
