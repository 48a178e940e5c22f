// The capabilities and instructions that the gateway announces to a client.

import { type Ceilings, type Grant, isWithin } from '../access/grants/grant.js';
import { APPS_EXTENSION, type Era } from '../mcp/protocol.js';
import { findServerTasks, TASK_CAPABILITIES, TASK_VERSIONS } from '../mcp/tasks.js';
import type { Catalog } from './catalog/catalog.js';
import { type CatalogEntries, LIST_KINDS } from './catalog/entries.js';
import type { ServerCatalog } from './catalog/server-catalog.js';
import { mergeInstructions } from './instructions.js';
import { SEARCH_INSTRUCTIONS } from './search/definitions.js';

export interface Introduction {
  readonly capabilities: object;
  readonly instructions: string | undefined;
}

/** What the gateway says of itself to one grant: only what that grant's servers can back. */
export function introduce(catalog: Catalog, grant: Grant, version: string): Introduction {
  const servers = listUsableServers(catalog, grant);
  const has = (feature: string): object | undefined =>
    servers.some(({ listing }) => listing?.handshake.features.includes(feature)) ? {} : undefined;
  const handshakes = servers.flatMap((server) => server.listingFor(grant.id)?.handshake ?? []);
  const hasTasks = (era: Era): boolean =>
    version === TASK_VERSIONS[era] && handshakes.some((handshake) => findServerTasks(handshake) === era);
  const extensions = {
    ...(has(`extensions.${APPS_EXTENSION}`) && { [APPS_EXTENSION]: {} }),
    ...(hasTasks('modern') && TASK_CAPABILITIES.modern.extensions),
  };

  return {
    // The three lists are always offered, because a reload can fill one while a client is connected.
    capabilities: {
      tools: { listChanged: true },
      prompts: { listChanged: true },
      resources: { listChanged: true, subscribe: has('resources.subscribe') && true },
      completions: has('completions'),
      logging: has('logging'),
      ...(hasTasks('legacy') && {
        tasks: { ...TASK_CAPABILITIES.legacy.tasks, cancel: has('tasks.cancel') },
      }),
      ...(Object.keys(extensions).length > 0 && { extensions }),
    },
    instructions: grant.search
      ? SEARCH_INSTRUCTIONS
      : mergeInstructions(servers, grant).announced || undefined,
  };
}

/** Returns the text of the resource with the whole instructions, if this grant has that resource. */
export function readWholeInstructions(catalog: Catalog, grant: Grant): string | undefined {
  if (grant.search || !catalog.servers.some((server) => server.instructionsFor(grant.id))) return undefined;
  return mergeInstructions(listUsableServers(catalog, grant), grant).whole;
}

/** A server speaks only to those who may use some part of it. */
function listUsableServers(catalog: Catalog, grant: Grant): ServerCatalog[] {
  return catalog
    .reach(grant)
    .filter(({ server, limits }) => hasAnyWithin(limits.lists, server.entries))
    .map(({ server }) => server);
}

function hasAnyWithin(lists: Ceilings, entries: CatalogEntries): boolean {
  for (const kind of LIST_KINDS)
    for (const entry of entries[kind].values()) if (isWithin(lists, entry)) return true;
  return false;
}
