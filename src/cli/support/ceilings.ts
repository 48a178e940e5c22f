// This module reads and prints ceilings for the commands that manage users, groups and grants.

import type { Ceilings } from '../../access/grants/grant.js';
import { isWiderThan } from '../../access/grants/rule-comparison.js';
import { formatRule, type Rule } from '../../access/grants/rules.js';
import type { User } from '../../access/users/user.js';
import { countBoundedGrants } from '../../admin/grant-listings.js';
import type { Installation } from '../../admin/installation.js';
import { loadKnownServers } from '../../admin/known-servers.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { plural } from '../../platform/text.js';
import { readRules } from './rules.js';

export interface ListOrNone {
  readonly operands: readonly string[];
  readonly none?: boolean;
}

/** Returns null for `--none`. Giving neither is refused, so that an empty shell variable lifts no ceiling. */
export function readListOrNone(
  { operands, none = false }: ListOrNone,
  what: string,
): readonly string[] | null {
  if (none === operands.length > 0)
    throw new OperatorError(`give ${what} or --none${none ? ', not both' : ''}.`, 2);
  return none ? null : operands;
}

export async function readCeiling(
  texts: readonly string[],
  installation: Installation,
  output: Output,
): Promise<Rule[]> {
  return readRules(texts, await loadKnownServers(installation), output);
}

export function formatCeiling(ceiling: readonly Rule[]): string {
  return [...new Set(ceiling.map(formatRule))].join(' ') || 'nothing';
}

/** The most that a user's grants reach. */
export function formatReach(ceilings: Ceilings): string {
  if (ceilings.length === 0) return 'everything';
  return ceilings.some((ceiling) => ceiling.length === 0)
    ? 'nothing'
    : ceilings.map(formatCeiling).join(', within ');
}

/** Says where a user stands after a change, and how many of their grants ask for more. */
export async function sayReach(installation: Installation, output: Output, ...users: User[]): Promise<void> {
  const bounded = await countBoundedGrants(installation, users);
  for (const { id, level, ceiling, ceilings } of users) {
    const reach = formatReach(ceilings);
    output.say(`${id} is ${level === 'admin' ? 'an' : 'a'} ${level}, and can reach ${reach}.`);
    if (level === 'member' && reach === 'nothing' && ceiling === undefined)
      output.say(
        `Give them a ceiling with "gatehouse users set-ceiling ${id} RULE...", or one to a group of theirs.`,
      );
    const wider = bounded.get(id);
    if (wider) output.say(`That bounds ${plural(wider, 'grant')} of theirs, whose rules stay as they are.`);
  }
}

export function warnIfWider(output: Output, rules: readonly Rule[], { id, ceilings }: User): void {
  if (isWiderThan(rules, ceilings))
    output.warn(
      `warning: these rules may be wider than the ceiling of ${id}, which bounds them to ${formatReach(ceilings)}.`,
    );
}
