// The requests to one remote server, with its headers, its cookies, its sign-in and its redirects.
import type { HTTPServerConfig } from '../../config/config.js';
import type { Cancellation } from '../../mcp/cancellation.js';
import { type Clock, within } from '../../platform/clock.js';
import type { HTTPClient } from '../../platform/http-client.js';
import type { HTTPResponse } from '../../platform/http-response.js';
import { messageOf } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';
import type { MessageMask } from '../mcp/message-mask.js';
import type { ServerLog } from '../mcp/server-log.js';
import { explainRequestError } from '../request-errors.js';
import { type TransportFailure, transportFailure } from '../upstream.js';
import type { CookieJar } from './cookie-jar.js';
import { readChallengeParam, readReason } from './reason.js';

/** A stop waits this long for a renewal under way, since its answer may hold the only valid refresh token. */
export const RENEWAL_GRACE_MS = 2000;

/** A remote server's OAuth sign-in, as its connections use it. */
export interface Credentials {
  /** A sentence that says how to fix a sign-in that the server refuses. */
  readonly advice: string;
  /** The `Authorization` value to send, renewed first if it is about to expire. Undefined if there is no sign-in. */
  authorization(): Promise<string | undefined>;
  /**
   * The server answered 401 to this value. Resolves to whether there is now another to try, after one refresh
   * however many callers wait. Rejects if the authorization server cannot be reached, which ends no sign-in.
   * Nor does a 401 to the handshake's probe end one.
   */
  renew(rejected: string | undefined, isProbe?: boolean): Promise<boolean>;
  /** Resolves once no renewal is under way. */
  settled?(): Promise<unknown>;
  /** The server wants these space-separated scopes, so the next sign-in asks for them. Never rejects. */
  requireScope?(scope: string): Promise<void>;
  /** Shared credentials take up each new sign-in from any process, and then call the listener. */
  onSignIn?(listener: () => void): () => void;
}

interface EndpointOptions {
  readonly config: HTTPServerConfig;
  readonly client: HTTPClient;
  readonly credentials: Credentials | undefined;
  readonly cookies: CookieJar;
  readonly log: ServerLog;
  readonly clock: Clock;
}

interface EndpointRequest {
  readonly method: 'GET' | 'POST' | 'DELETE';
  /** Defaults to the configured URL's. */
  readonly path?: string | undefined;
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly body?: string;
  readonly cancellation: Cancellation;
  /** It asks for the modern era, and a legacy server may refuse it in any way. */
  readonly isProbe?: boolean;
}

const MAX_REDIRECTS = 3;
const REASON_BYTES = 64 * 1024;
const REASON_MS = 2000;
const REASON_LENGTH = 300;
/** Scope tokens as RFC 6749 spells them, with spaces between. */
const SCOPE = /^[ !#-[\]-~]{1,1000}$/;

/**
 * Requests to one remote server. The client is bound to the configured origin, so the configured headers and the
 * server's token cannot leave it; no header of a client's is ever added.
 */
export class Endpoint {
  readonly url: URL;
  readonly mask: MessageMask;
  readonly #options: EndpointOptions;
  #path: string;

  constructor(options: EndpointOptions) {
    this.url = new URL(options.config.url);
    this.mask = options.log.ownSecrets;
    this.#options = options;
    this.#path = this.url.pathname + this.url.search;
  }

  /** Never rejects. A status that says nothing about MCP, such as 401, 429 or 503, is a TransportFailure. */
  async send(request: EndpointRequest): Promise<HTTPResponse | TransportFailure> {
    const { config, client, credentials, cookies } = this.#options;
    const { method, body, cancellation, isProbe } = request;
    let path = request.path ?? this.#path;
    let renewed = false;
    let isSent = false;
    try {
      for (let redirects = 0; ; ) {
        const authorization = credentials && (await credentials.authorization());
        const headers: Record<string, string | undefined> = Object.assign(
          {},
          config.headers,
          request.headers,
        );
        if (authorization) {
          headers.authorization = authorization;
          this.mask.addAuthorization(authorization);
        }
        const cookie = cookies.toHeader();
        if (cookie) headers.cookie = cookie;
        isSent = true;
        const response = await client.send({ method, path, headers, body }, cancellation);
        if (response.headers['set-cookie']) cookies.store(response.headers['set-cookie']);
        const status = response.statusCode;
        if (status < 300 || (status >= 400 && status < 500 && ![401, 403, 408, 429].includes(status)))
          return response;
        const refusal = this.readBody(response);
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
        } else if (status === 401 && !renewed && (await credentials?.renew(authorization, isProbe))) {
          renewed = true;
        } else {
          return await this.#explainStatus(response, await refusal);
        }
      }
    } catch (error) {
      if (isSent) return explainRequestError(error);
      return transportFailure('unavailable', `${messageOf(error)}, so the call was not sent`);
    }
  }

  /** The start of a refusal's body. It is empty if that breaks or is slow to come, since the status may do. */
  async readBody(response: HTTPResponse): Promise<string> {
    const reading = response.readCapped(REASON_BYTES).catch(() => undefined);
    const body = await within(this.#options.clock, REASON_MS, reading);
    response.destroy();
    return body?.bytes.toString() ?? '';
  }

  /** The server's own reason in a body, without secrets, as a clause to end a sentence with. It may be empty. */
  quoteReason(body: string): string {
    const reason = this.#options.log.mask(readReason(body));
    const line = reason.replace(/\s+/g, ' ').trim();
    return line && `: ${quote(line, REASON_LENGTH)}`;
  }

  async #explainStatus(
    { statusCode: status, headers }: HTTPResponse,
    body: string,
  ): Promise<TransportFailure> {
    if (status < 400)
      return transportFailure(
        'unavailable',
        `the server redirects elsewhere (HTTP ${status}). Its "url" must be the final one`,
      );
    const { credentials } = this.#options;
    const challenge = String(headers['www-authenticate'] ?? '');
    const reason = this.quoteReason(readChallengeParam(challenge, 'error_description') || body);
    const lacksScope = status <= 403 && challenge.includes('insufficient_scope');
    if (status === 401 || lacksScope) {
      const scope = (lacksScope && readChallengeParam(challenge, 'scope')?.match(SCOPE)?.[0]) || '';
      if (scope) await credentials?.requireScope?.(scope);
      const wanted = scope && ` with the scope ${quote(scope, REASON_LENGTH)}`;
      const fix = credentials?.advice ?? 'The gateway\'s operator must check its "headers"';
      return transportFailure(
        'sign_in_required',
        `the server asks the gateway to sign in${wanted} (HTTP ${status})${reason}. ${fix}`,
      );
    }
    const wait = headers['retry-after']
      ? `, and asks to retry after ${quote(String(headers['retry-after']), 40)}`
      : '';
    return {
      ...transportFailure('unavailable', `the server answered HTTP ${status}${reason}${wait}`),
      status,
    };
  }
}
