// Applies the profiles to one server's entries. This is a step of its own, so that saving a profile reads no definition again.
import type { Profiles } from '../../access/grants/rules.js';
import { compileProfiles } from '../policy/profiles.js';
import type { CatalogEntries, CatalogEntry } from './entries.js';

/** They take the place of any profiles that the entries had. */
export function applyProfiles(
  entries: CatalogEntries,
  profiles: Profiles,
  warn: (problem: string) => void,
): CatalogEntries {
  const findPolicies = entries.compilation && compileProfiles(profiles, { ...entries.compilation, warn });
  function apply(entry: CatalogEntry): CatalogEntry {
    const { subject } = entry;
    if (!subject) return { ...entry, profiles };
    const claimed = { ...entry.claimed, profiles };
    return { ...entry, profiles, claimed, profilePolicies: findPolicies?.(subject, claimed) };
  }
  function applyToAll(named: CatalogEntries['tools']): CatalogEntries['tools'] {
    const applied = new Map<string, CatalogEntry>();
    for (const [name, entry] of named) applied.set(name, apply(entry));
    return applied;
  }
  return {
    ...entries,
    tools: applyToAll(entries.tools),
    prompts: applyToAll(entries.prompts),
    resources: applyToAll(entries.resources),
    resourceTemplates: applyToAll(entries.resourceTemplates),
    profiles,
  };
}
