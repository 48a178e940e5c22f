// The requests to one remote server, with its headers, its sign-in and its redirects.
import type { Pool } from 'undici';
import type { HTTPServerConfig } from '../../config/config.js';
import type { Cancellation } from '../../mcp/cancellation.js';
import { quote } from '../../platform/text.js';
import { explainRequestError, type HTTPResponse, sendHTTP } from '../http-client.js';
import { type TransportFailure, transportFailure } from '../upstream.js';

/** A remote server's OAuth sign-in, as its connections use it. */
export interface Credentials {
  /** A sentence that says how to fix a sign-in that the server refuses. */
  readonly advice: string;
  /** The `Authorization` value to send, renewed first if it is about to expire. Undefined if there is no sign-in. */
  authorization(): Promise<string | undefined>;
  /**
   * The server answered 401 to this value. Resolves to whether there is now another to try, after one refresh
   * however many callers wait. Rejects if the authorization server cannot be reached, which ends no sign-in.
   */
  renew(rejected: string | undefined): Promise<boolean>;
  /** Shared credentials take up each new sign-in from any process, and then call the listener. */
  onSignIn?(listener: () => void): () => void;
}

interface HTTPRequest {
  readonly method: 'GET' | 'POST' | 'DELETE';
  /** Defaults to the configured URL's. */
  readonly path?: string | undefined;
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly body?: string;
  readonly cancellation: Cancellation;
}

const MAX_REDIRECTS = 3;

/**
 * Requests to one remote server. The pool is bound to the configured origin, so the configured headers and the
 * server's token cannot leave it; no header of a client's is ever added.
 */
export class Endpoint {
  readonly url: URL;
  readonly #config: HTTPServerConfig;
  readonly #pool: Pool;
  readonly #credentials: Credentials | undefined;
  #path: string;

  constructor(config: HTTPServerConfig, pool: Pool, credentials: Credentials | undefined) {
    this.url = new URL(config.url);
    this.#config = config;
    this.#pool = pool;
    this.#credentials = credentials;
    this.#path = this.url.pathname + this.url.search;
  }

  /** Never rejects. A status that says nothing about MCP, such as 401, 429 or 503, is a TransportFailure. */
  async send(request: HTTPRequest): Promise<HTTPResponse | TransportFailure> {
    const { method, body, cancellation } = request;
    let path = request.path ?? this.#path;
    let renewed = false;
    let isSent = false;
    try {
      for (let redirects = 0; ; ) {
        const authorization = await this.#credentials?.authorization();
        const headers: Record<string, string | undefined> = Object.assign(
          {},
          this.#config.headers,
          request.headers,
        );
        if (authorization) headers.authorization = authorization;
        isSent = true;
        const response = await sendHTTP(this.#pool, { method, path, headers, body }, cancellation);
        const status = response.statusCode;
        if (status < 300 || (status >= 400 && status < 500 && ![401, 403, 408, 429].includes(status)))
          return response;
        void response.dump();
        isSent = false;

        const { location } = response.headers;
        const next = typeof location === 'string' ? URL.parse(location, this.url.origin + path) : null;
        if (
          (status === 307 || status === 308) &&
          next?.origin === this.url.origin &&
          redirects++ < MAX_REDIRECTS
        ) {
          path = next.pathname + next.search;
          // Frameworks add or drop a trailing slash with 307, and would do so for every request.
          if (
            request.path === undefined &&
            path.replace(/\/(\?|$)/, '$1') === this.#path.replace(/\/(\?|$)/, '$1')
          )
            this.#path = path;
        } else if (status === 401 && !renewed && (await this.#credentials?.renew(authorization))) {
          renewed = true;
        } else {
          return this.#explainStatus(response);
        }
      }
    } catch (error) {
      if (isSent) return explainRequestError(error);
      return transportFailure(
        'unavailable',
        "the gateway's sign-in to the server could not be renewed just now, so the call was not sent",
      );
    }
  }

  #explainStatus({ statusCode: status, headers }: HTTPResponse): TransportFailure {
    const wantsScope = status === 403 && String(headers['www-authenticate']).includes('insufficient_scope');
    if (status === 401 || wantsScope) {
      const fix = this.#credentials?.advice ?? 'The gateway\'s operator must check its "headers"';
      return transportFailure(
        'sign_in_required',
        `the server asks the gateway to sign in (HTTP ${status}). ${fix}`,
      );
    }
    if (status < 400)
      return transportFailure(
        'unavailable',
        `the server redirects elsewhere (HTTP ${status}). Its "url" must be the final one`,
      );
    const wait = headers['retry-after']
      ? `, and asks to retry after ${quote(String(headers['retry-after']), 40)}`
      : '';
    return transportFailure('unavailable', `the server answered HTTP ${status}${wait}`);
  }
}

export function isEventStream(response: HTTPResponse): boolean {
  return (
    response.statusCode === 200 && String(response.headers['content-type']).startsWith('text/event-stream')
  );
}
