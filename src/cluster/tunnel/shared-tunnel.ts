// This is the upstream of a tunnel whose service may be connected to any replica.

import type { TunnelServerConfig } from '../../config/config.js';
import { CLOSE, type CloseCode, REPLACED } from '../../features/tunnel/close-codes.js';
import { rejectReplacedSocket, type ServiceLink } from '../../features/tunnel/service-link.js';
import {
  type IncomingSocket,
  nameConnection,
  type TunnelEndpoint,
  TunnelUpstream,
} from '../../features/tunnel/tunnel-upstream.js';
import type { Answer } from '../../mcp/request.js';
import { within } from '../../platform/clock.js';
import { BaseUpstream } from '../../upstreams/base-upstream.js';
import { Subscribers } from '../../upstreams/mcp/subscribers.js';
import type {
  Connection,
  Handshake,
  Listing,
  PlacedConnection,
  Requester,
  ResourceListener,
  Subscription,
  TransportFailure,
  UpstreamContext,
  UpstreamStatus,
} from '../../upstreams/upstream.js';
import type { RemoteCallClient } from '../gateway/remote-call-client.js';
import type { RemoteSubscriptions } from './remote-subscriptions.js';
import type { ConnectionReport, Placement, TunnelDirectory } from './tunnel-directory.js';

export interface SharedTunnelParts {
  readonly directory: TunnelDirectory;
  readonly subscriptions: RemoteSubscriptions;
  readonly calls: RemoteCallClient;
}

/** How long calls wait for a service whose replica has gone. It dials again within a second or two. */
const MOVING_MS = 3000;
const UNREGISTERED = { state: 'offline', cause: 'its new connection has not registered yet' } as const;
const RELEASED = {
  state: 'offline',
  cause: 'the replica that held its connection stopped serving it',
} as const;

/** The replica that owns the service's newest connection reports on it, and the others take their state from that. */
export class SharedTunnel extends BaseUpstream implements TunnelEndpoint {
  readonly needsCallerDetails = true;
  readonly config: TunnelServerConfig;
  readonly #local: TunnelUpstream;
  readonly #parts: SharedTunnelParts;
  readonly #waiting: (() => void)[] = [];
  readonly #remoteSubscribers = new Subscribers();
  readonly #stops: (() => void)[];
  #remote: RemoteConnection | undefined;
  /** This is the number of the latest connection that came to this replica. */
  #serial = 0;
  #localListing: Listing | undefined;
  #publishedListing: Listing | undefined;
  #lastEnd: { serial: number; status: UpstreamStatus; waitUntil: number };

  constructor(config: TunnelServerConfig, context: UpstreamContext, parts: SharedTunnelParts) {
    super(context.clock);
    this.config = config;
    this.#local = new TunnelUpstream(config, context);
    this.#parts = parts;
    this.currentStatus = this.#local.status();
    this.#lastEnd = { serial: 0, status: this.currentStatus, waitUntil: 0 };
    this.#local.listen(() => this.#onLocalChange());
    this.#stops = [
      parts.directory.observe(config.name, {
        report: () => this.link && this.#describe(),
        onReport: (report) => report.createdAt === config.createdAt && this.#update(report),
        onDisconnectRequest: ({ serial, code, cause }) =>
          serial === this.#serial && this.#local.disconnect(code, cause),
      }),
      parts.subscriptions.offer(config.name, (uri, listener) =>
        this.#local.subscribe(undefined, uri, listener),
      ),
    ];
    this.#update(undefined);
  }

  get link(): ServiceLink | undefined {
    return this.#local.link;
  }

  conceal = (secrets: readonly string[]): void => this.#local.conceal(secrets);
  release = (grantID: string): void => this.#local.release(grantID);

  restart(): void {
    void this.disconnect(CLOSE.restart, 'the owner asked it to reconnect');
  }

  protected getConnection(requester: Requester): Connection | Promise<Connection | undefined> {
    if (this.currentStatus.state === 'ready') return this.#remote?.calls ?? this.#local.connect(requester);
    const waitMs = this.#lastEnd.waitUntil - this.clock.monotonic();
    if (this.currentStatus.state === 'offline' && waitMs <= 0) return Promise.resolve(undefined);
    const changed = new Promise<void>((resolve) => this.#waiting.push(resolve));
    const waited = this.currentStatus.state === 'offline' ? within(this.clock, waitMs, changed) : changed;
    return waited.then(() => this.connect(requester));
  }

  freshen(): Promise<void> | undefined {
    return this.#local.freshen();
  }

  /** Subscribes both here and remotely, since the connection may move from one to the other. */
  subscribe(requester: Requester, uri: string, listener: ResourceListener): Subscription {
    const [local, remote] = [
      this.#local.subscribe(requester, uri, listener),
      this.#remoteSubscribers.add(uri, listener),
    ];
    return {
      accepted: (this.#remote ? remote : local).accepted,
      stop: () => [local, remote].forEach((side) => void side.stop()),
    };
  }

  disconnect(code: CloseCode, cause: string): Promise<unknown> | undefined {
    const placement = this.#findPlacement();
    if (placement) this.#parts.directory.requestDisconnect(placement, code, cause);
    return this.#local.disconnect(code, cause);
  }

  /** Ends only a connection that this replica holds. */
  protected stop(): Promise<void> {
    for (const stop of this.#stops) stop();
    if (this.link)
      this.#parts.directory.publish({
        ...this.#describe(),
        isOpen: false,
        isMoving: true,
        status: RELEASED,
        listing: undefined,
      });
    this.#lastEnd = { serial: Infinity, status: RELEASED, waitUntil: 0 };
    this.currentStatus = RELEASED;
    this.#remote?.close();
    for (const wake of this.#waiting.splice(0)) wake();
    return this.#local.close();
  }

  accept(incoming: IncomingSocket): void {
    const { serial = 0 } = incoming;
    // Of two that dial at once, the later may get here first.
    if (this.link && serial < this.#serial) return void rejectReplacedSocket(incoming.webSocket);
    this.#local.accept(incoming);
    this.#serial = serial;
    this.#publishedListing = undefined;
    if (this.link) this.#onLocalChange();
  }

  #findPlacement(): Placement | undefined {
    return this.#parts.directory.findPlacement(this.config.name, this.config.createdAt);
  }

  #describe(): ConnectionReport {
    const { name, createdAt } = this.config;
    const status = this.#local.status();
    const listing = status.state === 'offline' ? undefined : this.listing;
    return { name, createdAt, serial: this.#serial, isOpen: this.link !== undefined, status, listing };
  }

  #onLocalChange(): void {
    // What it listed on an earlier connection may be older than what another replica has reported since.
    if (this.#local.list() !== this.#localListing) this.listing = this.#localListing = this.#local.list();
    const report = this.#describe();
    this.#parts.directory.publish(
      report.listing === this.#publishedListing ? { ...report, listing: undefined } : report,
    );
    this.#publishedListing = report.listing;
    this.#update(report);
  }

  /** Takes its state from the newest open connection, here or elsewhere, and ends its own if that is not it. */
  #update(report: ConnectionReport | undefined): void {
    if (report && !report.isOpen && report.serial >= this.#lastEnd.serial) {
      const waitUntil = report.isMoving ? this.clock.monotonic() + MOVING_MS : 0;
      this.#lastEnd = { serial: report.serial, status: report.status, waitUntil };
      this.noteFailure(report.status);
    }
    const rival = this.#findPlacement();
    if (this.link && rival && rival.serial > this.#serial)
      return void this.#local.disconnect(CLOSE.replaced, REPLACED);

    const placement = this.link ? undefined : rival;
    const open = this.link ? this.#local.status() : placement?.status;
    this.currentStatus = open?.state === 'offline' ? UNREGISTERED : (open ?? this.#lastEnd.status);
    this.listing = placement?.listing ?? this.listing;
    const ready = this.currentStatus.state === 'ready' ? placement : undefined;
    if (ready?.serial !== this.#remote?.placement.serial) {
      this.#remote?.close();
      const options = { ...this.#parts, subscribers: this.#remoteSubscribers };
      this.#remote = ready?.listing && new RemoteConnection(ready, ready.listing.handshake, options);
    }
    const waiting = this.#waiting.splice(0);
    this.announce();
    for (const wake of waiting) wake();
  }
}

interface RemoteConnectionOptions {
  readonly calls: RemoteCallClient;
  readonly subscriptions: RemoteSubscriptions;
  /** These clients are told of the resources' updates. */
  readonly subscribers: Subscribers;
}

/** This stands for a tunnelled service's connection to another replica. */
class RemoteConnection {
  readonly placement: Placement;
  readonly handshake: Handshake;
  readonly calls: PlacedConnection;
  readonly #subscriptions: RemoteSubscriptions;
  readonly #subscribers: Subscribers;
  readonly #active = new Map<string, Subscription>();

  constructor(
    placement: Placement,
    handshake: Handshake,
    { calls, subscriptions, subscribers }: RemoteConnectionOptions,
  ) {
    const { name, replica, createdAt, serial } = placement;
    this.placement = placement;
    this.handshake = handshake;
    this.calls = calls.connect(name, {
      replica,
      handshake,
      connectionID: nameConnection(createdAt, serial),
    });
    this.#subscriptions = subscriptions;
    this.#subscribers = subscribers;
    subscribers.moveTo(this);
  }

  subscribe(uri: string): Promise<Answer | TransportFailure> {
    const { replica, name } = this.placement;
    const subscription = this.#subscriptions.subscribe(replica, name, uri, (params) =>
      this.#subscribers.deliverTo(uri, params),
    );
    this.#active.set(uri, subscription);
    return subscription.accepted;
  }

  unsubscribe(uri: string): void {
    this.#active.get(uri)?.stop();
    this.#active.delete(uri);
  }

  close(): void {
    this.#subscribers.moveTo(undefined);
    for (const uri of [...this.#active.keys()]) this.unsubscribe(uri);
  }
}
