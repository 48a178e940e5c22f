// Asks a user to link their account when they call a server at which each user has their own.

import type { Grant } from '../access/grants/grant.js';
import type { Answer, MCPRequest } from '../mcp/request.js';
import type { Catalog } from './catalog/catalog.js';
import type { CatalogEntry } from './catalog/entries.js';
import { toExposedName } from './catalog/exposed-names.js';
import type { ServerCatalog } from './catalog/server-catalog.js';
import type { GatewayContext } from './context.js';
import { openContinuation, sealContinuation } from './continuations.js';
import type { Target } from './targets.js';

/**
 * A user who has not linked has none of such a server's names, yet their client may remember one. Returns the
 * request to link if the name may be of such a server. Only the prefix is looked at, so that the answer tells
 * nothing of other users' tools.
 */
export async function offerLink(
  context: GatewayContext,
  grant: Grant,
  request: MCPRequest,
  { family, name }: Target,
): Promise<Answer | undefined> {
  const server = family === 'resources' ? undefined : findUnlinked(context.catalog, grant, name);
  if (!server?.accounts) return undefined;
  const round = openContinuation(context, grant, request);
  if (round.kind !== 'opened') return round;
  const { continuation } = round;
  const requester = { grantID: grant.id, userID: grant.userID, client: request.client };
  const answer = await server.accounts.admit(
    requester,
    request,
    continuation && (continuation.state ?? '""'),
  );
  return answer?.kind === 'input_required'
    ? sealContinuation(context, grant, request, { server: server.name, round: 1 }, answer)
    : answer;
}

/** Tells whether a tool or prompt has left the catalog because its user's link ended, while its server runs on. */
export function hasLostLink(catalog: Catalog, grant: Grant, entry: CatalogEntry): boolean {
  const server = entry.family === 'resources' ? undefined : catalog.findServer(entry.server);
  return server?.accounts !== undefined && server.running === entry.source && !server.hasOwnEntries(grant.id);
}

/** Finds the server that a name would belong to by its prefix, if the grant's user has no lists from it. */
function findUnlinked(catalog: Catalog, grant: Grant, name: string): ServerCatalog | undefined {
  const startOf = (server: ServerCatalog): string => toExposedName(server.prefixAt(grant), '');
  const fitting = catalog.serversOf(grant).filter((server) => name.startsWith(startOf(server)));
  const longest = Math.max(...fitting.map((server) => startOf(server).length));
  return fitting.find(
    (server) => startOf(server).length === longest && server.accounts && !server.hasOwnEntries(grant.id),
  );
}
