// This module decides which gateway serves the client, and switches between gateways when that is safe.
import type { Clock, Timer } from '../../platform/clock.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import type { GatewayEndpoint } from './gateway-endpoint.js';
import type { Gateways } from './gateways.js';

interface GatewayLinkOptions {
  readonly gateways: Gateways;
  readonly clock: Clock;
  readonly output: Output;
  /** Readies a gateway before any message of the client's goes to it. */
  prepare(endpoint: GatewayEndpoint): Promise<void>;
  /** Whether the client would lose nothing if its gateway stopped now. */
  isIdle(): boolean;
}

interface Waiter {
  /** A call gives up at this time. A stream has no deadline: it waits for good, and starts no private gateway. */
  readonly deadline: number | undefined;
  resolve(endpoint: GatewayEndpoint): void;
  reject(error: unknown): void;
}

const POLL_MS = 250;
/** A `serve` that has gone has this long to come back before its servers are started here. */
const RESTART_MS = 3000;
/** This is longer than a `serve` takes to finish its calls and stop. */
const BUSY_MS = 45_000;

/** Keeps the client attached to a gateway: to `serve` whenever one runs, and otherwise to a private one. */
export class GatewayLink {
  current: GatewayEndpoint | undefined;
  readonly #options: GatewayLinkOptions;
  readonly #waiters = new Set<Waiter>();
  readonly #timer: Timer;
  #isPrivate = false;
  #privateFrom = 0;
  #polling: Promise<void> | undefined;
  #closed: Error | undefined;

  constructor(options: GatewayLinkOptions) {
    this.#options = options;
    this.#timer = options.clock.every(POLL_MS, () => this.#poll());
  }

  /** The gateway for a call. Rejects if none can be had. */
  require(): Promise<GatewayEndpoint> {
    return this.#wait(this.#options.clock.monotonic() + BUSY_MS);
  }

  /** The gateway for a stream, whenever there is one. Rejects at the close. */
  next(): Promise<GatewayEndpoint> {
    return this.#wait(undefined);
  }

  /** Attaches for the first time, without waiting for the next poll. */
  start(): Promise<GatewayEndpoint> {
    const attached = this.require();
    this.#poll();
    return attached;
  }

  lose(endpoint: GatewayEndpoint): void {
    if (endpoint !== this.current) return;
    this.current = undefined;
    if (!this.#isPrivate) this.#privateFrom = this.#options.clock.monotonic() + RESTART_MS;
  }

  async close(why: string): Promise<void> {
    const { gateways } = this.#options;
    this.#closed = new OperatorError(why);
    this.#timer.stop();
    this.current = undefined;
    for (const waiter of this.#take(() => true)) waiter.reject(this.#closed);
    // The first close ends what a poll is waiting for, and the second stops what it went on to start.
    await Promise.all([gateways.close(), this.#polling]);
    await gateways.close();
  }

  #wait(deadline: number | undefined): Promise<GatewayEndpoint> {
    if (this.#closed) return Promise.reject(this.#closed);
    if (this.current) return Promise.resolve(this.current);
    return new Promise((resolve, reject) => this.#waiters.add({ deadline, resolve, reject }));
  }

  #poll(): void {
    this.#polling ??= this.#attach()
      .catch((error) => {
        for (const waiter of this.#take(isCall)) waiter.reject(error);
      })
      .finally(() => {
        this.#polling = undefined;
      });
  }

  async #attach(): Promise<void> {
    const { gateways, clock, isIdle } = this.#options;
    if (this.current && !(this.#isPrivate && isIdle())) return;
    const serve = await gateways.findServe();
    if (this.#closed) return;
    if (serve === 'busy') {
      this.#privateFrom = clock.monotonic() + RESTART_MS;
      const error = new OperatorError(
        '"gatehouse serve" holds the data folder but does not answer. "gatehouse status" shows its address.',
      );
      for (const waiter of this.#take(({ deadline = Infinity }) => deadline < clock.monotonic()))
        waiter.reject(error);
    } else if (serve !== 'absent') {
      if (this.current && !isIdle()) return;
      this.current = undefined;
      await Promise.all([this.#use(serve, false), gateways.stopPrivate()]);
    } else if (!this.current && clock.monotonic() >= this.#privateFrom) {
      if (this.#isPrivate || [...this.#waiters].some(isCall))
        await this.#use(await gateways.requirePrivate(), true);
    }
  }

  async #use(endpoint: GatewayEndpoint, isPrivate: boolean): Promise<void> {
    const { prepare, output } = this.#options;
    this.#isPrivate = isPrivate;
    if (!this.#closed) await prepare(endpoint);
    if (this.#closed) return;
    output.warn(
      isPrivate
        ? 'no "gatehouse serve" is running, so the servers run in this process'
        : 'serving through the running "gatehouse serve"',
    );
    this.current = endpoint;
    for (const waiter of this.#take(() => true)) waiter.resolve(endpoint);
  }

  #take(matches: (waiter: Waiter) => boolean): Waiter[] {
    return [...this.#waiters].filter((waiter) => matches(waiter) && this.#waiters.delete(waiter));
  }
}

function isCall({ deadline }: Waiter): boolean {
  return deadline !== undefined;
}
