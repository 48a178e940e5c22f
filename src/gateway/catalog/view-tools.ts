// A view (MCP Apps) calls its server's tools by their own names, and nothing in such a call says which view made it.
import { covers, type Grant } from '../../access/grants/grant.js';
import { tryParseObject } from '../../mcp/raw-json.js';
import type { Catalog } from './catalog.js';
import type { CatalogEntry } from './entries.js';
import type { ServerCatalog } from './server-catalog.js';

/**
 * Lists the tools that a view of this grant's may mean by a name, whether or not the grant covers them. A tool that
 * is hidden or held back has no entry, and still counts, so that a call that is meant for it goes nowhere else.
 */
export function listViewTools(catalog: Catalog, grant: Grant, ownName: string): (CatalogEntry | undefined)[] {
  const servers = catalog.serversOf(grant);
  // An exposed name stays its server's, even while that does not list the tool.
  if (servers.some(({ name }) => name === catalog.findHolder(ownName))) return [];
  return servers
    .filter((server) => hasView(server, grant) && offersToViews(server, grant, ownName))
    .map((server) => [...server.entriesAt(grant).tools.values()].find((tool) => tool.ownName === ownName));
}

function hasView(server: ServerCatalog, grant: Grant): boolean {
  return [...server.entriesFor(grant.id).resources.values()].some(
    (resource) => resource.ownName.startsWith('ui://') && covers(grant, resource),
  );
}

/** A tool is for views unless its `visibility` leaves them out. */
function offersToViews(server: ServerCatalog, grant: Grant, ownName: string): boolean {
  return (server.listingFor(grant.id)?.tools ?? []).some(({ definition }) => {
    const tool = tryParseObject(definition);
    const visibility: unknown = Object(tool?._meta).ui?.visibility;
    return tool?.name === ownName && (!Array.isArray(visibility) || visibility.includes('app'));
  });
}
