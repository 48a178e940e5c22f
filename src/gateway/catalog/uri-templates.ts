// Matches URIs against resource templates.

const MAX_URI_LENGTH = 8192;
const MAX_PARTS = 64;

/**
 * Whether a URI could be an expansion of an RFC 6570 template. Both come from strangers, so instead of
 * backtracking it tracks every position at which the parts so far could end.
 */
export function matchesTemplate(template: string, uri: string): boolean {
  const parts = template.split(/\{([^{}]*)\}/);
  if (uri.length > MAX_URI_LENGTH || parts.length > MAX_PARTS || !uri.startsWith(parts[0] ?? ''))
    return false;
  let ends = [0];
  for (const [index, part] of parts.entries()) {
    ends =
      index % 2 === 0
        ? ends.filter((at) => uri.startsWith(part, at)).map((at) => at + part.length)
        : expand(part, uri, ends);
  }
  return ends.includes(uri.length);
}

/** Where an expression that begins at one of `starts` can end. */
function expand(expression: string, uri: string, starts: readonly number[]): number[] {
  const operator = /^[+#./;?&]/.exec(expression)?.[0] ?? '';
  const opener = operator === '+' ? '' : operator;
  const takesSlashes = /[+#/?&]/.test(operator) || expression.endsWith('*');
  const stops =
    operator === '+' || operator === '#'
      ? ''
      : `#${/[?&]/.test(operator) ? '' : '?'}${takesSlashes ? '' : '/'}`;

  const canStart = new Set(starts);
  const ends: number[] = [];
  let isInside = false;
  for (let at = 0; at <= uri.length; at++) {
    // An expression with an opener expands to nothing when its variables are unset.
    if (isInside || (opener !== '' && canStart.has(at))) ends.push(at);
    const character = uri.charAt(at);
    const continues = !stops.includes(character) || stops === '';
    isInside =
      (isInside && continues) || (canStart.has(at) && (opener === '' ? continues : character === opener));
  }
  return ends;
}
