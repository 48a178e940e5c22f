// This module validates the rules that a person types, for the command line and for the dashboard.
import { BUILT_IN_ROLES, EVERY_SERVER, type Rule, tryParseRule } from '../access/grants/rules.js';
import type { ServerSummary } from '../gateway/catalog/server-catalog.js';
import { quote } from '../platform/text.js';

/** The servers, roles and profiles that a rule may name. */
export interface RuleScope {
  readonly servers: readonly string[];
  readonly profiles: readonly string[];
  hasServer(name: string): boolean;
  /** Lists a server's roles beside the built-in ones. `unknown` accepts any role. */
  listRoles(server: string): readonly string[] | 'unknown';
}

type RuleValidation =
  | { readonly kind: 'valid'; readonly rule: Rule }
  | { readonly kind: 'malformed' }
  | { readonly kind: 'unknown server'; readonly server: string; readonly problem: string }
  | { readonly kind: 'unknown role' | 'unknown profile'; readonly problem: string };

/** Parses a rule. A misspelt server or role is refused, since it would silently grant nothing. */
export function validateRule(
  text: string,
  { servers, profiles, hasServer, listRoles }: RuleScope,
): RuleValidation {
  const rule = tryParseRule(text, servers);
  if (!rule) return { kind: 'malformed' };
  if (rule.kind === 'everything') return { kind: 'valid', rule };
  if (rule.kind === 'profile') {
    if (profiles.includes(rule.name)) return { kind: 'valid', rule };
    const problem = `${quote(text)} names no known profile. There are: ${profiles.join(', ') || 'none'}`;
    return { kind: 'unknown profile', problem };
  }
  const isForAll = rule.server === EVERY_SERVER;
  if (!isForAll && !hasServer(rule.server)) {
    const problem = `${quote(text)} names no known server. There are: ${servers.join(', ') || 'none'}`;
    return { kind: 'unknown server', server: rule.server, problem };
  }
  const own = (isForAll ? servers : [rule.server]).map(listRoles);
  if (rule.kind === 'glob' || own.includes('unknown')) return { kind: 'valid', rule };
  const roles = [...new Set([...BUILT_IN_ROLES, ...own.flat()])];
  if (roles.includes(rule.role)) return { kind: 'valid', rule };
  return {
    kind: 'unknown role',
    problem: `${quote(text)} names no known role. ${isForAll ? 'There are' : 'That server has'}: ${roles.join(', ')}`,
  };
}

/** The scope inside a running gateway, which knows every server and role. */
export function toRuleScope(summaries: readonly ServerSummary[]): RuleScope {
  const roles = new Map(summaries.map((server) => [server.name, server.roles]));
  return {
    servers: [...roles.keys()],
    profiles: [...new Set(summaries.flatMap(({ profiles }) => [...(profiles?.keys() ?? [])]))],
    hasServer: (name) => roles.has(name),
    listRoles: (name) => roles.get(name) ?? [],
  };
}
