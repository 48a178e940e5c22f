// Checks an event's path against a list of allowed paths.

/** This is enough for any chain of proxies and frameworks that each decode once. */
const MAX_DECODINGS = 4;
const ESCAPE = /%([0-9a-f]{2})/gi;
/** Some servers drop a segment's parameters or trailing blanks before they resolve it. */
const DOT_SEGMENT = /[/\\][\s+]*\.[.\s+]*(?:[/\\;?#]|$)/;
/** Matches control characters, `%uXXXX`, and overlong or look-alike UTF-8 spellings of a dot or a slash. */
const DISGUISE =
  /[^\x20-\xff]|%u[0-9a-f]{4}|[\xc0\xc1]|\xe0[\x80-\x9f]|\xf0[\x80-\x8f]|\xef\xb8\xb0|\xef\xb9[\x92\xa8]|\xef\xbc[\x8e\x8f\xbc]|\xe2\x80[\xa4\xa5]/i;

/**
 * An empty list allows all. The handler gets the path as it came, so one that it might resolve to somewhere
 * else is refused, not tidied.
 */
export function isPathAllowed(allowed: readonly string[], target: string): boolean {
  if (allowed.length === 0) return true;
  const [path = ''] = target.split('?', 1);
  return allowed.some((entry) => covers(entry, path)) && isPlainPath(path);
}

function covers(entry: string, path: string): boolean {
  const base = entry.replace(/\/$/, '');
  return path === base || path.startsWith(`${base}/`);
}

/** Whether every server takes a path, without its query, to be below the segments that it starts with. */
export function isPlainPath(path: string): boolean {
  let text = path;
  for (let round = 0; round <= MAX_DECODINGS; round++) {
    if (DOT_SEGMENT.test(text) || DISGUISE.test(text)) return false;
    const decoded = text.replace(ESCAPE, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
    if (decoded === text) return true;
    text = decoded;
  }
  return false;
}
