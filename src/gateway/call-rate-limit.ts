// The limit on a grant's calls a minute.
import type { Grant } from '../access/grants/grant.js';
import { ERROR } from '../mcp/protocol.js';
import { Refusal } from '../mcp/refusal.js';
import type { RateCounters } from '../platform/rate-counter.js';

/** Counts a call against its grant's limit, if that has one. Throws a Refusal. */
export function createRateCheck(counters: RateCounters): (grant: Grant) => void {
  const count = counters.createRateCounter('calls', 20_000);
  return ({ id, callsPerMinute }) => {
    if (callsPerMinute === undefined) return;
    const seconds = count(id, callsPerMinute);
    if (seconds === 0) return;
    const refusal = new Refusal(
      429,
      ERROR.internal,
      `This grant may make ${callsPerMinute} calls a minute. Try again in ${seconds} s.`,
    );
    refusal.retryAfter = seconds;
    throw refusal;
  };
}
