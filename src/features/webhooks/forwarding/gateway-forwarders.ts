// The set of forwarders that run inside the gateway.
import { within } from '../../../platform/clock.js';
import type { ForwardingContext } from './context.js';
import type { ForwarderStatus, Forwarding } from './forwarding.js';
import { GatewayForwarder, type GatewayForwarderOptions } from './gateway-forwarder.js';
import type { ForwardingJob } from './job.js';

/** The forwarders inside the gateway, whether that is one process or several. */
export interface GatewayForwarders extends Pick<Forwarding, 'list' | 'status' | 'stop'> {
  start(errand: ForwardingJob): Promise<ForwarderStatus>;
  close(patienceMs: number): Promise<void>;
}

/** A handler at a breakpoint must not hang the caller. Its delivery still ends as usual. */
export const CALLER_WAIT_MS = 10_000;

/** Those that run in this process. */
export class LocalForwarders implements GatewayForwarders {
  readonly #context: ForwardingContext;
  readonly #options: GatewayForwarderOptions;
  /** One that has been stopped stays until its last delivery has ended. */
  readonly #all = new Set<GatewayForwarder>();

  constructor(context: ForwardingContext, options: GatewayForwarderOptions) {
    this.#context = context;
    this.#options = options;
  }

  get running(): GatewayForwarder[] {
    return [...this.#all].filter((own) => own.isRunning);
  }

  find(userID: string, channelID: string): GatewayForwarder | undefined {
    return this.running.find(({ job: errand }) => errand.userID === userID && errand.channelID === channelID);
  }

  /** Starts a URL's forwarder, or gives the one that runs this errand instead. */
  async run(errand: ForwardingJob): Promise<GatewayForwarder> {
    const running = this.find(errand.userID, errand.channelID);
    if (running) {
      await running.retarget(errand);
      return running;
    }
    const own = new GatewayForwarder(this.#context, errand, this.#options);
    this.#all.add(own);
    void own.ended.then(() => this.#all.delete(own));
    return own;
  }

  async start(errand: ForwardingJob): Promise<ForwarderStatus> {
    const own = await this.run(errand);
    await within(this.#context.clock, CALLER_WAIT_MS, own.started);
    return own.status();
  }

  list(userID: string): Promise<ForwarderStatus[]> {
    return Promise.all(
      this.running.filter(({ job: errand }) => errand.userID === userID).map((own) => own.status()),
    );
  }

  async status(userID: string, channelID: string): Promise<ForwarderStatus | undefined> {
    return this.find(userID, channelID)?.status();
  }

  async stop(userID: string, channelID: string): Promise<ForwarderStatus | undefined> {
    const own = this.find(userID, channelID);
    if (own) await within(this.#context.clock, CALLER_WAIT_MS, own.stop());
    return own?.status();
  }

  async close(patienceMs: number): Promise<void> {
    const all = [...this.#all];
    await within(this.#context.clock, patienceMs, Promise.all(all.map((own) => own.stop())));
    await Promise.all(all.map((own) => own.abort()));
  }
}
