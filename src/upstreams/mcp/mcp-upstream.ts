// The upstream for an MCP server on any transport. It decides which connection serves which grant and roots.

import type { MCPServerConfig } from '../../config/config.js';
import type { Family } from '../../mcp/protocol.js';
import { isRecord, toMembers } from '../../mcp/raw-json.js';
import { EMPTY_RESULT } from '../../mcp/request.js';
import { isTaskMethod } from '../../mcp/tasks.js';
import { BaseUpstream } from '../base-upstream.js';
import {
  type Call,
  type Connection,
  type Handshake,
  type Listing,
  type PlacedConnection,
  type Requester,
  type ResourceListener,
  type Subscription,
  type TransportFailure,
  transportFailure,
  type UpstreamContext,
  unsentFailure,
} from '../upstream.js';
import { filterCapabilities, lostContinuation } from './calls.js';
import type { Dialer } from './dialer.js';
import { GivenRoots, type Roots } from './given-roots.js';
import { SHARED_CAPABILITIES } from './handshake.js';
import type { Outcome } from './peer.js';
import { findRoots, keepRoots } from './roots-round.js';
import { Supervisor, type SupervisorOptions } from './supervisor.js';

/** At the cap, a grant's connection gives way to another's only after this long unused, since it may hold state. */
const EVICT_AFTER_MS = 5 * 60_000;
const REPEAT_WARNING_MS = 10_000;

/** A process or session that serves one grant, and within that grant one set of roots. */
interface Instance {
  readonly grantID: string;
  readonly supervisor: Supervisor;
  readonly roots: GivenRoots;
}

/** A grant's subscription, which each of its instances joins, because it does not say which roots it is for. */
interface Follower {
  readonly grantID: string;
  join(instance: Instance): void;
}

/** An MCP server on any transport: one connection for everyone, or under isolation an instance for each caller. */
export class MCPUpstream extends BaseUpstream {
  /** Whether its latest attempt to connect, for whichever grant, was turned away for want of a sign-in. */
  wasRefused = false;
  readonly #config: MCPServerConfig;
  readonly #context: UpstreamContext;
  readonly #dialer: Dialer;
  /** Under isolation it only reads the lists that a grant sees until it has a connection of its own. */
  readonly #main: Supervisor;
  /** These are in the order in which they were started. */
  readonly #instances = new Set<Instance>();
  readonly #followers = new Set<Follower>();
  /** Whether a call's roots choose its instance. Under `grant` they do once the server has asked for some. */
  #takesRoots: boolean;
  #lastWarning = { problem: '', at: 0 };

  constructor(config: MCPServerConfig, context: UpstreamContext, dialer: Dialer) {
    super(context.clock);
    this.#config = config;
    this.#context = context;
    this.#dialer = dialer;
    const isShared = config.isolation === 'shared';
    this.#takesRoots = config.isolation === 'project';
    this.#main = this.#startSupervisor(
      isShared ? 'shared' : 'lists',
      isShared ? SHARED_CAPABILITIES : { ...SHARED_CAPABILITIES, roots: {} },
      isShared ? undefined : this.#createRoots(),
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
    (
      this.#listInstances(grantID).findLast(({ roots }) => !roots.hasFolders)?.supervisor ?? this.#main
    ).freshen(family);
  /** A request for a list does not say which roots it is for, so an instance that has some gives no lists. */
  listByGrant = (): Map<string, Listing> =>
    new Map(
      [...this.#instances].flatMap(({ grantID, roots, supervisor: { listing } }) =>
        listing && !roots.hasFolders ? [[grantID, listing]] : [],
      ),
    );

  /** Reconnects after a new sign-in, since sessions and lists belong to the account that they were made under. */
  reconnect(): void {
    for (const supervisor of this.#listSupervisors()) supervisor.reconnect();
  }

  restart(): void {
    for (const supervisor of this.#listSupervisors()) supervisor.restart();
  }

  protected getConnection(requester: Requester): Connection | Promise<Connection | undefined> {
    if (this.#config.isolation === 'shared') return this.#main.connect();
    // The instance is chosen when the call is sent, since that may take a round with the client first.
    const toConnection = ({ handshake }: { handshake: Handshake }): PlacedConnection => ({
      handshake,
      isChild: this.#dialer.isChild,
      call: (call) => this.#callInstance(requester, call),
    });
    const supervisor = this.#takesRoots ? undefined : this.#findInstance(requester)?.supervisor;
    if (!supervisor && this.listing) return toConnection(this.listing);
    const connecting = (supervisor ?? this.#main).connect();
    return connecting instanceof Promise
      ? connecting.then((connection) => connection && toConnection(connection))
      : toConnection(connecting);
  }

  subscribe(requester: Requester, uri: string, listener: ResourceListener): Subscription {
    if (this.isClosed) return { accepted: Promise.resolve(EMPTY_RESULT), stop() {} };
    if (this.#config.isolation === 'shared') return follow(this.#main, requester, uri, listener);
    if (!this.#findInstance(requester)) return { accepted: Promise.resolve(this.#atCap()), stop() {} };

    // An instance with roots may be another session's, so it only gets to say that the URI should be read again.
    let accepted: Subscription['accepted'] = Promise.resolve(EMPTY_RESULT);
    const joined: Subscription[] = [];
    const join = ({ supervisor, roots }: Instance): void => {
      const subscription = follow(supervisor, requester, uri, (params) =>
        listener(roots.hasFolders ? toMembers({ uri }) : params),
      );
      joined.push(subscription);
      if (!roots.hasFolders) accepted = subscription.accepted;
    };
    const follower = { grantID: requester.grantID, join };
    this.#followers.add(follower);
    for (const instance of this.#listInstances(requester.grantID)) join(instance);
    const stop = (): void => {
      this.#followers.delete(follower);
      for (const subscription of joined) subscription.stop();
    };
    return { accepted, stop };
  }

  release(grantID: string): void {
    this.#main.connection?.release(grantID);
    for (const instance of this.#listInstances(grantID)) {
      instance.supervisor.connection?.release(grantID);
      this.#closeInstance(instance);
    }
  }

  protected async stop(): Promise<void> {
    for (const instance of this.#instances) this.#closeInstance(instance);
    await Promise.all([this.#main.close(), this.waitForClosing()]);
    await this.#dialer.close?.();
  }

  async #callInstance(requester: Requester, call: Call): Promise<Outcome> {
    // A parked call or a task stays with the instance that has it.
    for (const { supervisor } of this.#listInstances(call.grantID))
      if (supervisor.connection?.holds(call)) return supervisor.connection.call(call);
    if (call.resumes !== undefined) return lostContinuation();

    const rooted = this.#takesRoots && !isTaskMethod(call.request.method) ? findRoots(call) : undefined;
    if (rooted && rooted.kind !== 'rooted') return rooted;
    const instance = this.#findInstance(requester, rooted?.roots);
    if (!instance) return this.#atCap();
    const { connection } = instance.supervisor;
    if (!connection || instance.roots.settling) return waitAndResend(instance, call);

    const outcome = await connection.call(rooted?.call ?? call);
    const goesOn = rooted && outcome.kind === 'input_required' && outcome.parked === undefined;
    return goesOn ? keepRoots(outcome, rooted.roots) : outcome;
  }

  /** Finds or starts a grant's instance for these roots. Without any, its latest will do. There is none at the cap. */
  #findInstance(requester: Requester, roots?: Roots): Instance | undefined {
    const own = this.#listInstances(requester.grantID);
    if (!roots) return own.at(-1) ?? this.#startInstance(requester);
    const instance =
      own.find((other) => other.roots.equal(roots)) ??
      own.find((other) => !other.roots.areSet && !other.supervisor.connection?.isBusy) ??
      this.#startInstance(requester);
    instance?.roots.set(roots);
    return instance;
  }

  #startInstance({ grantID, client }: Requester): Instance | undefined {
    if (!this.#makeRoom()) return undefined;
    const { roots, extensions, experimental } = JSON.parse(filterCapabilities(client.capabilities, true));
    const offer = {
      ...SHARED_CAPABILITIES,
      roots,
      experimental,
      extensions: { ...SHARED_CAPABILITIES.extensions, ...(isRecord(extensions) && extensions) },
    };
    const given = this.#createRoots();
    // A server that is not offered roots never asks, so it must not be taken for one that has yet to get some.
    if (!roots) given.set([]);
    const supervisor = this.#startSupervisor('grant', offer, given, () => {
      this.noteFailure(supervisor.status);
      this.wasRefused = supervisor.status.needsSignIn === true;
      const { state } = supervisor.status;
      if ((state === 'idle' || state === 'offline') && supervisor.subscribers.isEmpty)
        this.#closeInstance(instance);
      else this.announce();
    });
    const instance = { grantID, supervisor, roots: given };
    this.#instances.add(instance);
    for (const follower of this.#followers) if (follower.grantID === grantID) follower.join(instance);
    return instance;
  }

  #createRoots(): GivenRoots {
    return new GivenRoots(this.clock, () => {
      this.#takesRoots = true;
    });
  }

  #listInstances(grantID: string): Instance[] {
    return [...this.#instances].filter((instance) => instance.grantID === grantID);
  }

  #listSupervisors(): Supervisor[] {
    return [this.#main, ...[...this.#instances].map(({ supervisor }) => supervisor)];
  }

  #makeRoom(): boolean {
    if (this.#instances.size < this.#context.maxChildren) return true;
    const idleSince = ({ supervisor }: Instance): number => supervisor.idleSince ?? Infinity;
    const [oldest] = [...this.#instances].sort((a, b) => idleSince(a) - idleSince(b));
    if (!oldest || idleSince(oldest) > this.clock.monotonic() - EVICT_AFTER_MS) return false;
    this.#closeInstance(oldest);
    return true;
  }

  #atCap(): TransportFailure {
    const reason = `${this.#context.maxChildren} other grants or projects each have their own connection (limits.childrenPerServer)`;
    this.#warn(`refused a call, because ${reason}. Raise that limit, or set "idleStopMs"`);
    return transportFailure('unavailable', `${reason}, so this call was not sent`);
  }

  #startSupervisor(
    purpose: SupervisorOptions['purpose'],
    offer: object,
    roots: GivenRoots | undefined,
    onChange: () => void,
  ): Supervisor {
    return new Supervisor({
      config: this.#config,
      dialer: this.#dialer,
      offer,
      roots,
      purpose,
      clock: this.clock,
      onChange,
      warn: (problem) => this.#warn(problem),
    });
  }

  #closeInstance(instance: Instance): void {
    if (!this.#instances.delete(instance)) return;
    const closed = instance.supervisor.close();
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

function follow(
  supervisor: Supervisor,
  { userID, grantID }: Requester,
  uri: string,
  listener: ResourceListener,
): Subscription {
  void supervisor.connect();
  if (userID !== undefined) supervisor.callers.add(userID, grantID);
  return supervisor.subscribers.add(uri, listener);
}

/** Waits until an instance can take a call. The call then takes the call path again, since its grant may have changed. */
async function waitAndResend({ supervisor, roots }: Instance, call: Call): Promise<Outcome> {
  const ready = Promise.resolve(supervisor.connect()).then(async (connection): Promise<Outcome> => {
    if (!connection) {
      const code = supervisor.status.needsSignIn ? 'sign_in_required' : 'unavailable';
      return transportFailure(
        code,
        "the server did not start, so this call was not sent. The gateway's log says why",
      );
    }
    await roots.settling;
    return {
      ...unsentFailure('the server was still starting, so this call was not sent'),
      resend: { call, needs: [] },
    };
  });
  const cancelled = new Promise<Outcome>((resolve) =>
    call.request.cancellation.onCancel(() => resolve({ kind: 'cancelled' })),
  );
  return Promise.race([ready, cancelled]);
}
