// The upstream for the atc daemon, which runs coding agents in terminal sessions.
import type { AtcServerConfig } from '../../config/config.js';
import { Cancellation } from '../../mcp/cancellation.js';
import type { Timer } from '../../platform/clock.js';
import { SILENT, watchLiveness } from '../liveness.js';
import type { Connection, Listing, Upstream, UpstreamContext, UpstreamStatus } from '../upstream.js';
import { LastError } from '../upstream-state.js';
import { type Daemon, dialDaemon } from './dialer.js';
import { hasFeature, PROTOCOL_VERSION } from './handshake.js';
import { buildListing } from './listing.js';
import { callTool } from './tool-calls.js';

const HELLO_DEADLINE_MS = 5_000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 10_000;
const RESTARTED = 'the owner asked for a new connection';

/** Keeps one connection to the atc daemon for all callers. It never starts or restarts the daemon itself. */
export function startAtcUpstream(config: AtcServerConfig, context: UpstreamContext): Upstream {
  const { clock, output } = context;
  const listeners: (() => void)[] = [];
  const lastError = new LastError(clock);
  let status: UpstreamStatus = { state: 'starting' };
  let listing: Listing | undefined;
  let connection: Connection | undefined;
  let dialing: Promise<Connection | undefined> | undefined;
  /** Ends the latest dial, and the connection that came of it. */
  let hangUp = new Cancellation();
  let retry: Timer | undefined;
  let retryMs = FIRST_RETRY_MS;
  let closed = false;

  function connect(): Connection | Promise<Connection | undefined> {
    if (connection) return connection;
    if (closed) return Promise.resolve(undefined);
    dialing ??= dial();
    return dialing;
  }

  async function dial(): Promise<Connection | undefined> {
    retry?.stop();
    hangUp = new Cancellation();
    const deadline = clock.after(HELLO_DEADLINE_MS, () =>
      hangUp.cancel(`it did not answer within ${HELLO_DEADLINE_MS / 1000} s`),
    );
    const dialed = await dialDaemon({
      socket: config.socket,
      env: context.env,
      maxMessageBytes: context.maxMessageBytes,
      hangUp,
      onFault: warn,
    });
    deadline.stop();
    dialing = undefined;
    if (closed) return undefined;
    if (dialed.kind === 'connected') goOnline(dialed.daemon);
    else goOffline(dialed.cause);
    return connection;
  }

  function goOnline(daemon: Daemon): void {
    const connectedAt = clock.monotonic();
    connection = { handshake: daemon.handshake, call: (call) => callTool(daemon, config.principals, call) };
    listing = buildListing(daemon.handshake, config.ownerReach);
    const ready = { state: 'ready', cause: describeLimits(daemon, config.ownerReach) } as const;
    report(ready);
    const liveness = watchLiveness({
      clock,
      countReceived: () => daemon.wire.received,
      probe: (_, cancellation) =>
        daemon.wire
          .request({ method: 'daemon.ping', params: {}, cancellation }, daemon.maxLine)
          .then(() => false),
      onChange: (isSilent) => report(isSilent ? { state: 'offline', cause: `${SILENT}.` } : ready),
    });
    daemon.wire.onClose((why) => {
      liveness.stop();
      connection = undefined;
      // A daemon that greets and then drops, over and over, must not keep the delay at its shortest.
      if (clock.monotonic() - connectedAt >= LAST_RETRY_MS) retryMs = FIRST_RETRY_MS;
      if (why === RESTARTED) {
        void connect();
        report({ state: 'starting' });
      } else if (!closed) goOffline(`lost the atc daemon: ${why}. Gatehouse keeps redialling.`);
    });
  }

  function goOffline(cause: string): void {
    retry = clock.after(retryMs, connect);
    retryMs = Math.min(retryMs * 2, LAST_RETRY_MS);
    report({ state: 'offline', cause });
  }

  function report(next: UpstreamStatus): void {
    if (next.state === status.state && next.cause === status.cause) return;
    if (next.cause !== undefined) warn(next.cause);
    else if (status.state === 'offline') warn('connected to the atc daemon.');
    status = next;
    lastError.note(next);
    for (const listener of listeners) listener();
  }

  function warn(message: string): void {
    output.warn(`${config.name}: ${message}`);
  }

  void connect();

  return {
    outdatedCode: 'daemon_outdated',
    status: () => status,
    connect,
    list: () => listing,
    listen: (listener) => void listeners.push(listener),
    lastError: () => lastError.fault,
    restart() {
      retryMs = FIRST_RETRY_MS;
      if (connection) hangUp.cancel(RESTARTED);
      else void connect();
    },
    async close() {
      closed = true;
      retry?.stop();
      hangUp.cancel('the gateway is stopping');
      await dialing;
    },
  };
}

function describeLimits({ handshake }: Daemon, ownerReach: boolean): string | undefined {
  const cannotLimit = 'the atc daemon cannot limit what a caller reaches (it lacks request.principal)';
  const limitsReach = hasFeature(handshake, 'request.principal');
  if (!limitsReach && !ownerReach) {
    return `${cannotLimit}, so none of its tools is served, except to "gatehouse stdio". Upgrade atc and restart its daemon, or set "ownerReach": true to give the owner's remote clients the same reach.`;
  }
  const limits: string[] = [];
  if (!limitsReach)
    limits.push(
      `${cannotLimit}, so it serves only the owner's clients, and every caller has the owner's reach`,
    );
  if (!hasFeature(handshake, 'protocol.4')) {
    limits.push(
      `the daemon speaks protocol ${handshake.protocolVersion}, not ${PROTOCOL_VERSION}, so some tools are not served`,
    );
  }
  return limits.length === 0 ? undefined : `${limits.join('; ')}. Upgrade atc and restart its daemon.`;
}
