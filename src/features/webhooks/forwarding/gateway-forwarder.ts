// A forwarder that runs inside the gateway, which the tool `proxy_callback_events` starts.
import { hostname } from 'node:os';
import type { Grant } from '../../../access/grants/grant.js';
import type { Timer } from '../../../platform/clock.js';
import { createID } from '../../../platform/secrets.js';
import type { EventSummary } from '../inbox/model.js';
import type { ForwardingContext } from './context.js';
import { Dispatcher } from './dispatcher.js';
import type { Attempt, ForwarderStatus } from './forwarding.js';
import { type ForwardingJob, mayUseGatewayPorts, stillAllows } from './job.js';
import { describeHolder } from './leases.js';
import { LocalDeliverer } from './local-deliverer.js';
import { type PermissionWatch, watchPermission } from './permission.js';
import { describeFailure, listHolds, nameEvent } from './queue.js';
import type { Verdict } from './retry-policy.js';

export interface GatewayForwarderOptions {
  /** Runs before each connection, since a reload can take a port away. */
  findPortFault(port: number): string | undefined;
  /** This is called when the forwarder stops because its grant or its user may no longer forward. */
  onLoss?(job: ForwardingJob): void;
}

export const RECENT_ATTEMPTS = 10;
const RECHECK_MS = 1000;
const UNCHECKED = "the forwarder's grant cannot be checked while the store fails, or its user is suspended";

export class GatewayForwarder {
  /** Resolves once it has the lease, or knows who has. */
  readonly started: Promise<unknown>;
  readonly ended: Promise<void>;
  readonly #context: ForwardingContext;
  readonly #options: GatewayForwarderOptions;
  readonly #dispatcher: Dispatcher;
  #job: ForwardingJob;
  #permission: PermissionWatch | undefined;
  #recheck: Timer | undefined;
  #isUnchecked = false;
  #isLost = false;
  #isRunning = true;
  #forwarded = 0;
  #failed = 0;
  #lastError: string | undefined;
  #recent: Attempt[] = [];

  constructor(context: ForwardingContext, job: ForwardingJob, options: GatewayForwarderOptions) {
    const { clock } = context;
    this.#context = context;
    this.#options = options;
    this.#job = job;
    this.#watch();
    const findPortFault = () => options.findPortFault(this.#job.target.port);
    const local = new LocalDeliverer({ clock, target: () => this.#job.target });
    const self = { id: createID(16), host: hostname(), pid: process.pid, since: clock.now() };
    let onLease = (): void => {};
    const leased = new Promise<void>((resolve) => {
      onLease = resolve;
    });
    this.#dispatcher = new Dispatcher(context, {
      userID: job.userID,
      channelID: job.channelID,
      holder: () => ({ ...self, kind: 'gateway', port: this.#job.target.port }),
      mayDeliver: () => this.#mayDeliver(),
      deliverer: {
        deliver: async (delivery) => {
          const error = findPortFault();
          return error ? { kind: 'unreachable', error, latencyMs: 0 } : local.deliver(delivery);
        },
        isListening: async () => !findPortFault() && local.isListening(),
        hasEnded: (pid) => local.hasEnded(pid),
      },
      onLease: () => onLease(),
      onAttempt: (event, verdict) => this.#count(event, verdict),
    });
    this.ended = this.#dispatcher.ended.then(() => {
      this.#isRunning = false;
      this.#permission?.stop();
      this.#recheck?.stop();
      local.abort();
    });
    this.started = Promise.race([leased, this.ended]);
  }

  get job(): ForwardingJob {
    return this.#job;
  }

  get isRunning(): boolean {
    return this.#isRunning;
  }

  /** From now on the forwarder runs under the grant that chose the target. */
  retarget(job: ForwardingJob): Promise<void> {
    this.#job = job;
    this.#watch();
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
    const { leases, inbox } = this.#context;
    const { userID, channelID, target } = this.#job;
    const lease = this.#isRunning ? (await leases.read(userID, channelID))?.lease : undefined;
    const isOwn = lease?.holder.id === this.#dispatcher.holderID;
    return {
      forwarding: this.#isRunning,
      channelId: channelID,
      target: `http://127.0.0.1:${target.port}${target.path}`,
      ...(lease && isOwn && { listener: { expiresAt: new Date(lease.expiresAt).toISOString() } }),
      ...(lease &&
        !isOwn && {
          standby: `This URL's events are delivered by ${describeHolder(lease.holder)}. This forwarder takes over when that one stops.`,
        }),
      forwarded: this.#forwarded,
      failed: this.#failed,
      ...(this.#lastError !== undefined && { lastError: this.#lastError }),
      recent: this.#recent,
      blocked: await listHolds(inbox, userID, channelID),
    };
  }

  #watch(): void {
    const { clock, output } = this.#context;
    const job = this.#job;
    this.#permission?.stop();
    this.#recheck?.stop();
    this.#isUnchecked = false;
    const isEnough = (grant: Grant): boolean => stillAllows(job, grant);
    const permission = watchPermission(this.#context, job.grantID, isEnough, (loss) => {
      if (loss === 'ended' || loss === 'narrowed') return this.#stopForLostPermission();
      if (!this.#recheck) output.warn(`forwarding webhooks is held up: ${UNCHECKED}`);
      this.#isUnchecked = true;
      if (this.#isRunning) this.#recheck = clock.after(RECHECK_MS, () => this.#watch());
    });
    this.#permission = permission;
    void permission.checked.then(() => {
      if (!this.#isUnchecked) this.#recheck = undefined;
    });
  }

  #stopForLostPermission(): void {
    this.#isLost = true;
    void this.stop();
    this.#options.onLoss?.(this.#job);
  }

  /** Returns false once the grant or its user may no longer forward, and throws while that cannot be checked. */
  async #mayDeliver(): Promise<boolean> {
    const isAdmin = await mayUseGatewayPorts(this.#context.store.db, this.#job.userID);
    await this.#permission?.checked;
    if (this.#isUnchecked) throw new Error(UNCHECKED);
    if (!isAdmin && !this.#isLost) this.#stopForLostPermission();
    return !this.#isLost;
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
