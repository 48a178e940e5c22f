// This module has the error that turns an MCP request away.
import type { RawJSON } from './raw-json.js';

/** A Refusal carries the HTTP status and the JSON-RPC error to send. */
export class Refusal extends Error {
  readonly status: number;
  readonly code: number;
  readonly data: unknown;
  /** The request's id, once it has been read. */
  id: RawJSON | undefined;
  /** A 429 or 503 asks the client to wait this many seconds. */
  retryAfter = 1;

  constructor(status: number, code: number, message: string, data?: unknown) {
    super(message);
    this.status = status;
    this.code = code;
    this.data = data;
  }

  toError(): RawJSON {
    return JSON.stringify({ code: this.code, message: this.message, data: this.data });
  }

  toResponse(): string {
    return `{"jsonrpc":"2.0","id":${this.id ?? 'null'},"error":${this.toError()}}`;
  }
}
