import { covers, type Grant } from '../grants/grant.js';
import { matchesAny } from '../platform/glob.js';
import type { Catalog } from './catalog.js';
import type { Entry } from './entries.js';
import { matchesTemplate } from './uri-template.js';

/**
 * The entry through which a grant reads a URI. Where roles are declared, the URI decides and not its template:
 * a pattern can match a template's text and not its expansions, or some expansions and not the text.
 */
export function findResource(catalog: Catalog, uri: string, grant: Grant): Entry | undefined {
  const found = catalog.findResource(uri, grant);
  if (found && !found.declaredRoles) return found;
  for (const section of catalog.sectionsOf(grant)) {
    const templates = [...section.entriesFor(grant.id).resourceTemplates.values()].filter(
      ({ declaredRoles, ownName }) => declaredRoles && matchesTemplate(ownName, uri),
    );
    const [first] = templates;
    if (!first?.declaredRoles || matchesAny(first.source.config.hide, uri)) continue;
    const roles = first.declaredRoles.ofURI(
      uri,
      templates.map(({ ownName }) => ownName),
    );
    if (covers(grant, { ...first, roles })) return first;
  }
  return undefined;
}
