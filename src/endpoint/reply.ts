// This module writes the answer to an MCP request, as JSON or as an event stream.

import type { ServerResponse } from 'node:http';
import { sendJSON } from '../http/responses.js';
import { type ByteBudget, ByteReservation, SMALL_BYTES } from '../platform/byte-budget.js';
import type { Clock, Timer } from '../platform/clock.js';

const QUICK_MS = 500;
const KEEP_ALIVE_MS = 15_000;
const STALLED_BYTES = 4 * 1024 * 1024;
/** About what Node spends on keeping one write in its queue. */
const WRITE_BYTES = 1024;

/**
 * The HTTP response to one MCP request. A quick answer is plain JSON. A slow one, or one with
 * notifications, becomes an event stream, so that no proxy or client gives up on a silent connection.
 */
export class Reply {
  readonly #response: ServerResponse;
  readonly #clock: Clock;
  readonly #unread: ByteBudget;
  readonly #takesJSON: boolean;
  readonly canStream: boolean;
  /** The answer gets this status, if the headers have not gone out by then. */
  status = 200;
  /** This says whose share of the budget for unread answers the reply uses. */
  quotaKey = '';
  #reservation: ByteReservation | undefined;
  #timer: Timer | undefined;
  #begun = false;

  constructor(response: ServerResponse, accept: string | undefined, clock: Clock, unread: ByteBudget) {
    const namesJSON = accept?.includes('application/json') ?? false;
    const namesStream = accept?.includes('text/event-stream') ?? false;
    const takesAnything = accept?.includes('*/*') ?? true;
    this.#response = response;
    this.#clock = clock;
    this.#unread = unread;
    this.#takesJSON = namesJSON || !namesStream || takesAnything;
    this.canStream = namesStream || !namesJSON || takesAnything;
  }

  /** Says that the answer may take a while. */
  wait(): void {
    this.#timer ??= this.#clock.after(QUICK_MS, () => this.begin());
  }

  /** Sends the headers now, and keeps the connection alive until the end. */
  begin(): void {
    if (this.#begun || this.#isOver()) return;
    this.#begun = true;
    this.#timer?.stop();
    this.#response.writeHead(200, {
      'content-type': this.canStream ? 'text/event-stream' : 'application/json',
      'cache-control': 'no-store, no-transform',
      'x-accel-buffering': 'no',
    });
    // JSON may start with spacing, which keeps a client that takes no stream just as well.
    const keepAlive = (): void => void this.#response.write(this.canStream ? ': keep-alive\n\n' : '\n');
    keepAlive();
    this.#response.once('close', () => this.#timer?.stop());
    this.#timer = this.#clock.every(KEEP_ALIVE_MS, keepAlive);
  }

  /** Sends a message ahead of the answer, unless the client takes no stream, has gone or has stopped reading. */
  send(message: string): boolean {
    const backlog = this.#response.writableLength;
    if (!this.canStream || this.#isOver() || backlog > STALLED_BYTES) return false;
    const event = backlog + message.length > SMALL_BYTES ? this.#keep(toEvent(message)) : toEvent(message);
    if (event === undefined) return false;
    this.begin();
    this.#response.write(event);
    return true;
  }

  /**
   * Ends with the answer, or without one for a request that was cancelled. Returns false, with the response still
   * open, for a large answer that finds no room among the unread ones.
   */
  end(answer?: string, status = this.status): boolean {
    if (this.canStream && status === 200 && (answer === undefined || !this.#takesJSON)) this.begin();
    this.#timer?.stop();
    if (this.#isOver()) return true;
    if (answer === undefined) {
      (this.#begun ? this.#response : this.#response.writeHead(202)).end();
      return true;
    }
    const text = this.#begun && this.canStream ? toEvent(answer) : answer;
    const body = text.length > SMALL_BYTES ? this.#keepLast(text) : text;
    if (body === undefined) return false;
    if (this.#begun) this.#response.end(body);
    else sendJSON(this.#response, status, body);
    return true;
  }

  /** Takes room among the unread answers, until the client has read all that was sent or has gone. */
  reserve(bytes: number): boolean {
    if (this.#isOver()) return false;
    if (!this.#reservation) {
      const release = (): void => this.#reservation?.release();
      this.#reservation = new ByteReservation(this.#unread, this.quotaKey);
      this.#response.on('drain', release).on('close', release);
    }
    return this.#reservation.growTo(this.#reservation.bytes + bytes);
  }

  /** Turns a message into bytes, which wait for a slow reader outside the heap, if the budget has room. */
  #keep(text: string): Buffer | undefined {
    return this.reserve(Buffer.byteLength(text) + WRITE_BYTES) ? Buffer.from(text) : undefined;
  }

  /** The answer takes the place of whatever was reserved for its parts. */
  #keepLast(text: string): Buffer | undefined {
    if (this.#response.writableLength <= SMALL_BYTES) this.#reservation?.release();
    return this.#keep(text);
  }

  #isOver(): boolean {
    return this.#response.writableEnded || this.#response.destroyed;
  }
}

function toEvent(message: string): string {
  return `event: message\ndata: ${message}\n\n`;
}
