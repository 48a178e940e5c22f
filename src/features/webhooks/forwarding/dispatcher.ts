// A dispatcher is the loop that takes a URL's lease and delivers its events in order.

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
  /** Asked before each delivery. If it says no, it must also stop the dispatcher. */
  mayDeliver?(): Promise<boolean>;
  /** What the far end remembers from an earlier connection. */
  readonly lastTry?: AttemptID | undefined;
  /** Called when it gets the lease, and with the holder when it finds that it has to wait for it. */
  onLease(other: LeaseHolder | undefined): void;
  onAttempt?(event: EventSummary, verdict: Verdict): void;
}

type WakeReason = 'received' | 'settled' | 'url-changed' | 'retargeted' | 'stop';

/** The ladder for a port or a store that fails, and so keeps the whole URL waiting. */
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 2000;
/** A new event cuts a pause short, since its sender may be waiting, but a flood must not turn it into a spin. */
const SHORTEST_PAUSE_MS = 100;
/** A larger event does not travel to the far end again until the port is open. */
const LARGE_BYTES = 64 * 1024;

/** Decides what one forwarder delivers next for one URL, one event at a time, and stores what came of it. */
export class Dispatcher {
  /** Resolves when it has stopped, or the URL is gone. */
  readonly ended: Promise<void>;
  readonly #context: ForwardingContext;
  readonly #options: DispatcherOptions;
  readonly #alarm: Wakeups<WakeReason>;
  #isStopping = false;
  #isAborted = false;
  #seenHolderID: string | undefined;
  /** The try whose outcome is not stored yet. It goes first, while the far end still remembers it. */
  #open: AttemptID | undefined;
  #giveUpWaiting: (() => void) | undefined;
  #pauses = 0;
  #isUnreachable = false;
  #isRetrysTurn = true;
  #lastFault: string | undefined;

  constructor(context: ForwardingContext, options: DispatcherOptions) {
    this.#context = context;
    this.#options = options;
    this.#alarm = new Wakeups(context.clock);
    this.#open = options.lastTry;
    this.ended = this.#run();
  }

  get holderID(): string {
    return this.#options.holder().id;
  }

  /** Stops after the delivery in progress. */
  stop(): Promise<void> {
    this.#isStopping = true;
    this.#alarm.signal('stop');
    return this.ended;
  }

  abort(): Promise<void> {
    this.#isAborted = true;
    this.#giveUpWaiting?.();
    return this.stop();
  }

  async noteNewTarget(): Promise<void> {
    this.#alarm.signal('retargeted');
    await this.#context.leases.renew(this.#options);
  }

  async #run(): Promise<void> {
    const { store, leases, clock } = this.#context;
    const claim = this.#options;
    leases.enter(claim);
    const renewer = clock.every(RENEW_MS, () => void leases.renew(claim).catch((error) => this.#warn(error)));
    const subscriptions = (['received', 'settled', 'url-changed'] as const).map((news) =>
      store.subscribe(`webhook-${news}`, (payload) => this.#hear(news, JSON.parse(payload))),
    );
    while (!this.#isStopping) {
      this.#alarm.reset();
      await this.#takeTurn().catch((error) => {
        this.#warn(error);
        return this.#pause([]);
      });
    }
    renewer.stop();
    for (const unsubscribe of subscriptions) unsubscribe();
    const keepsLease = this.#open !== undefined && claim.holder().kind === 'command';
    await leases.leave(claim, { keepsLease }).catch((error) => this.#warn(error));
  }

  #hear(news: WakeReason, { channelID, eventID }: InboxChange): void {
    if (channelID !== this.#options.channelID) return;
    // The event in progress has been skipped, perhaps because its handler hangs.
    if (eventID !== undefined && eventID === this.#open?.eventID) this.#giveUpWaiting?.();
    this.#alarm.signal(news);
  }

  async #takeTurn(): Promise<void> {
    const { inbox, leases, clock } = this.#context;
    const { userID, channelID, deliverer: farEnd } = this.#options;
    const url = await leases.read(userID, channelID);
    if (!url) return void this.stop();
    const { lease, policy } = url;
    if (!lease) return leases.take(this.#options, lease);
    if (lease.holder.id !== this.holderID) {
      const waitMs = await this.#ask(leases.findWait(this.#options, lease, (pid) => farEnd.hasEnded(pid)));
      if (waitMs === undefined) return;
      if (waitMs === 0) return leases.take(this.#options, lease);
      this.#noteHolder(lease.holder, false);
      return this.#alarm.sleep(waitMs, ['url-changed', 'stop']);
    }
    if (lease.expiresAt <= clock.now() + RENEW_MS) return leases.take(this.#options, lease);
    this.#noteHolder(lease.holder, true);

    const next = await this.#pick();
    if ('waitMs' in next)
      return this.#alarm.sleep(next.waitMs, ['received', 'settled', 'url-changed', 'stop']);
    if ((await this.#options.mayDeliver?.()) === false) return;
    if (this.#isUnreachable && next.bodyBytes > LARGE_BYTES && !(await this.#ask(farEnd.isListening())))
      return this.#pause(['received']);
    const event = await inbox.readEvent(userID, next.id);
    if (event?.state === 'pending' && !this.#isStopping) await this.#deliver(event, policy);
  }

  async #pick(): Promise<{ id: string; bodyBytes: number } | { waitMs: number }> {
    const { store, clock } = this.#context;
    const { channelID } = this.#options;
    if (this.#open && (await isUnrecorded(store.db, channelID, this.#open)))
      return { id: this.#open.eventID, bodyBytes: 0 };
    this.#open = undefined;
    const fresh = await findFresh(store.db, channelID);
    const retry = await findNextRetry(store.db, channelID);
    const dueMs = (retry?.nextAttemptAt ?? Infinity) - clock.now();
    // No retry is put off for longer, so the clock has been set back since.
    const waitMs = retry && dueMs > RETRY_WINDOW_MS ? 0 : dueMs;
    // They take turns, so that neither many held keys nor a busy sender starves the other.
    const isRetry = waitMs <= 0 && (this.#isRetrysTurn || !fresh);
    this.#isRetrysTurn = !isRetry;
    return (isRetry ? retry : fresh) ?? { waitMs };
  }

  async #deliver(event: WebhookEvent, policy: Policy): Promise<void> {
    const { store, inbox, clock } = this.#context;
    const { id: eventID, attempts, eventType, method, path, request } = event;
    this.#open = { eventID, attempts };
    const delivery = { eventID, attempts, eventType, method, path, ...request };
    const outcome: Outcome | undefined = event.isReadable
      ? await this.#ask(this.#options.deliverer.deliver(delivery))
      : { kind: 'refused', error: event.error ?? '', latencyMs: 0 };
    if (!outcome) return;

    const verdict = judgeOutcome(policy, event, outcome, clock.now());
    this.#isUnreachable = outcome.kind === 'unreachable';
    const isNews =
      !this.#isUnreachable || verdict.error !== event.error || verdict.heldSince !== event.heldSince;
    if (isNews)
      await recordVerdict(store, inbox, event, verdict, outcome.kind === 'answered' ? outcome : null);
    this.#open = undefined;
    this.#lastFault = undefined;
    this.#options.onAttempt?.(event, verdict);
    if (this.#isUnreachable) return this.#pause(['received']);
    // A handler that broke the exchange may be restarting.
    if (verdict.state === 'pending' && verdict.nextAttemptAt === 0) return this.#pause([]);
    this.#pauses = 0;
  }

  /** Undefined if the far end's answer is no longer wanted. */
  #ask<T>(answer: Promise<T>): Promise<T | undefined> {
    return new Promise<T | undefined>((resolve, reject) => {
      this.#giveUpWaiting = () => resolve(undefined);
      answer.then(resolve, reject);
      if (this.#isAborted) resolve(undefined);
    });
  }

  async #pause(wakers: readonly WakeReason[]): Promise<void> {
    const ms = Math.min(FIRST_PAUSE_MS * 2 ** this.#pauses++, LONGEST_PAUSE_MS);
    if (!this.#isStopping) await this.#alarm.sleep(SHORTEST_PAUSE_MS, ['stop']);
    if (!this.#isStopping) await this.#alarm.sleep(ms - SHORTEST_PAUSE_MS, [...wakers, 'retargeted', 'stop']);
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

/** Lets one loop sleep until there is news, without missing what came while it was at work. */
class Wakeups<Reason> {
  readonly #clock: Clock;
  readonly #heard = new Set<Reason>();
  #listener: (() => void) | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  signal(news: Reason): void {
    this.#heard.add(news);
    this.#listener?.();
  }

  /** Call it before reading the state that the news is about. */
  reset(): void {
    this.#heard.clear();
  }

  /** Ends after `ms`, which may be Infinity, or as soon as one of these has rung since the reset. */
  sleep(ms: number, wakers: readonly Reason[]): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        timer?.stop();
        this.#listener = undefined;
        resolve();
      };
      const timer = ms === Infinity ? undefined : this.#clock.after(ms, wake);
      this.#listener = () => wakers.some((news) => this.#heard.has(news)) && wake();
      this.#listener();
    });
  }
}
