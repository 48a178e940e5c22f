// The canonical text of a definition, from which a pin's digest is made. Stored digests depend on every detail of it.
import { readTokens } from '../../mcp/json-tokens.js';
import type { RawJSON } from '../../mcp/raw-json.js';

interface Container {
  readonly isObject: boolean;
  /** An array's items, or an object's keys and values in turn. */
  readonly parts: string[];
}

/**
 * One text for all that differ only in key order, spacing or escapes. `JSON.parse` would also hide a change
 * in an integer beyond 2^53, or a repeated key that some client reads.
 */
export function toCanonicalJSON(raw: RawJSON): RawJSON {
  const root: Container = { isObject: false, parts: [] };
  const open: Container[] = [];
  for (const token of readTokens(raw)) {
    if (token === ',' || token === ':') continue;
    if (token === '{' || token === '[') {
      open.push({ isObject: token === '{', parts: [] });
      continue;
    }
    const closed = token === '}' || token === ']' ? open.pop() : undefined;
    (open.at(-1) ?? root).parts.push(closed ? writeContainer(closed) : writeScalar(token));
  }
  return root.parts.join('');
}

function writeScalar(token: string): string {
  if (token[0] !== '"') return token.replace(/\.0+$/, '');
  // Only an escape or a surrogate could be written in another way.
  return /[\\\ud800-\udfff]/.test(token) ? JSON.stringify(JSON.parse(token)) : token;
}

function writeContainer({ isObject, parts }: Container): string {
  if (!isObject) return `[${parts.join(',')}]`;
  const members: { key: string; value: string | undefined }[] = [];
  for (let at = 0; at < parts.length; at += 2) members.push({ key: parts[at] ?? '', value: parts[at + 1] });
  members.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key));
  return `{${members.map(({ key, value }) => `${key}:${value}`).join(',')}}`;
}
