// Posts events to a handler on a loopback port, in the gateway or in `gatehouse forward`.

import { type IncomingMessage, request } from 'node:http';
import { connect, type Socket } from 'node:net';
import { readCapped } from '../../../platform/capped-body.js';
import type { Clock } from '../../../platform/clock.js';
import { codeOf, messageOf } from '../../../platform/operator-error.js';
import { toHeaderList } from '../inbox/headers.js';
import {
  type Answered,
  type AttemptID,
  type Deliverer,
  type Delivery,
  MAX_ANSWER_BYTES,
  type Outcome,
} from './delivery.js';
import { findEscape, joinPath } from './target-path.js';

export interface LocalTarget {
  readonly port: number;
  /** Goes before each event's own path. */
  readonly path: string;
}

interface LocalDelivererOptions {
  readonly clock: Clock;
  target(): LocalTarget;
  /** Called for each new attempt, with the path that the handler saw or would have seen. */
  onPosted?(delivery: Delivery, outcome: Outcome): void;
}

/**
 * Posts one URL's events to a local port. It remembers its last attempt, so that one whose outcome the gateway
 * never stored is answered again and not posted again. The next attempt is the acknowledgement.
 */
export class LocalDeliverer implements Deliverer {
  readonly #options: LocalDelivererOptions;
  #last:
    | (AttemptID & { readonly outcome: Promise<Outcome>; readonly controller: AbortController })
    | undefined;

  constructor(options: LocalDelivererOptions) {
    this.#options = options;
  }

  get lastTry(): AttemptID | undefined {
    return this.#last && { eventID: this.#last.eventID, attempts: this.#last.attempts };
  }

  deliver(delivery: Delivery): Promise<Outcome> {
    const { eventID, attempts } = delivery;
    if (this.#last?.eventID === eventID && this.#last.attempts === attempts) return this.#last.outcome;
    this.abort();
    const controller = new AbortController();
    this.#last = { eventID, attempts, controller, outcome: this.#post(delivery, controller.signal) };
    return this.#last.outcome;
  }

  async isListening(): Promise<boolean> {
    const socket = await connectToLoopback(this.#options.target().port);
    socket?.destroy();
    return socket !== undefined;
  }

  async hasEnded(pid: number): Promise<boolean> {
    // In a container, each start has the same process id.
    if (pid === process.pid) return true;
    try {
      process.kill(pid, 0);
      return false;
    } catch (error) {
      return codeOf(error) === 'ESRCH';
    }
  }

  /** Hangs up on the handler, if it is still at work. */
  abort(): void {
    this.#last?.controller.abort();
    this.#last = undefined;
  }

  async #post(delivery: Delivery, signal: AbortSignal): Promise<Outcome> {
    const { clock, target, onPosted } = this.#options;
    const { port, path } = target();
    const joined = { ...delivery, path: joinPath(path, delivery.path) };
    const fault = findEscape(path, delivery.path);
    const outcome: Outcome = fault
      ? { kind: 'refused', error: `the event was not delivered, because ${fault}`, latencyMs: 0 }
      : await postEvent(port, joined, clock, signal);
    if (signal.aborted) return outcome;
    if (outcome.kind === 'unreachable') this.#last = undefined;
    onPosted?.(joined, outcome);
    return outcome;
  }
}

/** This is long enough for a breakpoint in the handler. */
const ANSWER_MS = 5 * 60_000;
const CONNECT_MS = 10_000;
const MAX_HEADER_BYTES = 32 * 1024;

/** These are addresses and not a name, so that no resolver decides where an event goes. */
const LOOPBACK = ['127.0.0.1', '::1'];

const HOP_BY_HOP =
  /^(host|connection|keep-alive|content-length|transfer-encoding|te|trailer|upgrade|expect|accept-encoding|http2-settings)$/i;
const ADDED_BY_PROXIES =
  /^(forwarded|via|cdn-loop|x-real-ip|true-client-ip|(x-forwarded|proxy)-.*|cf-(connecting-ip|connecting-ipv6|ipcountry|ray|visitor|warp-tag-id))$/i;
/** Some frameworks route by these in place of the path, and some servers read `_` as `-`. */
const REPLACES_PATH = /^x[-_](original|rewrite)[-_]ur[il]$/i;

/** Resolves to undefined if nothing listens on the port. */
async function connectToLoopback(port: number): Promise<Socket | undefined> {
  for (const host of LOOPBACK) {
    const socket = connect({ host, port, noDelay: true, timeout: CONNECT_MS });
    const isOpen = await new Promise<boolean>((resolve) => {
      socket.on('error', () => resolve(false));
      socket.once('timeout', () => resolve(false)).once('connect', () => resolve(true));
    });
    if (isOpen) return socket.setTimeout(0);
    socket.destroy();
  }
  return undefined;
}

/**
 * Makes one request, and follows no redirect. It has a connection of its own, because the failure of a
 * reused one would not tell whether the handler saw the event.
 */
async function postEvent(
  port: number,
  delivery: Delivery,
  clock: Clock,
  signal: AbortSignal,
): Promise<Outcome> {
  const startedAt = clock.monotonic();
  const measure = (): number => Math.round(clock.monotonic() - startedAt);
  const socket = await connectToLoopback(port);
  if (!socket) return { kind: 'unreachable', error: `nothing is listening on port ${port}`, latencyMs: 0 };

  let isLate = false;
  const timer = clock.after(ANSWER_MS, () => {
    isLate = true;
    socket.destroy();
  });
  signal.addEventListener('abort', () => socket.destroy());
  try {
    signal.throwIfAborted();
    const answer = await readAnswer(await send(socket, port, delivery));
    if (!isLate) return { kind: 'answered', ...answer, latencyMs: measure() };
    throw new Error('late');
  } catch (cause) {
    const latencyMs = measure();
    return isLate
      ? {
          kind: 'timeout',
          error: `the handler did not answer within ${ANSWER_MS / 60_000} minutes`,
          latencyMs,
        }
      : { kind: 'broken', error: describeBreak(cause), latencyMs };
  } finally {
    timer.stop();
    socket.destroy();
  }
}

function send(
  socket: Socket,
  port: number,
  { method, path, headers, body }: Delivery,
): Promise<IncomingMessage> {
  const kept = headers.filter(
    ([name]) => ![HOP_BY_HOP, ADDED_BY_PROXIES, REPLACES_PATH].some((pattern) => pattern.test(name)),
  );
  const hasLength = body.length > 0 || (method !== 'GET' && method !== 'HEAD');
  // node:http keeps the order and spelling of a list of headers, whereas undici would rewrite some of them.
  const lines = [
    ['Host', `localhost:${port}`],
    ...kept,
    ...(hasLength ? [['Content-Length', String(body.length)]] : []),
    ['Connection', 'close'],
  ];
  return new Promise((resolve, reject) => {
    const options = { method, path, headers: lines.flat(), maxHeaderSize: MAX_HEADER_BYTES };
    request({ ...options, createConnection: () => socket }, resolve)
      .on('error', reject)
      .on('close', () => reject(new Error('it gave no HTTP answer')))
      .end(body);
  });
}

async function readAnswer(response: IncomingMessage): Promise<Omit<Answered, 'kind' | 'latencyMs'>> {
  const { statusCode: status = 0, rawHeaders } = response;
  if (status < 200 || status > 599) throw new Error(`${status} is no HTTP status`);
  const { bytes: body, isCut } = await readCapped(response, MAX_ANSWER_BYTES);
  const headers = toHeaderList(rawHeaders);
  return { status, headers, body, isCut };
}

function describeBreak(cause: unknown): string {
  const code = codeOf(cause) ?? '';
  if (code === 'ECONNRESET' || code === 'EPIPE')
    return 'the handler closed the connection before it had answered in full';
  return code.startsWith('HPE_')
    ? `the handler's answer is not plain HTTP (${messageOf(cause)})`
    : `the exchange with the handler failed: ${messageOf(cause)}`;
}
