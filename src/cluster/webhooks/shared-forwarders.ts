// This module runs the gateway's own webhook forwarders on every replica.
import type { ForwardingContext } from '../../features/webhooks/forwarding/context.js';
import { type ForwarderStatus, ForwardingRefusal } from '../../features/webhooks/forwarding/forwarding.js';
import {
  type GatewayForwarderOptions,
  RECENT_ATTEMPTS,
} from '../../features/webhooks/forwarding/gateway-forwarder.js';
import {
  CALLER_WAIT_MS,
  type GatewayForwarders,
  LocalForwarders,
} from '../../features/webhooks/forwarding/gateway-forwarders.js';
import type { ForwardingJob } from '../../features/webhooks/forwarding/job.js';
import { dropJob, listJobs, saveJob } from '../../features/webhooks/forwarding/job-store.js';
import { RENEW_MS } from '../../features/webhooks/forwarding/leases.js';
import { listHolds } from '../../features/webhooks/forwarding/queue.js';
import { within } from '../../platform/clock.js';
import type { Replicas } from '../bus/replicas.js';
import { openRpc, type Rpc } from '../bus/rpc.js';

interface Question {
  readonly userID: string;
  readonly channelID: string;
}

/** Beyond the time that a stopping forwarder is given. */
const REPLY_MS = 1000;

/**
 * The gateway's own forwarders, among replicas. The database has their errands, every replica runs each, and the
 * URL's lease picks the one that delivers.
 */
export class SharedForwarders implements GatewayForwarders {
  readonly #context: ForwardingContext;
  readonly #own: LocalForwarders;
  readonly #inquiries: Rpc<Question, ForwarderStatus | undefined>;
  readonly #stops: (() => void)[];
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    context: ForwardingContext,
    replicas: Replicas,
    findPortFault: GatewayForwarderOptions['findPortFault'],
  ) {
    const { store, clock } = context;
    this.#context = context;
    // If this fails, the errand is taken up again, and found to be lost again.
    const onLoss = (errand: ForwardingJob): void => void dropJob(store.db, errand).catch(() => {});
    this.#own = new LocalForwarders(context, { findPortFault, onLoss });
    this.#inquiries = openRpc({
      replicas,
      clock,
      subject: 'forwarder',
      handle: (question: Question) => this.#report(question),
    });
    // For a replica that was not there to be asked. A failure is made up for at the next turn.
    const catchUp = (): void => void this.#follow().catch(() => {});
    this.#stops = [replicas.watch(catchUp), clock.every(RENEW_MS, catchUp).stop];
    catchUp();
  }

  async start(errand: ForwardingJob): Promise<ForwarderStatus> {
    const { store, clock } = this.#context;
    await saveJob(store.db, errand, clock.now());
    const status = await this.#gather(errand);
    if (!status) throw new ForwardingRefusal('The forwarder was stopped as it started. Try again.');
    return status;
  }

  async list(userID: string): Promise<ForwarderStatus[]> {
    const errands = await listJobs(this.#context.store.db, userID);
    const statuses = await Promise.all(errands.map((errand) => this.#gather(errand)));
    return statuses.flatMap((status) => (status?.forwarding ? status : []));
  }

  async status(userID: string, channelID: string): Promise<ForwarderStatus | undefined> {
    const errand = await this.#find(userID, channelID);
    return errand && this.#gather(errand);
  }

  async stop(userID: string, channelID: string): Promise<ForwarderStatus | undefined> {
    const { db } = this.#context.store;
    const errand = await this.#find(userID, channelID);
    if (!errand) return undefined;
    await dropJob(db, errand);
    const last = await this.#gather(errand);
    // Every replica may have caught up by itself first, and taken its counts with it.
    return (
      last ?? { ...toIdleStatus(errand), blocked: await listHolds(this.#context.inbox, userID, channelID) }
    );
  }

  async close(patienceMs: number): Promise<void> {
    for (const stop of this.#stops.splice(0)) stop();
    await this.#own.close(patienceMs);
    this.#inquiries.stop();
  }

  async #find(userID: string, channelID: string): Promise<ForwardingJob | undefined> {
    const errands = await listJobs(this.#context.store.db, userID);
    return errands.find((errand) => errand.channelID === channelID);
  }

  /** Has every replica follow the database, and adds up what they report. */
  async #gather({ userID, channelID }: Question): Promise<ForwarderStatus | undefined> {
    const question = { userID, channelID };
    const [own, others] = await Promise.all([
      this.#report(question),
      this.#inquiries.callAll(question, CALLER_WAIT_MS + REPLY_MS),
    ]);
    return addUp([own, ...others.values()].flatMap((status) => status ?? []));
  }

  async #report({ userID, channelID }: Question): Promise<ForwarderStatus | undefined> {
    const before = this.#own.find(userID, channelID);
    await this.#follow();
    const own = this.#own.find(userID, channelID) ?? before;
    if (own) await within(this.#context.clock, CALLER_WAIT_MS, own.isRunning ? own.started : own.ended);
    return own?.status();
  }

  /** Makes this process run the errands that the database has, and no others. */
  #follow(): Promise<void> {
    const turn = this.#turn.then(async () => {
      const errands = await listJobs(this.#context.store.db);
      for (const own of this.#own.running)
        if (!errands.some(({ channelID }) => channelID === own.job.channelID)) void own.stop();
      for (const errand of errands) {
        const running = this.#own.find(errand.userID, errand.channelID);
        const isClosed = this.#stops.length === 0;
        if (!isClosed && JSON.stringify(running?.job) !== JSON.stringify(errand)) await this.#own.run(errand);
      }
    });
    this.#turn = turn.catch(() => {});
    return turn;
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
