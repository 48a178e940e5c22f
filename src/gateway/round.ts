import { type Grant, quotaKeyOf } from '../access/grants/grant.js';
import { type Answer, failure, type InputRequired, type MCPRequest } from '../mcp/request.js';
import { ByteReservation } from '../platform/byte-budget.js';
import { quote } from '../platform/text.js';
import type { PlacedConnection, TransportFailure } from '../upstreams/upstream.js';
import { type ApprovalStage, seekApproval } from './approvals/approval-flow.js';
import type { CallTrace } from './call-audit.js';
import type { CatalogEntry } from './catalog/entries.js';
import { adaptAnswer, failAt, failOutdated } from './client-result.js';
import type { GatewayContext } from './context.js';
import { type Continuation, findHome, sealContinuation } from './continuations.js';
import type { Deadline } from './deadline.js';
import { findMissingFeature, listCallNeeds } from './feature-gate.js';
import type { Target } from './targets.js';

/** One round of a call whose name has been resolved. The steps of the call path below all work on it. */
export interface Round {
  readonly context: GatewayContext;
  /** Once it is approved, the call as it was shown. */
  request: MCPRequest;
  readonly trace: CallTrace;
  readonly target: Target;
  readonly continuation: Continuation | undefined;
  readonly deadline: Deadline;
  grant: Grant;
  entry: CatalogEntry;
  ask: ApprovalStage | undefined;
  wasCleared: boolean;
  /** How the first attempt ended, if this is a resend. */
  earlier: TransportFailure | undefined;
}

/** About what a call costs in memory beside its request. */
const CALL_BYTES = 8192;

const NO_COMPLETIONS: Answer = { kind: 'complete', result: new Map([['completion', '{"values":[]}']]) };

/** Checks the grant and the features for the connection that the call will ride. Undefined if it may. */
export function checkGate(round: Round, { handshake }: PlacedConnection): Answer | undefined {
  const { context, request, target, grant, earlier } = round;
  // A new connection may have changed the lists, and with them what the grant covers and the call needs.
  const entry = target.find(context.catalog, grant);
  if (entry?.source.upstream !== round.entry.source.upstream) return target.unknown();
  if (request.method === 'completion/complete' && !handshake.features.includes('completions'))
    return NO_COMPLETIONS;
  const needs = listCallNeeds(entry.needs, grant.caller, request.params.get('arguments'), earlier);
  const missing = findMissingFeature(needs, handshake);
  if (missing) return failOutdated(entry, request, missing, earlier);
  round.entry = round.trace.entry = entry;
  return undefined;
}

/** Undefined once the call may be sent. One that was `decided` while it waited takes the path again. */
export async function applyApproval(round: Round): Promise<Answer | 'decided' | undefined> {
  const { context, request, trace, continuation, deadline, grant, entry } = round;
  deadline.stop();
  const hold = await seekApproval(context, { grant, entry, request, earlier: continuation });
  if (hold.kind === 'decided') return 'decided';
  trace.wasHeld = hold.kind === 'question' || (hold.kind === 'answer' && hold.isHeld);
  if (hold.kind === 'answer') return hold.answer;
  if (hold.kind === 'question') {
    const stage = { server: entry.server, round: 0, ask: hold.ask, home: undefined };
    return sealContinuation(context, grant, request, stage, hold.question);
  }
  if (hold.kind === 'approved') {
    round.ask = hold.ask;
    round.request = hold.request;
  }
  round.wasCleared = true;
  deadline.start();
  return undefined;
}

/** What the client is told of the upstream's outcome. */
export function conclude(
  round: Round,
  connection: PlacedConnection,
  outcome: Answer | TransportFailure,
): Answer {
  const { context, request, continuation, deadline, grant, entry, ask } = round;
  if (outcome.kind === 'lost')
    return failure(request.method, outcome.code, `${outcome.reason} (server ${quote(entry.server)}).`);
  if (outcome.kind === 'cancelled')
    return deadline.cancellation.cancelled
      ? deadline.explain()
      : failAt(entry, request, 'unavailable', 'dropped the call');
  if (outcome.kind !== 'input_required') return adaptAnswer(outcome, request);

  const count = (continuation?.round ?? 0) + 1;
  if (count > context.maxRounds) {
    deadline.cancellation.cancel('too many rounds of input');
    const what = `asked for input more than ${context.maxRounds} times in one call (limits.inputRounds)`;
    return failAt(entry, request, 'too_many_rounds', what);
  }
  if (!reserveParked(round, outcome)) {
    deadline.cancellation.cancel('too many calls wait for input');
    const what =
      'asked for input, but the calls that already wait for some leave no room (limits.requestBytesInFlight), so this one was cancelled';
    return failAt(entry, request, 'unavailable', what);
  }
  const home = continuation?.home ?? findHome(context, connection, outcome);
  return sealContinuation(
    context,
    grant,
    request,
    { server: entry.server, round: count, ask, home },
    outcome,
  );
}

/** A parked call keeps its request in memory after the HTTP request has ended. */
function reserveParked({ context, grant, request }: Round, { withdrawn }: InputRequired): boolean {
  if (!withdrawn) return true;
  const claim = new ByteReservation(context.parkedCalls, quotaKeyOf(grant));
  void withdrawn.then(() => claim.release());
  return claim.growTo(CALL_BYTES + (request.bodyLength ?? 0));
}
