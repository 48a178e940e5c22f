// Turns the outcome of a call into the answer that the client receives.

import { quotaKeyOf } from '../access/grants/grant.js';
import { ERROR, eraOf } from '../mcp/protocol.js';
import { type RawJSON, type ReadonlyMembers, readString, writeObject } from '../mcp/raw-json.js';
import { type Answer, failure, type InputRequired, type MCPRequest } from '../mcp/request.js';
import { splitObject } from '../mcp/scan-json.js';
import { findClientTasks, findStartedTask, isTaskMethod, readTaskEnding } from '../mcp/tasks.js';
import { ByteReservation } from '../platform/byte-budget.js';
import { quote } from '../platform/text.js';
import type { TransportFailure } from '../upstreams/upstream.js';
import type { AuthorizedCall } from './authorize.js';
import { exposeResult } from './catalog/exposed-uris.js';
import type { GatewayContext } from './context.js';
import { sealContinuation } from './continuations.js';
import { exposeTaskID, sealTask } from './tasks.js';
import type { Sending } from './upstream-call.js';

/** A parked call costs about this much memory beside its request. */
const PARKED_CALL_BYTES = 8192;

export function toClientResult(
  context: GatewayContext,
  call: AuthorizedCall,
  sending: Sending,
  outcome: Answer | TransportFailure,
): Answer {
  const { request, entry } = call;
  const { deadline } = sending;
  switch (outcome.kind) {
    case 'lost':
      return failure(request.method, outcome.code, `${outcome.reason} (server ${quote(entry.server)}).`);
    case 'cancelled':
      return deadline.cancellation.cancelled
        ? deadline.toAnswer()
        : failAt(call, 'unavailable', 'dropped the call');
    case 'input_required':
      return askForInput(context, call, sending, keepTaskID(outcome, request));
    case 'error':
      return adaptError(outcome.error, request);
    case 'complete': {
      if (isTaskMethod(request.method)) context.taskWatcher.note(request, outcome);
      const task = findStartedTask(request, outcome.result);
      const answer = task
        ? handOverTask(context, call, sending, outcome.result, task)
        : keepTaskID(outcome, request);
      return exposeResult(context.catalog, call, adaptResult(answer, request));
    }
  }
}

/** Gives the client its id for a task that the call has started. */
function handOverTask(
  context: GatewayContext,
  call: AuthorizedCall,
  { connection }: Sending,
  result: ReadonlyMembers,
  task: ReadonlyMembers,
): Answer {
  const { method, client } = call.request;
  const ownID = readString(task.get('taskId'));
  const isExpected = method === 'tools/call' && (task !== result || findClientTasks(client) === 'modern');
  if (!ownID || !isExpected)
    return failAt(
      call,
      'bad_reply',
      'answered with a task that has no id, or that this client did not ask for',
    );
  const owner = context.router.findOwner(
    connection,
    eraOf(connection.handshake.protocolVersion) === 'legacy',
  );
  const id = sealTask(context, call, ownID, owner);
  if (!readTaskEnding(task)) context.taskWatcher.add(id, call.grant, client);
  return { kind: 'complete', result: exposeTaskID(result, id) };
}

/** The answer to a request about a task names that task as the request did. */
function keepTaskID<Given extends { result: ReadonlyMembers }>(answer: Given, request: MCPRequest): Given {
  const id = isTaskMethod(request.method) && readString(request.params.get('taskId'));
  return id ? { ...answer, result: exposeTaskID(answer.result, id) } : answer;
}

/** Passes a server's questions on with the call's sealed state, within the limits on rounds and on memory. */
function askForInput(
  context: GatewayContext,
  call: AuthorizedCall,
  { continuation, approval, deadline, connection }: Sending,
  question: InputRequired,
): Answer {
  const { grant, request, entry, target } = call;
  const round = (continuation?.round ?? 0) + 1;
  if (round > context.maxRounds) {
    deadline.cancellation.cancel('too many rounds of input');
    const what = `asked for input more than ${context.maxRounds} times in one call (limits.inputRounds)`;
    return failAt(call, 'too_many_rounds', what);
  }
  if (!reserveMemory(context, call, question)) {
    deadline.cancellation.cancel('too many calls wait for input');
    const what =
      'asked for input, but the calls that already wait for some leave no room (limits.requestBytesInFlight), so this one was cancelled';
    return failAt(call, 'unavailable', what);
  }
  const owner =
    continuation?.owner ??
    target.owner ??
    context.router.findOwner(connection, question.parked !== undefined);
  return sealContinuation(
    context,
    grant,
    request,
    { server: entry.server, round, approval, owner },
    question,
  );
}

/** A parked call keeps its request in memory after the HTTP request has ended. */
function reserveMemory(
  context: GatewayContext,
  { grant, request }: AuthorizedCall,
  { withdrawn }: InputRequired,
): boolean {
  if (!withdrawn) return true;
  const reservation = new ByteReservation(context.parkedCalls, quotaKeyOf(grant));
  void withdrawn.then(() => reservation.release());
  return reservation.growTo(PARKED_CALL_BYTES + (request.bodyLength ?? 0));
}

export function failOffline(call: AuthorizedCall, firstFailure: TransportFailure | undefined): Answer {
  const fate = explainFate(firstFailure);
  return call.entry.source.upstream.status().needsSignIn
    ? failAt(call, 'sign_in_required', `asks the gateway to sign in, ${fate}. "gatehouse status" says how`)
    : failAt(call, 'unavailable', `is offline, ${fate}. "gatehouse status" says why`);
}

export function failDenied(
  call: AuthorizedCall,
  rule: string | undefined,
  firstFailure: TransportFailure | undefined,
): Answer {
  return failAt(call, 'denied', `refuses it by ${rule}, ${explainFate(firstFailure)}`);
}

export function failOwnerGone(call: AuthorizedCall): Answer {
  const what =
    'held this call on a replica of the gateway that has gone, so it was not continued, and was not started again';
  return failAt(call, 'unavailable', what);
}

export function failOutdated(
  call: AuthorizedCall,
  feature: string,
  firstFailure: TransportFailure | undefined,
): Answer {
  const what = `lacks the feature "${feature}", ${explainFate(firstFailure)}${firstFailure ? '' : '. Upgrade that server'}`;
  return failAt(call, call.entry.source.upstream.outdatedCode, what);
}

function failAt({ request, entry }: AuthorizedCall, code: string, what: string): Answer {
  return failure(request.method, code, `server ${quote(entry.server)} ${what}.`);
}

/** A model that takes a lost call for an unsent one would repeat its effect. */
function explainFate(firstFailure: TransportFailure | undefined): string {
  return firstFailure && !firstFailure.unsent
    ? 'so this call, which may have run before the connection dropped, was not sent again'
    : 'so this call was not sent';
}

/** Changes a result only where the client's era would misread it. */
function adaptResult(answer: Answer, request: MCPRequest): Answer {
  if (request.method !== 'resources/read' || answer.kind !== 'complete') return answer;
  const result = new Map(answer.result);
  if (eraOf(request.client.version) === 'modern') {
    // What a grant may read is its own, whatever the upstream thinks of sharing it.
    result.set('cacheScope', '"private"');
    if (!/^\d+$/.test(result.get('ttlMs') ?? '')) result.set('ttlMs', '0');
  } else {
    result.delete('cacheScope');
    result.delete('ttlMs');
  }
  return { kind: 'complete', result };
}

function adaptError(error: RawJSON, { method, client }: MCPRequest): Answer {
  const { code, message, data } = JSON.parse(error);
  const isModern = eraOf(client.version) === 'modern';
  const recode = (next: number): Answer => ({
    kind: 'error',
    error: writeObject(splitObject(error).set('code', String(next))),
  });

  if (code === ERROR.missingCapability && !isModern) return failure(method, 'unsupported', message);
  // These are about our own request, and would send the client off to mend its own.
  if (code === ERROR.headerMismatch || code === ERROR.unsupportedVersion) return recode(ERROR.internal);
  if (isModern && code === ERROR.resourceNotFound) return recode(ERROR.invalidParams);
  if (isModern && code === ERROR.urlElicitationRequired) return recode(ERROR.internal);
  if (!isModern && code === ERROR.invalidParams && method === 'resources/read' && data?.uri)
    return recode(ERROR.resourceNotFound);
  return { kind: 'error', error };
}
