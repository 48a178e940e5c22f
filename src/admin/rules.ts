// This module validates the rules that a person types, for the command line and for the dashboard.
import { BUILT_IN_ROLES, type Rule, tryParseRule } from '../access/grants/rules.js';
import type { ServerSummary } from '../gateway/catalog/server-catalog.js';
import { quote } from '../platform/text.js';

/** The servers and roles that a rule may name. */
export interface RuleScope {
  readonly servers: readonly string[];
  hasServer(name: string): boolean;
  /** Lists a server's roles beside the built-in ones. `unknown` accepts any role. */
  listRoles(server: string): readonly string[] | 'unknown';
}

type RuleValidation =
  | { readonly kind: 'valid'; readonly rule: Rule }
  | { readonly kind: 'malformed' }
  | { readonly kind: 'unknown server'; readonly server: string; readonly problem: string }
  | { readonly kind: 'unknown role'; readonly problem: string };

/** Parses a rule. A misspelt server or role is refused, since it would silently grant nothing. */
export function validateRule(text: string, { servers, hasServer, listRoles }: RuleScope): RuleValidation {
  const rule = tryParseRule(text, servers);
  if (!rule) return { kind: 'malformed' };
  if (rule.kind === 'everything') return { kind: 'valid', rule };
  if (!hasServer(rule.server)) {
    const problem = `${quote(text)} names no known server. There are: ${servers.join(', ') || 'none'}`;
    return { kind: 'unknown server', server: rule.server, problem };
  }
  const own = listRoles(rule.server);
  if (rule.kind === 'glob' || own === 'unknown') return { kind: 'valid', rule };
  const roles = [...new Set([...BUILT_IN_ROLES, ...own])];
  if (roles.includes(rule.role)) return { kind: 'valid', rule };
  return {
    kind: 'unknown role',
    problem: `${quote(text)} names no known role. That server has: ${roles.join(', ')}`,
  };
}

/** The scope inside a running gateway, which knows every server and role. */
export function toRuleScope(summaries: readonly ServerSummary[]): RuleScope {
  const roles = new Map(summaries.map((server) => [server.name, server.roles]));
  return {
    servers: [...roles.keys()],
    hasServer: (name) => roles.has(name),
    listRoles: (name) => roles.get(name) ?? [],
  };
}
