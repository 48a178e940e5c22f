// The sender of a request, and the rules for which redirects it may follow.

import { unescape as decode } from 'node:querystring';
import type { Cancellation } from '../../../mcp/cancellation.js';
import type { HTTPClient, HTTPRequest } from '../../../platform/http-client.js';
import type { HTTPResponse } from '../../../platform/http-response.js';
import { explainRequestError } from '../../request-errors.js';
import { type TransportFailure, transportFailure } from '../../upstream.js';
import { foldName, METHOD_OVERRIDES } from './name-guard.js';
import type { APIRequest } from './request.js';
import { hasDotSegment, readLoosely } from './request-path.js';
import { matchLoosely, matchStrictly, mayAnswer, type Route } from './routes.js';
import { joinPairs } from './serialization.js';

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

interface Service extends ReadAccess {
  readonly client: HTTPClient;
  readonly base: URL;
}

export interface Sent {
  readonly response: HTTPResponse;
  /** Why a redirect was not followed. */
  readonly unfollowed?: string;
  /** The response is that of the page to which a write's 303 pointed. */
  readonly isAfterWrite: boolean;
}

/** Never rejects. The client is bound to the origin of `base`, so no credential can leave it. */
export async function sendRequest(
  service: Service,
  first: APIRequest,
  cancellation: Cancellation,
): Promise<Sent | TransportFailure> {
  const { client, base } = service;
  for (let request = first, redirects = 0; ; redirects++) {
    const isAfterWrite = request.method !== first.method;
    let response: HTTPResponse;
    try {
      response = await client.send(toHTTPRequest(request), cancellation);
    } catch (error) {
      if (!isAfterWrite) return explainRequestError(error);
      return transportFailure(
        'unavailable',
        'the API took the call, but the page with its result could not be read',
      );
    }
    const { location } = response.headers;
    if (!REDIRECTS.includes(response.statusCode) || typeof location !== 'string')
      return { response, isAfterWrite };
    const next =
      redirects < MAX_REDIRECTS
        ? redirect(request, response.statusCode, URL.parse(location, base.origin + request.path), service)
        : `it came after ${MAX_REDIRECTS} others`;
    if (typeof next === 'string') return { response, unfollowed: next, isAfterWrite };
    void response.dump();
    request = next;
  }
}

function toHTTPRequest({ method, path, query, secretQuery, headers, body }: APIRequest): HTTPRequest {
  const search = [query, joinPairs(secretQuery, '&')].filter(Boolean).join('&');
  return {
    method,
    path: search ? `${path}?${search}` : path,
    headers: {
      ...headers,
      'accept-encoding': 'gzip, br',
      ...(body && { 'content-type': body.contentType }),
    },
    body: body?.bytes,
  };
}

/** The next request, or why there is none. */
function redirect(
  request: APIRequest,
  status: number,
  url: URL | null,
  service: Service,
): APIRequest | string {
  const { base } = service;
  const basePath = base.pathname.replace(/\/*$/, '/');
  const isUnderBase =
    url?.origin === base.origin && `${url.pathname}/`.startsWith(basePath) && !hasDotSegment(url.pathname);
  if (!isUnderBase) return 'it leads outside the "baseUrl" of this server';
  const isSecret = (pair: string): boolean =>
    request.secretQuery.some(({ name }) => new URLSearchParams(pair).has(name));
  const query = url.search
    .slice(1)
    .split('&')
    .filter((pair) => !isSecret(pair))
    .join('&');
  const next = { ...request, path: url.pathname, query };
  const isRead = request.method === 'GET' || request.method === 'HEAD';
  // Frameworks add or drop a trailing slash before any handler runs. Any other place is another call.
  const isSlashOnly = next.path === `${request.path}/` || `${next.path}/` === request.path;
  if (isRead && isSlashOnly && query === request.query) return next;
  if (isRead || status === 303) {
    const read = isRead ? next : { ...next, method: 'GET', body: undefined };
    return findRedirectFault(service, { ...read, path: url.pathname.slice(basePath.length) }) ?? read;
  }
  if (status >= 307 && isSlashOnly) return { ...request, path: next.path };
  return 'a write is never sent twice. Check whether it took effect before you repeat it';
}

/** What one call may read. */
interface ReadAccess {
  readonly routes: readonly Route[];
  mayCallUnasked(tool: string): boolean;
}

/**
 * Why a redirect may not be read, if it may not. An argument such as `return_to` may have chosen the place, so the
 * caller must be able to call whichever operation a router could take it for. `path` is below the base URL.
 */
function findRedirectFault(
  { routes, mayCallUnasked }: ReadAccess,
  { method, path, query }: Pick<APIRequest, 'method' | 'path' | 'query'>,
): string | undefined {
  const names = [...new URLSearchParams(query).keys()].map(foldName);
  if (METHOD_OVERRIDES.some((name) => names.includes(foldName(name))))
    return 'its query could change the method of the request';

  const loose = matchLoosely(routes, method, readLoosely(path).filter(Boolean));
  const strict = matchStrictly(
    routes,
    method,
    path
      .split('/')
      .filter(Boolean)
      .map((segment) => decode(segment)),
  );
  const leftOut = [...loose, ...strict].find(({ isLeftOut }) => isLeftOut);
  if (leftOut) return `it leads to ${leftOut.method} ${leftOut.path}, which this server does not offer`;

  // A path that the document lacks may be an alias of any operation.
  const possible =
    strict.length > 0 ? [...loose, ...strict] : routes.filter((route) => mayAnswer(route.method, method));
  // Every cause has the same wording, so that an ungranted operation looks like an unknown one.
  return possible.every(({ tools }) => tools.every(mayCallUnasked))
    ? undefined
    : 'it leads to a place that this call may not read. If you have a tool for that location, call it';
}
