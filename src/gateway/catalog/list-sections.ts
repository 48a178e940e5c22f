// Keeps each server's part of the clients' lists. Grants with the same rules for a server share its part, and a
// change to one server leaves the others' parts as they are.
import { LRUCache } from 'lru-cache';
import { type Grant, isWithin } from '../../access/grants/grant.js';
import type { ServerLimits } from '../../access/grants/server-limits.js';
import type { Era } from '../../mcp/protocol.js';
import type { RawJSON } from '../../mcp/raw-json.js';
import {
  type CatalogEntries,
  type CatalogEntry,
  definitionFor,
  isUsableWith,
  type ListKind,
} from './entries.js';
import { MAY_HAVE_URI } from './exposed-uris.js';

/** One server's part of a client's list. */
interface ListSection {
  readonly entries: readonly CatalogEntry[];
  /** These are the entries' definitions, whose URIs are still the server's own. */
  readonly definitions: readonly RawJSON[];
  readonly hasURIs: boolean;
}

const EMPTY: ListSection = { entries: [], definitions: [], hasURIs: false };
const SECTIONS_PER_SERVER = 64;

export class ListSections {
  /** A server's sections go with its entries when those are built again. */
  readonly #byEntries = new WeakMap<CatalogEntries, LRUCache<string, ListSection>>();

  /** Returns what finds the section of one list among a server's entries. The client can run `tasks`. */
  of(
    kind: ListKind,
    grant: Grant,
    era: Era,
    tasks: readonly Era[],
  ): (all: CatalogEntries, limits: ServerLimits) => ListSection {
    const listKey = [kind, era, tasks, grant.caller.kind === 'local'].join();

    function build(all: CatalogEntries, { lists }: ServerLimits): ListSection {
      const entries = [...all[kind].values()].filter(
        (entry) => isWithin(lists, entry) && isUsableWith(entry, tasks) && definitionFor(entry, grant),
      );
      const definitions = entries.map((entry) => definitionFor(entry, grant)?.[era] ?? '');
      const hasURIs = kind.startsWith('resource') || definitions.some((text) => MAY_HAVE_URI.test(text));
      return { entries, definitions, hasURIs };
    }

    return (all, limits) => {
      if (all[kind].size === 0) return EMPTY;
      let sections = this.#byEntries.get(all);
      if (!sections) {
        sections = new LRUCache({ max: SECTIONS_PER_SERVER });
        this.#byEntries.set(all, sections);
      }
      const key = listKey + limits.key;
      const known = sections.get(key);
      if (known) return known;
      const section = build(all, limits);
      sections.set(key, section);
      return section;
    };
  }
}
