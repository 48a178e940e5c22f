// The HTTP client for every request that may leave this machine. It loads undici at its first request.
import { isIP, isIPv4, type LookupFunction } from 'node:net';
import type { buildConnector, Dispatcher, Pool } from 'undici';
import { ConnectFailed } from './connect-errors.js';
import { type Cancellable, HTTPResponse } from './http-response.js';
import { findProxy, openTunnel, refusedByProxy, toBasicAuthorization, unreachableProxy } from './proxy.js';
import { VERSION } from './version.js';

export interface HTTPRequest
  extends Pick<Dispatcher.DispatchOptions, 'method' | 'path' | 'body' | 'upgrade'> {
  /** The names are in lower case. The client adds its own to this object. */
  readonly headers: Record<string, string | undefined>;
}

interface ClientOptions {
  /** Ends an attempt to connect, which otherwise has 10 s. */
  readonly signal?: AbortSignal;
  /** What the address guard checked. If there are any, they are dialled in place of the name, even by a proxy. */
  readonly addresses?: readonly string[];
}

const USER_AGENT = `gatehouse/${VERSION}`;
const CONNECT_MS = 10_000;

/** Keeps connections to one origin. It follows no redirect, so no request or header can reach another. */
export class HTTPClient {
  readonly #url: URL;
  readonly #options: ClientOptions;
  #pool: Pool | undefined;
  /** A proxy is sent plain http as it is, since many allow tunnels only to port 443. */
  #forwarder: URL | undefined;
  #isClosed = false;

  constructor(origin: string, options: ClientOptions = {}) {
    this.#url = new URL(origin);
    this.#options = options;
  }

  /** Resolves when the response's headers have arrived. It sets no time limit, and cancelling ends the body too. */
  send(request: HTTPRequest, cancellation?: Cancellable): Promise<HTTPResponse> {
    const pool = this.#pool;
    if (!pool) return this.#open().then(() => this.send(request, cancellation));
    request.headers['user-agent'] ??= USER_AGENT;
    if (this.#forwarder) return this.#forward(pool, this.#forwarder, request, cancellation);
    return dispatch(pool, request, cancellation);
  }

  /** Ends the requests in flight. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#pool?.destroy();
  }

  async #open(): Promise<void> {
    const { Pool, buildConnector } = await import('undici');
    if (this.#isClosed) throw new ConnectFailed('the connection has been closed');
    const { signal, addresses = [] } = this.#options;
    const proxy = findProxy(this.#url);
    const forwarder = this.#url.protocol === 'http:' ? proxy : undefined;
    const dial = buildConnector({
      autoSelectFamily: true,
      timeout: signal ? 0 : CONNECT_MS,
      signal,
      lookup: addresses.length > 0 && !proxy ? pinTo(addresses) : undefined,
    });
    const connect: buildConnector.connector = async (target, done) => {
      try {
        const httpSocket = proxy && !forwarder ? await this.#tunnel(proxy) : undefined;
        // undici would take the name for TLS from a request's Host header.
        dial({ ...target, servername: undefined, httpSocket }, (error, socket) => {
          if (!error) return done(null, socket);
          done(forwarder ? unreachableProxy(error) : ConnectFailed.from(error), null);
        });
      } catch (error) {
        done(ConnectFailed.from(error), null);
      }
    };
    this.#forwarder = forwarder;
    this.#pool ??= new Pool((forwarder ?? this.#url).origin, { connect, headersTimeout: 0, bodyTimeout: 0 });
  }

  #tunnel(proxy: URL): ReturnType<typeof openTunnel> {
    const { signal = AbortSignal.timeout(CONNECT_MS), addresses = [] } = this.#options;
    // Many proxies have no IPv6.
    const pinned = addresses.find(isIPv4) ?? (addresses[0] && `[${addresses[0]}]`);
    return openTunnel(proxy, `${pinned ?? this.#url.hostname}:${this.#url.port || 443}`, signal);
  }

  async #forward(
    pool: Pool,
    proxy: URL,
    request: HTTPRequest,
    cancellation: Cancellable | undefined,
  ): Promise<HTTPResponse> {
    const { host, origin } = this.#url;
    const headers = { host, ...request.headers, 'proxy-authorization': toBasicAuthorization(proxy) };
    const response = await dispatch(pool, { ...request, path: origin + request.path, headers }, cancellation);
    if (response.statusCode !== 407) return response;
    response.destroy();
    throw refusedByProxy(response.statusCode);
  }
}

/** Lends a client of its own, which ends with the task or when the signal aborts. */
export async function withHTTPClient<T>(
  origin: string,
  options: ClientOptions & { readonly signal: AbortSignal },
  task: (client: HTTPClient) => Promise<T>,
): Promise<T> {
  options.signal.throwIfAborted();
  const client = new HTTPClient(origin, options);
  const close = (): void => void client.close();
  options.signal.addEventListener('abort', close);
  try {
    return await task(client);
  } finally {
    options.signal.removeEventListener('abort', close);
    close();
  }
}

function dispatch(pool: Pool, request: HTTPRequest, cancellation?: Cancellable): Promise<HTTPResponse> {
  return new Promise((resolve, reject) => {
    pool.dispatch(request, new HTTPResponse(resolve, reject, cancellation));
  });
}

/** A lookup that answers with these addresses, whatever the name. */
export function pinTo(addresses: readonly string[]): LookupFunction {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_hostname, options, callback) =>
    // Sockets expect a lookup to answer later, and would report a failed connect before anyone listens.
    setImmediate(() =>
      options.all ? callback(null, all) : callback(null, all[0]?.address ?? '', all[0]?.family),
    );
}
