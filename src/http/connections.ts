// This module limits how many connections are open, and closes those that stall.

import { readFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { ByteBudget, ByteReservation } from '../platform/byte-budget.js';

export const SWEEP_MS = 5000;

/** Patience is counted in sweeps, so that a machine that slept or a loop that was busy cuts nobody off. */
const READER_SWEEPS = 60_000 / SWEEP_MS;
const SENDER_SWEEPS = 30_000 / SWEEP_MS;
const SENDER_BYTES = 64 * 1024;

/** The part of the connections that open MCP requests may take. The rest is left for pages, sign-ins and webhooks. */
const REQUEST_SHARE = 0.8;
/** The part that connections without a token keep, however many others there are. */
const ANONYMOUS_SHARE = 0.15;
/** A connection that has moved this much since it was last considered for closing is in use. */
const ACTIVE_BYTES = 16 * 1024;
/** Pipelined requests that may wait on all connections together, beyond a few on each. */
const MAX_QUEUED = 4096;
const FEW_QUEUED = 4;

const TOO_SLOW = JSON.stringify({
  error: 'request_timeout',
  error_description:
    'The request arrived too slowly. Send at least 64 KiB in 30 s, and all of it in 5 minutes.',
});

/** What Node keeps on a socket. Nothing public tells how far one large write has got. */
interface HTTPSocket extends Socket {
  readonly _httpMessage?: ServerResponse | null;
  readonly _handle?: { readonly bytesWritten: number; readonly writeQueueSize: number } | null;
}

interface Progress {
  sent: number;
  sweepsUnread: number;
  /** The response whose request was still arriving at the last sweep. */
  awaited: ServerResponse | undefined;
  received: number;
  sweepsAwaited: number;
  /** Responses to pipelined requests, which wait for their turn on the socket. */
  queued: Set<ServerResponse> | undefined;
  /** The bytes that had passed when it was last considered for closing. */
  moved: number;
}

/**
 * The open connections, up to a limit. At the limit, a new one replaces the oldest that is not in use. One
 * sweep finds those that stall, so that a request needs no timer of its own.
 */
export class Connections {
  readonly #limit: number;
  readonly #onDropped: () => void;
  readonly #requests: ByteBudget;
  readonly #open = new Map<HTTPSocket, Progress>();
  /** Those that have sent no valid token, and those that have. A WebSocket is in neither, so it is never replaced. */
  readonly #anonymous = new Set<HTTPSocket>();
  readonly #authenticated = new Set<HTTPSocket>();
  #queued = 0;

  constructor(limit: number, onDropped: () => void) {
    this.#limit = limit;
    this.#onDropped = onDropped;
    this.#requests = new ByteBudget(limit * REQUEST_SHARE);
  }

  add(socket: Socket): void {
    const progress: Progress = {
      sent: 0,
      sweepsUnread: 0,
      awaited: undefined,
      received: 0,
      sweepsAwaited: 0,
      queued: undefined,
      moved: 0,
    };
    this.#open.set(socket, progress);
    this.#anonymous.add(socket);
    socket.once('close', () => {
      this.#forget(socket);
      this.#queued -= progress.queued?.size ?? 0;
      for (const response of progress.queued ?? []) if (!response.destroyed) response.destroy().emit('close');
    });
    if (this.#open.size > this.#limit) this.#drop(this.#findUnused() ?? socket);
  }

  /** Counts a request with a valid token until its claim is released. Undefined if its share is used up. */
  admit({ req: { socket } }: ServerResponse, share: string): ByteReservation | undefined {
    const claim = new ByteReservation(this.#requests, share);
    if (!claim.growTo(1)) return undefined;
    if (this.#anonymous.delete(socket)) this.#authenticated.add(socket);
    return claim;
  }

  /** For an accepted WebSocket, whose own route limits how many there are. */
  keep(socket: Socket): void {
    this.#anonymous.delete(socket);
    this.#authenticated.delete(socket);
  }

  /** Node 20 never tells a response that waits behind another that its client has gone. */
  addQueued(response: ServerResponse): void {
    const { socket } = response.req;
    const progress = this.#open.get(socket);
    if (!progress) return;
    progress.queued ??= new Set();
    progress.queued.add(response);
    response.once('socket', () => {
      if (this.#open.has(socket) && progress.queued?.delete(response)) this.#queued--;
    });
    if (++this.#queued > MAX_QUEUED && progress.queued.size > FEW_QUEUED) socket.destroy();
  }

  #findUnused(): HTTPSocket | undefined {
    const isIdle = (socket: HTTPSocket): boolean => findResponse(socket)?.writableEnded ?? true;
    if (this.#anonymous.size <= this.#limit * ANONYMOUS_SHARE) {
      const idle = this.#findOldest(this.#authenticated, isIdle);
      if (idle) return idle;
    }
    const [oldest] = this.#anonymous;
    const isUnserved = (socket: HTTPSocket): boolean => isIdle(socket) || !findResponse(socket)?.req.complete;
    // The last to have come gets its chance even if all the others look busy.
    return this.#findOldest(this.#anonymous, isUnserved, this.#anonymous.size - 1) ?? oldest;
  }

  /** Those that it passes over go to the back, so that the next search need not pass them again. */
  #findOldest(
    sockets: Set<HTTPSocket>,
    isUnused: (socket: HTTPSocket) => boolean,
    count = sockets.size,
  ): HTTPSocket | undefined {
    let left = count;
    for (const socket of sockets) {
      if (left-- === 0) break;
      if (isUnused(socket) && !this.#isTransferring(socket)) return socket;
      sockets.delete(socket);
      sockets.add(socket);
    }
    return undefined;
  }

  #isTransferring(socket: HTTPSocket): boolean {
    const progress = this.#open.get(socket);
    if (!progress || !findResponse(socket)) return false;
    const before = progress.moved;
    progress.moved =
      socket.bytesRead + (socket._handle?.bytesWritten ?? 0) - (socket._handle?.writeQueueSize ?? 0);
    return progress.moved - before >= ACTIVE_BYTES;
  }

  #drop(socket: HTTPSocket): void {
    this.#forget(socket);
    socket.destroy();
    this.#onDropped();
  }

  #forget(socket: HTTPSocket): void {
    this.#open.delete(socket);
    this.keep(socket);
  }

  sweep(): void {
    for (const [socket, progress] of this.#open) {
      if (hasStoppedReading(socket, progress)) socket.resetAndDestroy();
      else if (isTrickling(socket, progress)) cutOffSender(socket);
    }
  }

  /** Node takes a connection that has sent nothing yet for a busy one, and would wait for it. */
  dropSilent(): void {
    for (const socket of this.#open.keys()) if (socket.bytesRead === 0) socket.destroy();
  }
}

export function findResponse(socket: object): ServerResponse | undefined {
  return (socket as HTTPSocket)._httpMessage ?? undefined;
}

/** Ends a connection whose body is overdue, and says why unless another answer has begun. */
export function cutOffSender(socket: Socket): void {
  const response = findResponse(socket);
  if (response && !response.headersSent && socket.writable) {
    // Past the response, so that to its route this is a hang-up like any other. The status is for the log.
    response.statusCode = 408;
    socket.write(
      'HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Type: application/json\r\n' +
        `Content-Length: ${TOO_SLOW.length}\r\n\r\n${TOO_SLOW}`,
    );
  }
  socket.destroy();
}

function hasStoppedReading({ _handle: handle }: HTTPSocket, progress: Progress): boolean {
  if (!handle) return false;
  const sent = handle.bytesWritten - handle.writeQueueSize;
  progress.sweepsUnread = handle.writeQueueSize > 0 && sent === progress.sent ? progress.sweepsUnread + 1 : 0;
  progress.sent = sent;
  return progress.sweepsUnread >= READER_SWEEPS;
}

function isTrickling(socket: HTTPSocket, progress: Progress): boolean {
  const response = findResponse(socket);
  const awaited = response?.req.complete === false ? response : undefined;
  if (awaited && awaited === progress.awaited && socket.bytesRead - progress.received < SENDER_BYTES)
    return ++progress.sweepsAwaited >= SENDER_SWEEPS;
  progress.awaited = awaited;
  progress.received = socket.bytesRead;
  progress.sweepsAwaited = 0;
  return false;
}

/** For the store, the servers' pipes and the like. */
const RESERVED_FILES = 128;
const MIN_CONNECTIONS = 16;

/** Lowers `limits.connections` until each one has two descriptors: its own, and one for its call's server. */
export function findConnectionLimit(configured: number): number {
  const fitting = Math.floor((readOpenFileLimit() - RESERVED_FILES) / 2);
  return Math.min(configured, Math.max(fitting, MIN_CONNECTIONS));
}

function readOpenFileLimit(): number {
  try {
    return Number(/^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'utf8'))?.[1] ?? Infinity);
  } catch {
    // Node's report has the figure on other systems, but takes longer to make.
    const { userLimits } = process.report.getReport() as { userLimits?: { open_files?: { soft: unknown } } };
    return Number(userLimits?.open_files?.soft) || Infinity;
  }
}
