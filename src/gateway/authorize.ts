// Decides whether a grant may reach what a request names.

import { covers, type Grant } from '../access/grants/grant.js';
import type { Answer, MCPRequest } from '../mcp/request.js';
import { isTaskMethod } from '../mcp/tasks.js';
import { hasLostLink, offerLink } from './account-linking.js';
import type { Catalog } from './catalog/catalog.js';
import type { CatalogEntry } from './catalog/entries.js';
import { listViewTools } from './catalog/view-tools.js';
import type { GatewayContext } from './context.js';
import { waitForLists } from './list-refresh.js';
import { findLinkingServers } from './resource-links.js';
import { readTarget, refuseAsAmbiguous, type Target, toResource } from './targets.js';
import { readTaskTarget } from './tasks.js';

/** A request, with the catalog entry that it names and that its grant covers. */
export interface AuthorizedCall {
  readonly kind: 'authorized';
  readonly grant: Grant;
  readonly request: MCPRequest;
  readonly target: Target;
  readonly entry: CatalogEntry;
}

/** A request that is not authorized gets an answer, which the client receives as it is. */
type Authorization = AuthorizedCall | Answer;

/** Returns a promise only if no granted entry has the name, because a server may be about to list it. */
export function authorize(
  context: GatewayContext,
  grant: Grant,
  request: MCPRequest,
): Authorization | Promise<Authorization> {
  const target = isTaskMethod(request.method)
    ? readTaskTarget(context, grant, request)
    : readTarget(request, grant);
  if (target.kind !== 'target') return target;
  const entry = findGranted(context.catalog, grant, target);
  return entry
    ? { kind: 'authorized', grant, request, target, entry }
    : authorizeAfterMiss(context, grant, request, target);
}

/** This is the check that decides: the grant's rules, its user's ceilings and its path must all cover the entry. */
export function findGranted(catalog: Catalog, grant: Grant, target: Target): CatalogEntry | undefined {
  for (const entry of target.listCandidates(catalog, grant)) if (covers(grant, entry)) return entry;
  return undefined;
}

/** Waits alike for an unknown name and an ungranted one, so that the delay does not tell them apart. */
async function authorizeAfterMiss(
  context: GatewayContext,
  grant: Grant,
  request: MCPRequest,
  target: Target,
): Promise<Authorization> {
  const find = (): CatalogEntry | undefined => findGranted(context.catalog, grant, target);
  await waitForLists(context, grant, target.family, find);
  const unlisted = find() ? undefined : await authorizeUnlisted(context, grant, request, target);
  if (unlisted) return unlisted;
  // At a server where each user has their own account, a user who has not linked theirs is asked to.
  const linkOffer = find() ? undefined : await offerLink(context, grant, request, target);
  const entry = find();
  if (entry) return { kind: 'authorized', grant, request, target, entry };
  return linkOffer ?? target.refuseAsUnknown();
}

/** A view calls a tool by its own name, and a result may link to a resource that no list has. */
async function authorizeUnlisted(
  context: GatewayContext,
  grant: Grant,
  request: MCPRequest,
  listed: Target,
): Promise<Authorization | undefined> {
  const { catalog } = context;
  let target = listed;
  if (request.method === 'resources/read')
    target = toResource(listed.name, request, await findLinkingServers(context, grant, listed.name));
  if (request.method === 'tools/call') {
    const tools = listViewTools(catalog, grant, listed.name);
    const names = tools.flatMap((tool) => (tool && covers(grant, tool) ? tool.exposedName : []));
    if (names.length > 1) return refuseAsAmbiguous(listed.name, names);
    if (tools.length === 1)
      target = { ...listed, listCandidates: () => catalog.listCandidates('tools', names[0] ?? '', grant) };
  }
  const entry = findGranted(catalog, grant, target);
  return entry && { kind: 'authorized', grant, request, target, entry };
}

/** Checks a call against the present grant and catalog. Its name must still lead to the same upstream. */
export function reauthorize(catalog: Catalog, call: AuthorizedCall, grant: Grant): Authorization {
  const entry = findGranted(catalog, grant, call.target);
  if (entry === call.entry && grant === call.grant) return call;
  if (entry && entry.source.upstream === call.entry.source.upstream) return { ...call, grant, entry };
  // A user's entries go when their account is unlinked. The call goes on, so that the upstream asks for a new link.
  if (!entry && hasLostLink(catalog, grant, call.entry) && covers(grant, call.entry))
    return { ...call, grant };
  return call.target.refuseAsUnknown();
}

/** Waits for a reload that is under way, and tells whether the call's name has left its upstream. */
export async function isServerReplaced(
  catalog: Catalog,
  call: AuthorizedCall,
  grant: Grant,
): Promise<boolean> {
  await catalog.replaced;
  return reauthorize(catalog, call, grant).kind !== 'authorized';
}
