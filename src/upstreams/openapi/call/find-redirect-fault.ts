import { unescape as decode } from 'node:querystring';
import { readLoosely } from './build-path.js';
import type { APIRequest } from './build-request.js';
import { foldName, METHOD_OVERRIDES } from './guard-names.js';
import { matchLoosely, matchStrictly, mayAnswer, type Route } from './routes.js';

/** What one call may read. */
export interface Reach {
  readonly routes: readonly Route[];
  mayCallUnasked(tool: string): boolean;
}

/**
 * Why a redirect may not be read, if it may not. An argument such as `return_to` may have chosen the place, so the
 * caller must be able to call whichever operation a router could take it for. `path` is below the base URL.
 */
export function findRedirectFault(
  { routes, mayCallUnasked }: Reach,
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
  // One wording for every cause, so that an ungranted operation looks like an unknown one.
  return possible.every(({ tools }) => tools.every(mayCallUnasked))
    ? undefined
    : 'it leads to a place that this call may not read. If you have a tool for that location, call it';
}
