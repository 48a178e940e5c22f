// Builds the call that an upstream receives, with its own names and the caller's identity.
import { covers, type Grant, listHeldRoles } from '../access/grants/grant.js';
import { isRawObject, type RawJSON, type ReadonlyMembers, writeObject } from '../mcp/raw-json.js';
import type { MCPRequest } from '../mcp/request.js';
import { splitObject } from '../mcp/scan-json.js';
import type { Access, Call } from '../upstreams/upstream.js';
import { mayBeHeld } from './approvals/approval-flow.js';
import type { Catalog } from './catalog/catalog.js';
import type { CatalogEntry } from './catalog/entries.js';
import type { Continuation } from './continuations.js';
import type { Deadline } from './deadline.js';
import type { Target } from './targets.js';

/** The request as its upstream gets it. */
export function buildCall(
  catalog: Catalog,
  grant: Grant,
  request: MCPRequest,
  target: Target,
  entry: CatalogEntry,
  continuation: Continuation | undefined,
  { onProgress, cancellation }: Deadline,
  wasApproved: boolean,
): Call {
  const params = new Map(request.params);
  target.rename(params, entry);
  // We route no `tasks/*` method, so a task could never be collected.
  params.delete('task');
  // An approval is for the arguments, and not for answers that the server has yet to ask for.
  if (wasApproved && continuation?.ask?.stage !== 'running') params.delete('inputResponses');
  const responses = params.get('inputResponses');
  if (responses !== undefined) params.set('inputResponses', dropIdentityFromResponses(responses));
  if (continuation?.state === undefined) params.delete('requestState');
  else params.set('requestState', continuation.state);
  return {
    name: entry.ownName,
    request: {
      ...request,
      params,
      meta: identifyCaller(request, grant, entry),
      onProgress,
      cancellation,
    },
    grantID: grant.id,
    caller: grant.caller,
    access: describeAccess(catalog, grant, request, entry.server),
    resumes: continuation?.parked,
    mirrored: entry.mirrored,
  };
}

function describeAccess(catalog: Catalog, grant: Grant, request: MCPRequest, server: string): Access {
  let granted: ReadonlyMap<string, CatalogEntry> | undefined;
  // Built on demand, because few calls ask.
  function findGranted(ownName: string): CatalogEntry | undefined {
    granted ??= new Map(
      [...(catalog.findServer(server)?.entriesFor(grant.id).tools.values() ?? [])]
        .filter((tool) => covers(grant, tool))
        .map((tool) => [tool.ownName, tool]),
    );
    return granted.get(ownName);
  }
  return {
    userID: grant.userID,
    mayCall: (ownName) => findGranted(ownName) !== undefined,
    mayCallUnasked(ownName) {
      const tool = findGranted(ownName);
      return tool !== undefined && !mayBeHeld({ grant, entry: tool, request, earlier: undefined });
    },
  };
}

/** In any case, because some decoders ignore it. A key's escapes are decoded by now. */
const OWN_KEY = /^hub\//i;

/** A request's `_meta` as its upstream gets it. Servers trust `hub/*` keys, so a caller's own never pass. */
function identifyCaller(
  { meta, client }: MCPRequest,
  grant: Grant,
  { source }: CatalogEntry,
): ReadonlyMembers {
  const { identity, name } = source.config;
  if (!identity) return meta.size === 0 ? meta : dropOwnKeys(meta);
  const identified = dropOwnKeys(meta)
    .set('hub/principal', JSON.stringify(grant.principal))
    .set('hub/roles', JSON.stringify(listHeldRoles(grant, name)));
  if (!('kind' in source.config && source.config.kind === 'tunnel')) return identified;
  // `gatehouse connect` needs these to keep users and their clients apart, and to ask each as its era does.
  return identified
    .set('hub/user', JSON.stringify(grant.userID))
    .set('hub/grant', JSON.stringify(grant.id))
    .set('hub/clientVersion', JSON.stringify(client.version));
}

/** Each answer to a server's question has a `_meta` of its own. */
function dropIdentityFromResponses(responses: RawJSON): RawJSON {
  return mapMembers(responses, (_id, response) =>
    mapMembers(response, (key, value) =>
      key.toLowerCase() === '_meta' && isRawObject(value)
        ? writeObject(dropOwnKeys(splitObject(value)))
        : value,
    ),
  );
}

export function dropOwnKeys(meta: ReadonlyMembers): Map<string, RawJSON> {
  const kept = new Map<string, RawJSON>();
  for (const [key, value] of meta) if (!OWN_KEY.test(key)) kept.set(key, value);
  return kept;
}

function mapMembers(raw: RawJSON, change: (key: string, value: RawJSON) => RawJSON): RawJSON {
  if (!isRawObject(raw)) return raw;
  return writeObject(new Map([...splitObject(raw)].map(([key, value]) => [key, change(key, value)])));
}
