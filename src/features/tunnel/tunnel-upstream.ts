// The upstream behind a tunnel. It serves calls over the newest connection that its service has opened.

import type { TunnelServerConfig } from '../../config/config.js';
import { Cancellation } from '../../mcp/cancellation.js';
import { PastCallers } from '../../mcp/past-callers.js';
import { FAMILIES, type Family, MODERN_VERSION } from '../../mcp/protocol.js';
import type { Clock } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import { BaseUpstream } from '../../upstreams/base-upstream.js';
import type { DeclaredRoles } from '../../upstreams/declared-roles.js';
import { TimeShare } from '../../upstreams/mcp/flood-control.js';
import { buildOwnMeta, readDiscovery, SHARED_CAPABILITIES } from '../../upstreams/mcp/handshake.js';
import { LiveListing } from '../../upstreams/mcp/live-listing.js';
import { MCPConnection } from '../../upstreams/mcp/mcp-connection.js';
import type { Peer } from '../../upstreams/mcp/peer.js';
import { ServerLog } from '../../upstreams/mcp/server-log.js';
import { Subscribers } from '../../upstreams/mcp/subscribers.js';
import type {
  Connection,
  Handshake,
  Listing,
  Requester,
  ResourceListener,
  Subscription,
  Upstream,
  UpstreamContext,
} from '../../upstreams/upstream.js';
import { CLOSE, type CloseCode, REPLACED } from './close-codes.js';
import { ServiceLink } from './service-link.js';
import type { SocketOptions } from './service-socket.js';

/** A socket whose token has been checked. */
export interface IncomingSocket extends Pick<SocketOptions, 'webSocket' | 'socket'> {
  readonly tokenID: string;
  /** Among replicas, its number among the service's connections. */
  readonly serial: number | undefined;
  /** The service's last known lists, which may be from an earlier run or another replica. */
  earlier(): Listing | undefined;
  confirm(link: ServiceLink): Promise<void>;
  onRegistered(): void;
}

/** The upstream that a service's sockets go to. */
export interface TunnelEndpoint extends Upstream {
  readonly config: TunnelServerConfig;
  /** Its one socket on this replica, registered or not. */
  readonly link: ServiceLink | undefined;
  accept(incoming: IncomingSocket): void;
  /** Resolves once a socket on this replica has closed. */
  disconnect(code: CloseCode, cause: string): Promise<unknown> | undefined;
}

const LIST_MS = 30_000;

export function nameConnection(createdAt: number | undefined, serial: number | undefined): string {
  return `${createdAt} ${serial}`;
}

/** A service that dials in. We cannot reach it, so it is offline whenever it has no registered socket. */
export class TunnelUpstream extends BaseUpstream implements TunnelEndpoint {
  readonly needsCallerDetails = true;
  link: ServiceLink | undefined;
  readonly config: TunnelServerConfig;
  readonly #context: UpstreamContext;
  readonly #subscribers = new Subscribers();
  /** A service's process outlasts its sockets. */
  readonly #callers = new PastCallers();
  readonly #share = new TimeShare();
  #connection: MCPConnection | undefined;
  #lists: LiveListing | undefined;
  #connectionID: string | undefined;
  /** Present from a registration until its lists are read. */
  #opening: Promise<MCPConnection | undefined> | undefined;
  readonly #log: ServerLog;
  #lastSerial = 0;

  constructor(config: TunnelServerConfig, context: UpstreamContext) {
    const cause = config.createdAt
      ? "its service has not connected. Start it with the tunnel's token"
      : `it has no credential. Run "gatehouse tunnels create ${config.name}"`;
    super(context.clock, { state: 'offline', cause });
    this.config = config;
    this.#context = context;
    this.#log = new ServerLog(config, context.clock, context.output);
  }

  protected getConnection(): Connection | Promise<Connection | undefined> {
    return this.#connection ?? this.#opening ?? Promise.resolve(undefined);
  }

  /** A service's lists are read only when it announces a change, so this just waits for such a reading. */
  freshen(): Promise<void> | undefined {
    return this.#lists?.reading;
  }

  conceal(secrets: readonly string[]): void {
    this.#log.conceal(secrets);
  }

  subscribe(requester: Requester | undefined, uri: string, listener: ResourceListener): Subscription {
    if (requester?.userID === undefined) this.#callers.addUnknown();
    else this.#callers.add(requester.userID, requester.grantID);
    return this.#subscribers.add(uri, listener);
  }

  release(grantID: string): void {
    this.#connection?.release(grantID);
  }

  restart(): void {
    this.link?.close(CLOSE.restart, 'the owner asked it to reconnect');
  }

  protected async stop(): Promise<void> {
    await this.disconnect(CLOSE.restart, 'the gateway stopped serving it');
  }

  disconnect(code: CloseCode, cause: string): Promise<unknown> | undefined {
    const { link } = this;
    link?.close(code, cause);
    return link?.closed;
  }

  /** The newest socket wins, even before it has registered. */
  accept({ webSocket, socket, tokenID, serial, earlier, confirm, onRegistered }: IncomingSocket): void {
    const { clock, maxMessageBytes } = this.#context;
    this.link?.close(CLOSE.replaced, REPLACED);
    // An earlier run of the gateway, or another replica, may have sent calls to the same process.
    const hasBeenElsewhere =
      serial === undefined ? !this.listing && earlier() !== undefined : serial !== this.#lastSerial + 1;
    if (hasBeenElsewhere) this.#callers.addUnknown();
    this.#lastSerial = serial ?? 0;
    const link = new ServiceLink({ webSocket, socket, clock, maxMessageBytes, share: this.#share }, tokenID, {
      confirm: (): Promise<void> => confirm(link),
      onRegistered: (roles) => {
        this.#connectionID = nameConnection(this.config.createdAt, serial);
        this.#start(link, roles, earlier());
        onRegistered();
      },
      onNoise: (description, sample) => this.#log.noise(description, sample),
      onEnd: (cause) => this.#goOffline(cause),
    });
    this.link = link;
    if (this.isClosed) void this.close();
  }

  #start(link: ServiceLink, declaredRoles: DeclaredRoles, earlier: Listing | undefined): void {
    // A narrower role holds at once, whatever becomes of the lists.
    if (earlier && JSON.stringify(earlier.declaredRoles) !== JSON.stringify(declaredRoles))
      this.listing = { ...earlier, declaredRoles };
    this.#opening = this.#open(link, declaredRoles, earlier).catch((error) => {
      if (this.link === link) this.#log.warn(`could not be listed: ${messageOf(error)}`);
      link.close(CLOSE.fault, 'its lists could not be read');
      return undefined;
    });
    this.setStatus({ state: 'starting' });
  }

  async #open(
    link: ServiceLink,
    declaredRoles: DeclaredRoles,
    earlier: Listing | undefined,
  ): Promise<MCPConnection | undefined> {
    const { clock } = this.#context;
    const { handshake, families } = await discoverService(link.peer, earlier?.handshake, clock);
    const common = { clock, isChild: false, warn: (problem: string) => this.#log.warn(problem) };
    const connection = new MCPConnection({
      ...common,
      id: this.#connectionID,
      peer: link.peer,
      handshake,
      offer: SHARED_CAPABILITIES,
      callers: this.#callers,
      mayBeOlder: true,
      onResourceUpdated: (params) => this.#subscribers.deliver(params),
      onGivenUp() {},
    });
    const onChange = (listing: Listing): void => {
      if (this.#connection !== connection) return;
      this.listing = { ...listing, declaredRoles };
      this.setStatus({ state: 'ready' });
    };
    const lists = new LiveListing({ ...common, connection, timeoutMs: LIST_MS, onChange });
    await lists.resume(earlier, families);
    if (this.link !== link) return void connection.close();

    this.#connection = connection;
    this.#lists = lists;
    this.#opening = undefined;
    this.#subscribers.moveTo(connection);
    this.#log.warn('is connected');
    onChange(lists.current);
    return connection;
  }

  #goOffline(cause: string): void {
    this.#connection?.close();
    this.link = this.#connection = this.#lists = this.#opening = undefined;
    this.#subscribers.moveTo(undefined);
    if (this.isClosed) return;
    if (cause !== this.currentStatus.cause) this.#log.warn(`went offline: ${cause}`);
    this.setStatus({ state: 'offline', cause });
  }

  protected override announce(): void {
    // The catalog is rebuilt here, and a service can change large lists as often as it likes.
    const startedAt = performance.now();
    super.announce();
    this.link?.charge(startedAt);
  }
}

const DISCOVER_MS = 10_000;

/**
 * What a service can do, and which lists to read. Many cannot say: those are asked for their tools alone, and
 * keep whatever else they offered before.
 */
async function discoverService(
  peer: Peer,
  earlier: Handshake | undefined,
  clock: Clock,
): Promise<{ handshake: Handshake; families: readonly Family[] }> {
  const late = new Cancellation();
  const deadline = clock.after(DISCOVER_MS, () => late.cancel('timed out'));
  const outcome = await peer.request(
    { method: 'server/discover', meta: buildOwnMeta(SHARED_CAPABILITIES) },
    late,
  );
  deadline.stop();
  peer.version = MODERN_VERSION;
  const handshake = readDiscovery(outcome);
  if (handshake) return { handshake, families: FAMILIES };
  const features = [...new Set([...(earlier?.features ?? []), 'tools'])];
  return { handshake: { ...earlier, protocolVersion: MODERN_VERSION, features }, families: ['tools'] };
}
