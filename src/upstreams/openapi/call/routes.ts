// Route matching, as both strict and forgiving routers do it.
import { escapeGlob, matchesGlob } from '../../../platform/glob.js';
import type { DocumentRoute, Operation } from '../operation.js';

/** One segment of a path template. */
interface Template {
  readonly exactGlob: string;
  /** The same glob in lower case. */
  readonly glob: string;
  /** Routers prefer the higher: a fixed segment, then one such as `{id}:cancel`, then a bare value. */
  readonly rank: number;
}

export interface Route extends DocumentRoute {
  readonly templates: readonly Template[];
}

const FIXED = Number.POSITIVE_INFINITY;
/** Some routers set aside a format's ending, or everything from a semicolon on, before they match. */
const IGNORED_END = /(?:\.json|\.xml)?(?:;.*)?$/s;

/** Splits a route's path once, since each call is compared with every route. */
export function toRoute(route: DocumentRoute): Route {
  return { ...route, templates: splitPath(route.spelling ?? route.path) };
}

/**
 * A route that a router could prefer to the operation's own, because of one value. That value is the segment
 * `index` of the operation's template, and `count` of the decoded `segments` from `at` on.
 */
export function findRival(
  routes: readonly Route[],
  operation: Pick<Operation, 'method' | 'path'>,
  segments: readonly string[],
  { index, at, count }: { readonly index: number; readonly at: number; readonly count: number },
): Route | undefined {
  const own = splitPath(operation.path);
  const ownRank = toTemplate(operation.path.split('/')[index] ?? '').rank;
  const hasSlash = count > 1;
  const fits = createFit(segments);
  return routes.find(({ method, path, templates }) => {
    if (!mayAnswer(method, operation.method) || !fits(templates, hasSlash)) return false;
    // Routers prefer the route whose fixed segment comes first.
    if (own.slice(0, at).some(({ rank }, place) => rank === FIXED && templates[place]?.rank !== FIXED))
      return false;
    if (hasSlash && templates.length > at + 1) return true;
    return path !== operation.path && (templates[at]?.rank ?? 0) > ownRank;
  });
}

/** The routes that a forgiving router could choose for these decoded segments. */
export function matchLoosely(routes: readonly Route[], method: string, segments: readonly string[]): Route[] {
  const fits = createFit(segments);
  return keepPreferred(
    routes.filter((route) => mayAnswer(route.method, method) && fits(route.templates, true)),
  );
}

/** The same for a router that minds case and endings, and gives each parameter one segment. */
export function matchStrictly(
  routes: readonly Route[],
  method: string,
  segments: readonly string[],
): Route[] {
  const fits = ({ templates }: Route): boolean =>
    templates.length === segments.length &&
    templates.every(({ exactGlob }, place) => matchesGlob(exactGlob, segments[place] ?? ''));
  return keepPreferred(routes.filter((route) => mayAnswer(route.method, method) && fits(route)));
}

function keepPreferred(routes: Route[]): Route[] {
  const [best] = routes.sort(comparePreference);
  return routes.filter((route) => best && comparePreference(best, route) === 0);
}

function comparePreference(a: Route, b: Route): number {
  for (let place = 0; place < Math.max(a.templates.length, b.templates.length); place++) {
    const [first, second] = [a.templates[place]?.rank ?? -1, b.templates[place]?.rank ?? -1];
    if (first !== second) return first > second ? -1 : 1;
  }
  return 0;
}

/** Frameworks answer a HEAD with the GET's handler. */
export function mayAnswer(routeMethod: string, method: string): boolean {
  return routeMethod === method || (routeMethod === 'GET' && method === 'HEAD');
}

/** With `mayTakeRest`, a last parameter may take the rest of the path, as a file's does. */
function createFit(segments: readonly string[]) {
  const exact = segments.map((segment) => segment.toLowerCase());
  const bare = exact.map((segment) => segment.replace(IGNORED_END, '').trim());
  return (templates: readonly Template[], mayTakeRest: boolean): boolean => {
    const last = templates.length - 1;
    const takesRest = mayTakeRest && (templates[last]?.rank ?? FIXED) !== FIXED;
    if (takesRest ? templates.length > exact.length : templates.length !== exact.length) return false;
    return templates.every(
      ({ glob, rank }, place) =>
        rank === 0 ||
        [exact, bare].some((all) =>
          matchesGlob(glob, place === last ? all.slice(place).join('/') : (all[place] ?? '')),
        ),
    );
  };
}

function splitPath(path: string): Template[] {
  return path.split('/').filter(Boolean).map(toTemplate);
}

function toTemplate(segment: string): Template {
  const literals = segment.split(/\{[^{}]+\}/);
  // Punctuation alone names no operation: GitHub has `{base}...{head}` beside `{basehead}` for the same one.
  const letters = literals.join('').replace(/[^\p{L}\p{N}]/gu, '').length;
  const exactGlob = literals.map(escapeGlob).join('?*');
  return { exactGlob, glob: exactGlob.toLowerCase(), rank: literals.length === 1 ? FIXED : letters };
}
