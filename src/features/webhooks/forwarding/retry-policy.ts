// Decides from an attempt's outcome whether its event is complete, has failed or is tried again.
import { backoffDelay } from '../../../platform/backoff.js';
import { findHeader } from '../inbox/headers.js';
import type { EventSummary, Policy } from '../inbox/model.js';
import { type Answered, MAX_ANSWER_BYTES, type Outcome } from './delivery.js';

/** The columns of an event that an attempt changes. */
export type Verdict = Pick<
  EventSummary,
  | 'state'
  | 'attempts'
  | 'nextAttemptAt'
  | 'heldSince'
  | 'retriedMs'
  | 'responseStatus'
  | 'latencyMs'
  | 'error'
  | 'deliveredAt'
>;

/**
 * How long the default policy tries a live async event again. Attempts and waits are added up, so neither a step
 * of the clock nor a time without a forwarder uses it up.
 */
export const RETRY_WINDOW_MS = 5 * 60_000;

/** The handler, or a proxy in front of it, cannot take the event just now. */
const TRY_LATER = [429, 502, 503, 504];
const HOLDS = { firstMs: 2000, longestMs: 30_000 };
const MAX_BREAKS = 3;

/** Applies the URL's policy, `any_answer` or `retry_until_2xx`. */
export function judgeOutcome(policy: Policy, event: EventSummary, outcome: Outcome, now: number): Verdict {
  const isStrict = policy === 'retry_until_2xx';
  const heldSince = event.heldSince ?? now;
  const { retriedMs } = event;
  const waiting = {
    state: 'pending',
    nextAttemptAt: 0,
    heldSince: null,
    retriedMs,
    responseStatus: null,
  } as const;
  // It is the port that fails and not the event, so the event keeps its place and its backoff.
  if (outcome.kind === 'unreachable') {
    const { attempts, nextAttemptAt } = event;
    const isHeld = isStrict || (event.isLiveAsync && event.heldSince !== null);
    const untried = { attempts, nextAttemptAt, latencyMs: null, deliveredAt: null };
    return { ...waiting, ...untried, heldSince: isHeld ? heldSince : null, error: outcome.error };
  }
  if (outcome.kind === 'refused') {
    const untried = { attempts: event.attempts, latencyMs: null, deliveredAt: null };
    return { ...waiting, ...untried, state: 'failed', responseStatus: 0, error: outcome.error };
  }

  const { latencyMs } = outcome;
  const isAnswered = outcome.kind === 'answered';
  const tried = {
    ...waiting,
    attempts: event.attempts + 1,
    latencyMs,
    deliveredAt: now - latencyMs,
    responseStatus: isAnswered ? outcome.status : null,
    error: isAnswered ? describeCut(outcome) : outcome.error,
  };
  const failed = { ...tried, state: 'failed', responseStatus: tried.responseStatus ?? 0 } as const;
  const holdMs = backoffDelay(event.attempts, HOLDS);
  if (isStrict) {
    return isAnswered && outcome.status < 300
      ? { ...tried, state: 'answered' }
      : { ...tried, heldSince, nextAttemptAt: now + holdMs };
  }

  if (event.isLiveAsync && (isAnswered ? TRY_LATER.includes(outcome.status) : outcome.kind === 'broken')) {
    const leftMs = RETRY_WINDOW_MS - retriedMs - latencyMs;
    const waitMs = Math.min(Math.max(holdMs, isAnswered ? readRetryAfter(outcome, now) : 0), leftMs);
    if (leftMs > 0)
      return { ...tried, heldSince, nextAttemptAt: now + waitMs, retriedMs: retriedMs + latencyMs + waitMs };
    const cause = isAnswered ? `the handler answered ${outcome.status}` : outcome.error;
    const effort = `${tried.attempts} attempts in ${RETRY_WINDOW_MS / 60_000} minutes`;
    return { ...failed, error: `given up after ${effort}; at the last, ${cause}` };
  }
  if (isAnswered) return { ...tried, state: 'answered' };
  return outcome.kind === 'timeout' || tried.attempts >= MAX_BREAKS ? failed : tried;
}

function describeCut({ isCut }: Answered): string | null {
  return isCut ? `the handler's answer was cut at ${MAX_ANSWER_BYTES} bytes` : null;
}

/** Returns milliseconds. The header holds either seconds or a date. */
function readRetryAfter({ headers }: Answered, now: number): number {
  const value = findHeader(headers, 'retry-after') ?? '';
  return /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - now || 0;
}
