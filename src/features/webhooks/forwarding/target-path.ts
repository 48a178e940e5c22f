// Joins a forwarder's path to an event's, and keeps the event from leaving that path.
import { unescape as decode } from 'node:querystring';
import { isPlainPath } from '../inbox/allowed-paths.js';

const MAX_PREFIX_LENGTH = 500;

/** Returns the reason why a prefix cannot go before an event's path, if there is one. */
export function findPrefixFault(prefix: string): string | undefined {
  if (prefix.length > MAX_PREFIX_LENGTH) return `the path has more than ${MAX_PREFIX_LENGTH} characters`;
  if (!prefix.startsWith('/') || prefix.startsWith('//'))
    return 'the path must start with exactly one "/", like /webhooks';
  if (/[^!-~]|[#\\]/.test(prefix))
    return 'the path has a space, "#", a backslash or a character outside ASCII. Percent-encode it';
  return undefined;
}

/** Returns the reason why an event's path could reach a route that is not below the prefix, if there is one. */
export function findEscape(prefix: string, eventPath: string): string | undefined {
  if (prefix === '/') return undefined;
  const [rest, query] = splitQuery(eventPath);
  if (!isPlainPath(rest))
    return "its path has a dot segment, or characters that can stand for one, and so could lead out of the forwarder's path";
  const fixed = listParameters(splitQuery(prefix)[1]);
  return listParameters(query).some((name) => fixed.includes(name))
    ? "its query repeats a parameter of the forwarder's path, and so could replace that one's value"
    : undefined;
}

/** Works on the raw text, since a URL parser would normalize what a signature may cover. */
export function joinPath(prefix: string, eventPath: string): string {
  if (prefix === '/') return eventPath;
  const [base, baseQuery] = splitQuery(prefix);
  const [rest, query] = splitQuery(eventPath);
  const path = rest === '/' ? base : base.replace(/\/$/, '') + rest;
  return path + (baseQuery && query ? `${baseQuery}&${query.slice(1)}` : baseQuery + query);
}

function splitQuery(target: string): [path: string, query: string] {
  const at = target.indexOf('?');
  return at === -1 ? [target, ''] : [target.slice(0, at), target.slice(at)];
}

/** Servers differ on case, separators, brackets and punctuation, so each name is cut down to what they all see. */
function listParameters(query: string): string[] {
  return query
    .split(/[&;]/)
    .map((pair) =>
      decode(pair)
        .toLowerCase()
        .replace(/[=\0].*/s, ''),
    )
    .flatMap((name) => [name, name.replace(/\[.*/s, '')])
    .map((name) => name.replace(/[^\p{L}\p{N}]/gu, ''))
    .filter(Boolean);
}
