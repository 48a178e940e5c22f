// Says which calls have failed, and why. The words come from an entry's codes, since a server's own may hold a secret.
import { type Selectable, type SqlBool, sql } from 'kysely';
import { ERROR } from '../mcp/protocol.js';
import type { Tables } from '../store/tables.js';

type Ending = Pick<Selectable<Tables['auditEntries']>, 'kind' | 'outcome' | 'server' | 'detail'>;

/** As a filter's outcome, this matches every call that has failed. */
export const ANY_FAILURE = 'any-failure';

/** Every other outcome of a call is a failure. */
const UNFAILED_OUTCOMES: readonly string[] = ['ok', 'held', 'input_required', 'task_started', 'cancelled'];

export const OUTCOME_IS_FAILURE = sql<SqlBool>`"outcome" not in (${sql.join(UNFAILED_OUTCOMES.map(sql.lit))})`;

const REASONS = new Map([
  ['error', 'The tool ran and reported an error.'],
  ['refused', 'Gatehouse refused the request, so it was not sent.'],
  ['denied', 'A policy or a person denied the call.'],
  ['unavailable', 'The server was offline, or its connection broke.'],
  ['timeout', 'No answer came in time, so the call was cancelled.'],
  ['sign_in_required', 'Someone has to sign in to the server first.'],
  ['unsupported', 'The server or the client lacks a feature that the call needs.'],
  ['daemon_outdated', 'The server is too old for this call.'],
  ['too_many_asks', 'Too many calls were already waiting for approval.'],
  ['too_large', 'The server’s answer was over the size limit.'],
  ['bad_reply', 'The server’s answer was malformed.'],
  ['expired', 'The client came back too late, or its approval no longer held.'],
  ['declined', 'The server’s question was declined.'],
  ['too_many_rounds', 'The server asked too many questions.'],
  ['audit_failed', 'The audit trail could not be written.'],
  ['failed', 'Gatehouse had a fault of its own. Its log has the cause.'],
]);

const SERVER_ERRORS = new Map<number, string>([
  [ERROR.parse, 'The server could not read the request.'],
  [ERROR.invalidRequest, 'The server rejected the request as invalid.'],
  [ERROR.methodNotFound, 'The server does not support this kind of request.'],
  [ERROR.invalidParams, 'The server rejected the name or the arguments.'],
  [ERROR.internal, 'The server had an internal error.'],
  [ERROR.resourceNotFound, 'The server has no such resource.'],
]);

/** The other outcomes are plain words as they are. */
const LABELS = new Map([
  ['ok', 'succeeded'],
  ['input_required', 'asked for input'],
  ['timeout', 'timed out'],
  ['sign_in_required', 'needs sign-in'],
  ['daemon_outdated', 'server too old'],
  ['too_many_asks', 'too many held'],
  ['too_many_rounds', 'asked too often'],
  ['bad_reply', 'bad answer'],
  ['audit_failed', 'audit fault'],
  ['failed', 'gateway fault'],
]);

export function labelOutcome(outcome: string): string {
  return LABELS.get(outcome) ?? outcome.replaceAll('_', ' ');
}

export const CALL_OUTCOMES: readonly string[] = [...REASONS.keys(), ...UNFAILED_OUTCOMES];

/** Gives a sentence for a call that has failed, and nothing for any other entry. */
export function describeFailure({ kind, outcome, server, detail }: Ending): string | undefined {
  if (kind !== 'call' || UNFAILED_OUTCOMES.includes(outcome)) return undefined;
  const code = /^(?:\S+\/\S+ )?error (-?\d+)/.exec(detail ?? '')?.[1];
  if (outcome === 'error' && code)
    return SERVER_ERRORS.get(Number(code)) ?? `The server answered with its own error code ${code}.`;
  if (outcome === 'refused' && server === null) {
    // A request that was turned away with an HTTP status has the gateway's own sentence as its detail.
    if (detail && !code) return detail;
    if (Number(code) === ERROR.invalidParams || Number(code) === ERROR.resourceNotFound)
      return 'Nothing has this name, or the client may not use it.';
  }
  return REASONS.get(outcome) ?? `The call ended with the error "${outcome}".`;
}
