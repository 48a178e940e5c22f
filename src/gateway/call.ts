// The call path: every tool call, prompt, resource read and completion reaches its upstream through this file.
//
// A call that asks its client for input takes several requests, called rounds, and each round takes the whole path.
// The continuation is the sealed state that the client brings back from the round before. A request about a task
// takes the path too, as the tool that started it.

import type { Grant } from '../access/grants/grant.js';
import { checkParamHeaders } from '../mcp/mirrored-headers.js';
import type { Answer, MCPRequest } from '../mcp/request.js';
import type { TransportFailure } from '../upstreams/upstream.js';
import { type Approved, seekApproval } from './approvals/approval-flow.js';
import { authorize, isServerReplaced, reauthorize } from './authorize.js';
import { auditCall, type CallTrace } from './call-audit.js';
import { failDenied, failOffline, failOwnerGone, toClientResult } from './client-result.js';
import type { GatewayContext } from './context.js';
import { openContinuation } from './continuations.js';
import { Deadline } from './deadline.js';
import { checkFeatures } from './feature-gate.js';
import { rereadGrant } from './live-grant.js';
import { judgeRound } from './policy/verdict.js';
import { rememberLinks } from './resource-links.js';
import { sendCall } from './upstream-call.js';

/** Counts the call against its rate limit, dispatches it, and commits its audit entry before answering. */
export function callUpstream(context: GatewayContext, grant: Grant, request: MCPRequest): Promise<Answer> {
  // A legacy client cannot send later rounds, so the gateway sends them. They do not count as new calls, and their
  // token was checked before the first round, so their grant is read again. Nor does polling a task count.
  if (!request.isOwnRetry && request.method !== 'tasks/get') context.checkRate(grant);
  const run = request.isOwnRetry ? startOver : dispatch;
  return auditCall(context, grant, request, (trace) => run(context, grant, request, trace));
}

/**
 * Takes one round of a call through every step. A step is awaited only if it has to wait, so a call to a connected
 * server is checked and sent in one turn of the event loop, and nothing can change in between. `trace` collects
 * what the audit entry will say.
 */
async function dispatch(
  context: GatewayContext,
  checkedGrant: Grant,
  request: MCPRequest,
  trace: CallTrace,
): Promise<Answer> {
  const { catalog, router, store } = context;

  // 1. Authorize. A name that the grant does not cover gets the same answer as an unknown one.
  const authorizing = authorize(context, checkedGrant, request);
  const authorized = authorizing instanceof Promise ? await authorizing : authorizing;
  if (authorized.kind !== 'authorized') return authorized;
  let call = authorized;
  trace.entry = call.entry;
  // Connecting may start a process, so a call that was revoked or cancelled while it waited ends here.
  if (authorizing instanceof Promise && (await rereadGrant(store, call.grant)).rules.length === 0)
    return call.target.refuseAsUnknown();
  if (request.cancellation.cancelled) return { kind: 'cancelled' };

  // 2. Check that the `Mcp-Param-*` headers and the continuation match these arguments.
  if (request.headers)
    checkParamHeaders(call.entry.mirrored, request.params.get('arguments'), request.headers);
  const round = openContinuation(context, call.grant, request);
  if (round.kind !== 'opened') return round;
  const { continuation } = round;
  if (continuation && continuation.server !== call.entry.server) return call.target.refuseAsUnknown();

  const owner = continuation?.owner ?? call.target.owner;
  const deadline = new Deadline(context, call.entry, request);
  let approved: Approved | undefined;
  let firstFailure: TransportFailure | undefined;
  try {
    // The loop repeats at most once, if the call is lost and its upstream knows that resending it is safe.
    for (;;) {
      // 3. Connect. Among replicas, a later round or a task goes to the owner replica, which has its state.
      const connecting = router.connect(call, owner);
      const connection = connecting instanceof Promise ? await deadline.race(connecting) : connecting;
      const hasWaited = authorizing instanceof Promise || connecting instanceof Promise;
      const grant = hasWaited ? await rereadGrant(store, call.grant) : call.grant;
      if (deadline.cancellation.cancelled) return deadline.toAnswer();
      if (!connection) {
        if (router.isElsewhere(owner)) return failOwnerGone(call);
        // A reload stops a server before it starts its successor, and a call that comes in between is for that one.
        const isReplaced = await isServerReplaced(catalog, call, grant);
        return isReplaced && !firstFailure
          ? startOver(context, grant, request, trace)
          : failOffline(call, firstFailure);
      }

      // 4. Authorize again, because waiting may have changed the grant, and a new connection the server's lists.
      const current = reauthorize(catalog, call, grant);
      if (current.kind !== 'authorized') return current;
      call = current;
      trace.entry = call.entry;

      // 5. Check that the server, as it is now connected, supports what the call needs.
      const features = checkFeatures(call, connection.handshake, firstFailure);
      if (features.kind !== 'supported') return features;

      // 6. Judge the arguments by the server's policy, and the call by the ask rules.
      const { verdict, rule } = judgeRound(call, continuation);
      trace.rule = rule;
      if (verdict === 'deny') return failDenied(call, rule, firstFailure);

      // 7. Hold the call for approval if that is the verdict, unless it is too late to ask.
      const mayHaveRun = firstFailure !== undefined && !firstFailure.unsent;
      if (verdict === 'ask' && !approved && !mayHaveRun) {
        deadline.stop();
        const approval = await seekApproval(context, call, continuation, rule);
        // The call has waited for a person's decision, so every check is made again before that is acted on.
        if (approval.kind === 'decided') return startOver(context, grant, request, trace);
        trace.wasHeld = approval.kind === 'held';
        if (approval.kind !== 'approved') return approval.answer;
        approved = approval;
        trace.approvedBy = approval.approvedBy;
        call = { ...call, request: approval.request };
        deadline.start();
      }

      // 8. Send.
      const sending = { continuation, approval: approved?.stage, deadline, connection };
      trace.wasSent = true;
      const outcome = await sendCall(context, call, sending, firstFailure);

      // 9. Remember the result's links to unlisted resources, so that the client can read them.
      const remembering = rememberLinks(context, call, outcome);
      if (remembering) await remembering;

      // 10. Answer, or resend.
      if (outcome.kind !== 'lost' || !outcome.resend || firstFailure)
        return toClientResult(context, call, sending, outcome);
      firstFailure = outcome;
    }
  } finally {
    deadline.stop();
  }
}

/** Dispatches a call from the first step, under its grant as that stands now. */
async function startOver(
  context: GatewayContext,
  grant: Grant,
  request: MCPRequest,
  trace: CallTrace,
): Promise<Answer> {
  return dispatch(context, await rereadGrant(context.store, grant), request, trace);
}
