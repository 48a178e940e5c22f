// A dispatcher is the loop that takes a URL's lease and delivers its events in order.
import { Backoff } from '../../../platform/backoff.js';
import type { Clock } from '../../../platform/clock.js';
import { messageOf } from '../../../platform/operator-error.js';
import type { EventSummary, InboxChange, Policy, WebhookEvent } from '../inbox/model.js';
import type { ForwardingContext } from './context.js';
import type { AttemptID, Deliverer, Outcome } from './delivery.js';
import { type LeaseClaim, type LeaseHolder, RENEW_MS } from './leases.js';
import { findFresh, findNextRetry, isUnrecorded, recordVerdict } from './queue.js';
import { judgeOutcome, RETRY_WINDOW_MS, type Verdict } from './retry-policy.js';

interface DispatcherOptions extends LeaseClaim {
  readonly deliverer: Deliverer;
  /** Runs before each delivery. If it returns false, it must also stop the dispatcher. */
  mayDeliver?(): Promise<boolean>;
  /** The attempt that the deliverer remembers from an earlier connection. */
  readonly lastTry?: AttemptID | undefined;
  /** Called when it gets the lease, and with the holder when it finds that it has to wait for it. */
  onLease(other: LeaseHolder | undefined): void;
  onAttempt?(event: EventSummary, verdict: Verdict): void;
}

type WakeReason = 'received' | 'settled' | 'url-changed' | 'retargeted' | 'stop';

/** The backoff for a port or a store that fails, which keeps the whole URL waiting. */
const PAUSES = { firstMs: 250, longestMs: 2000 };
/** A new event cuts a pause short, since its sender may be waiting, but a flood must not turn it into a spin. */
const SHORTEST_PAUSE_MS = 100;
/** A larger event is not sent to the deliverer again until the port is open. */
const LARGE_BYTES = 64 * 1024;

/** Decides what one forwarder delivers next for one URL, one event at a time, and stores what came of it. */
export class Dispatcher {
  /** Resolves when it has stopped, or the URL is gone. */
  readonly ended: Promise<void>;
  readonly #context: ForwardingContext;
  readonly #options: DispatcherOptions;
  readonly #wakeups: Wakeups<WakeReason>;
  #isStopping = false;
  #isAborted = false;
  #seenHolderID: string | undefined;
  /** The attempt whose outcome is not stored yet. It goes first, while the deliverer still remembers it. */
  #unrecorded: AttemptID | undefined;
  #stopWaiting: (() => void) | undefined;
  readonly #pauses = new Backoff(PAUSES);
  #isUnreachable = false;
  #isRetryNext = true;
  #lastFault: string | undefined;

  constructor(context: ForwardingContext, options: DispatcherOptions) {
    this.#context = context;
    this.#options = options;
    this.#wakeups = new Wakeups(context.clock);
    this.#unrecorded = options.lastTry;
    this.ended = this.#run();
  }

  get holderID(): string {
    return this.#options.holder().id;
  }

  /** Stops after the delivery in progress. */
  stop(): Promise<void> {
    this.#isStopping = true;
    this.#wakeups.signal('stop');
    return this.ended;
  }

  abort(): Promise<void> {
    this.#isAborted = true;
    this.#stopWaiting?.();
    return this.stop();
  }

  async noteNewTarget(): Promise<void> {
    this.#wakeups.signal('retargeted');
    await this.#context.leases.renew(this.#options);
  }

  async #run(): Promise<void> {
    const { store, leases, clock } = this.#context;
    const claim = this.#options;
    leases.enter(claim);
    const renewer = clock.every(RENEW_MS, () => void leases.renew(claim).catch((error) => this.#warn(error)));
    const subscriptions = (['received', 'settled', 'url-changed'] as const).map((reason) =>
      store.subscribe(`webhook-${reason}`, (payload) => this.#onChange(reason, JSON.parse(payload))),
    );
    while (!this.#isStopping) {
      this.#wakeups.reset();
      await this.#takeTurn().catch((error) => {
        this.#warn(error);
        return this.#pause([]);
      });
    }
    renewer.stop();
    for (const unsubscribe of subscriptions) unsubscribe();
    const keepsLease = this.#unrecorded !== undefined && claim.holder().kind === 'command';
    await leases.leave(claim, { keepsLease }).catch((error) => this.#warn(error));
  }

  #onChange(reason: WakeReason, { channelID, eventID }: InboxChange): void {
    if (channelID !== this.#options.channelID) return;
    // The event in progress has been skipped, perhaps because its handler hangs.
    if (eventID !== undefined && eventID === this.#unrecorded?.eventID) this.#stopWaiting?.();
    this.#wakeups.signal(reason);
  }

  async #takeTurn(): Promise<void> {
    const { inbox, leases, clock } = this.#context;
    const { userID, channelID, deliverer } = this.#options;
    const url = await leases.read(userID, channelID);
    if (!url) return void this.stop();
    const { lease, policy } = url;
    if (!lease) return leases.take(this.#options, lease);
    if (lease.holder.id !== this.holderID) {
      const waitMs = await this.#unlessAborted(
        leases.findWait(this.#options, lease, (pid) => deliverer.hasEnded(pid)),
      );
      if (waitMs === undefined) return;
      if (waitMs === 0) return leases.take(this.#options, lease);
      this.#noteHolder(lease.holder, false);
      return this.#wakeups.sleep(waitMs, ['url-changed', 'stop']);
    }
    if (lease.expiresAt <= clock.now() + RENEW_MS) return leases.take(this.#options, lease);
    this.#noteHolder(lease.holder, true);

    const next = await this.#pick();
    if ('waitMs' in next)
      return this.#wakeups.sleep(next.waitMs, ['received', 'settled', 'url-changed', 'stop']);
    if ((await this.#options.mayDeliver?.()) === false) return;
    if (
      this.#isUnreachable &&
      next.bodyBytes > LARGE_BYTES &&
      !(await this.#unlessAborted(deliverer.isListening()))
    )
      return this.#pause(['received']);
    const event = await inbox.readEvent(userID, next.id);
    if (event?.state === 'pending' && !this.#isStopping) await this.#deliver(event, policy);
  }

  async #pick(): Promise<{ id: string; bodyBytes: number } | { waitMs: number }> {
    const { store, clock } = this.#context;
    const { channelID } = this.#options;
    if (this.#unrecorded && (await isUnrecorded(store.db, channelID, this.#unrecorded)))
      return { id: this.#unrecorded.eventID, bodyBytes: 0 };
    this.#unrecorded = undefined;
    const fresh = await findFresh(store.db, channelID);
    const retry = await findNextRetry(store.db, channelID);
    const dueMs = (retry?.nextAttemptAt ?? Infinity) - clock.now();
    // No retry is put off for longer, so the clock has been set back since.
    const waitMs = retry && dueMs > RETRY_WINDOW_MS ? 0 : dueMs;
    // Retries and fresh events take turns, so that neither many held keys nor a busy sender starves the other.
    const isRetry = waitMs <= 0 && (this.#isRetryNext || !fresh);
    this.#isRetryNext = !isRetry;
    return (isRetry ? retry : fresh) ?? { waitMs };
  }

  async #deliver(event: WebhookEvent, policy: Policy): Promise<void> {
    const { store, inbox, clock } = this.#context;
    const { id: eventID, attempts, eventType, method, path, request } = event;
    this.#unrecorded = { eventID, attempts };
    const delivery = { eventID, attempts, eventType, method, path, ...request };
    const outcome: Outcome | undefined = event.isReadable
      ? await this.#unlessAborted(this.#options.deliverer.deliver(delivery))
      : { kind: 'refused', error: event.error ?? '', latencyMs: 0 };
    if (!outcome) return;

    const verdict = judgeOutcome(policy, event, outcome, clock.now());
    this.#isUnreachable = outcome.kind === 'unreachable';
    const hasChanged =
      !this.#isUnreachable || verdict.error !== event.error || verdict.heldSince !== event.heldSince;
    if (hasChanged)
      await recordVerdict(store, inbox, event, verdict, outcome.kind === 'answered' ? outcome : null);
    this.#unrecorded = undefined;
    this.#lastFault = undefined;
    this.#options.onAttempt?.(event, verdict);
    if (this.#isUnreachable) return this.#pause(['received']);
    // A handler that broke the exchange may be restarting.
    if (verdict.state === 'pending' && verdict.nextAttemptAt === 0) return this.#pause([]);
    this.#pauses.reset();
  }

  /** Resolves to undefined if the deliverer's answer is no longer wanted. */
  #unlessAborted<T>(answer: Promise<T>): Promise<T | undefined> {
    return new Promise<T | undefined>((resolve, reject) => {
      this.#stopWaiting = () => resolve(undefined);
      answer.then(resolve, reject);
      if (this.#isAborted) resolve(undefined);
    });
  }

  async #pause(reasons: readonly WakeReason[]): Promise<void> {
    const ms = this.#pauses.next();
    if (!this.#isStopping) await this.#wakeups.sleep(SHORTEST_PAUSE_MS, ['stop']);
    if (!this.#isStopping)
      await this.#wakeups.sleep(ms - SHORTEST_PAUSE_MS, [...reasons, 'retargeted', 'stop']);
  }

  #noteHolder(holder: LeaseHolder, isOwn: boolean): void {
    if (holder.id !== this.#seenHolderID) this.#options.onLease(isOwn ? undefined : holder);
    this.#seenHolderID = holder.id;
  }

  #warn(error: unknown): void {
    const fault = messageOf(error);
    this.#context.leases.noteFault();
    if (fault !== this.#lastFault) this.#context.output.warn(`forwarding webhooks is held up: ${fault}`);
    this.#lastFault = fault;
  }
}

/** Lets one loop sleep until it is signalled, without missing a signal that came while it was working. */
class Wakeups<Reason> {
  readonly #clock: Clock;
  readonly #received = new Set<Reason>();
  #listener: (() => void) | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  signal(reason: Reason): void {
    this.#received.add(reason);
    this.#listener?.();
  }

  /** Call it before reading the state that the signals are about. */
  reset(): void {
    this.#received.clear();
  }

  /** Ends after `ms`, which may be Infinity, or as soon as one of these has been signalled since the reset. */
  sleep(ms: number, reasons: readonly Reason[]): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        timer?.stop();
        this.#listener = undefined;
        resolve();
      };
      const timer = ms === Infinity ? undefined : this.#clock.after(ms, wake);
      this.#listener = () => reasons.some((reason) => this.#received.has(reason)) && wake();
      this.#listener();
    });
  }
}
