import { covers, type Grant } from '../access/grants/grant.js';
import type { MCPRequest } from '../mcp/request.js';
import type { Access, Call } from '../upstreams/upstream.js';
import { mayBeHeld } from './asks/hold-call.js';
import { dropIdentityFromResponses, identifyCaller } from './caller-identity.js';
import type { Catalog } from './catalog.js';
import type { Continuation } from './continuations.js';
import type { Deadline } from './deadline.js';
import type { Entry } from './entries.js';
import type { Target } from './targets.js';

/** The request as its upstream gets it. */
export function buildCall(
  catalog: Catalog,
  grant: Grant,
  request: MCPRequest,
  target: Target,
  entry: Entry,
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
  let granted: ReadonlyMap<string, Entry> | undefined;
  // Built on demand, because few calls ask.
  function findGranted(ownName: string): Entry | undefined {
    granted ??= new Map(
      [...(catalog.findSection(server)?.entriesFor(grant.id).tools.values() ?? [])]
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
