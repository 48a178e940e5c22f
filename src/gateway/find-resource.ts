import { covers, type Grant } from '../access/grants/grant.js';
import type { Entry } from './entries.js';
import { readQualifiedURI } from './qualified-uri.js';
import { hidesURI } from './restrictions.js';
import type { Section } from './section.js';
import { matchesTemplate } from './uri-template.js';

/** The entry through which a grant reads a URI, among the servers that it reaches. */
export function findResource(reached: readonly Section[], asked: string, grant: Grant): Entry | undefined {
  const { sections, uri } = narrow(reached, asked);
  return findExact(sections, 'resources', uri, grant) ?? findByTemplate(sections, uri, grant);
}

/** For a completion, which names a template or a resource. */
export function findTemplate(reached: readonly Section[], asked: string, grant: Grant): Entry | undefined {
  const { sections, uri } = narrow(reached, asked);
  return findExact(sections, 'resourceTemplates', uri, grant) ?? findExact(sections, 'resources', uri, grant);
}

/** A qualified URI goes to its server or nowhere. One that names no server here may be another gateway's. */
function narrow(reached: readonly Section[], uri: string): { sections: readonly Section[]; uri: string } {
  const qualified = readQualifiedURI(uri);
  const section = qualified && reached.find(({ name }) => name === qualified.server);
  return qualified && section ? { sections: [section], uri: qualified.uri } : { sections: reached, uri };
}

function findExact(
  sections: readonly Section[],
  kind: 'resources' | 'resourceTemplates',
  uri: string,
  grant: Grant,
): Entry | undefined {
  for (const section of sections) {
    const entry = section.entriesFor(grant.id)[kind].get(uri);
    if (entry && covers(grant, entry)) return entry;
  }
  return undefined;
}

/**
 * Where roles are declared, the URI decides and not its template: a pattern can match a template's text and not
 * its expansions, or some expansions and not the text.
 */
function findByTemplate(sections: readonly Section[], uri: string, grant: Grant): Entry | undefined {
  for (const section of sections) {
    const templates = [...section.entriesFor(grant.id).resourceTemplates.values()].filter(({ ownName }) =>
      matchesTemplate(ownName, uri),
    );
    const [first] = templates;
    if (!first || hidesURI(first.source.config, uri)) continue;
    const roles = first.declaredRoles?.ofURI(
      uri,
      templates.map(({ ownName }) => ownName),
    );
    const found = templates.find((template) => covers(grant, roles ? { ...template, roles } : template));
    if (found) return found;
  }
  return undefined;
}
