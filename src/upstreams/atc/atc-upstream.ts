// The upstream for the atc daemon, which runs coding agents in terminal sessions.
import type { AtcServerConfig } from '../../config/config.js';
import { Cancellation } from '../../mcp/cancellation.js';
import { Backoff } from '../../platform/backoff.js';
import type { Timer } from '../../platform/clock.js';
import { BaseUpstream } from '../base-upstream.js';
import { SILENT, watchLiveness } from '../liveness.js';
import type { Connection, Upstream, UpstreamContext, UpstreamStatus } from '../upstream.js';
import { type Daemon, dialDaemon } from './dialer.js';
import { hasFeature, PROTOCOL_VERSION } from './handshake.js';
import { buildListing } from './listing.js';
import { callTool } from './tool-calls.js';
import { OLDER_DAEMON_ADVICE } from './version-advice.js';

const HELLO_DEADLINE_MS = 5_000;
const RESTARTED = 'the owner asked for a new connection';

export function startAtcUpstream(config: AtcServerConfig, context: UpstreamContext): Upstream {
  return new AtcUpstream(config, context);
}

/** Keeps one connection to the atc daemon for all callers. It never starts or restarts the daemon itself. */
class AtcUpstream extends BaseUpstream {
  override readonly outdatedCode = 'daemon_outdated';
  readonly #config: AtcServerConfig;
  readonly #context: UpstreamContext;
  readonly #backoff = new Backoff({ firstMs: 250, longestMs: 10_000 });
  #connection: Connection | undefined;
  #dialing: Promise<Connection | undefined> | undefined;
  /** Ends the latest dial, and the connection that came of it. */
  #hangUp = new Cancellation();
  #retry: Timer | undefined;

  constructor(config: AtcServerConfig, context: UpstreamContext) {
    super(context.clock);
    this.#config = config;
    this.#context = context;
    this.#redial();
  }

  restart(): void {
    this.#backoff.reset();
    if (this.#connection) this.#hangUp.cancel(RESTARTED);
    else this.#redial();
  }

  protected getConnection(): Connection | Promise<Connection | undefined> {
    if (this.#connection) return this.#connection;
    this.#dialing ??= this.#dial();
    return this.#dialing;
  }

  protected async stop(): Promise<void> {
    this.#retry?.stop();
    this.#hangUp.cancel('the gateway is stopping');
    await this.#dialing;
  }

  #redial(): void {
    if (!this.isClosed) void this.getConnection();
  }

  async #dial(): Promise<Connection | undefined> {
    this.#retry?.stop();
    this.#hangUp = new Cancellation();
    const deadline = this.clock.after(HELLO_DEADLINE_MS, () =>
      this.#hangUp.cancel(`it did not answer within ${HELLO_DEADLINE_MS / 1000} s`),
    );
    const dialed = await dialDaemon({
      socket: this.#config.socket,
      env: this.#context.env,
      maxMessageBytes: this.#context.maxMessageBytes,
      hangUp: this.#hangUp,
      onFault: (message) => this.#warn(message),
    });
    deadline.stop();
    this.#dialing = undefined;
    if (this.isClosed) return undefined;
    if (dialed.kind === 'connected') this.#goOnline(dialed.daemon);
    else this.#goOffline(dialed.cause);
    return this.#connection;
  }

  #goOnline(daemon: Daemon): void {
    const { principals, ownerReach } = this.#config;
    const { wire, handshake, maxLine } = daemon;
    const connectedAt = this.clock.monotonic();
    this.#connection = { handshake, call: (call) => callTool(daemon, principals, call) };
    this.listing = buildListing(handshake, ownerReach);
    const ready = { state: 'ready', cause: describeLimits(daemon, ownerReach) } as const;
    this.#report(ready);
    const liveness = watchLiveness({
      clock: this.clock,
      countReceived: () => wire.received,
      probe: (_, cancellation) =>
        wire.request({ method: 'daemon.ping', params: {}, cancellation }, maxLine).then(() => false),
      onChange: (isSilent) => this.#report(isSilent ? { state: 'offline', cause: `${SILENT}.` } : ready),
    });
    wire.onClose((why) => {
      liveness.stop();
      this.#connection = undefined;
      this.#backoff.resetIfStable(this.clock.monotonic() - connectedAt);
      if (why === RESTARTED) {
        this.#redial();
        this.#report({ state: 'starting' });
      } else if (!this.isClosed) {
        this.#goOffline(`lost the atc daemon: ${why}. Gatehouse keeps redialling.`);
      }
    });
  }

  #goOffline(cause: string): void {
    this.#retry = this.clock.after(this.#backoff.next(), () => this.#redial());
    this.#report({ state: 'offline', cause });
  }

  #report(status: UpstreamStatus): void {
    if (this.hasStatus(status)) return;
    if (status.cause !== undefined) this.#warn(status.cause);
    else if (this.currentStatus.state === 'offline') this.#warn('connected to the atc daemon.');
    this.setStatus(status);
  }

  #warn(message: string): void {
    this.#context.output.warn(`${this.#config.name}: ${message}`);
  }
}

function describeLimits({ handshake }: Daemon, ownerReach: boolean): string | undefined {
  const cannotLimit = 'the atc daemon cannot limit what a caller reaches (it lacks request.principal)';
  const limitsReach = hasFeature(handshake, 'request.principal');
  if (!limitsReach && !ownerReach) {
    return `${cannotLimit}, so none of its tools is served, except to "gatehouse stdio". ${OLDER_DAEMON_ADVICE}, or set "ownerReach": true to give the owner's remote clients the same reach.`;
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
  return limits.length === 0 ? undefined : `${limits.join('; ')}. ${OLDER_DAEMON_ADVICE}.`;
}
