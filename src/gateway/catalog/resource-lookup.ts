// Finds the catalog entry through which a grant may read a URI.

import { covers, type Grant } from '../../access/grants/grant.js';
import type { CatalogEntry } from './entries.js';
import { readQualifiedURI } from './qualified-uri.js';
import { hidesURI } from './restrictions.js';
import type { ServerCatalog } from './server-catalog.js';
import { matchesTemplate } from './uri-templates.js';

/** Finds the entry through which a grant reads a URI, among the servers that it reaches. */
export function findResource(
  servers: readonly ServerCatalog[],
  uri: string,
  grant: Grant,
): CatalogEntry | undefined {
  for (const entry of listResourceCandidates(servers, uri, grant.id)) if (covers(grant, entry)) return entry;
  return undefined;
}

/**
 * Lists the resources with this URI, then the templates that match it, and then the URI itself at each server in
 * `linkedBy`. It checks no rule.
 */
export function* listResourceCandidates(
  reached: readonly ServerCatalog[],
  asked: string,
  grantID: string,
  linkedBy: readonly string[] = [],
): Generator<CatalogEntry> {
  const { servers, uri } = resolveQualifiedURI(reached, asked);
  yield* servers.flatMap((server) => server.entriesFor(grantID).resources.get(uri) ?? []);
  for (const server of servers) yield* matchTemplates(server, uri, grantID);
  for (const linking of linkedBy) {
    const entries = servers.find(({ name }) => name === linking)?.entriesFor(grantID);
    const entry = entries?.findLinked?.(uri);
    if (entry) yield { ...entry, profiles: entries?.profiles };
  }
}

/** A completion names a template by its own text, or else a resource. This checks no rule. */
export function listCompletionCandidates(
  reached: readonly ServerCatalog[],
  asked: string,
  grantID: string,
): CatalogEntry[] {
  const { servers, uri } = resolveQualifiedURI(reached, asked);
  return (['resourceTemplates', 'resources'] as const).flatMap((kind) =>
    servers.flatMap((server) => server.entriesFor(grantID)[kind].get(uri) ?? []),
  );
}

/** A qualified URI goes to its server or nowhere. One that names no server here may be another gateway's. */
export function resolveQualifiedURI(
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
