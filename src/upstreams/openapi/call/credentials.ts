// The choice and placement of the configured credentials in a request.
import type { SchemeCredential } from '../../../config/config.js';
import type { Operation, SecurityScheme } from '../operation.js';

export interface Credential {
  readonly in: 'header' | 'query' | 'cookie';
  readonly name: string;
  readonly value: string;
}

/** Where each configured credential goes, by the name of its scheme. */
export function placeCredentials(
  schemes: Readonly<Record<string, SecurityScheme>>,
  configured: ReadonlyMap<string, SchemeCredential>,
): Map<string, Credential> {
  const placed = new Map<string, Credential>();
  for (const [name, scheme] of Object.entries(schemes)) {
    const given = configured.get(name);
    if (given !== undefined && scheme.type !== 'mutualTLS') placed.set(name, place(scheme, given));
  }
  return placed;
}

/** The first of the operation's alternatives that is configured in full, or else in part. */
export function chooseCredentials(
  { security }: Operation,
  placed: ReadonlyMap<string, Credential>,
): Credential[] {
  const usable = security.filter((names) => names.some((name) => placed.has(name)));
  const chosen = usable.find((names) => names.every((name) => placed.has(name))) ?? usable[0] ?? [];
  return chosen.flatMap((name) => placed.get(name) ?? []);
}

function place(scheme: SecurityScheme, given: SchemeCredential): Credential {
  const text = typeof given === 'string' ? given : `${given.username}:${given.password}`;
  const word = typeof given !== 'string' ? 'basic' : scheme.type === 'http' ? scheme.scheme : 'bearer';
  const token =
    text.toLowerCase().startsWith(`${word} `) && text === given ? text.slice(word.length + 1) : text;
  const encoded = word === 'basic' && token.includes(':') ? Buffer.from(token).toString('base64') : token;
  const authorization = `${word.charAt(0).toUpperCase()}${word.slice(1)} ${encoded}`;
  if (scheme.type !== 'apiKey') return { in: 'header', name: 'authorization', value: authorization };
  return {
    in: scheme.in,
    name: scheme.in === 'header' ? scheme.name.toLowerCase() : scheme.name,
    value: typeof given === 'string' ? given : authorization,
  };
}
