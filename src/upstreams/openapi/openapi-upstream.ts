// The upstream for a REST API, which serves the last good version of its OpenAPI document.
import type { OpenAPIServerConfig } from '../../config/config.js';
import type { Timer } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import { hideSecrets } from '../../platform/text.js';
import type { Connection, Upstream, UpstreamContext, UpstreamStatus } from '../upstream.js';
import { LastError } from '../upstream-state.js';
import type { PollResult } from './load/document-poller.js';
import type { ServedDocument } from './load/served-document.js';

const FILE_POLL_MS = 250;
const FIRST_RETRY_MS = 250;
const LAST_FILE_RETRY_MS = 2000;
const LAST_RETRY_MS = 30_000;

/** A REST API, by its document. That is followed while the gateway runs, and the last good one is served. */
export function startOpenAPIUpstream(config: OpenAPIServerConfig, context: UpstreamContext): Upstream {
  const { clock, output } = context;
  const listeners: (() => void)[] = [];
  const lastError = new LastError(clock);
  const closing = new AbortController();
  let status: UpstreamStatus = { state: 'starting' };
  let served: ServedDocument | undefined;
  /** Earlier versions that calls are still riding. */
  let retired: ServedDocument['calls'][] = [];
  let look: (() => Promise<PollResult>) | undefined;
  let looking: Promise<void> | undefined;
  let nextLook: Timer | undefined;
  let retryMs = FIRST_RETRY_MS;
  const lastRetryMs = 'file' in config.spec ? LAST_FILE_RETRY_MS : Math.min(LAST_RETRY_MS, config.pollMs);

  function refresh(): Promise<void> {
    nextLook?.stop();
    looking ??= lookOnce().catch((error) => settle({ kind: 'unread', cause: messageOf(error) }));
    return looking;
  }

  async function lookOnce(): Promise<void> {
    // Loaded only by a gateway that has such a server.
    look ??= (await import('./load/document-poller.js')).createDocumentPoller(config, clock, closing.signal);
    const [sighting, { serveDocument, describeChanges: describeNews }] = await Promise.all([
      look(),
      import('./load/served-document.js'),
    ]);
    if (sighting.kind === 'loaded' && !closing.signal.aborted) {
      const before = served;
      served = serveDocument(sighting, config, closing.signal);
      if (before) retired = [...retired, before.calls].filter((calls) => calls.isBusy);
      for (const line of describeNews(before, served, config)) warn(line);
    }
    // In the same tick, so that no call rides the new document while the catalog still judges the old one.
    settle(sighting);
  }

  function settle(sighting: PollResult): void {
    looking = undefined;
    if (closing.signal.aborted) return;
    nextLook?.stop();
    nextLook = clock.after(chooseDelay(sighting), refresh);
    report(sighting);
  }

  function chooseDelay({ kind }: PollResult): number {
    if ('file' in config.spec && kind !== 'unread') {
      retryMs = FIRST_RETRY_MS;
      return FILE_POLL_MS;
    }
    // A service that is starting may answer with anything at first.
    const isFailing = kind === 'unread' || !served;
    retryMs = isFailing ? Math.min(retryMs * 2, lastRetryMs) : FIRST_RETRY_MS;
    return isFailing ? retryMs : config.pollMs;
  }

  function report(sighting: PollResult): void {
    const fault = 'cause' in sighting ? hideSecrets(sighting.cause, config.secrets) : undefined;
    const cause = fault && served ? `the last good document is still served, because ${fault}` : fault;
    const state = served ? 'ready' : 'offline';
    if (sighting.kind !== 'loaded' && state === status.state && cause === status.cause) return;
    if (cause) warn(cause);
    else if (status.cause) warn('its document is in order now');
    status = { state, cause };
    lastError.note(status);
    for (const listener of listeners) listener();
  }

  function warn(message: string): void {
    output.warn(`server "${config.name}": ${hideSecrets(message, config.secrets)}`);
  }

  async function waitForDocument(): Promise<Connection | undefined> {
    if (!closing.signal.aborted) await refresh();
    return served?.connection;
  }

  function hangUp(): Promise<unknown> {
    return Promise.all([served?.calls, ...retired.splice(0)].map((calls) => calls?.hangUp()));
  }

  void refresh();

  return {
    outdatedCode: 'unsupported',
    status: () => status,
    connect: () => served?.connection ?? waitForDocument(),
    list: () => served?.listing,
    listen: (listener) => void listeners.push(listener),
    lastError: () => lastError.fault,
    restart() {
      void hangUp();
      look = undefined;
      void Promise.resolve(looking).then(waitForDocument);
    },
    async close() {
      closing.abort();
      nextLook?.stop();
      await Promise.all([looking, hangUp()]);
    },
  };
}
