// These are the forms that a request and its answer have inside the gateway, whichever revision the client speaks.
import type { IncomingHttpHeaders } from 'node:http';
import type { Cancellation } from './cancellation.js';
import { ERROR } from './protocol.js';
import type { RawJSON, ReadonlyMembers } from './raw-json.js';

/** What a client says of itself: with each request in the modern era, and at `initialize` before it. */
export interface ClientProfile {
  readonly version: string;
  readonly capabilities: RawJSON;
  readonly info: RawJSON | undefined;
}

/** A request in the one form that the inside knows, whichever era it came in. */
export interface MCPRequest {
  readonly method: string;
  /** Without `_meta`. */
  readonly params: ReadonlyMembers;
  /** Without the progress token and the keys that `client` holds. */
  readonly meta: ReadonlyMembers;
  readonly client: ClientProfile;
  /** Present if the client asked for progress. Takes the notification's params, less the token. */
  readonly onProgress: ((params: ReadonlyMembers) => void) | undefined;
  /** The least severe log messages that the client wants. Undefined for none. */
  readonly logLevel: string | undefined;
  /** Sends the client a notification that belongs to this request. */
  notify(method: string, params: ReadonlyMembers): void;
  readonly cancellation: Cancellation;
  /** Present if the request's `Mcp-Param-*` headers must mirror its arguments. */
  readonly headers?: IncomingHttpHeaders | undefined;
  /** The length of the HTTP body that it came in. Its members are slices of that, and keep all of it in memory. */
  readonly bodyLength?: number;
  /** The gateway itself sends this: a round for a legacy client whose call has asked for input, or a task's poll. */
  readonly isOwnRetry?: boolean;
  /** Beside `inputResponses`: the JSON-RPC errors with which a legacy client answered questions. */
  readonly inputErrors?: ReadonlyMembers;
  /** This is present if the request is traced. Only the tracer knows what it holds. */
  readonly span?: object | undefined;
}

/**
 * How a request ends. A result is without its `resultType`, which each era's edge writes or omits, unless that is
 * `task`. `code` marks a failure of our own.
 */
export type Answer =
  | { readonly kind: 'complete'; readonly result: ReadonlyMembers; readonly code?: string }
  | InputRequired
  | { readonly kind: 'error'; readonly error: RawJSON; readonly code?: string }
  | { readonly kind: 'cancelled' };

export interface InputRequired {
  readonly kind: 'input_required';
  readonly result: ReadonlyMembers;
  /** Names the call, if it is still running in a legacy upstream and waits there for the retry. */
  readonly parked?: string | undefined;
  /** Resolves if that upstream stops waiting for the answer. */
  readonly withdrawn?: Promise<void> | undefined;
}

/** How long a person may take over a question. */
export const INPUT_MS = 600_000;

/** A failed `tools/call` that the model can read. Its text starts with a stable code. */
export function toolError(code: string, message: string): Answer {
  const content = JSON.stringify([{ type: 'text', text: `${code}: ${message}` }]);
  return {
    kind: 'complete',
    code,
    result: new Map([
      ['content', content],
      ['isError', 'true'],
    ]),
  };
}

/** A failure in the form that suits the method: only a tool's result can hold one. */
export function failure(method: string, code: string, message: string): Answer {
  if (method === 'tools/call') return toolError(code, message);
  return {
    kind: 'error',
    code,
    error: JSON.stringify({ code: ERROR.internal, message: `${code}: ${message}` }),
  };
}

export function errorAnswer(code: number, message: string, data?: unknown): Answer {
  return { kind: 'error', error: JSON.stringify({ code, message, data }) };
}

export function errorCodeOf(answer: { readonly error: RawJSON }): number {
  return JSON.parse(answer.error).code;
}

export const EMPTY_RESULT: Answer = { kind: 'complete', result: new Map() };
