import { within } from '../../../platform/clock.js';
import type { ForwardingContext } from './context.js';
import type { Errand } from './errand.js';
import type { ForwarderStatus, Forwarding } from './forwarding.js';
import { OwnForwarder, type OwnForwarderOptions } from './own-forwarder.js';

/** The forwarders inside the gateway, whether that is one process or several. */
export interface Errands extends Pick<Forwarding, 'list' | 'status' | 'stop'> {
  start(errand: Errand): Promise<ForwarderStatus>;
  close(patienceMs: number): Promise<void>;
}

/** A handler at a breakpoint must not hang the caller. Its delivery still ends as usual. */
export const CALLER_PATIENCE_MS = 10_000;

/** Those that run in this process. */
export class OwnForwarders implements Errands {
  readonly #context: ForwardingContext;
  readonly #options: OwnForwarderOptions;
  /** One that has been stopped stays until its last delivery has ended. */
  readonly #all = new Set<OwnForwarder>();

  constructor(context: ForwardingContext, options: OwnForwarderOptions) {
    this.#context = context;
    this.#options = options;
  }

  get running(): OwnForwarder[] {
    return [...this.#all].filter((own) => own.isRunning);
  }

  find(userID: string, channelID: string): OwnForwarder | undefined {
    return this.running.find(({ errand }) => errand.userID === userID && errand.channelID === channelID);
  }

  /** Starts a URL's forwarder, or gives the one that runs this errand instead. */
  async run(errand: Errand): Promise<OwnForwarder> {
    const running = this.find(errand.userID, errand.channelID);
    if (running) {
      await running.retarget(errand);
      return running;
    }
    const own = new OwnForwarder(this.#context, errand, this.#options);
    this.#all.add(own);
    void own.ended.then(() => this.#all.delete(own));
    return own;
  }

  async start(errand: Errand): Promise<ForwarderStatus> {
    const own = await this.run(errand);
    await within(this.#context.clock, CALLER_PATIENCE_MS, own.started);
    return own.status();
  }

  list(userID: string): Promise<ForwarderStatus[]> {
    return Promise.all(
      this.running.filter(({ errand }) => errand.userID === userID).map((own) => own.status()),
    );
  }

  async status(userID: string, channelID: string): Promise<ForwarderStatus | undefined> {
    return this.find(userID, channelID)?.status();
  }

  async stop(userID: string, channelID: string): Promise<ForwarderStatus | undefined> {
    const own = this.find(userID, channelID);
    if (own) await within(this.#context.clock, CALLER_PATIENCE_MS, own.stop());
    return own?.status();
  }

  async close(patienceMs: number): Promise<void> {
    const all = [...this.#all];
    await within(this.#context.clock, patienceMs, Promise.all(all.map((own) => own.stop())));
    await Promise.all(all.map((own) => own.abort()));
  }
}
