const MAX_PREFIX_LENGTH = 500;

/** Why this cannot go before an event's path, if it cannot. */
export function findPrefixFault(prefix: string): string | undefined {
  if (prefix.length > MAX_PREFIX_LENGTH) return `the path has more than ${MAX_PREFIX_LENGTH} characters`;
  if (!prefix.startsWith('/') || prefix.startsWith('//'))
    return 'the path must start with exactly one "/", like /webhooks';
  if (/[^!-~]|[#\\]/.test(prefix))
    return 'the path has a space, "#", a backslash or a character outside ASCII. Percent-encode it';
  return undefined;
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
