// Builds and sends the call that an upstream receives, with its own names and the caller's identity.

import { covers, type Grant, listHeldRoles } from '../access/grants/grant.js';
import { listSecrets } from '../audit/masking.js';
import { eraOf } from '../mcp/protocol.js';
import { isRawObject, type RawJSON, type ReadonlyMembers, writeObject } from '../mcp/raw-json.js';
import type { Answer, MCPRequest } from '../mcp/request.js';
import { splitObject } from '../mcp/scan-json.js';
import { findServerTasks } from '../mcp/tasks.js';
import type { Access, Call, PlacedConnection, TransportFailure } from '../upstreams/upstream.js';
import type { AuthorizedCall } from './authorize.js';
import type { Catalog } from './catalog/catalog.js';
import type { CatalogEntry } from './catalog/entries.js';
import type { GatewayContext } from './context.js';
import type { ApprovalStage, Continuation } from './continuations.js';
import type { Deadline } from './deadline.js';
import { judgeCall } from './policy/verdict.js';

/** What the earlier steps of the call path have settled by the time that a call is sent. */
export interface Sending {
  readonly continuation: Continuation | undefined;
  readonly approval: ApprovalStage | undefined;
  readonly deadline: Deadline;
  readonly connection: PlacedConnection;
}

/** Sends a call, or the form of it that the upstream offered for a resend when `firstFailure` ended it. */
export function sendCall(
  { catalog, tracer }: GatewayContext,
  call: AuthorizedCall,
  sending: Sending,
  firstFailure: TransportFailure | undefined,
): Promise<Answer | TransportFailure> {
  const { upstream } = call.entry.source;
  const args = call.request.params.get('arguments');
  const secrets = args !== undefined && upstream.conceal ? listSecrets(call.entry.schemas, args) : undefined;
  if (secrets) upstream.conceal?.(secrets);
  const built = firstFailure?.resend?.call ?? buildCall(catalog, call, sending);
  const { connection, approval } = sending;
  if (!tracer) return connection.call(built, secrets);
  const outgoing = {
    call: built,
    entry: call.entry,
    handshake: connection.handshake,
    isApproved: !!approval,
  };
  return tracer.traceSend(outgoing, (traced) => connection.call(traced, secrets));
}

function buildCall(
  catalog: Catalog,
  { grant, request, target, entry }: AuthorizedCall,
  { continuation, approval, connection, deadline: { onProgress, cancellation } }: Sending,
): Call {
  const params = new Map(request.params);
  target.rename(params, entry);
  // Only a legacy tool call asks for a task, and only a server with that form of them can be asked.
  if (params.has('task')) {
    const eras = [eraOf(request.client.version), findServerTasks(connection.handshake)];
    if (request.method !== 'tools/call' || eras.some((era) => era !== 'legacy')) params.delete('task');
  }
  // An approval is for the arguments, and not for answers that the server has yet to ask for.
  if (approval && continuation?.approval?.stage !== 'running') params.delete('inputResponses');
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
    access: describeAccess(catalog, grant, entry.server),
    resumes: continuation?.parked,
    mirrored: entry.mirrored,
  };
}

function describeAccess(catalog: Catalog, grant: Grant, server: string): Access {
  let granted: ReadonlyMap<string, CatalogEntry> | undefined;
  // The map is built on demand, because few upstreams ask.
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
      return tool !== undefined && judgeCall(grant, tool).verdict === 'allow';
    },
  };
}

/**
 * Servers trust `hub/*` keys, and a related task could be another grant's. This matches in any letter case, because
 * some decoders ignore that. A key's escapes are decoded by now.
 */
const OWN_KEY = /^(?:hub\/|io\.modelcontextprotocol\/related-task$)/iu;

/** A request's `_meta` as its upstream gets it. */
function identifyCaller(
  { meta, client }: MCPRequest,
  grant: Grant,
  { source, profiles = new Map() }: CatalogEntry,
): ReadonlyMembers {
  const { identity, name } = source.config;
  if (!identity) return meta.size === 0 ? meta : dropOwnKeys(meta);
  const identified = dropOwnKeys(meta)
    .set('hub/principal', JSON.stringify(grant.principal))
    .set('hub/roles', JSON.stringify(listHeldRoles(grant, name, profiles)));
  if (!source.upstream.needsCallerDetails) return identified;
  // An upstream that relays calls needs these to keep users and their clients apart, and to ask each as its era does.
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
