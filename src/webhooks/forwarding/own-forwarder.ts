import { hostname } from 'node:os';
import type { Grant } from '../../grants/grant.js';
import { formatRule } from '../../grants/rules.js';
import { createID } from '../../platform/secrets.js';
import type { EventSummary } from '../model.js';
import type { ForwardingContext } from './context.js';
import { Courier, type LocalTarget } from './courier.js';
import { Dispatcher } from './dispatcher.js';
import type { Attempt, ForwarderStatus } from './forwarding.js';
import type { Verdict } from './judge-outcome.js';
import { describeHolder } from './leases.js';
import { coversForwarding, type Permission, PROXY_TOOL, watchPermission } from './permission.js';
import { describeFailure, listHolds, nameEvent } from './queue.js';

export interface OwnForwarderOptions {
  readonly userID: string;
  readonly channelID: string;
  readonly grantID: string;
  readonly target: LocalTarget;
  /** Asked before each connection, since a reload can take a port away. */
  findPortFault(port: number): string | undefined;
}

const RECENT_ATTEMPTS = 10;

/** The forwarder of one URL that runs inside the gateway. */
export class OwnForwarder {
  readonly userID: string;
  /** Resolves once it has the lease, or knows who has. */
  readonly started: Promise<unknown>;
  readonly ended: Promise<void>;
  readonly #context: ForwardingContext;
  readonly #channelID: string;
  readonly #dispatcher: Dispatcher;
  #target: LocalTarget;
  #permission: Permission;
  #isRunning = true;
  #forwarded = 0;
  #failed = 0;
  #lastError: string | undefined;
  #recent: Attempt[] = [];

  constructor(context: ForwardingContext, options: OwnForwarderOptions) {
    const { userID, channelID, grantID, target, findPortFault } = options;
    const { clock } = context;
    this.userID = userID;
    this.#context = context;
    this.#channelID = channelID;
    this.#target = target;
    this.#permission = this.#watch(grantID);
    const courier = new Courier({ clock, target: () => this.#target });
    const self = { id: createID(16), host: hostname(), pid: process.pid, since: clock.now() };
    let onLease = (): void => {};
    const leased = new Promise<void>((resolve) => {
      onLease = resolve;
    });
    this.#dispatcher = new Dispatcher(context, {
      userID,
      channelID,
      holder: () => ({ ...self, kind: 'gateway', port: this.#target.port }),
      farEnd: {
        deliver: async (delivery) => {
          const error = findPortFault(this.#target.port);
          return error ? { kind: 'unreachable', error, latencyMs: 0 } : courier.deliver(delivery);
        },
        isListening: async () => !findPortFault(this.#target.port) && courier.isListening(),
        hasEnded: (pid) => courier.hasEnded(pid),
      },
      onLease: () => onLease(),
      onAttempt: (event, verdict) => this.#count(event, verdict),
    });
    this.ended = this.#dispatcher.ended.then(() => {
      this.#isRunning = false;
      this.#permission.stop();
      courier.abort();
    });
    this.started = Promise.race([leased, this.ended]);
  }

  get isRunning(): boolean {
    return this.#isRunning;
  }

  /** From now on it runs under the grant that chose the target. */
  retarget(grantID: string, target: LocalTarget): Promise<void> {
    this.#permission.stop();
    this.#permission = this.#watch(grantID);
    this.#target = target;
    return this.#dispatcher.noteNewTarget();
  }

  stop(): Promise<void> {
    this.#isRunning = false;
    void this.#dispatcher.stop();
    return this.ended;
  }

  abort(): Promise<void> {
    void this.#dispatcher.abort();
    return this.ended;
  }

  async status(): Promise<ForwarderStatus> {
    const { leases, store } = this.#context;
    const lease = this.#isRunning ? (await leases.read(this.userID, this.#channelID))?.lease : undefined;
    const isOwn = lease?.holder.id === this.#dispatcher.holderID;
    return {
      forwarding: this.#isRunning,
      channelId: this.#channelID,
      target: `http://127.0.0.1:${this.#target.port}${this.#target.path}`,
      ...(lease && isOwn && { listener: { expiresAt: new Date(lease.expiresAt).toISOString() } }),
      ...(lease &&
        !isOwn && {
          standby: `This URL's events are delivered by ${describeHolder(lease.holder)}. This forwarder takes over when that one stops.`,
        }),
      forwarded: this.#forwarded,
      failed: this.#failed,
      ...(this.#lastError !== undefined && { lastError: this.#lastError }),
      recent: this.#recent,
      blocked: await listHolds(store.db, this.userID, this.#channelID),
    };
  }

  /** A role from the config may have allowed the call, so a grant that has lost no rule is still enough. */
  #watch(grantID: string): Permission {
    let first: string[] | undefined;
    const isEnough = ({ rules }: Grant): boolean => {
      const now = rules.map(formatRule);
      first ??= now;
      return coversForwarding(rules, [PROXY_TOOL]) || first.every((rule) => now.includes(rule));
    };
    return watchPermission(this.#context, grantID, isEnough, () => void this.stop());
  }

  #count(event: EventSummary, verdict: Verdict): void {
    const isDelivered = verdict.state === 'answered';
    if (isDelivered) this.#forwarded++;
    else {
      this.#failed++;
      this.#lastError = describeFailure(verdict);
    }
    const attempt: Attempt = {
      id: event.id,
      ...nameEvent(event),
      status: isDelivered ? 'delivered' : 'failed',
      ...(verdict.responseStatus ? { httpStatus: verdict.responseStatus } : {}),
      at: new Date(this.#context.clock.now()).toISOString(),
    };
    this.#recent = [...this.#recent, attempt].slice(-RECENT_ATTEMPTS);
  }
}
