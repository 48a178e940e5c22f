// The upstream for a REST API, which serves the last good version of its OpenAPI document.
import type { OpenAPIServerConfig } from '../../config/config.js';
import { Backoff } from '../../platform/backoff.js';
import { type Timer, within } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { hideSecrets } from '../../platform/text.js';
import { BaseUpstream } from '../base-upstream.js';
import { type Credentials, RENEWAL_GRACE_MS } from '../http/endpoint.js';
import type { Connection, Requester, Upstream, UpstreamContext } from '../upstream.js';
import type { PollResult } from './load/document-poller.js';
import type { ServedDocument } from './load/served-document.js';

const FILE_POLL_MS = 250;
const FIRST_RETRY_MS = 500;
const LONGEST_FILE_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 30_000;

export function startOpenAPIUpstream(
  config: OpenAPIServerConfig,
  context: UpstreamContext,
  oauth?: Credentials,
): Upstream {
  return new OpenAPIUpstream(config, context, oauth);
}

/** A REST API has no connection to supervise. This polls the document instead, and is ready once one has loaded. */
class OpenAPIUpstream extends BaseUpstream {
  readonly #config: OpenAPIServerConfig;
  readonly #oauth: Credentials | undefined;
  readonly #output: Output;
  readonly #backoff: Backoff;
  readonly #closing = new AbortController();
  #served: ServedDocument | undefined;
  /** The earlier versions of the document that still have calls in flight. */
  #retired: ServedDocument['calls'][] = [];
  #poller: (() => Promise<PollResult>) | undefined;
  #polling: Promise<void> | undefined;
  #nextPoll: Timer | undefined;

  constructor(
    config: OpenAPIServerConfig,
    { clock, output }: UpstreamContext,
    oauth: Credentials | undefined,
  ) {
    super(clock);
    this.#config = config;
    this.#oauth = oauth;
    this.#output = output;
    const longestMs =
      'file' in config.spec ? LONGEST_FILE_RETRY_MS : Math.min(LONGEST_RETRY_MS, config.pollMs);
    this.#backoff = new Backoff({ firstMs: FIRST_RETRY_MS, longestMs });
    void this.#poll();
  }

  /** A loaded document is handed out even after `close`, because its calls then say that they were not sent. */
  override connect(requester: Requester): Connection | Promise<Connection | undefined> {
    return this.#served?.connection ?? super.connect(requester);
  }

  restart(): void {
    void this.#endCalls();
    this.#poller = undefined;
    void Promise.resolve(this.#polling).then(() => (this.isClosed ? undefined : this.#poll()));
  }

  protected async getConnection(): Promise<Connection | undefined> {
    await this.#poll();
    return this.#served?.connection;
  }

  protected async stop(): Promise<void> {
    this.#closing.abort();
    this.#nextPoll?.stop();
    // Only a token's renewal outlasts the abort.
    await within(this.clock, RENEWAL_GRACE_MS, Promise.all([this.#polling, this.#endCalls()]));
  }

  /** Reads the document now, unless that is under way. */
  #poll(): Promise<void> {
    this.#nextPoll?.stop();
    this.#polling ??= this.#pollOnce().catch((error) =>
      this.#finishPoll({ kind: 'unread', cause: messageOf(error) }),
    );
    return this.#polling;
  }

  async #pollOnce(): Promise<void> {
    const config = this.#config;
    const { signal } = this.#closing;
    // Only a gateway that has such a server loads these modules.
    this.#poller ??= (await import('./load/document-poller.js')).createDocumentPoller(
      config,
      this.clock,
      signal,
      this.#oauth,
    );
    const [result, { serveDocument, describeChanges }] = await Promise.all([
      this.#poller(),
      import('./load/served-document.js'),
    ]);
    if (result.kind === 'loaded' && !this.isClosed) {
      const before = this.#served;
      this.#served = serveDocument(result, { config, oauth: this.#oauth }, signal);
      this.listing = this.#served.listing;
      if (before) this.#retired = [...this.#retired, before.calls].filter((calls) => calls.isBusy);
      for (const line of describeChanges(before, this.#served, config)) this.#warn(line);
    }
    // This runs in the same tick, so that no call uses the new document while the catalog still has the old one.
    this.#finishPoll(result);
  }

  #finishPoll(result: PollResult): void {
    this.#polling = undefined;
    if (this.isClosed) return;
    this.#nextPoll?.stop();
    this.#nextPoll = this.clock.after(this.#chooseDelay(result), () => void this.#poll());
    this.#report(result);
  }

  #chooseDelay({ kind }: PollResult): number {
    const isFile = 'file' in this.#config.spec;
    // A service that is starting may answer with anything at first, so its faulty document is retried too.
    if (kind === 'unread' || (!isFile && !this.#served)) return this.#backoff.next();
    this.#backoff.reset();
    return isFile ? FILE_POLL_MS : this.#config.pollMs;
  }

  #report(result: PollResult): void {
    const fault = 'cause' in result ? hideSecrets(result.cause, this.#config.secrets) : undefined;
    const cause = fault && this.#served ? `the last good document is still served, because ${fault}` : fault;
    const status = { state: this.#served ? 'ready' : 'offline', cause } as const;
    if (result.kind !== 'loaded' && this.hasStatus(status)) return;
    if (cause) this.#warn(cause);
    else if (this.currentStatus.cause) this.#warn('its document is in order now');
    this.setStatus(status);
  }

  #endCalls(): Promise<unknown> {
    return Promise.all([this.#served?.calls, ...this.#retired.splice(0)].map((calls) => calls?.hangUp()));
  }

  #warn(message: string): void {
    this.#output.warn(`server "${this.#config.name}": ${hideSecrets(message, this.#config.secrets)}`);
  }
}
