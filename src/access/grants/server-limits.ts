// Sorts a grant's rules by server, so that listing many servers' tools does not match each against every rule.
import { type Ceilings, listLimits, type Reach } from './grant.js';
import { EVERY_SERVER, type Profiles, type Rule } from './rules.js';

/** A grant covers what each of these lists covers of one server. A list that covers all of it is left out. */
export interface ServerLimits {
  readonly lists: Ceilings;
  /** Limits with the same key cover the same. */
  readonly key: string;
}

/** It finds nothing for a server for which the grant's rules, a ceiling or its path have no rule. */
export type FindLimits = (server: string) => ServerLimits | undefined;

const UNLIMITED: ServerLimits = { lists: [], key: '' };

export function indexLimits(grant: Reach, profiles: Profiles): FindLimits {
  const indexes = listLimits(grant, profiles).map(groupByServer);
  const known = new Map<string, ServerLimits | undefined>();

  function narrow(server: string): ServerLimits | undefined {
    const lists: Rule[][] = [];
    for (const index of indexes) {
      const rules = [...(index.get(server) ?? []), ...(index.get(EVERY_SERVER) ?? [])];
      if (rules.length === 0) return undefined;
      if (!rules.some(coversAll)) lists.push(rules);
    }
    return lists.length === 0 ? UNLIMITED : { lists, key: JSON.stringify(lists) };
  }

  return (server) => {
    if (!known.has(server)) known.set(server, narrow(server));
    return known.get(server);
  };
}

function groupByServer(rules: readonly Rule[]): Map<string, Rule[]> {
  const groups = new Map<string, Rule[]>();
  for (const rule of rules) {
    if (rule.kind === 'profile') continue;
    const server = rule.kind === 'everything' ? EVERY_SERVER : rule.server;
    const group = groups.get(server);
    if (group) group.push(rule);
    else groups.set(server, [rule]);
  }
  return groups;
}

function coversAll(rule: Rule): boolean {
  return rule.kind === 'everything' || (rule.kind === 'role' && rule.role === 'all');
}
