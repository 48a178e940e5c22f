// This module runs the gateway's own webhook forwarders on every replica.

import type { ForwardingContext } from '../../features/webhooks/forwarding/context.js';
import { type ForwarderStatus, ForwardingRefusal } from '../../features/webhooks/forwarding/forwarding.js';
import {
  type GatewayForwarderOptions,
  RECENT_ATTEMPTS,
} from '../../features/webhooks/forwarding/gateway-forwarder.js';
import {
  CALLER_WAIT_MS,
  type ForwarderHosting,
  type GatewayForwarders,
  LocalForwarders,
} from '../../features/webhooks/forwarding/gateway-forwarders.js';
import type { ForwardingJob } from '../../features/webhooks/forwarding/job.js';
import { dropJob, listJobs, saveJob } from '../../features/webhooks/forwarding/job-store.js';
import { RENEW_MS } from '../../features/webhooks/forwarding/leases.js';
import { listHolds } from '../../features/webhooks/forwarding/queue.js';
import { within } from '../../platform/clock.js';
import { SerialQueue } from '../../platform/serial-queue.js';
import type { ClusterContext, Replicas } from '../bus/replicas.js';
import { openRpc, type Rpc } from '../bus/rpc.js';
import { createSharedPresence } from './shared-presence.js';

interface StatusRequest {
  readonly userID: string;
  readonly channelID: string;
}

/** A reply may take this much longer than a stopping forwarder is given. */
const REPLY_MS = 1000;

export function createSharedHosting(cluster: ClusterContext): ForwarderHosting {
  return {
    createPresence: () => createSharedPresence(cluster),
    createForwarders: (context, findPortFault) =>
      new SharedForwarders(context, cluster.replicas, findPortFault),
  };
}

/** The database has the jobs, every replica runs each of them, and the URL's lease picks the one that delivers. */
class SharedForwarders implements GatewayForwarders {
  readonly #context: ForwardingContext;
  readonly #local: LocalForwarders;
  readonly #rpc: Rpc<StatusRequest, ForwarderStatus | undefined>;
  readonly #stops: (() => void)[];
  readonly #queue = new SerialQueue();

  constructor(
    context: ForwardingContext,
    replicas: Replicas,
    findPortFault: GatewayForwarderOptions['findPortFault'],
  ) {
    const { store, clock } = context;
    this.#context = context;
    // If this fails, the job is taken up again, and found to be lost again.
    const onLoss = (job: ForwardingJob): void => void dropJob(store.db, job).catch(() => {});
    this.#local = new LocalForwarders(context, { findPortFault, onLoss });
    this.#rpc = openRpc({
      replicas,
      clock,
      subject: 'forwarder',
      handle: (request: StatusRequest) => this.#report(request),
    });
    // A replica may have been away when it was asked to sync. A failure is made up for at the next turn.
    const catchUp = (): void => void this.#sync().catch(() => {});
    this.#stops = [replicas.watch(catchUp), clock.every(RENEW_MS, catchUp).stop];
    catchUp();
  }

  async start(job: ForwardingJob): Promise<ForwarderStatus> {
    const { store, clock } = this.#context;
    await saveJob(store.db, job, clock.now());
    const status = await this.#gather(job);
    if (!status) throw new ForwardingRefusal('The forwarder was stopped as it started. Try again.');
    return status;
  }

  async list(userID: string): Promise<ForwarderStatus[]> {
    const jobs = await listJobs(this.#context.store.db, userID);
    const statuses = await Promise.all(jobs.map((job) => this.#gather(job)));
    return statuses.flatMap((status) => (status?.forwarding ? status : []));
  }

  async status(userID: string, channelID: string): Promise<ForwarderStatus | undefined> {
    const job = await this.#find(userID, channelID);
    return job && this.#gather(job);
  }

  async stop(userID: string, channelID: string): Promise<ForwarderStatus | undefined> {
    const { db } = this.#context.store;
    const job = await this.#find(userID, channelID);
    if (!job) return undefined;
    await dropJob(db, job);
    const last = await this.#gather(job);
    // Every replica may have caught up by itself first, and taken its counts with it.
    return last ?? { ...toIdleStatus(job), blocked: await listHolds(this.#context.inbox, userID, channelID) };
  }

  async close(waitMs: number): Promise<void> {
    for (const stop of this.#stops.splice(0)) stop();
    await this.#local.close(waitMs);
    this.#rpc.stop();
  }

  async #find(userID: string, channelID: string): Promise<ForwardingJob | undefined> {
    const jobs = await listJobs(this.#context.store.db, userID);
    return jobs.find((job) => job.channelID === channelID);
  }

  /** Has every replica follow the database, and adds up what they report. */
  async #gather({ userID, channelID }: StatusRequest): Promise<ForwarderStatus | undefined> {
    const request = { userID, channelID };
    const [own, others] = await Promise.all([
      this.#report(request),
      this.#rpc.callAll(request, CALLER_WAIT_MS + REPLY_MS),
    ]);
    return addUp([own, ...others.values()].flatMap((status) => status ?? []));
  }

  async #report({ userID, channelID }: StatusRequest): Promise<ForwarderStatus | undefined> {
    const before = this.#local.find(userID, channelID);
    await this.#sync();
    const own = this.#local.find(userID, channelID) ?? before;
    if (own) await within(this.#context.clock, CALLER_WAIT_MS, own.isRunning ? own.started : own.ended);
    return own?.status();
  }

  /** Makes this process run the jobs that the database has, and no others. */
  #sync(): Promise<void> {
    return this.#queue.run(async () => {
      const jobs = await listJobs(this.#context.store.db);
      for (const own of this.#local.running)
        if (!jobs.some(({ channelID }) => channelID === own.job.channelID)) void own.stop();
      for (const job of jobs) {
        const running = this.#local.find(job.userID, job.channelID);
        const isClosed = this.#stops.length === 0;
        if (!isClosed && JSON.stringify(running?.job) !== JSON.stringify(job)) await this.#local.run(job);
      }
    });
  }
}

function addUp(statuses: readonly ForwarderStatus[]): ForwarderStatus | undefined {
  const main = statuses.find(({ listener }) => listener) ?? statuses[0];
  const lastError = [main, ...statuses].find((status) => status?.lastError !== undefined)?.lastError;
  const recent = statuses.flatMap((status) => status.recent).sort((a, b) => a.at.localeCompare(b.at));
  return (
    main && {
      ...main,
      forwarded: statuses.reduce((sum, { forwarded }) => sum + forwarded, 0),
      failed: statuses.reduce((sum, { failed }) => sum + failed, 0),
      ...(lastError !== undefined && { lastError }),
      recent: recent.slice(-RECENT_ATTEMPTS),
    }
  );
}

function toIdleStatus({ channelID, target }: ForwardingJob): Omit<ForwarderStatus, 'blocked'> {
  const address = `http://127.0.0.1:${target.port}${target.path}`;
  return { forwarding: false, channelId: channelID, target: address, forwarded: 0, failed: 0, recent: [] };
}
