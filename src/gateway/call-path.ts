import { listSecrets } from '../audit/mask.js';
import type { Grant } from '../grants/grant.js';
import { checkParamHeaders } from '../mcp/mirrored-headers.js';
import { type Answer, failure, type MCPRequest } from '../mcp/request.js';
import { quote } from '../platform/text.js';
import type { Lost } from '../upstreams/upstream.js';
import { adaptAnswer } from './adapt-answer.js';
import { type AskStage, holdCall, mayBeHeld } from './asks/hold-call.js';
import { auditCall, type Trace } from './audit-call.js';
import { buildCall } from './build-call.js';
import type { GatewayContext } from './context.js';
import { openContinuation, sealContinuation } from './continuations.js';
import { Deadline } from './deadline.js';
import { failAt, failOffline, failOutdated } from './failures.js';
import { findMissingFeature, listCallNeeds } from './feature-gate.js';
import { rereadGrant } from './live-grant.js';
import { awaitTarget, readTarget } from './targets.js';

const NO_COMPLETIONS: Answer = { kind: 'complete', result: new Map([['completion', '{"values":[]}']]) };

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
  trace: Trace,
): Promise<Answer> {
  return travel(context, await rereadGrant(context.store, grant), request, trace);
}

async function travel(
  context: GatewayContext,
  checked: Grant,
  request: MCPRequest,
  trace: Trace,
): Promise<Answer> {
  const { catalog, maxRounds } = context;
  const { method, params, client, headers } = request;
  const target = readTarget(request, checked);
  if ('kind' in target) return target;
  let grant = checked;
  const known = target.find(catalog, grant);
  const found = known ?? (await awaitTarget(context, grant, target));
  if (!found) return target.unknown();
  trace.entry = found;
  // Connecting may start a process, which nothing would stop if the grant has ended meanwhile.
  if (request.cancellation.cancelled) return { kind: 'cancelled' };

  const args = params.get('arguments');
  if (headers) checkParamHeaders(found.mirrored, args, headers);
  const continuation = openContinuation(context, grant, request);
  if (continuation && 'kind' in continuation) return continuation;
  if (continuation && continuation.server !== found.server) return target.unknown();

  const { upstream } = found.source;
  const deadline = new Deadline(context, found, request);
  try {
    const round = (continuation?.round ?? 0) + 1;
    let ask: AskStage | undefined;
    let wasCleared = false;
    for (let earlier: Lost | undefined; ; ) {
      const connecting = upstream.connect({ grantID: grant.id, userID: grant.userID, client });
      const connection = connecting instanceof Promise ? await deadline.race(connecting) : connecting;
      // The grant may have been edited while the call waited for its server.
      if (!known || connecting instanceof Promise) grant = await rereadGrant(context.store, grant);
      if (deadline.cancellation.cancelled) return deadline.explain();
      if (!connection) {
        // A reload stops a server before it starts the next, and a call that comes in between is for that one.
        await catalog.replaced;
        if (!earlier && target.find(catalog, grant)?.source.upstream !== upstream)
          return travelAgain(context, grant, request, trace);
        return failOffline(found, request, earlier);
      }

      // A new connection may have changed the lists, and with them what the grant covers and the call needs.
      const entry = target.find(catalog, grant);
      if (entry?.source.upstream !== upstream) return target.unknown();
      if (method === 'completion/complete' && !connection.handshake.features.includes('completions'))
        return NO_COMPLETIONS;
      const missing = findMissingFeature(
        listCallNeeds(entry.needs, grant.caller, args, earlier),
        connection.handshake,
      );
      if (missing) return failOutdated(entry, request, missing, earlier);

      trace.entry = entry;
      const held = { grant, entry, request, earlier: continuation };
      if (!wasCleared && (!earlier || earlier.unsent) && mayBeHeld(held)) {
        deadline.stop();
        const hold = await holdCall(context, held);
        if (hold.kind === 'decided') return travelAgain(context, grant, request, trace);
        trace.wasHeld = hold.kind === 'question' || (hold.kind === 'answer' && hold.isHeld);
        if (hold.kind === 'answer') return hold.answer;
        ask = hold.ask;
        if (hold.kind === 'question')
          return sealContinuation(
            context,
            grant,
            request,
            { server: entry.server, round: 0, ask },
            hold.question,
          );
        wasCleared = true;
        deadline.start();
      }

      if (args !== undefined) upstream.conceal?.(listSecrets(entry.schemas, args));
      trace.wasSent = true;
      const outcome = await connection.call(
        earlier?.resend?.call ??
          buildCall(grant, request, target, entry, continuation, deadline, ask !== undefined),
      );
      if (outcome.kind === 'cancelled')
        return deadline.cancellation.cancelled
          ? deadline.explain()
          : failAt(entry, request, 'unavailable', 'dropped the call');
      if (outcome.kind === 'input_required') {
        if (round <= maxRounds)
          return sealContinuation(context, grant, request, { server: entry.server, round, ask }, outcome);
        deadline.cancellation.cancel('too many rounds of input');
        return failAt(
          entry,
          request,
          'too_many_rounds',
          `asked for input more than ${maxRounds} times in one call (limits.inputRounds)`,
        );
      }
      if (outcome.kind !== 'lost') return adaptAnswer(outcome, request);
      if (earlier || !outcome.resend)
        return failure(method, outcome.code, `${outcome.reason} (server ${quote(entry.server)}).`);
      earlier = outcome;
    }
  } finally {
    deadline.stop();
  }
}
