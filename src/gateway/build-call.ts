import { covers, type Grant } from '../grants/grant.js';
import type { MCPRequest } from '../mcp/request.js';
import { matchesAny } from '../platform/glob.js';
import type { Call } from '../upstreams/upstream.js';
import { dropIdentityFromResponses, identifyCaller } from './caller-identity.js';
import type { Continuation } from './continuations.js';
import type { Deadline } from './deadline.js';
import type { Entry } from './entries.js';
import { ServerRoles } from './roles/server-roles.js';
import type { Target } from './targets.js';

/** The request as its upstream gets it. */
export function buildCall(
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
    access: { userID: grant.userID, mayCall: (name) => coversTool(grant, entry, name) },
    resumes: continuation?.parked,
    mirrored: entry.mirrored,
  };
}

function coversTool(grant: Grant, { server, source }: Entry, name: string): boolean {
  const listing = source.upstream.list();
  const { hide, only = ['*'] } = source.config;
  if (!listing || matchesAny(hide, name) || !matchesAny(only, name)) return false;
  const { granted } = new ServerRoles(source.config, listing, undefined).ofTool(name, false, false);
  return covers(grant, { server, toolNames: [name], roles: granted });
}
