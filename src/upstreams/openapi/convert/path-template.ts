// The parser for the keys of a document's "paths".
import { quote } from '../../../platform/text.js';

export interface PathTemplate {
  readonly path: string;
  readonly fixedQuery?: string;
  /** The names between braces. */
  readonly variables: readonly string[];
  /** From the name of a variable in the key's query, as in `?q={text}`, to its name in the request. */
  readonly queryVariables: ReadonlyMap<string, string>;
}

const VARIABLE = /\{([^{}]+)\}/g;

/** Reads a key of `paths`. To give one path two operations, documents add a fragment or a query to it. */
export function readPath(key: string): PathTemplate {
  const [address = ''] = key.replace(/\{[?&][^{}]*\}/g, '').split('#');
  const [path = '', ...rest] = address.split('?');
  if (!path.startsWith('/') || path.startsWith('//'))
    throw new Error('its path does not start with exactly one "/"');
  const literal = path.replace(VARIABLE, 'x');
  const odd = /[{}\\\p{Cc}]/u.exec(literal + rest.join('').replace(VARIABLE, 'x'));
  if (odd) throw new Error(`its path has a stray ${odd[0] < ' ' ? 'control character' : quote(odd[0])}`);
  if (literal.split(/\/|%2f|%5c/i).some((segment) => /^(\.|%2e){1,2}\s*(;|$)/i.test(segment)))
    throw new Error('its path has a "." or ".." segment, which could lead out of the base URL');

  const fixed: string[] = [];
  const queryVariables = new Map<string, string>();
  for (const pair of rest.join('?').split('&').filter(Boolean)) {
    const [, name, variable] = /^([^={}]+)=\{([^{}]+)\}$/.exec(pair) ?? [];
    if (name && variable) queryVariables.set(variable, name);
    else if (pair.includes('{')) throw new Error('its path has a query with a variable inside a value');
    else fixed.push(pair);
  }
  const variables = [...new Set([...path.matchAll(VARIABLE)].map(([, name = '']) => name))];
  return { path, variables, queryVariables, ...(fixed.length > 0 && { fixedQuery: fixed.join('&') }) };
}
