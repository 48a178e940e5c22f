// This module limits how many connections are open, and closes those that stall.

import { readFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { ByteBudget, ByteReservation } from '../platform/byte-budget.js';

export const SWEEP_MS = 5000;

/** Timeouts are counted in sweeps, so that a machine that slept or a loop that was busy cuts nobody off. */
const READER_SWEEPS = 60_000 / SWEEP_MS;
const SENDER_SWEEPS = 30_000 / SWEEP_MS;
const SENDER_BYTES = 64 * 1024;

/** Open MCP requests may take this part of the connections. The rest is left for pages, sign-ins and webhooks. */
const REQUEST_SHARE = 0.8;
/** Connections without a token keep this part, however many others there are. */
const ANONYMOUS_SHARE = 0.15;
/** A connection that has moved this much since it was last considered for closing is in use. */
const ACTIVE_BYTES = 16 * 1024;
/** This many pipelined requests may wait on all connections together, beyond a few on each. */
const MAX_QUEUED = 4096;
const FEW_QUEUED = 4;

const TOO_SLOW = JSON.stringify({
  error: 'request_timeout',
  error_description:
    'The request arrived too slowly. Send at least 64 KiB in 30 s, and all of it in 5 minutes.',
});

/**
 * Only Node's own handle tells how far one large write has got. Without it, a slow reader of a large answer could
 * not be told from one that has stopped.
 */
interface HTTPSocket extends Socket {
  readonly _handle?: { readonly bytesWritten: number; readonly writeQueueSize: number } | null;
  /** A TLS socket has the TCP socket below it here. */
  readonly _parent?: HTTPSocket | null;
}

interface Progress {
  /** The response that last took the socket, until it closes. */
  response: ServerResponse | undefined;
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
  /** A connection is anonymous until it sends a valid token. A WebSocket is in neither set, so it is never replaced. */
  readonly #anonymous = new Set<HTTPSocket>();
  readonly #authenticated = new Set<HTTPSocket>();
  readonly #handshakes = new WeakSet<Socket>();
  #queued = 0;

  constructor(limit: number, onDropped: () => void) {
    this.#limit = limit;
    this.#onDropped = onDropped;
    this.#requests = new ByteBudget(limit * REQUEST_SHARE);
  }

  /** Counts a TCP socket during its handshake. Its TLS socket then takes its place. */
  addHandshake(socket: Socket): void {
    this.#handshakes.add(socket);
    this.add(socket);
  }

  add(socket: HTTPSocket): void {
    if (socket._parent) this.#forget(socket._parent);
    const progress: Progress = {
      response: undefined,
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

  /** Counts a request with a valid token until its reservation is released. Returns none if its share is used up. */
  admit({ req: { socket } }: ServerResponse, share: string): ByteReservation | undefined {
    const reservation = new ByteReservation(this.#requests, share);
    if (!reservation.growTo(1)) return undefined;
    if (this.#anonymous.delete(socket)) this.#authenticated.add(socket);
    return reservation;
  }

  /** Keeps a connection from being replaced. It is for an accepted WebSocket, whose own route limits their number. */
  keep(socket: Socket): void {
    this.#anonymous.delete(socket);
    this.#authenticated.delete(socket);
  }

  /** The response that is being written to a socket, if there is one. */
  findResponse(socket: Duplex): ServerResponse | undefined {
    const response = this.#open.get(socket as Socket)?.response;
    return response?.socket ? response : undefined;
  }

  /** Responses that wait behind another are noted too, because Node 20 never tells them that their client has gone. */
  addResponse(response: ServerResponse): void {
    const { socket } = response.req;
    const progress = this.#open.get(socket);
    if (!progress) return;
    if (response.socket) {
      progress.response = response;
      return;
    }
    progress.queued ??= new Set();
    progress.queued.add(response);
    response.once('socket', () => {
      progress.response = response;
      if (this.#open.has(socket) && progress.queued?.delete(response)) this.#queued--;
    });
    if (++this.#queued > MAX_QUEUED && progress.queued.size > FEW_QUEUED) socket.destroy();
  }

  /** An idle connection must not keep its last request in memory. */
  removeResponse(response: ServerResponse): void {
    const progress = this.#open.get(response.req.socket);
    if (progress?.response === response) progress.response = undefined;
  }

  #findUnused(): HTTPSocket | undefined {
    const isIdle = (socket: HTTPSocket): boolean => this.findResponse(socket)?.writableEnded ?? true;
    if (this.#anonymous.size <= this.#limit * ANONYMOUS_SHARE) {
      const idle = this.#findOldest(this.#authenticated, isIdle);
      if (idle) return idle;
    }
    const [oldest] = this.#anonymous;
    const isUnserved = (socket: HTTPSocket): boolean =>
      isIdle(socket) || !this.findResponse(socket)?.req.complete;
    // The last to have come gets its chance even if all the others look busy.
    return this.#findOldest(this.#anonymous, isUnserved, this.#anonymous.size - 1) ?? oldest;
  }

  /** The sockets that it passes over go to the back, so that the next search need not pass them again. */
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
    if (!progress || !this.findResponse(socket)) return false;
    const before = progress.moved;
    const { _handle: handle } = tcpOf(socket);
    progress.moved = socket.bytesRead + (handle?.bytesWritten ?? 0) - (handle?.writeQueueSize ?? 0);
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
      const response = this.findResponse(socket);
      if (hasStoppedReading(tcpOf(socket), progress)) tcpOf(socket).resetAndDestroy();
      else if (isTrickling(socket, response, progress)) cutOffSender(socket, response);
    }
  }

  /** Node takes a connection that has sent no request yet for a busy one, and would wait for it. */
  dropSilent(): void {
    for (const socket of this.#open.keys())
      if (socket.bytesRead === 0 || this.#handshakes.has(socket)) socket.destroy();
  }
}

/** Ends a connection whose body is overdue, and says why unless another answer has begun. */
export function cutOffSender(socket: Duplex, response: ServerResponse | undefined): void {
  if (response && !response.headersSent && socket.writable) {
    // The answer bypasses the response, so that to its route this is a hang-up like any other. The status is for the
    // log.
    response.statusCode = 408;
    socket.write(
      'HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Type: application/json\r\n' +
        `Content-Length: ${TOO_SLOW.length}\r\n\r\n${TOO_SLOW}`,
    );
  }
  socket.destroy();
}

function tcpOf(socket: HTTPSocket): HTTPSocket {
  return socket._parent ?? socket;
}

function hasStoppedReading({ _handle: handle }: HTTPSocket, progress: Progress): boolean {
  if (!handle) return false;
  const sent = handle.bytesWritten - handle.writeQueueSize;
  progress.sweepsUnread = handle.writeQueueSize > 0 && sent === progress.sent ? progress.sweepsUnread + 1 : 0;
  progress.sent = sent;
  return progress.sweepsUnread >= READER_SWEEPS;
}

function isTrickling(socket: Socket, response: ServerResponse | undefined, progress: Progress): boolean {
  const awaited = response?.req.complete === false ? response : undefined;
  if (awaited && awaited === progress.awaited && socket.bytesRead - progress.received < SENDER_BYTES)
    return ++progress.sweepsAwaited >= SENDER_SWEEPS;
  progress.awaited = awaited;
  progress.received = socket.bytesRead;
  progress.sweepsAwaited = 0;
  return false;
}

/** These descriptors are left for the store, the servers' pipes and the like. */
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
