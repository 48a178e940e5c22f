// This module reads from and writes to the client's stdin and stdout, with backpressure.
import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { createLineReader } from '../../mcp/line-reader.js';
import { ERROR } from '../../mcp/protocol.js';
import { Refusal } from '../../mcp/refusal.js';

/** Each message counts this much beside its text, for its socket, so that a flood of small ones is held back too. */
const MESSAGE_WEIGHT = 128 * 1024;
const MAX_HELD = 16 * 1024 * 1024;

/** The client's end: a message a line. It stops reading while too much waits to go on, in either direction. */
export class ClientPipe {
  /** The client has no more to say. */
  readonly ended: Promise<void>;
  /** The client no longer listens. */
  readonly broken: Promise<void>;
  readonly #stdin: Readable;
  readonly #stdout: Writable;
  readonly #maxBytes: number;
  #held = 0;
  #draining: Promise<void> | undefined;

  constructor({ stdin, stdout }: { stdin: Readable; stdout: Writable }, maxBytes: number) {
    this.#stdin = stdin;
    this.#stdout = stdout;
    this.#maxBytes = maxBytes;
    this.ended = finished(stdin, { writable: false }).catch(() => {});
    this.broken = new Promise((resolve) => stdout.on('error', () => resolve()));
  }

  /** `take` resolves once it no longer holds the line. */
  read(take: (line: string) => Promise<unknown>): void {
    const feed = createLineReader({
      maxBytes: this.#maxBytes,
      onLine: (line) => {
        // Trimming also drops a byte-order mark and a carriage return.
        const text = line.trim();
        if (text === '') return;
        const weight = text.length + MESSAGE_WEIGHT;
        this.#hold(weight);
        void take(text).finally(() => this.#hold(-weight));
      },
      onOversized: ({ id, hasMethod }) => {
        const message = `The request is larger than ${this.#maxBytes} bytes (limits.requestBytes).`;
        const refusal = new Refusal(413, ERROR.invalidRequest, message);
        if (hasMethod) refusal.id = id?.toString();
        this.write(refusal.toResponse());
      },
    });
    this.#stdin.on('data', feed).prependListener('end', () => feed(Buffer.from('\n')));
    this.#stdin.resume();
  }

  write(message: string): void {
    if (this.#stdout.write(`${message}\n`)) return;
    this.#draining ??= new Promise((resolve) => {
      this.#stdout.once('drain', () => {
        this.#draining = undefined;
        this.#hold(0);
        resolve();
      });
    });
    this.#hold(0);
  }

  /** Returns a promise only while the client is behind with reading. */
  drained(): Promise<void> | undefined {
    return this.#draining;
  }

  stopReading(): void {
    this.#stdin.destroy();
  }

  #hold(weight: number): void {
    this.#held += weight;
    if (this.#held > MAX_HELD || this.#stdout.writableLength > MAX_HELD) this.#stdin.pause();
    else this.#stdin.resume();
  }
}
