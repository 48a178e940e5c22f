import type { EventSummary, Policy } from '../model.js';
import { MAX_ANSWER_BYTES, type Outcome } from './delivery.js';

/** What an attempt makes of its event. */
export type Verdict = Pick<
  EventSummary,
  | 'state'
  | 'attempts'
  | 'nextAttemptAt'
  | 'heldSince'
  | 'responseStatus'
  | 'latencyMs'
  | 'error'
  | 'deliveredAt'
>;

const FIRST_HOLD_MS = 2000;
const LONGEST_HOLD_MS = 30_000;
const MAX_BREAKS = 3;

/** The two delivery policies. */
export function judgeOutcome(policy: Policy, event: EventSummary, outcome: Outcome, now: number): Verdict {
  const isStrict = policy === 'retry_until_2xx';
  const heldSince = isStrict ? (event.heldSince ?? now) : null;
  const waiting = { state: 'pending', nextAttemptAt: 0, heldSince, responseStatus: null } as const;
  // It is the port that fails and not the event, so the event keeps its place and its rung on the ladder.
  if (outcome.kind === 'unreachable') {
    const { attempts, nextAttemptAt } = event;
    return { ...waiting, attempts, nextAttemptAt, latencyMs: null, error: outcome.error, deliveredAt: null };
  }

  const { latencyMs } = outcome;
  const tried = { ...waiting, attempts: event.attempts + 1, latencyMs, deliveredAt: now - latencyMs };
  const nextAttemptAt = now + Math.min(FIRST_HOLD_MS * 2 ** event.attempts, LONGEST_HOLD_MS);
  if (outcome.kind === 'answered') {
    const { status: responseStatus, isCut } = outcome;
    const error = isCut ? `the handler's answer was cut at ${MAX_ANSWER_BYTES} bytes` : null;
    return isStrict && responseStatus >= 300
      ? { ...tried, responseStatus, error, nextAttemptAt }
      : { ...tried, responseStatus, error, state: 'answered', heldSince: null };
  }
  const { error } = outcome;
  if (isStrict) return { ...tried, error, nextAttemptAt };
  return outcome.kind === 'timeout' || tried.attempts >= MAX_BREAKS
    ? { ...tried, error, state: 'failed', responseStatus: 0 }
    : { ...tried, error };
}
