// The upstream for an MCP server on any transport. It decides which connection serves which grant.
import type { MCPServerConfig } from '../../config/config.js';
import type { Family } from '../../mcp/protocol.js';
import { isRecord } from '../../mcp/raw-json.js';
import { EMPTY_RESULT } from '../../mcp/request.js';
import {
  type Connection,
  type Fault,
  type Listing,
  type Requester,
  type ResourceListener,
  type Subscription,
  type TransportFailure,
  transportFailure,
  type Upstream,
  type UpstreamContext,
  type UpstreamStatus,
} from '../upstream.js';
import { LastError } from '../upstream-state.js';
import { filterCapabilities } from './calls.js';
import type { Dialer } from './dialer.js';
import { SHARED_CAPABILITIES } from './handshake.js';
import { Supervisor, type SupervisorOptions } from './supervisor.js';

/** At the cap, a grant's connection gives way to another's only after this long unused, since it may hold state. */
const EVICT_AFTER_MS = 5 * 60_000;
const REPEAT_WARNING_MS = 10_000;

/** An MCP server on any transport: one connection for everyone, or with `"isolation": "grant"` one for each grant. */
export class MCPUpstream implements Upstream {
  readonly outdatedCode = 'unsupported';
  /** Whether its latest attempt to connect, for whichever grant, was turned away for want of a sign-in. */
  wasRefused = false;
  readonly #config: MCPServerConfig;
  readonly #context: UpstreamContext;
  readonly #dialer: Dialer;
  readonly #listeners: (() => void)[] = [];
  /** Under isolation it only reads the lists that a grant sees until it has a connection of its own. */
  readonly #main: Supervisor;
  readonly #byGrant = new Map<string, Supervisor>();
  readonly #closing = new Set<Promise<unknown>>();
  readonly #lastError: LastError;
  #lastWarning = { problem: '', at: 0 };
  /** The catalog leads here until a reload has finished, and a connection made by then would never be closed. */
  #isClosed = false;

  constructor(config: MCPServerConfig, context: UpstreamContext, dialer: Dialer) {
    this.#config = config;
    this.#context = context;
    this.#dialer = dialer;
    this.#lastError = new LastError(context.clock);
    const isShared = config.isolation === 'shared';
    this.#main = this.#startSupervisor(
      isShared ? 'shared' : 'lists',
      isShared ? SHARED_CAPABILITIES : { ...SHARED_CAPABILITIES, roots: {} },
      () => {
        this.#note(this.#main.status);
        this.#announce();
      },
    );
  }

  status = (): UpstreamStatus => this.#main.status;
  lastError = (): Fault | undefined => this.#lastError.fault;
  recentStderr = (): readonly string[] | undefined =>
    this.#dialer.isChild ? this.#dialer.log.recent : undefined;
  conceal = (secrets: readonly string[]): void => this.#dialer.log.conceal(secrets);
  list = (): Listing | undefined => this.#main.listing;
  listen = (listener: () => void): void => void this.#listeners.push(listener);
  freshen = (family: Family, grantID: string): Promise<void> | undefined =>
    (this.#byGrant.get(grantID) ?? this.#main).freshen(family);
  listByGrant = (): Map<string, Listing> =>
    new Map([...this.#byGrant].flatMap(([grantID, { listing }]) => (listing ? [[grantID, listing]] : [])));
  onRootsChanged = (grantID: string): void => this.#byGrant.get(grantID)?.connection?.onRootsChanged();

  /** After a new sign-in, since sessions and lists belong to the account that they were made under. */
  reconnect(): void {
    for (const supervisor of [this.#main, ...this.#byGrant.values()]) supervisor.reconnect();
  }

  restart(): void {
    for (const supervisor of [this.#main, ...this.#byGrant.values()]) supervisor.restart();
  }

  connect(asker: Requester): Connection | Promise<Connection | undefined> {
    if (this.#isClosed) return Promise.resolve(undefined);
    return this.#findSupervisor(asker)?.connect() ?? this.#refuseAtCap();
  }

  subscribe(asker: Requester, uri: string, listener: ResourceListener): Subscription {
    if (this.#isClosed) return { accepted: Promise.resolve(EMPTY_RESULT), stop() {} };
    const supervisor = this.#findSupervisor(asker);
    if (!supervisor) return { accepted: Promise.resolve(this.#atCap()), stop() {} };
    void supervisor.connect();
    if (asker.userID !== undefined) supervisor.callers.add(asker.userID, asker.grantID);
    return supervisor.subscribers.add(uri, listener);
  }

  release(grantID: string): void {
    this.#main.connection?.release(grantID);
    this.#closeSupervisor(grantID);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const grantID of [...this.#byGrant.keys()]) this.#closeSupervisor(grantID);
    await Promise.all([this.#main.close(), ...this.#closing]);
    await this.#dialer.close?.();
  }

  #findSupervisor({ grantID, client }: Requester): Supervisor | undefined {
    if (this.#config.isolation === 'shared') return this.#main;
    const existing = this.#byGrant.get(grantID);
    if (existing || !this.#makeRoom()) return existing;

    const { roots, extensions, experimental } = JSON.parse(filterCapabilities(client.capabilities, true));
    const offer = {
      ...SHARED_CAPABILITIES,
      roots,
      experimental,
      extensions: { ...SHARED_CAPABILITIES.extensions, ...(isRecord(extensions) && extensions) },
    };
    const supervisor = this.#startSupervisor('grant', offer, () => {
      this.#note(supervisor.status);
      const { state } = supervisor.status;
      if ((state === 'idle' || state === 'offline') && supervisor.subscribers.isEmpty)
        this.#closeSupervisor(grantID);
      else this.#announce();
    });
    this.#byGrant.set(grantID, supervisor);
    return supervisor;
  }

  #makeRoom(): boolean {
    if (this.#byGrant.size < this.#context.maxChildren) return true;
    const idleSince = ([, supervisor]: [string, Supervisor]): number => supervisor.idleSince ?? Infinity;
    const [oldest] = [...this.#byGrant].sort((a, b) => idleSince(a) - idleSince(b));
    if (!oldest || idleSince(oldest) > this.#context.clock.monotonic() - EVICT_AFTER_MS) return false;
    this.#closeSupervisor(oldest[0]);
    return true;
  }

  #refuseAtCap(): Connection {
    const handshake = this.list()?.handshake ?? { protocolVersion: '', features: [] };
    return { handshake, call: async () => this.#atCap() };
  }

  #atCap(): TransportFailure {
    const reason = `${this.#context.maxChildren} other grants each have their own connection (limits.childrenPerServer)`;
    this.#warn(`refused a call, because ${reason}. Raise that limit, or set "idleStopMs"`);
    return transportFailure('unavailable', `${reason}, so this call was not sent`);
  }

  #startSupervisor(purpose: SupervisorOptions['purpose'], offer: object, onChange: () => void): Supervisor {
    const { clock } = this.#context;
    return new Supervisor({
      config: this.#config,
      dialer: this.#dialer,
      offer,
      purpose,
      clock,
      onChange,
      warn: (problem) => this.#warn(problem),
    });
  }

  #closeSupervisor(grantID: string): void {
    const closed = this.#byGrant.get(grantID)?.close();
    this.#byGrant.delete(grantID);
    if (!closed) return;
    this.#announce();
    this.#closing.add(closed);
    void closed.then(() => this.#closing.delete(closed));
  }

  #note(status: UpstreamStatus): void {
    this.#lastError.note(status);
    this.wasRefused = status.needsSignIn === true;
  }

  #announce(): void {
    for (const listener of this.#listeners) listener();
  }

  #warn(problem: string): void {
    const at = this.#context.clock.monotonic();
    if (problem === this.#lastWarning.problem && at - this.#lastWarning.at < REPEAT_WARNING_MS) return;
    this.#lastWarning = { problem, at };
    this.#context.output.warn(`server "${this.#config.name}" ${problem}`);
  }
}
