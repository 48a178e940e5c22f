// The HTTP client of remote MCP servers and REST APIs, on undici's dispatch interface.

import type { Dispatcher } from 'undici';
import type { Cancellation } from '../mcp/cancellation.js';
import { CappedBody } from '../platform/capped-body.js';
import { codeOf, messageOf } from '../platform/operator-error.js';
import { type TransportFailure, transportFailure, unsentFailure } from './upstream.js';

export type Headers = Readonly<Record<string, string | string[] | undefined>>;

/** Past this, a body that nobody reads is paused, and one that is to be dropped costs its connection. */
const UNREAD_BYTES = 128 * 1024;

/** Sends a request, and resolves when the response's headers have arrived. Cancelling ends its body too. */
export function sendHTTP(
  dispatcher: Dispatcher,
  options: Dispatcher.DispatchOptions,
  cancellation: Cancellation,
): Promise<HTTPResponse> {
  return new Promise((resolve, reject) => {
    dispatcher.dispatch(options, new HTTPResponse(resolve, reject, cancellation));
  });
}

/** A response straight from undici's parser. A stream and an AbortSignal for each would cost a third of a call. */
export class HTTPResponse implements Dispatcher.DispatchHandler {
  statusCode = 0;
  headers: Headers = {};
  readonly #resolve: (response: HTTPResponse) => void;
  readonly #reject: (error: Error) => void;
  readonly #cancellation: Cancellation;
  #controller: Dispatcher.DispatchController | undefined;
  #unread: Buffer[] = [];
  #unreadBytes = 0;
  #reader: { onChunk(chunk: Buffer): void; onEnd(error: Error | undefined): void } | undefined;
  #end: { error: Error | undefined } | undefined;

  constructor(
    resolve: (response: HTTPResponse) => void,
    reject: (error: Error) => void,
    cancellation: Cancellation,
  ) {
    this.#resolve = resolve;
    this.#reject = reject;
    this.#cancellation = cancellation;
    cancellation.onCancel(this.destroy);
  }

  get isOver(): boolean {
    return this.#end !== undefined;
  }

  /** Feeds the body to `onChunk`. Resolves at its end, to the error if it broke or was destroyed. Call it once. */
  read(onChunk: (chunk: Buffer) => void): Promise<Error | undefined> {
    return new Promise((onEnd) => {
      for (const chunk of this.#unread.splice(0)) onChunk(chunk);
      if (this.#end) return onEnd(this.#end.error);
      this.#reader = { onChunk, onEnd };
      this.#controller?.resume();
    });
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
    if (this.#end) return;
    const error = new Error('the request was given up');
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

  #finish(error: Error | undefined): void {
    if (this.#end) return;
    this.#end = { error };
    this.#cancellation.forget(this.destroy);
    if (error && this.statusCode === 0) this.#reject(error);
    this.#reader?.onEnd(error);
    this.#reader = undefined;
  }
}

/** These errors come before any byte of a request has left. */
const NOT_CONNECTED =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT|ERR_(TLS|SSL)_/;

/** Describes an error by its code alone where it has one, because its message may hold the server's address. */
export function explainRequestError(error: unknown): TransportFailure {
  const code = codeOf(error) ?? (error instanceof AggregateError ? codeOf(error.errors[0]) : undefined);
  const hint =
    code === 'ERR_SSL_WRONG_VERSION_NUMBER' ? ': it does not speak TLS, so try http:// in its URL' : '';
  return code && NOT_CONNECTED.test(code)
    ? unsentFailure(`the server cannot be reached (${code})${hint}`)
    : transportFailure(
        'unavailable',
        `the connection failed (${code ?? messageOf(error)}), so the call may or may not have run`,
      );
}
