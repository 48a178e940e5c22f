import type { GrantRow } from './grant.js';
import { type Rule, withoutRepeats } from './rules.js';

export interface Restrictions {
  readonly askRules: readonly Rule[];
  readonly callsPerMinute: number | null;
}

/** What a new grant takes over from earlier ones: all of their ask rules, and the lowest call limit. */
export function inheritRestrictions(earlier: readonly GrantRow[]): Restrictions {
  const [limit] = earlier.flatMap(({ callsPerMinute }) => callsPerMinute ?? []).sort((a, b) => a - b);
  return {
    askRules: withoutRepeats(earlier.flatMap(({ askRules }): Rule[] => JSON.parse(askRules))),
    callsPerMinute: limit ?? null,
  };
}
