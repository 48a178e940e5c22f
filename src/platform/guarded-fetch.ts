// A `fetch` that passes the address guard and is limited in time and size.

import { AddressRefused, type Resolver, requireAllowedAddresses, type Trust } from './address-guard.js';
import { type Clock, within } from './clock.js';
import { describeConnectError } from './connect-errors.js';
import { withHTTPClient } from './http-client.js';
import type { HTTPResponse } from './http-response.js';

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

interface GuardedFetchOptions {
  readonly trust: Trust;
  /** These headers are added to requests for this origin, and for no other. */
  readonly configured?: { readonly origin: string; readonly headers: Readonly<Record<string, string>> };
  /** With 0 the body is not waited for, and comes back empty. */
  readonly maxBytes: number;
  /** This limits the whole exchange, from the name lookup to the last byte. */
  readonly timeoutMs: number;
  readonly clock: Clock;
  readonly resolve?: Resolver;
}

/**
 * A `fetch` for URLs that someone else named. It follows no redirect, so a caller that does passes the guard
 * again. Its errors name the origin alone, because a path or a query may hold a secret.
 */
export function createGuardedFetch(options: GuardedFetchOptions): Fetch {
  const { clock, timeoutMs } = options;
  return async (input, init = {}) => {
    const url = new URL(input);
    const abort = new AbortController();
    try {
      const response = await within(clock, timeoutMs, exchange(url, init, options, abort.signal));
      if (!response) throw new Error(`no answer within ${timeoutMs / 1000} s`);
      return response;
    } catch (error) {
      if (error instanceof AddressRefused) throw error;
      throw new FetchFailed(`a request to ${url.origin} failed: ${describeConnectError(error)}`);
    } finally {
      abort.abort();
    }
  };
}

/** The request got no complete response. */
class FetchFailed extends Error {}

async function exchange(
  url: URL,
  init: RequestInit,
  { trust, configured, maxBytes, resolve }: GuardedFetchOptions,
  signal: AbortSignal,
): Promise<Response> {
  const addresses = await requireAllowedAddresses(url, trust, resolve);
  const headers = {
    ...(url.origin === configured?.origin && configured.headers),
    ...Object.fromEntries(new Headers(init.headers).entries()),
  };
  const body = init.body ? Buffer.from(await new Response(init.body).arrayBuffer()) : undefined;
  // A pooled connection could have been opened under another caller's trust, so each request has its own.
  return withHTTPClient(url.origin, { signal, addresses }, async (client) => {
    const path = url.pathname + url.search;
    const method = init.method?.toUpperCase() ?? 'GET';
    return toResponse(await client.send({ method, path, headers, body }), maxBytes);
  });
}

async function toResponse(response: HTTPResponse, maxBytes: number): Promise<Response> {
  const { statusCode, headers } = response;
  const read = maxBytes > 0 ? await response.readCapped(maxBytes) : undefined;
  if (read?.isCut) throw new Error(`the answer is larger than ${maxBytes} bytes`);
  return new Response(read?.size ? new Uint8Array(read.bytes) : null, {
    status: statusCode,
    headers: Object.entries(headers).map(([name, value]): [string, string] => [
      name,
      [value].flat().join(', '),
    ]),
  });
}
