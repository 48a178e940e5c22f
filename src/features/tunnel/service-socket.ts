// The gateway's end of a service's WebSocket, with its pings and its limits on reading and writing.
import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import type { Clock, Timer } from '../../platform/clock.js';
import { codeOf } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';
import { ExpectedOutput, type TimeShare } from '../../upstreams/mcp/flood-control.js';
import { CLOSE, type CloseCode } from './close-codes.js';

export interface SocketOptions {
  readonly webSocket: WebSocket;
  readonly socket: Socket;
  readonly clock: Clock;
  readonly maxMessageBytes: number;
  /** The service's share of the event loop, which outlasts its sockets. */
  readonly share: TimeShare;
}

interface SocketListener {
  onText(text: string): void;
  /** Called once, as soon as either side has ended it. */
  onEnd(cause: string): void;
}

/** Timeouts are counted in pings, so that a gateway that slept or was busy disconnects nobody. */
const PING_MS = 15_000;
const SILENT_PINGS = 3;
/** This applies to a service that still writes. A ping may wait behind large calls on a slow connection. */
const UNANSWERED_PINGS = 8;
const UNREAD_BYTES = 32 * 1024 * 1024;
const UNREAD_REPLIES = 10_000;
const CLOSE_TIMEOUT_MS = 1000;
const NOT_READING = 'it stopped reading';

/** One service's WebSocket. It bounds what the service can cost, and notices when it has gone. */
export class ServiceSocket {
  readonly closed: Promise<unknown>;
  readonly #options: SocketOptions;
  readonly #listener: SocketListener;
  readonly throttle: ReadThrottle;
  readonly #pinger: Timer;
  #isEnded = false;
  #isCorked = false;
  #unreadReplies = 0;
  #bytesRead = 0;
  #silentPings = 0;
  #unansweredPings = 0;

  constructor(options: SocketOptions, listener: SocketListener) {
    const { webSocket, clock, maxMessageBytes } = options;
    this.#options = options;
    this.#listener = listener;
    this.throttle = new ReadThrottle(options);
    this.#pinger = clock.every(PING_MS, () => this.#ping());
    this.closed = new Promise((resolve) => webSocket.once('close', resolve));
    webSocket
      .on('message', (data, isBinary) => {
        this.throttle.countFrame();
        if (isBinary) this.close(CLOSE.protocol, 'it sent a binary frame; send JSON-RPC as text');
        else if (!this.#isEnded) listener.onText(data.toString());
      })
      .on('ping', (data) => {
        this.throttle.countFrame();
        if (this.#mayWriteReply()) webSocket.pong(data);
      })
      .on('pong', () => {
        this.throttle.countFrame();
        this.#unansweredPings = 0;
      })
      .on('error', (error) =>
        // `ws` has already sent the close code.
        this.#end(
          codeOf(error) === 'WS_ERR_UNSUPPORTED_MESSAGE_LENGTH'
            ? `it sent a message of more than ${maxMessageBytes} bytes (limits.upstreamMessageBytes)`
            : `it sent a faulty frame (${error.message})`,
        ),
      )
      .on('close', (code, reason) =>
        this.#end(
          code === 1006
            ? 'its connection dropped'
            : `it closed its connection (code ${code}${reason.length > 0 ? `, ${quote(`${reason}`)}` : ''})`,
        ),
      );
  }

  get isEnded(): boolean {
    return this.#isEnded;
  }

  /** Returns false, and sends nothing, if the service has too much unread. */
  sendRequest(message: string): boolean {
    if (this.#isEnded || this.#options.socket.writableLength > UNREAD_BYTES) return false;
    this.throttle.expectReply();
    this.#write(message);
    return true;
  }

  sendReplyOrNotification(message: string): boolean {
    if (!this.#mayWriteReply()) return false;
    this.#write(message);
    return true;
  }

  /** The cause goes to the service too, so it is ASCII of at most 123 characters. */
  close(code: CloseCode, cause: string): void {
    if (this.#isEnded) return;
    this.#options.webSocket.close(code, cause);
    this.#end(cause);
  }

  /** The messages of one turn of the event loop leave in one system call. */
  #write(message: string): void {
    const { socket, webSocket } = this.#options;
    if (!this.#isCorked) {
      this.#isCorked = true;
      socket.cork();
      setImmediate(() => {
        this.#isCorked = false;
        socket.uncork();
      });
    }
    webSocket.send(message);
  }

  /** A service can ask for replies faster than it reads them. */
  #mayWriteReply(): boolean {
    const unread = this.#options.socket.writableLength;
    if (unread === 0) this.#unreadReplies = 0;
    const isTooMuch = unread > 2 * UNREAD_BYTES + this.#options.maxMessageBytes;
    if (++this.#unreadReplies > UNREAD_REPLIES || isTooMuch) this.#drop(NOT_READING);
    return !this.#isEnded;
  }

  #ping(): void {
    const { socket, webSocket } = this.#options;
    if (socket.bytesRead !== this.#bytesRead) this.#silentPings = 0;
    this.#bytesRead = socket.bytesRead;
    if (this.#silentPings++ >= SILENT_PINGS)
      this.#drop(`it answered no ping for ${(SILENT_PINGS * PING_MS) / 1000} s`);
    else if (this.#unansweredPings++ >= UNANSWERED_PINGS) this.#drop(NOT_READING);
    else webSocket.ping();
  }

  #drop(cause: string): void {
    this.#options.webSocket.terminate();
    this.#end(cause);
  }

  #end(cause: string): void {
    if (this.#isEnded) return;
    const { webSocket, clock } = this.#options;
    this.#isEnded = true;
    this.#pinger.stop();
    const closeTimeout = clock.after(CLOSE_TIMEOUT_MS, () => webSocket.terminate());
    void this.closed.then(() => closeTimeout.stop());
    this.#listener.onEnd(cause);
  }
}

/**
 * Measures the time spent on frames that nobody asked for, and pauses the socket once that passes the service's
 * share. A flood then blocks its writer and not the gateway's event loop.
 */
class ReadThrottle {
  readonly #expected: ExpectedOutput;
  #pause: Timer | undefined;
  readonly #options: SocketOptions;

  constructor(options: SocketOptions) {
    const { socket, maxMessageBytes } = options;
    this.#options = options;
    this.#expected = new ExpectedOutput(maxMessageBytes);
    // The service speaks first.
    this.expectReply();
    let startedAt = 0;
    // `ws` handles a chunk's frames in its own listener, which runs between these two.
    socket.prependListener('data', (chunk: Buffer) => {
      startedAt = performance.now();
      this.#expected.countBytes(chunk.length);
    });
    socket.on('data', () => {
      if (this.#expected.takeExcess()) this.charge(startedAt);
    });
    socket.once('close', () => this.#pause?.stop());
    // The time that an earlier socket of the service used still counts.
    this.charge(performance.now());
  }

  /** Charges the time since `startedAt`, a `performance.now()`. */
  charge(startedAt: number): void {
    const { webSocket, clock, share } = this.#options;
    const pauseMs = share.charge(startedAt);
    if (pauseMs === 0) return;
    webSocket.pause();
    this.#pause?.stop();
    this.#pause = clock.after(pauseMs, () => webSocket.resume());
  }

  expectReply(): void {
    this.#expected.expectReply();
  }

  countFrame(): void {
    this.#expected.countMessage();
  }
}
