// A response of the HTTP client, whose body is decompressed as it is read.
import type { Duplex, Transform } from 'node:stream';
import { createBrotliDecompress, createInflateRaw, createUnzip, type Zlib } from 'node:zlib';
import type { Dispatcher } from 'undici';
import { CappedBody } from './capped-body.js';
import { quote } from './text.js';

export type Headers = Readonly<Record<string, string | string[] | undefined>>;

export interface Cancellable {
  onCancel(listener: () => void): void;
  forget(listener: () => void): void;
}

export class UndecodableBody extends Error {}
export class OverexpandedBody extends Error {}

/** Ordinary text shrinks to about a tenth. A body that expands far more costs its reader and not its sender. */
const MAX_EXPANSION = 100;

/** Servers put other words in Content-Encoding too, such as `identity` or a character set. */
const COMPRESSED = /gzip|deflate|br|zstd|compress/;

interface Decoding {
  onChunk(chunk: Buffer): void;
  readonly coding: string;
  readonly freeBytes: number;
}

/** Past this, a body that nobody reads is paused, and one that is to be dropped costs its connection. */
const UNREAD_BYTES = 128 * 1024;

/** A response straight from undici's parser. A stream and an AbortSignal for each would cost a third of a call. */
export class HTTPResponse implements Dispatcher.DispatchHandler {
  statusCode = 0;
  headers: Headers = {};
  readonly #resolve: (response: HTTPResponse) => void;
  readonly #reject: (error: Error) => void;
  readonly #cancellation: Cancellable | undefined;
  #controller: Dispatcher.DispatchController | undefined;
  #decoder: Transform | undefined;
  #unread: Buffer[] = [];
  #unreadBytes = 0;
  #reader: { onChunk(chunk: Buffer): void; onEnd(error: Error | undefined): void } | undefined;
  #end: { error: Error | undefined } | undefined;

  constructor(
    resolve: (response: HTTPResponse) => void,
    reject: (error: Error) => void,
    cancellation: Cancellable | undefined,
  ) {
    this.#resolve = resolve;
    this.#reject = reject;
    this.#cancellation = cancellation;
    cancellation?.onCancel(this.destroy);
  }

  get isOver(): boolean {
    return this.#end !== undefined && !this.#decoder;
  }

  get isEventStream(): boolean {
    return this.statusCode === 200 && String(this.headers['content-type']).startsWith('text/event-stream');
  }

  /**
   * Feeds the body to `onChunk`. Resolves at its end, to the error if it broke or was destroyed. Call it once.
   * A stream has no limit of its own, so past `freeBytes` it may expand only in proportion to what was sent.
   */
  read(onChunk: (chunk: Buffer) => void, freeBytes = Infinity): Promise<Error | undefined> {
    const coding = this.headers['content-encoding']?.toString().toLowerCase();
    if (!coding || !COMPRESSED.test(coding)) return this.#readRaw(onChunk);
    return this.#readDecoded({ onChunk, coding, freeBytes });
  }

  /** Returns the first `maxBytes` of the body, and downloads no more. Rejects if it breaks before that. */
  async readCapped(maxBytes: number): Promise<CappedBody> {
    const body = new CappedBody(maxBytes);
    const error = await this.read((chunk) => body.add(chunk) || this.destroy());
    if (error && !body.isCut) throw error;
    return body;
  }

  /** Returns the whole body, or undefined if it exceeds `maxBytes` or does not fit. Rejects if it breaks. */
  async text(maxBytes: number, fits = (_size: number) => true): Promise<string | undefined> {
    const body = new CappedBody(maxBytes, Number(this.headers['content-length']));
    let isRefused = false;
    const error = await this.read((chunk) => {
      isRefused ||= !body.add(chunk) || !fits(body.size);
      if (isRefused) this.destroy();
    });
    if (isRefused) return undefined;
    if (error) throw error;
    return body.bytes.toString();
  }

  /** Drops the body, and keeps the connection if that is short. */
  async dump(): Promise<void> {
    await this.text(UNREAD_BYTES).catch(() => {});
  }

  destroy = (): void => {
    if (this.isOver) return;
    const error = new Error('the request was given up');
    this.#decoder?.destroy(error);
    if (this.#end) return;
    this.#finish(error);
    this.#controller?.abort(error);
  };

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#end?.error) controller.abort(this.#end.error);
  }

  onResponseStart(_: unknown, statusCode: number, headers: Headers): void {
    if (statusCode < 200) return;
    this.statusCode = statusCode;
    this.headers = headers;
    this.#resolve(this);
  }

  onRequestUpgrade(_: unknown, statusCode: number, _headers: unknown, socket: Duplex): void {
    socket.destroy();
    this.statusCode = statusCode;
    this.#resolve(this);
    this.#finish(undefined);
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (this.#reader) {
      this.#reader.onChunk(chunk);
    } else if (!this.#end) {
      this.#unread.push(chunk);
      this.#unreadBytes += chunk.length;
      if (this.#unreadBytes > UNREAD_BYTES) controller.pause();
    }
  }

  onResponseEnd(): void {
    this.#finish(undefined);
  }

  onResponseError(_: unknown, error: Error): void {
    this.#finish(error);
  }

  #readRaw(onChunk: (chunk: Buffer) => void): Promise<Error | undefined> {
    return new Promise((onEnd) => {
      for (const chunk of this.#unread.splice(0)) onChunk(chunk);
      if (this.#end) return onEnd(this.#end.error);
      this.#reader = { onChunk, onEnd };
      this.#controller?.resume();
    });
  }

  /** undici's own interceptor is experimental, and would cost each call whether or not its answer is compressed. */
  async #readDecoded(decoding: Decoding): Promise<Error | undefined> {
    let decoded: Promise<Error | undefined> | undefined;
    const broken = await this.#readRaw((chunk) => {
      if (chunk.length === 0) return;
      decoded ??= this.#decode(createDecoder(decoding.coding, chunk), decoding);
      if (this.#decoder?.write(chunk) === false) this.#controller?.pause();
    });
    // What arrived before a connection broke may still hold a whole event.
    this.#decoder?.end();
    const undecodable = await decoded;
    return broken ?? undecodable;
  }

  async #decode(
    decoder: Transform & Zlib,
    { onChunk, coding, freeBytes }: Decoding,
  ): Promise<Error | undefined> {
    this.#decoder = decoder.on('drain', () => this.#end || this.#controller?.resume());
    // A short body can go on expanding long after its last byte has arrived.
    const stop = (): void => this.destroy();
    this.#cancellation?.onCancel(stop);
    let error: Error | undefined;
    let size = 0;
    try {
      for await (const chunk of decoder) {
        size += chunk.length;
        if (size > freeBytes + MAX_EXPANSION * decoder.bytesWritten) {
          error = new OverexpandedBody('its body expands too far');
          break;
        }
        onChunk(chunk);
      }
    } catch {
      error = new UndecodableBody(`its body could not be decompressed as ${quote(coding)}`);
    }
    this.#cancellation?.forget(stop);
    this.#decoder = undefined;
    if (!this.#end) {
      this.#finish(error);
      this.#controller?.abort(error ?? new Error('the compressed body has ended'));
    }
    return error;
  }

  #finish(error: Error | undefined): void {
    if (this.#end) return;
    this.#end = { error };
    this.#cancellation?.forget(this.destroy);
    if (error && this.statusCode === 0) this.#reject(error);
    this.#reader?.onEnd(error);
    this.#reader = undefined;
  }
}

function createDecoder(coding: string, [firstByte = 0]: Buffer): Transform & Zlib {
  if (coding === 'br') return createBrotliDecompress();
  // Some servers leave out the zlib header that `deflate` calls for.
  return coding === 'deflate' && (firstByte & 0x0f) !== 8 ? createInflateRaw() : createUnzip();
}
