// The supervisor of one connection to an MCP server, which connects, reconnects, detects hangs and stops it when
// idle.

import type { MCPServerConfig } from '../../config/config.js';
import { Cancellation } from '../../mcp/cancellation.js';
import { PastCallers } from '../../mcp/past-callers.js';
import type { Family } from '../../mcp/protocol.js';
import { Backoff } from '../../platform/backoff.js';
import { type Clock, type Timer, within } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import { SILENT, watchLiveness } from '../liveness.js';
import type { Listing, UpstreamStatus } from '../upstream.js';
import type { Channel, Dialer } from './dialer.js';
import type { GivenRoots } from './given-roots.js';
import { RequestFailed } from './handshake.js';
import { LiveListing } from './live-listing.js';
import { MCPConnection } from './mcp-connection.js';
import { Subscribers } from './subscribers.js';

export interface SupervisorOptions {
  readonly config: MCPServerConfig;
  readonly dialer: Dialer;
  readonly offer: object;
  /** A shared connection has none. */
  readonly roots: GivenRoots | undefined;
  /** `shared` serves everyone, `grant` serves one grant, and `lists` only reads the lists. */
  readonly purpose: 'shared' | 'lists' | 'grant';
  readonly clock: Clock;
  onChange(): void;
  warn(problem: string): void;
}

interface OpenConnection {
  readonly channel: Channel;
  readonly connection: MCPConnection;
  readonly lists: LiveListing;
}

/** A silent child gets at least this long to answer before it is restarted, however short its `timeoutMs` is. */
const MIN_HANG_MS = 10_000;

export class Supervisor {
  status: UpstreamStatus = { state: 'starting' };
  listing: Listing | undefined;
  readonly subscribers = new Subscribers();
  /** The callers who have used the current process or session. */
  callers = new PastCallers();
  readonly #options: SupervisorOptions;
  /** Every channel, including those that are still being stopped. */
  readonly #channels = new Set<Channel>();
  #open: OpenConnection | undefined;
  #dialing: { done: Promise<MCPConnection | undefined>; cancellation: Cancellation } | undefined;
  readonly #backoff = new Backoff({ firstMs: 250, longestMs: 30_000 });
  /** The next retry while offline, and the idle check while connected. */
  #timer: Timer | undefined;
  /** The process that a restart replaces. It may hold a port or a file that the next one needs. */
  #replaced: Promise<unknown> | undefined;
  #liveness: Timer | undefined;
  #isCheckingForHang = false;
  #closed = false;

  constructor(options: SupervisorOptions) {
    this.#options = options;
    void this.redial();
  }

  get connection(): MCPConnection | undefined {
    return this.#open?.connection;
  }

  /** When it was last used, or undefined while it is in use. */
  get idleSince(): number | undefined {
    const { connection } = this;
    const isIdle =
      connection && !connection.isBusy && !connection.hasRunningTasks && this.subscribers.isEmpty;
    return isIdle ? connection.lastUsedAt : undefined;
  }

  connect(): MCPConnection | Promise<MCPConnection | undefined> {
    if (this.#open) {
      // A silent child that is not busy with a call would only make this one wait for its time-out.
      const isHung =
        this.status.state === 'offline' && this.#options.dialer.isChild && !this.#open.connection.isBusy;
      return isHung ? Promise.resolve(undefined) : this.#open.connection;
    }
    const waitsForBackoff = this.#options.dialer.isChild && this.status.state === 'offline' && !this.#dialing;
    return waitsForBackoff ? Promise.resolve(undefined) : this.redial();
  }

  /** Dials now, unless it is connected or dialling. */
  redial(): Promise<MCPConnection | undefined> {
    if (this.#closed || this.#open) return Promise.resolve(this.connection);
    this.#timer?.stop();
    if (!this.#dialing) {
      const cancellation = new Cancellation();
      this.#dialing = { done: this.#dial(cancellation), cancellation };
    }
    return this.#dialing.done;
  }

  reconnect(): void {
    void this.#open?.channel.retire();
    this.#drop();
    void this.redial();
  }

  restart(): void {
    this.#backoff.reset();
    if (this.#dialing) {
      this.#replaced = Promise.all([...this.#channels].map((channel) => channel.stop()));
      this.#dialing.cancellation.cancel('it was restarted before it was ready');
      void this.#dialing.done.then(() => this.#closed || this.#open || this.#startAgain());
      return;
    }
    this.#replaced = this.#open?.channel.stop();
    this.#startAgain();
  }

  #startAgain(): void {
    this.#drop();
    void this.redial();
    this.#setStatus({ state: 'starting' });
  }

  freshen(family: Family): Promise<void> | undefined {
    return this.#open?.lists.freshen(family);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#dialing?.cancellation.cancel('the server is being stopped');
    this.#drop();
    await Promise.all([...this.#channels].map((channel) => channel.stop()));
  }

  async #dial(cancellation: Cancellation): Promise<MCPConnection | undefined> {
    const { config, clock, purpose, warn } = this.#options;
    const late = `it was not ready within ${config.startupTimeoutMs} ms. Check that it is an MCP server, or raise "startupTimeoutMs"`;
    const deadline = clock.after(config.startupTimeoutMs, () => cancellation.cancel(late));
    const givenUp = new Promise<never>((_, reject) => cancellation.onCancel((why) => reject(new Error(why))));
    const result = await Promise.race([this.#establish(cancellation), givenUp]).catch((error: unknown) => ({
      error,
    }));
    deadline.stop();
    this.#dialing = undefined;
    if ('error' in result) {
      cancellation.cancel('the attempt failed');
      const needsSignIn = result.error instanceof RequestFailed && result.error.code === 'sign_in_required';
      if (!this.#closed) this.#goOffline(messageOf(result.error), { wasReady: false, needsSignIn });
      return undefined;
    }
    if (this.#closed) return undefined;

    if (this.status.cause !== undefined) warn('is ready');
    this.#open = result;
    this.listing = result.lists.current;
    this.subscribers.moveTo(result.connection);
    this.#supervise(result);
    if (purpose === 'lists') this.#stopWhileIdle();
    else this.#setStatus({ state: 'ready' });
    return result.connection;
  }

  async #establish(cancellation: Cancellation): Promise<OpenConnection> {
    const { config, dialer, offer, roots, clock, warn } = this.#options;
    const track = (channel: Channel): void => {
      this.#channels.add(channel);
      const forget = (): void => void this.#channels.delete(channel);
      cancellation.onCancel(() => void channel.stop().then(forget));
      void channel.ended.then(channel.retire).then(forget);
    };
    // Subscribers move on to the next connection, and so have used that one too.
    if (this.subscribers.isEmpty) this.callers = new PastCallers();
    if (this.#replaced) await this.#replaced;
    if (cancellation.cancelled) throw new Error('the attempt was given up');
    const { channel, handshake } = await dialer.dial({ offer, cancellation, track });
    const connection = new MCPConnection({
      peer: channel.peer,
      handshake,
      offer,
      roots,
      callers: this.callers,
      isChild: dialer.isChild,
      clock,
      onResourceUpdated: (params) => this.subscribers.deliver(params),
      onGivenUp: () => void this.#checkForHang(),
      warn,
    });
    const onChange = (listing: Listing): void => {
      if (this.connection !== connection) return;
      this.listing = listing;
      this.#options.onChange();
    };
    const lists = new LiveListing({
      connection,
      clock,
      timeoutMs: config.startupTimeoutMs,
      isChild: dialer.isChild,
      onChange,
      warn,
    });
    await lists.start().catch(async (error) => {
      throw channel.peer.isClosed ? new Error(await channel.ended) : error;
    });
    return { channel, connection, lists };
  }

  #supervise(open: OpenConnection): void {
    const { clock, config } = this.#options;
    const readyAt = clock.monotonic();
    void open.channel.ended.then((how) => {
      if (this.#open !== open) return;
      this.#drop();
      this.#backoff.resetIfStable(clock.monotonic() - readyAt);
      this.#goOffline(how, { wasReady: true, needsSignIn: false });
    });

    // A grant's own connection has no state that anyone is shown.
    if (this.#options.purpose === 'shared') this.#watchLiveness(open);

    const { idleStopMs } = config;
    if (idleStopMs === undefined) return;
    const checkIdle = (): void => {
      const left = (this.idleSince ?? clock.monotonic()) + idleStopMs - clock.monotonic();
      if (left > 0) this.#timer = clock.after(left, checkIdle);
      else this.#stopWhileIdle();
    };
    this.#timer = clock.after(idleStopMs, checkIdle);
  }

  /** The connection stays open, because a server that is only busy may yet answer its calls. */
  #watchLiveness({ channel, connection }: OpenConnection): void {
    const { clock, warn } = this.#options;
    this.#liveness = watchLiveness({
      clock,
      countReceived: () => channel.peer.received,
      probe: (isRepeat, cancellation) => connection.probe(isRepeat, cancellation),
      onChange: (isSilent) => {
        warn(isSilent ? `is offline: ${SILENT}.` : 'answers again');
        this.#setStatus(isSilent ? { state: 'offline', cause: `${SILENT}.` } : { state: 'ready' });
        if (isSilent && !connection.isBusy) void this.#checkForHang();
      },
    });
  }

  /** After a call or a ping is given up, a child that stays silent for another whole time-out is taken to be hung. */
  async #checkForHang(): Promise<void> {
    const { clock, config, dialer, warn } = this.#options;
    if (!this.#open || !dialer.isChild || this.#isCheckingForHang) return;
    const { channel, connection } = this.#open;
    const received = channel.peer.received;
    this.#isCheckingForHang = true;
    await within(clock, Math.max(config.timeoutMs, MIN_HANG_MS), connection.ping());
    this.#isCheckingForHang = false;
    if (channel.peer.received > received || connection.isClosed) return;
    warn('has stopped answering, so it is being restarted');
    await channel.stop();
  }

  #stopWhileIdle(): void {
    void this.#open?.channel.stop();
    this.#drop();
    this.#backoff.reset();
    this.#setStatus({ state: 'idle' });
  }

  #drop(): void {
    this.#timer?.stop();
    this.#liveness?.stop();
    this.#open?.connection.close();
    this.#open = undefined;
    this.subscribers.moveTo(undefined);
  }

  #goOffline(how: string, { wasReady, needsSignIn }: { wasReady: boolean; needsSignIn: boolean }): void {
    const { clock, dialer, purpose, warn } = this.#options;
    const cause = dialer.explain(how);
    if (cause !== this.status.cause) warn(`${wasReady ? 'stopped' : 'did not start'}: ${cause}`);
    const isFirstFailure = this.#backoff.failures === 0;
    const delayMs = this.#backoff.next();
    // A grant's own connection is made again by its next call, unless it has resources to follow.
    const retries = purpose !== 'grant' || !this.subscribers.isEmpty;
    if (retries && wasReady && isFirstFailure) {
      void this.redial();
      this.#setStatus({ state: 'starting', cause });
      return;
    }
    if (retries) this.#timer = clock.after(delayMs, () => this.redial());
    this.#setStatus({ state: 'offline', cause, needsSignIn });
  }

  #setStatus(status: UpstreamStatus): void {
    this.status = status;
    this.#options.onChange();
  }
}
