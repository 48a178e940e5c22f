// Finds the catalog entry through which a grant may read a URI.
import { covers, type Grant } from '../../access/grants/grant.js';
import type { CatalogEntry } from './entries.js';
import { readQualifiedURI } from './qualified-uri.js';
import { hidesURI } from './restrictions.js';
import type { ServerCatalog } from './server-catalog.js';

/** Finds the entry through which a grant reads a URI, among the servers that it reaches. */
export function findResource(
  servers: readonly ServerCatalog[],
  uri: string,
  grant: Grant,
): CatalogEntry | undefined {
  for (const entry of listResourceCandidates(servers, uri, grant.id)) if (covers(grant, entry)) return entry;
  return undefined;
}

/** Lists the resources with this URI, and then the templates that match it. It checks no rule. */
export function* listResourceCandidates(
  reached: readonly ServerCatalog[],
  asked: string,
  grantID: string,
): Generator<CatalogEntry> {
  const { servers, uri } = narrow(reached, asked);
  yield* servers.flatMap((server) => server.entriesFor(grantID).resources.get(uri) ?? []);
  for (const server of servers) yield* matchTemplates(server, uri, grantID);
}

/** A completion names a template by its own text, or else a resource. This checks no rule. */
export function listCompletionCandidates(
  reached: readonly ServerCatalog[],
  asked: string,
  grantID: string,
): CatalogEntry[] {
  const { servers, uri } = narrow(reached, asked);
  return (['resourceTemplates', 'resources'] as const).flatMap((kind) =>
    servers.flatMap((server) => server.entriesFor(grantID)[kind].get(uri) ?? []),
  );
}

/** A qualified URI goes to its server or nowhere. One that names no server here may be another gateway's. */
function narrow(
  reached: readonly ServerCatalog[],
  uri: string,
): { servers: readonly ServerCatalog[]; uri: string } {
  const qualified = readQualifiedURI(uri);
  const server = qualified && reached.find(({ name }) => name === qualified.server);
  return qualified && server ? { servers: [server], uri: qualified.uri } : { servers: reached, uri };
}

/**
 * Where roles are declared, the URI decides and not its template: a pattern can match a template's text and not
 * its expansions, or some expansions and not the text.
 */
function matchTemplates(server: ServerCatalog, uri: string, grantID: string): CatalogEntry[] {
  const templates = [...server.entriesFor(grantID).resourceTemplates.values()].filter(({ ownName }) =>
    matchesTemplate(ownName, uri),
  );
  const [first] = templates;
  if (!first || hidesURI(first.source.config, uri)) return [];
  const roles = first.declaredRoles?.ofURI(
    uri,
    templates.map(({ ownName }) => ownName),
  );
  return roles ? templates.map((template) => ({ ...template, roles })) : templates;
}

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
