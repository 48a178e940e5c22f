// This is the upstream of a tunnel whose service may be connected to any replica.

import type { TunnelServerConfig } from '../../config/config.js';
import { CLOSE, type CloseCode, REPLACED } from '../../features/tunnel/close-codes.js';
import { rejectReplacedSocket, type ServiceLink } from '../../features/tunnel/service-link.js';
import {
  type IncomingSocket,
  type TunnelEndpoint,
  TunnelUpstream,
} from '../../features/tunnel/tunnel-upstream.js';
import { within } from '../../platform/clock.js';
import { BaseUpstream } from '../../upstreams/base-upstream.js';
import { Subscribers } from '../../upstreams/mcp/subscribers.js';
import type {
  Connection,
  Listing,
  Requester,
  ResourceListener,
  Subscription,
  UpstreamContext,
  UpstreamStatus,
} from '../../upstreams/upstream.js';
import type { RemoteCallClient } from '../gateway/remote-call-client.js';
import { RemoteConnection } from './remote-connection.js';
import type { RemoteSubscriptions } from './remote-subscriptions.js';
import type { ConnectionReport, Placement, TunnelDirectory } from './tunnel-directory.js';

export interface SharedTunnelParts {
  readonly board: TunnelDirectory;
  readonly follows: RemoteSubscriptions;
  readonly carrier: RemoteCallClient;
}

/** How long calls wait for a service whose replica has gone. It dials again within a second or two. */
const MOVING_MS = 3000;
const UNREGISTERED = { state: 'offline', cause: 'its new connection has not registered yet' } as const;
const LET_GO = {
  state: 'offline',
  cause: 'the replica that held its connection stopped serving it',
} as const;

/** A tunnel among replicas. Whichever holds the service's newest connection reports on it, and the others follow. */
export class SharedTunnel extends BaseUpstream implements TunnelEndpoint {
  readonly needsCallerDetails = true;
  readonly config: TunnelServerConfig;
  readonly #own: TunnelUpstream;
  readonly #sharing: SharedTunnelParts;
  readonly #waiting: (() => void)[] = [];
  readonly #farSubscribers = new Subscribers();
  readonly #stops: (() => void)[];
  #far: RemoteConnection | undefined;
  /** Of the latest connection that came to this replica. */
  #serial = 0;
  #ownListing: Listing | undefined;
  #postedListing: Listing | undefined;
  #lastEnd: { serial: number; status: UpstreamStatus; waitUntil: number };

  constructor(config: TunnelServerConfig, context: UpstreamContext, sharing: SharedTunnelParts) {
    super(context.clock);
    this.config = config;
    this.#own = new TunnelUpstream(config, context);
    this.#sharing = sharing;
    this.currentStatus = this.#own.status();
    this.#lastEnd = { serial: 0, status: this.currentStatus, waitUntil: 0 };
    this.#own.listen(() => this.#onOwnChange());
    this.#stops = [
      sharing.board.join(config.name, {
        report: () => this.link && this.#describe(),
        onReport: (report) => report.createdAt === config.createdAt && this.#follow(report),
        onDismissal: ({ serial, code, cause }) =>
          serial === this.#serial && this.#own.disconnect(code, cause),
      }),
      sharing.follows.offer(config.name, (uri, listener) => this.#own.subscribe(undefined, uri, listener)),
    ];
    this.#follow(undefined);
  }

  get link(): ServiceLink | undefined {
    return this.#own.link;
  }

  conceal = (secrets: readonly string[]): void => this.#own.conceal(secrets);

  restart(): void {
    void this.disconnect(CLOSE.restart, 'the owner asked it to reconnect');
  }

  protected getConnection(requester: Requester): Connection | Promise<Connection | undefined> {
    if (this.currentStatus.state === 'ready') return this.#far?.calls ?? this.#own.connect(requester);
    const waitMs = this.#lastEnd.waitUntil - this.clock.monotonic();
    if (this.currentStatus.state === 'offline' && waitMs <= 0) return Promise.resolve(undefined);
    const changed = new Promise<void>((resolve) => this.#waiting.push(resolve));
    const waited = this.currentStatus.state === 'offline' ? within(this.clock, waitMs, changed) : changed;
    return waited.then(() => this.connect(requester));
  }

  /** On both sides, since the connection may move from one to the other. */
  subscribe(asker: Requester, uri: string, listener: ResourceListener): Subscription {
    const [own, far] = [this.#own.subscribe(asker, uri, listener), this.#farSubscribers.add(uri, listener)];
    return {
      accepted: (this.#far ? far : own).accepted,
      stop: () => [own, far].forEach((side) => void side.stop()),
    };
  }

  disconnect(code: CloseCode, cause: string): Promise<unknown> | undefined {
    const holding = this.#findHolding();
    if (holding) this.#sharing.board.dismiss(holding, code, cause);
    return this.#own.disconnect(code, cause);
  }

  /** Ends only a connection that this replica holds. */
  protected stop(): Promise<void> {
    for (const stop of this.#stops) stop();
    if (this.link)
      this.#sharing.board.post({
        ...this.#describe(),
        isOpen: false,
        isMoving: true,
        status: LET_GO,
        listing: undefined,
      });
    this.#lastEnd = { serial: Infinity, status: LET_GO, waitUntil: 0 };
    this.currentStatus = LET_GO;
    this.#far?.close();
    for (const wake of this.#waiting.splice(0)) wake();
    return this.#own.close();
  }

  accept(arrival: IncomingSocket): void {
    const { serial = 0 } = arrival;
    // Of two that dial at once, the later may get here first.
    if (this.link && serial < this.#serial) return void rejectReplacedSocket(arrival.webSocket);
    this.#own.accept(arrival);
    this.#serial = serial;
    this.#postedListing = undefined;
    if (this.link) this.#onOwnChange();
  }

  #findHolding(): Placement | undefined {
    return this.#sharing.board.findPlacement(this.config.name, this.config.createdAt);
  }

  #describe(): ConnectionReport {
    const { name, createdAt } = this.config;
    const status = this.#own.status();
    const listing = status.state === 'offline' ? undefined : this.listing;
    return { name, createdAt, serial: this.#serial, isOpen: this.link !== undefined, status, listing };
  }

  #onOwnChange(): void {
    // What it listed on an earlier connection may be older than what another replica has reported since.
    if (this.#own.list() !== this.#ownListing) this.listing = this.#ownListing = this.#own.list();
    const report = this.#describe();
    this.#sharing.board.post(
      report.listing === this.#postedListing ? { ...report, listing: undefined } : report,
    );
    this.#postedListing = report.listing;
    this.#follow(report);
  }

  /** Takes its state from the newest open connection, here or elsewhere, and ends its own if that is not it. */
  #follow(report: ConnectionReport | undefined): void {
    if (report && !report.isOpen && report.serial >= this.#lastEnd.serial) {
      const waitUntil = report.isMoving ? this.clock.monotonic() + MOVING_MS : 0;
      this.#lastEnd = { serial: report.serial, status: report.status, waitUntil };
      this.noteFailure(report.status);
    }
    const rival = this.#findHolding();
    if (this.link && rival && rival.serial > this.#serial)
      return void this.#own.disconnect(CLOSE.replaced, REPLACED);

    const holding = this.link ? undefined : rival;
    const open = this.link ? this.#own.status() : holding?.status;
    this.currentStatus = open?.state === 'offline' ? UNREGISTERED : (open ?? this.#lastEnd.status);
    this.listing = holding?.listing ?? this.listing;
    const ready = this.currentStatus.state === 'ready' ? holding : undefined;
    if (ready?.serial !== this.#far?.holding.serial) {
      this.#far?.close();
      const parts = { ...this.#sharing, subscribers: this.#farSubscribers };
      this.#far = ready?.listing && new RemoteConnection(ready, ready.listing.handshake, parts);
    }
    const waiting = this.#waiting.splice(0);
    this.announce();
    for (const wake of waiting) wake();
  }
}
