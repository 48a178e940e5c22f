// This module compares lists of rules by their text, without knowing what any server offers.
import { matchesGlob } from '../../platform/glob.js';
import type { Ceilings } from './grant.js';
import { appliesTo, formatRule, type Rule } from './rules.js';

/**
 * Whether ceilings may cut something off these rules, judged by their text alone: what a role or a profile holds is
 * not known here. So it may say yes of rules that they cover, but never says no of rules that they do not.
 */
export function isWiderThan(rules: readonly Rule[], ceilings: Ceilings): boolean {
  return ceilings.some((ceiling) => rules.some((rule) => !ceiling.some((limit) => contains(limit, rule))));
}

/** Returns rules that allow only what both lists do. Where two rules merely overlap, neither is kept. */
export function intersectRules(first: readonly Rule[], second: readonly Rule[]): readonly Rule[] {
  const kept = first.filter((rule) => !isWiderThan([rule], [second]));
  const added = second.filter((rule) => !isWiderThan([rule], [first]) && isWiderThan([rule], [kept]));
  return [...kept, ...added];
}

function contains(limit: Rule, rule: Rule): boolean {
  if (limit.kind === 'everything') return true;
  if (limit.kind === 'profile') return formatRule(limit) === formatRule(rule);
  if (!('server' in rule) || !appliesTo(limit, rule.server)) return false;
  if (limit.kind === 'role')
    return limit.role === 'all' || (rule.kind === 'role' && rule.role === limit.role);
  if (rule.kind !== 'glob') return false;
  // The rule's wildcards are matched as text, and only a `*` of the limit covers all that they stand for.
  const isComparable = !/[*?\\]/.test(rule.glob) || !/[?\\]/.test(limit.glob);
  return limit.glob === rule.glob || (isComparable && matchesGlob(limit.glob, rule.glob));
}
