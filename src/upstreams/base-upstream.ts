// The state and the life cycle that every kind of upstream shares.
import type { Clock } from '../platform/clock.js';
import type { Connection, Fault, Listing, Requester, Upstream, UpstreamStatus } from './upstream.js';

/**
 * An upstream starts when it is constructed, reports each change with `setStatus`, and hands out connections
 * until it is closed. A kind implements `getConnection`, `restart` and `stop`.
 */
export abstract class BaseUpstream implements Upstream {
  readonly outdatedCode: string = 'unsupported';
  protected readonly clock: Clock;
  protected currentStatus: UpstreamStatus;
  protected listing: Listing | undefined;
  protected isClosed = false;
  readonly #listeners: (() => void)[] = [];
  readonly #closingParts = new Set<Promise<unknown>>();
  #lastError: Fault | undefined;

  constructor(clock: Clock, initialStatus: UpstreamStatus = { state: 'starting' }) {
    this.clock = clock;
    this.currentStatus = initialStatus;
  }

  readonly status = (): UpstreamStatus => this.currentStatus;
  readonly list = (): Listing | undefined => this.listing;
  readonly lastError = (): Fault | undefined => this.#lastError;
  readonly listen = (listener: () => void): void => void this.#listeners.push(listener);

  /** The catalog still leads here during a reload, and a connection made after `close` would never be ended. */
  connect(requester: Requester): Connection | Promise<Connection | undefined> {
    return this.isClosed ? Promise.resolve(undefined) : this.getConnection(requester);
  }

  abstract restart(): void;

  close(): Promise<void> {
    this.isClosed = true;
    return this.stop();
  }

  /** Does the work of `connect` for an upstream that is not closed. */
  protected abstract getConnection(requester: Requester): Connection | Promise<Connection | undefined>;

  /** Ends its timers, connections and calls. `isClosed` is already true. */
  protected abstract stop(): Promise<void>;

  /** Set `listing` first if that has changed too, since this tells the listeners. */
  protected setStatus(status: UpstreamStatus): void {
    this.currentStatus = status;
    this.noteFailure(status);
    this.announce();
  }

  protected hasStatus({ state, cause }: UpstreamStatus): boolean {
    return state === this.currentStatus.state && cause === this.currentStatus.cause;
  }

  /** Keeps the cause for `lastError`, unless the status is ready, in which case it only names a limit. */
  protected noteFailure({ state, cause }: UpstreamStatus): void {
    if (cause !== undefined && state !== 'ready') this.#lastError = { at: this.clock.now(), cause };
  }

  protected announce(): void {
    for (const listener of this.#listeners) listener();
  }

  /** Notes that a part, such as one grant's connection, is closing, so that `stop` can wait for it. */
  protected trackClosing(closed: Promise<unknown>): void {
    const tracked = closed.finally(() => this.#closingParts.delete(tracked));
    this.#closingParts.add(tracked);
  }

  protected async waitForClosing(): Promise<void> {
    await Promise.all(this.#closingParts);
  }
}
