// The upstream for an MCP server on any transport. It decides which connection serves which grant.

import type { MCPServerConfig } from '../../config/config.js';
import type { Family } from '../../mcp/protocol.js';
import { isRecord } from '../../mcp/raw-json.js';
import { EMPTY_RESULT } from '../../mcp/request.js';
import { BaseUpstream } from '../base-upstream.js';
import {
  type Connection,
  type Listing,
  type Requester,
  type ResourceListener,
  type Subscription,
  type TransportFailure,
  transportFailure,
  type UpstreamContext,
} from '../upstream.js';
import { filterCapabilities } from './calls.js';
import type { Dialer } from './dialer.js';
import { SHARED_CAPABILITIES } from './handshake.js';
import { Supervisor, type SupervisorOptions } from './supervisor.js';

/** At the cap, a grant's connection gives way to another's only after this long unused, since it may hold state. */
const EVICT_AFTER_MS = 5 * 60_000;
const REPEAT_WARNING_MS = 10_000;

/** An MCP server on any transport: one connection for everyone, or with `"isolation": "grant"` one for each grant. */
export class MCPUpstream extends BaseUpstream {
  /** Whether its latest attempt to connect, for whichever grant, was turned away for want of a sign-in. */
  wasRefused = false;
  readonly #config: MCPServerConfig;
  readonly #context: UpstreamContext;
  readonly #dialer: Dialer;
  /** Under isolation it only reads the lists that a grant sees until it has a connection of its own. */
  readonly #main: Supervisor;
  readonly #byGrant = new Map<string, Supervisor>();
  #lastWarning = { problem: '', at: 0 };

  constructor(config: MCPServerConfig, context: UpstreamContext, dialer: Dialer) {
    super(context.clock);
    this.#config = config;
    this.#context = context;
    this.#dialer = dialer;
    const isShared = config.isolation === 'shared';
    this.#main = this.#startSupervisor(
      isShared ? 'shared' : 'lists',
      isShared ? SHARED_CAPABILITIES : { ...SHARED_CAPABILITIES, roots: {} },
      () => {
        const { status, listing } = this.#main;
        this.wasRefused = status.needsSignIn === true;
        this.listing = listing;
        this.setStatus(status);
      },
    );
  }

  recentStderr = (): readonly string[] | undefined =>
    this.#dialer.isChild ? this.#dialer.log.recent : undefined;
  conceal = (secrets: readonly string[]): void => this.#dialer.log.conceal(secrets);
  freshen = (family: Family, grantID: string): Promise<void> | undefined =>
    (this.#byGrant.get(grantID) ?? this.#main).freshen(family);
  listByGrant = (): Map<string, Listing> =>
    new Map([...this.#byGrant].flatMap(([grantID, { listing }]) => (listing ? [[grantID, listing]] : [])));
  onRootsChanged = (grantID: string): void => this.#byGrant.get(grantID)?.connection?.onRootsChanged();

  /** Reconnects after a new sign-in, since sessions and lists belong to the account that they were made under. */
  reconnect(): void {
    for (const supervisor of [this.#main, ...this.#byGrant.values()]) supervisor.reconnect();
  }

  restart(): void {
    for (const supervisor of [this.#main, ...this.#byGrant.values()]) supervisor.restart();
  }

  protected getConnection(requester: Requester): Connection | Promise<Connection | undefined> {
    return this.#findSupervisor(requester)?.connect() ?? this.#refuseAtCap();
  }

  subscribe(requester: Requester, uri: string, listener: ResourceListener): Subscription {
    if (this.isClosed) return { accepted: Promise.resolve(EMPTY_RESULT), stop() {} };
    const supervisor = this.#findSupervisor(requester);
    if (!supervisor) return { accepted: Promise.resolve(this.#atCap()), stop() {} };
    void supervisor.connect();
    if (requester.userID !== undefined) supervisor.callers.add(requester.userID, requester.grantID);
    return supervisor.subscribers.add(uri, listener);
  }

  release(grantID: string): void {
    this.#main.connection?.release(grantID);
    this.#closeSupervisor(grantID);
  }

  protected async stop(): Promise<void> {
    for (const grantID of [...this.#byGrant.keys()]) this.#closeSupervisor(grantID);
    await Promise.all([this.#main.close(), this.waitForClosing()]);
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
      this.noteFailure(supervisor.status);
      this.wasRefused = supervisor.status.needsSignIn === true;
      const { state } = supervisor.status;
      if ((state === 'idle' || state === 'offline') && supervisor.subscribers.isEmpty)
        this.#closeSupervisor(grantID);
      else this.announce();
    });
    this.#byGrant.set(grantID, supervisor);
    return supervisor;
  }

  #makeRoom(): boolean {
    if (this.#byGrant.size < this.#context.maxChildren) return true;
    const idleSince = ([, supervisor]: [string, Supervisor]): number => supervisor.idleSince ?? Infinity;
    const [oldest] = [...this.#byGrant].sort((a, b) => idleSince(a) - idleSince(b));
    if (!oldest || idleSince(oldest) > this.clock.monotonic() - EVICT_AFTER_MS) return false;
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
    this.announce();
    this.trackClosing(closed);
  }

  #warn(problem: string): void {
    const at = this.clock.monotonic();
    if (problem === this.#lastWarning.problem && at - this.#lastWarning.at < REPEAT_WARNING_MS) return;
    this.#lastWarning = { problem, at };
    this.#context.output.warn(`server "${this.#config.name}" ${problem}`);
  }
}
