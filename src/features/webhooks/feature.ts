// The webhooks feature runs the inbox while the config has a `webhooks` key, and loads none of it before then.
import type { ServerEntry } from '../../config/config.js';
import type { Upstream } from '../../upstreams/upstream.js';
import type { RunningWebhooks, WebhookOptions } from './running-webhooks.js';

const NEEDS_SERVE = 'webhook URLs are served by "gatehouse serve", which is not running';

/** Keeps the inbox on exactly while its server is among those to be run. Until then none of it is loaded. */
export class WebhookSwitch {
  readonly #options: WebhookOptions;
  #running: RunningWebhooks | undefined;

  constructor(options: WebhookOptions) {
    this.#options = options;
  }

  find(): RunningWebhooks | undefined {
    return this.#running;
  }

  /** Returns the entries to run. A private gateway has no address that a sender could keep, and so no inbox. */
  async follow(entries: readonly ServerEntry[]): Promise<readonly ServerEntry[]> {
    const entry = entries.find((server) => server.kind === 'webhooks');
    const { setup, output } = this.#options.services;
    if (entry && setup.onlyGrantID !== undefined) {
      output.warn(`server "${entry.name}" is left out: ${NEEDS_SERVE}`);
      return entries.filter((server) => server !== entry);
    }
    if (!entry) await this.stop();
    else if (this.#running) this.#running.reconfigure(entry.settings);
    else this.#running = (await import('./running-webhooks.js')).startWebhooks(this.#options, entry.settings);
    return entries;
  }

  startUpstream(): Upstream {
    if (!this.#running) throw new Error('the inbox has not been started');
    return this.#running.startUpstream();
  }

  async stop(): Promise<void> {
    const running = this.#running;
    this.#running = undefined;
    await running?.stop();
  }
}
