// The set of forwarders that run inside the gateway.

import { within } from '../../../platform/clock.js';
import type { ForwardingContext } from './context.js';
import { type ForwarderPresence, LOCAL_PRESENCE } from './forwarder-presence.js';
import type { ForwarderStatus, Forwarding } from './forwarding.js';
import { GatewayForwarder, type GatewayForwarderOptions } from './gateway-forwarder.js';
import type { ForwardingJob } from './job.js';

/** The forwarders inside the gateway, whether that is one process or several. */
export interface GatewayForwarders extends Pick<Forwarding, 'list' | 'status' | 'stop'> {
  start(job: ForwardingJob): Promise<ForwarderStatus>;
  close(waitMs: number): Promise<void>;
}

/** A handler at a breakpoint must not hang the caller. Its delivery still ends as usual. */
export const CALLER_WAIT_MS = 10_000;

/** The forwarders that run in this process. */
export class LocalForwarders implements GatewayForwarders {
  readonly #context: ForwardingContext;
  readonly #options: GatewayForwarderOptions;
  /** A forwarder that has been stopped stays here until its last delivery has ended. */
  readonly #all = new Set<GatewayForwarder>();

  constructor(context: ForwardingContext, options: GatewayForwarderOptions) {
    this.#context = context;
    this.#options = options;
  }

  get running(): GatewayForwarder[] {
    return [...this.#all].filter((forwarder) => forwarder.isRunning);
  }

  find(userID: string, channelID: string): GatewayForwarder | undefined {
    return this.running.find(({ job }) => job.userID === userID && job.channelID === channelID);
  }

  /** Starts a URL's forwarder, or gives the one that runs this job instead. */
  async run(job: ForwardingJob): Promise<GatewayForwarder> {
    const running = this.find(job.userID, job.channelID);
    if (running) {
      await running.retarget(job);
      return running;
    }
    const forwarder = new GatewayForwarder(this.#context, job, this.#options);
    this.#all.add(forwarder);
    void forwarder.ended.then(() => this.#all.delete(forwarder));
    return forwarder;
  }

  async start(job: ForwardingJob): Promise<ForwarderStatus> {
    const forwarder = await this.run(job);
    await within(this.#context.clock, CALLER_WAIT_MS, forwarder.started);
    return forwarder.status();
  }

  list(userID: string): Promise<ForwarderStatus[]> {
    return Promise.all(
      this.running.filter(({ job }) => job.userID === userID).map((forwarder) => forwarder.status()),
    );
  }

  async status(userID: string, channelID: string): Promise<ForwarderStatus | undefined> {
    return this.find(userID, channelID)?.status();
  }

  async stop(userID: string, channelID: string): Promise<ForwarderStatus | undefined> {
    const forwarder = this.find(userID, channelID);
    if (forwarder) await within(this.#context.clock, CALLER_WAIT_MS, forwarder.stop());
    return forwarder?.status();
  }

  async close(waitMs: number): Promise<void> {
    const all = [...this.#all];
    await within(this.#context.clock, waitMs, Promise.all(all.map((forwarder) => forwarder.stop())));
    await Promise.all(all.map((forwarder) => forwarder.abort()));
  }
}

/** Builds the parts of forwarding that depend on how many processes serve the inbox. */
export interface ForwarderHosting {
  createPresence(): ForwarderPresence;
  createForwarders(
    context: ForwardingContext,
    findPortFault: GatewayForwarderOptions['findPortFault'],
  ): GatewayForwarders;
}

export const LOCAL_HOSTING: ForwarderHosting = {
  createPresence: () => LOCAL_PRESENCE,
  createForwarders: (context, findPortFault) => new LocalForwarders(context, { findPortFault }),
};
