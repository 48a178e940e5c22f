// A grant's restrictions are its ask rules and its rate limit. A new grant inherits them from the grants that it
// replaces.
import type { GrantRow } from './grant.js';
import { type Rule, withoutRepeats } from './rules.js';

export interface Restrictions {
  readonly askRules: readonly Rule[];
  readonly callsPerMinute: number | null;
}

/** A new grant takes over all the ask rules of earlier ones, and the lowest of their rate limits. */
export function inheritRestrictions(earlier: readonly GrantRow[]): Restrictions {
  const [limit] = earlier.flatMap(({ callsPerMinute }) => callsPerMinute ?? []).sort((a, b) => a - b);
  return {
    askRules: withoutRepeats(earlier.flatMap(({ askRules }): Rule[] => JSON.parse(askRules))),
    callsPerMinute: limit ?? null,
  };
}

/** An integer column holds such a number in every store. */
const WHOLE_NUMBER = /^[1-9]\d{0,8}$/;

export const RATE_LIMIT_RANGE = 'a whole number from 1 to 999,999,999';

/** Parses a grant's calls a minute, as typed at the terminal or on a page. */
export function tryParseRateLimit(text: string): number | undefined {
  return WHOLE_NUMBER.test(text) ? Number(text) : undefined;
}
