import type { Grant } from '../access/grants/grant.js';
import { listSecrets } from '../audit/masking.js';
import { checkParamHeaders } from '../mcp/mirrored-headers.js';
import type { Answer, MCPRequest } from '../mcp/request.js';
import type { PlacedConnection, TransportFailure } from '../upstreams/upstream.js';
import { mayBeHeld } from './approvals/approval-flow.js';
import { auditCall, type CallTrace } from './call-audit.js';
import { exposeResult } from './catalog/exposed-uris.js';
import { failAt, failOffline } from './client-result.js';
import type { GatewayContext } from './context.js';
import { findForeignHome, openContinuation } from './continuations.js';
import { Deadline } from './deadline.js';
import { rereadGrant } from './live-grant.js';
import { applyApproval, checkGate, conclude, type Round } from './round.js';
import { awaitTarget, readTarget } from './targets.js';
import { buildCall } from './upstream-call.js';

const HOME_GONE =
  'held this call on a replica of the gateway that has gone, so it was not continued, and was not started again';

/**
 * The one path from a client to an upstream: resolve the name, check the grant, check the features, ask if a
 * rule says so, call, audit. Every round of a call that asks for input takes the whole path again.
 */
export function callUpstream(context: GatewayContext, grant: Grant, request: MCPRequest): Promise<Answer> {
  // A legacy client's later rounds are our own retries, under a bearer check that may be minutes old.
  const isOwnRetry = request.inputErrors !== undefined;
  if (!isOwnRetry) context.checkRate(grant);
  return auditCall(context, grant, request, (trace) =>
    (isOwnRetry ? travelAgain : travel)(context, grant, request, trace),
  );
}

async function travelAgain(
  context: GatewayContext,
  grant: Grant,
  request: MCPRequest,
  trace: CallTrace,
): Promise<Answer> {
  return travel(context, await rereadGrant(context.store, grant), request, trace);
}

/** Resolves the name under the grant. */
async function travel(
  context: GatewayContext,
  grant: Grant,
  request: MCPRequest,
  trace: CallTrace,
): Promise<Answer> {
  const target = readTarget(request, grant);
  if ('kind' in target) return target;
  const known = target.find(context.catalog, grant);
  const entry = known ?? (await awaitTarget(context, grant, target));
  if (!entry) return target.unknown();
  trace.entry = entry;
  // Connecting may start a process, which nothing would stop if the grant has ended meanwhile.
  if (request.cancellation.cancelled) return { kind: 'cancelled' };

  if (request.headers) checkParamHeaders(entry.mirrored, request.params.get('arguments'), request.headers);
  const continuation = openContinuation(context, grant, request);
  if (continuation && 'kind' in continuation) return continuation;
  if (continuation && continuation.server !== entry.server) return target.unknown();

  const deadline = new Deadline(context, entry, request);
  const round: Round = {
    context,
    request,
    trace,
    target,
    continuation,
    deadline,
    grant,
    entry,
    ask: undefined,
    wasCleared: false,
    earlier: undefined,
  };
  try {
    return (await attempt(round, !known)) ?? travelAgain(context, round.grant, request, trace);
  } finally {
    deadline.stop();
  }
}

/** Connects, passes the gate, asks and calls. Undefined if the call has to take the whole path again. */
async function attempt(round: Round, hasWaited: boolean): Promise<Answer | undefined> {
  const { context, request, continuation, deadline, earlier } = round;
  const connecting = connect(round);
  const connection = connecting instanceof Promise ? await deadline.race(connecting) : connecting;
  // The grant may have been edited while the call waited for its server.
  if (hasWaited || connecting instanceof Promise) round.grant = await rereadGrant(context.store, round.grant);
  if (deadline.cancellation.cancelled) return deadline.explain();
  if (!connection) return explainOffline(round);

  const refusal = checkGate(round, connection);
  if (refusal) return refusal;

  const held = { grant: round.grant, entry: round.entry, request, earlier: continuation };
  if (!round.wasCleared && (!earlier || earlier.unsent) && mayBeHeld(held)) {
    const verdict = await applyApproval(round);
    if (verdict) return verdict === 'decided' ? undefined : verdict;
  }

  const outcome = await send(round, connection);
  if (outcome.kind !== 'lost' || earlier || !outcome.resend)
    return exposeResult(round, conclude(round, connection, outcome));
  round.earlier = outcome;
  return attempt(round, hasWaited);
}

function connect(round: Round): PlacedConnection | Promise<PlacedConnection | undefined> {
  const { context, request, grant, entry } = round;
  const home = findForeignHome(context, round.continuation);
  if (home) return context.carrier?.reach(entry.server, home) ?? Promise.resolve(undefined);
  return entry.source.upstream.connect({ grantID: grant.id, userID: grant.userID, client: request.client });
}

async function explainOffline(round: Round): Promise<Answer | undefined> {
  const { context, request, target, grant, entry, earlier } = round;
  if (findForeignHome(context, round.continuation)) return failAt(entry, request, 'unavailable', HOME_GONE);
  // A reload stops a server before it starts the next, and a call that comes in between is for that one.
  await context.catalog.replaced;
  const isReplaced = target.find(context.catalog, grant)?.source.upstream !== entry.source.upstream;
  return isReplaced && !earlier ? undefined : failOffline(entry, request, earlier);
}

function send(round: Round, connection: PlacedConnection): Promise<Answer | TransportFailure> {
  const { request, target, continuation, deadline, grant, entry, ask, earlier } = round;
  const { upstream } = entry.source;
  const args = request.params.get('arguments');
  const secrets = args !== undefined && upstream.conceal ? listSecrets(entry.schemas, args) : undefined;
  if (secrets) upstream.conceal?.(secrets);
  round.trace.wasSent = true;
  const call =
    earlier?.resend?.call ??
    buildCall(
      round.context.catalog,
      grant,
      request,
      target,
      entry,
      continuation,
      deadline,
      ask !== undefined,
    );
  return connection.call(call, secrets);
}
