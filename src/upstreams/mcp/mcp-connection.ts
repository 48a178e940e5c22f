// One open connection to an MCP server, which hides the difference between the protocol eras.

import type { Cancellation } from '../../mcp/cancellation.js';
import type { PastCallers } from '../../mcp/past-callers.js';
import { ERROR, eraOf, FAMILIES, type Family, META } from '../../mcp/protocol.js';
import { type ReadonlyMembers, toMembers } from '../../mcp/raw-json.js';
import { errorAnswer } from '../../mcp/request.js';
import { isTaskMethod, TASK_CAPABILITIES } from '../../mcp/tasks.js';
import type { Clock } from '../../platform/clock.js';
import type { Call, Handshake, PlacedConnection, ResourceListener } from '../upstream.js';
import { type Calls, takeMeta } from './calls.js';
import { type ChangeStream, ChangeStreams } from './change-streams.js';
import type { GivenRoots } from './given-roots.js';
import { buildOwnMeta } from './handshake.js';
import { LegacyCalls } from './legacy-calls.js';
import { ModernCalls } from './modern-calls.js';
import type { Incoming, Outcome, Peer } from './peer.js';
import { StartedTasks } from './started-tasks.js';

interface ConnectionOptions {
  readonly id?: string | undefined;
  readonly peer: Peer;
  readonly handshake: Handshake;
  readonly offer: object;
  /** Only a connection that serves one grant alone has these. */
  readonly roots?: GivenRoots | undefined;
  readonly callers: PastCallers;
  /** Whether the server is a process of ours, whose file access a shared caller must not widen. */
  readonly isChild: boolean;
  /** The server is addressed as a modern one, but may know only the older way to subscribe. */
  readonly mayBeOlder?: boolean;
  readonly clock: Clock;
  readonly onResourceUpdated: ResourceListener;
  /** A call was cancelled or timed out, perhaps because the server hangs. */
  onGivenUp(): void;
  warn(problem: string): void;
}

const LOST_TASK = errorAnswer(
  ERROR.invalidParams,
  'This task has gone, because the process or session of its server has ended.',
);

/** Takes every request in the 2026-07-28 form, and sends it as this server's era requires. */
export class MCPConnection implements PlacedConnection {
  readonly id: string | undefined;
  readonly isChild: boolean;
  readonly handshake: Handshake;
  lastUsedAt: number;
  readonly #options: ConnectionOptions;
  /** This is present only for a modern server. */
  readonly #ownMeta: ReadonlyMembers | undefined;
  readonly #streams: ChangeStreams | undefined;
  readonly #calls: Calls;
  readonly #tasks: StartedTasks;
  readonly #resourceStreams = new Map<string, ChangeStream>();
  #isClosed = false;
  #onListChanged: (family: Family) => void = () => {};

  constructor(options: ConnectionOptions) {
    const { peer, handshake, offer, roots, callers, isChild, clock, warn } = options;
    const hasLogging = handshake.features.includes('logging');
    const ownMeta = eraOf(handshake.protocolVersion) === 'modern' ? buildOwnMeta(offer) : undefined;
    this.id = options.id;
    this.isChild = isChild;
    this.handshake = handshake;
    this.lastUsedAt = clock.monotonic();
    this.#options = options;
    this.#ownMeta = ownMeta;
    this.#streams = ownMeta && new ChangeStreams(peer, ownMeta, clock);
    const tasks = new StartedTasks(clock);
    this.#tasks = tasks;
    this.#calls = ownMeta
      ? new ModernCalls({
          peer,
          clock,
          callers,
          tasks,
          ownMeta,
          hasLogging,
          allowRoots: roots !== undefined || !isChild,
        })
      : new LegacyCalls({ peer, clock, callers, tasks, roots, warn });
    peer.onMessage = (message) => this.#receive(message);
    // One level serves all callers, so the server sends everything and each caller's level is applied here.
    if (!ownMeta && hasLogging) void this.request('logging/setLevel', toMembers({ level: 'debug' }));
  }

  get isClosed(): boolean {
    return this.#isClosed || this.#options.peer.isClosed;
  }

  get isBusy(): boolean {
    return this.#calls.isBusy;
  }

  get hasRunningTasks(): boolean {
    return this.#tasks.listRunning().length > 0;
  }

  /** Whether the call goes on with a parked call or a task of this connection's. */
  holds(call: Call): boolean {
    return this.#calls.isParked(call.resumes) || this.#tasks.findFor(call) !== undefined;
  }

  async call(call: Call): Promise<Outcome> {
    // A task ends with its process or session, whose successor may give the same id to another grant's.
    const keepsTasks = this.isChild || !this.#ownMeta;
    if (keepsTasks && isTaskMethod(call.request.method) && !this.#tasks.findFor(call)) return LOST_TASK;
    const outcome = await this.#calls.call(call);
    this.lastUsedAt = this.#options.clock.monotonic();
    if (outcome.kind === 'cancelled') this.#options.onGivenUp();
    return outcome.kind === 'lost' && outcome.unsent ? { ...outcome, resend: { call, needs: [] } } : outcome;
  }

  /** A request of the gateway's own. */
  request(method: string, params?: ReadonlyMembers, cancellation?: Cancellation): Promise<Outcome> {
    return this.#options.peer.request({ method, params, meta: this.#ownMeta }, cancellation);
  }

  /** Asks for any answer at all. */
  ping(cancellation?: Cancellation): Promise<Outcome> {
    return this.request(this.#ownMeta ? 'server/discover' : 'ping', undefined, cancellation);
  }

  /** Checks whether the server answers. Some ignore pings, so a repeat asks for a list that it has given before. */
  async probe(isRepeat: boolean, cancellation: Cancellation): Promise<boolean> {
    const family = isRepeat && FAMILIES.find((name) => this.handshake.features.includes(name));
    const outcome = await (family
      ? this.request(`${family}/list`, undefined, cancellation)
      : this.ping(cancellation));
    return outcome.kind === 'lost' ? outcome.code !== 'unavailable' : outcome.kind !== 'cancelled';
  }

  onListChanged(listener: (family: Family) => void): void {
    this.#onListChanged = listener;
    const announced = FAMILIES.filter((family) => this.handshake.features.includes(`${family}.listChanged`));
    if (announced.length === 0) return;
    const filter = Object.fromEntries(announced.map((family) => [`${family}ListChanged`, true]));
    // What changed while the stream was down was never announced.
    this.#streams?.open(filter, () => announced.forEach((family) => void listener(family)));
  }

  subscribe(uri: string): Promise<Outcome> {
    if (!this.#streams) return this.request('resources/subscribe', toMembers({ uri }));
    const stream = this.#streams.open({ resourceSubscriptions: [uri] });
    this.#resourceStreams.set(uri, stream);
    if (!this.#options.mayBeOlder) return stream.accepted;
    return stream.accepted.then((verdict) => {
      const isUnknown = verdict.kind === 'error' && JSON.parse(verdict.error).code === ERROR.methodNotFound;
      if (!isUnknown || this.#resourceStreams.get(uri) !== stream) return verdict;
      this.#resourceStreams.delete(uri);
      return this.request('resources/subscribe', toMembers({ uri }));
    });
  }

  unsubscribe(uri: string): void {
    if (!this.#resourceStreams.has(uri)) void this.request('resources/unsubscribe', toMembers({ uri }));
    this.#resourceStreams.get(uri)?.stop();
    this.#resourceStreams.delete(uri);
  }

  release(grantID: string): void {
    this.#calls.release(grantID);
    const own = this.#ownMeta ? buildOwnMeta(TASK_CAPABILITIES.modern) : [];
    for (const task of this.#tasks.listRunning()) {
      if (task.grantID !== grantID) continue;
      task.runsUntil = 0;
      void this.#options.peer.request({
        method: 'tasks/cancel',
        params: toMembers({ taskId: task.id }),
        meta: new Map([...own, ...task.identity]),
      });
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#streams?.close();
    this.#calls.close();
  }

  #receive(message: Incoming): void {
    const { id, method, params } = message;
    const family = FAMILIES.find((name) => method === `notifications/${name}/list_changed`);
    if (family && id === undefined) this.#onListChanged(family);
    else if (method === 'notifications/resources/updated') {
      takeMeta(params, META.subscriptionID);
      this.#options.onResourceUpdated(params);
    } else if (method === 'notifications/subscriptions/acknowledged') this.#streams?.acknowledge(params);
    else this.#calls.receive(message);
  }
}
