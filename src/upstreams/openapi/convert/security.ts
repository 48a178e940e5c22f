// A document's security schemes, and the parameters that callers may therefore not set.
import type { SecurityScheme } from '../operation.js';
import type { IsReserved } from './parameters.js';
import { asList, asNode, asText, type Node, type References } from './references.js';

/** What the transport sets, what carries a credential, and what would give a request another target. */
const RESERVED_HEADER = new RegExp(
  `^(${[
    'accept|accept-encoding|content-(type|length|encoding)|expect|te|trailer|transfer-encoding',
    'connection|keep-alive|upgrade|host|authorization|cookie|proxy-.*',
    'forwarded|x-forwarded-.*|x-(original|rewrite)-ur[il]|x-(http-)?method(-override)?',
  ].join('|')})$`,
);

/** A scheme that is malformed is left out, so a credential for it is reported as unknown. */
export function readSecuritySchemes(document: Node, references: References): Map<string, SecurityScheme> {
  const schemes = new Map<string, SecurityScheme>();
  for (const [name, entry] of Object.entries(asNode(asNode(document.components).securitySchemes))) {
    try {
      const scheme = readScheme(references.follow(entry, 'a security scheme'));
      if (scheme) schemes.set(name, scheme);
    } catch {}
  }
  return schemes;
}

export function readRequirements(operation: Node, document: Node): string[][] {
  return asList(operation.security ?? document.security).map((together) => Object.keys(asNode(together)));
}

export function createIsReserved(
  schemes: Iterable<SecurityScheme>,
  configuredHeaders: readonly string[],
): IsReserved {
  const reserved = new Set(configuredHeaders.map((name) => `header ${name.toLowerCase()}`));
  for (const scheme of schemes)
    if (scheme.type === 'apiKey') reserved.add(`${scheme.in} ${scheme.name.toLowerCase()}`);
  return (location, name) =>
    reserved.has(`${location} ${name.toLowerCase()}`) ||
    (location === 'header' && RESERVED_HEADER.test(name.toLowerCase()));
}

function readScheme(source: Node): SecurityScheme | undefined {
  const { type, in: location } = source;
  const [name, scheme] = [asText(source.name), asText(source.scheme)];
  if (type === 'oauth2' || type === 'openIdConnect' || type === 'mutualTLS') return { type };
  if (type === 'http' && scheme) return { type, scheme: scheme.toLowerCase() };
  if (type === 'apiKey' && name && (location === 'header' || location === 'query' || location === 'cookie'))
    return { type, in: location, name };
  return undefined;
}
