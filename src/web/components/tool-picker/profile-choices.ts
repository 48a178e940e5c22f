// The tool picker offers each profile that covers a part of the offered servers.
import { mayReach } from '../../../access/grants/grant.js';
import { formatRule, type Rule } from '../../../access/grants/rules.js';
import type { ServerSummary } from '../../../gateway/catalog/server-catalog.js';
import { findReach } from '../../access-summary.js';
import { type Cost, costOfServers } from './cost.js';

export interface ProfileChoice {
  readonly name: string;
  readonly rule: Rule;
  /** This is the rule as text. */
  readonly value: string;
  readonly reach: readonly ServerSummary[];
  readonly cost: Cost;
}

export function listProfileChoices(servers: readonly ServerSummary[]): ProfileChoice[] {
  const profiles = servers.find((server) => server.profiles)?.profiles ?? new Map();
  return [...profiles.keys()].flatMap((name) => {
    const rule: Rule = { kind: 'profile', name };
    if (!servers.some((server) => mayReach({ rules: [rule], ceilings: [] }, server.name, profiles)))
      return [];
    const reach = findReach([rule], servers);
    return { name, rule, value: formatRule(rule), reach, cost: costOfServers(reach) };
  });
}
