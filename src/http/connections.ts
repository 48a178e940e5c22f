import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

export const SWEEP_MS = 5000;

/** Patience is counted in sweeps, so that a machine that slept or a loop that was busy cuts nobody off. */
const READER_SWEEPS = 60_000 / SWEEP_MS;
const SENDER_SWEEPS = 30_000 / SWEEP_MS;
const SENDER_BYTES = 64 * 1024;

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
}

/** The open connections. One sweep finds those that stall, so that a request needs no timer of its own. */
export class Connections {
  readonly #open = new Map<HTTPSocket, Progress>();

  add(socket: Socket): void {
    const progress: Progress = {
      sent: 0,
      sweepsUnread: 0,
      awaited: undefined,
      received: 0,
      sweepsAwaited: 0,
      queued: undefined,
    };
    this.#open.set(socket, progress);
    socket.once('close', () => {
      this.#open.delete(socket);
      for (const response of progress.queued ?? []) if (!response.destroyed) response.destroy().emit('close');
    });
  }

  /** Node 20 never tells a response that waits behind another that its client has gone. */
  addQueued(response: ServerResponse): void {
    const progress = this.#open.get(response.req.socket);
    if (!progress) return;
    progress.queued ??= new Set();
    progress.queued.add(response);
    response.once('socket', () => progress.queued?.delete(response));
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
