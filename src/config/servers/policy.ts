// This module finishes reading a server's `policy`: it resolves the folders, and refuses rules that restrict nothing.
import { isNearMiss } from '../../platform/near-miss.js';
import type { CommonServerConfig } from '../config.js';
import { ConfigFault } from '../faults.js';
import { expandHome } from '../paths.js';
import type { Matcher, PolicyRule } from '../schema/policy.js';
import type { KeyPath } from '../table.js';
import { expandVariables, type Variables } from '../variables.js';

export function readPolicy(
  { policy, ask, overrides }: Pick<CommonServerConfig, 'policy' | 'ask' | 'overrides'>,
  entryPath: KeyPath,
  variables?: Variables,
): PolicyRule[] {
  return policy.map((rule, index) => {
    const path = [...entryPath, 'policy', index];
    const later = policy.slice(index + 1).flatMap(({ tool, then }) => (then === 'allow' ? [] : tool));
    const isRestricted = [...later, ...ask].some((glob) => overrides.size > 0 || mayOverlap(rule.tool, glob));
    if (rule.then === 'allow' && !isRestricted) {
      const rest = JSON.stringify({ tool: rule.tool, then: 'ask' });
      throw new ConfigFault(
        path,
        `this "allow" restricts nothing, because other calls are allowed too; follow it with a rule such as ${rest}`,
      );
    }
    if (!rule.when) return rule;
    const resolved = [...rule.when].map(
      ([name, matcher]) => [name, resolveFolders(matcher, [...path, 'when', name], variables)] as const,
    );
    return { ...rule, when: new Map(resolved) };
  });
}

/** Only the server's list can settle what two globs have in common, so the catalog checks those. */
function mayOverlap(a: string, b: string): boolean {
  return /[*?@]/.test(a + b) || isNearMiss(a, [b]) || isNearMiss(b, [a]);
}

/** Replaces `~` and variables in `under`, and checks that each folder is absolute. */
export function resolveFolders(matcher: Matcher, matcherPath: KeyPath, variables?: Variables): Matcher {
  const path = [...matcherPath, 'under'];
  const under = matcher.under?.map((written) => {
    const folder = variables ? expandHome(expandVariables(written, path, variables), variables.env) : written;
    if (!folder.startsWith('/') || folder.includes('*'))
      throw new ConfigFault(path, 'must be an absolute folder without a wildcard, such as "/srv/notes"');
    return folder;
  });
  return under ? { ...matcher, under } : matcher;
}
