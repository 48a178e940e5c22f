// The loop that keeps a WebSocket to the gateway open. Tunnels and webhook forwarders both use it.
import { Backoff } from '../platform/backoff.js';
import { type Clock, sleep } from '../platform/clock.js';
import { CredentialsError, TemporaryError } from './errors.js';
import { dial, type GatewaySocket, type GatewaySocketListener } from './socket.js';
import type { Target } from './target.js';

/** `stopped` by its own side, or `replaced` by a newer connection of the same service. */
export type Ending = 'stopped' | 'replaced';

export interface ReconnectOptions {
  readonly target: Target;
  readonly signal: AbortSignal;
  readonly clock: Clock;
  /** Returns a number from 0 up to 1. */
  random(): number;
  /** The command that makes a token, in quotes. */
  readonly tokenAdvice?: string;
  /** The longest delay between attempts after a temporary error. The default is a minute. */
  readonly longestDelayMs?: number;
  onDial(): void;
  /** Dropping the socket with anything but a TemporaryError is final. */
  onOpen(socket: GatewaySocket): GatewaySocketListener;
  onWait(error: TemporaryError, delayMs: number): void;
}

const REPLACED = 4000;
const BAD_CREDENTIALS = [401, 4001];
/** Only the operator can end these, so there is no hurry. */
const DISABLED = [403, 4002];

const FIRST_DELAY_MS = 1000;
const LONGEST_DELAY_MS = 60_000;

/** Keeps one WebSocket to a gateway open, whatever it carries. Rejects with a FatalError. */
export async function keepConnected(options: ReconnectOptions): Promise<Ending> {
  const { target, signal, clock } = options;
  const backoff = new Backoff({
    firstMs: FIRST_DELAY_MS,
    longestMs: options.longestDelayMs ?? LONGEST_DELAY_MS,
  });
  while (!signal.aborted) {
    let openedAt = Infinity;
    const attempt = dial(target, clock, (socket) => {
      openedAt = clock.monotonic();
      return options.onOpen(socket);
    });
    signal.addEventListener('abort', attempt.close);
    options.onDial();
    const error = await attempt.ended;
    signal.removeEventListener('abort', attempt.close);

    if (signal.aborted) break;
    if (!(error instanceof TemporaryError)) throw error;
    const { code = 0 } = error;
    if (code === REPLACED) return 'replaced';
    if (BAD_CREDENTIALS.includes(code)) throw explainCredentials(code, options.tokenAdvice);

    backoff.resetIfStable(clock.monotonic() - openedAt);
    const backoffMs = backoff.next();
    const ceiling = DISABLED.includes(code) ? LONGEST_DELAY_MS : backoffMs;
    // The delay is random, so that the services of a restarted gateway do not all come back at once.
    const delayMs = Math.floor(options.random() * ceiling);
    const waited = sleep(clock, delayMs, signal);
    options.onWait(error, delayMs);
    await waited;
  }
  return 'stopped';
}

function explainCredentials(code: number, advice = '"gatehouse tunnels"'): CredentialsError {
  const cause =
    code === 401
      ? 'the gateway refused the token: it is unknown, expired, revoked or of another kind'
      : 'the gateway has revoked the token';
  return new CredentialsError(`${cause}. Make a new one there with ${advice}.`);
}
