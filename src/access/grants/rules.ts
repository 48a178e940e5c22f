// A rule names what a grant may use: everything, a role of one server, or a server's tools by a glob. This module
// parses, prints and matches rules.
import { match } from 'ts-pattern';
import { matchesGlob } from '../../platform/glob.js';

/** Stored in this form, not as text, because a server's name may itself hold `:` or `/`. */
export type Rule = { readonly kind: 'everything' } | ServerRule;

type ServerRule = AskHistory &
  (
    | { readonly kind: 'role'; readonly server: string; readonly role: string }
    | { readonly kind: 'glob'; readonly server: string; readonly glob: string }
  );

/** These fields record what changes to the config have done to an ask rule. No other rule has them. */
interface AskHistory {
  /** The server's earlier names, under which a process that has not applied the rename yet still serves it. */
  readonly formerNames?: readonly string[];
  /** Its server has vanished, and another has the name. */
  readonly wasReplaced?: boolean;
  /** Nobody wrote it: it stands in for the grant's ask rules on this vanished server. */
  readonly addedFor?: string;
}

/** Every server has these. A role of the config's or the server's own replaces `read` or `prompts`. */
export const BUILT_IN_ROLES: readonly string[] = ['all', 'read', 'prompts'];

/** A rule is matched against one of these: a tool, a prompt or a resource. */
export interface Grantable {
  readonly server: string;
  /** A glob is matched against these: a tool's own name, or those of the tools that name a `ui://` resource. */
  readonly toolNames: readonly string[];
  readonly roles: ReadonlySet<string>;
  /** This is set only for matching ask rules, which also know a tool by its other names and by a near miss. */
  readonly isNamedBy?: ((glob: string) => boolean) | undefined;
  /** This is set only for matching ask rules. One whose role the server no longer has may have meant anything. */
  readonly serverRoles?: ReadonlySet<string>;
  /** Any rule for its server covers it. */
  readonly isOpen?: boolean;
}

export function permits(rules: readonly Rule[], item: Grantable): boolean {
  for (const rule of rules) {
    if (rule.kind === 'everything') return true;
    if (rule.server !== item.server && !rule.formerNames?.includes(item.server)) continue;
    if (item.isOpen) return true;
    if (rule.kind === 'role' && (item.roles.has(rule.role) || item.serverRoles?.has(rule.role) === false))
      return true;
    if (rule.kind !== 'glob') continue;
    if (item.toolNames.some((name) => matchesGlob(rule.glob, name)) || item.isNamedBy?.(rule.glob))
      return true;
  }
  return false;
}

export function namesServer(rule: Rule, server: string): rule is ServerRule {
  return rule.kind !== 'everything' && rule.server === server;
}

export function isAutomatic(rule: Rule): boolean {
  return rule.kind !== 'everything' && rule.addedFor !== undefined;
}

/** The roles that rules grant on one server, by name. A glob grants none. */
export function listGrantedRoles(rules: readonly Rule[], server: string): string[] {
  const roles = new Set<string>();
  for (const rule of rules) {
    if (rule.kind === 'everything') roles.add('all');
    else if (rule.kind === 'role' && rule.server === server) roles.add(rule.role);
  }
  return [...roles];
}

export function formatRule(rule: Rule): string {
  return match(rule)
    .with({ kind: 'everything' }, () => '*')
    .with({ kind: 'role' }, ({ server, role }) => `${server}:${role}`)
    .with({ kind: 'glob' }, ({ server, glob }) => `${server}/${glob}`)
    .exhaustive();
}

export function withoutRepeats(rules: readonly Rule[]): Rule[] {
  return [...new Map(rules.map((rule) => [JSON.stringify(rule), rule])).values()];
}

/** Reads `*`, `SERVER:ROLE` or `SERVER/GLOB`. The longest known name that fits is taken as the server. */
export function tryParseRule(text: string, servers: readonly string[]): Rule | undefined {
  if (text === '*') return { kind: 'everything' };
  const fitting = servers.filter((name) => text.startsWith(`${name}:`) || text.startsWith(`${name}/`));
  const split = fitting.length > 0 ? Math.max(...fitting.map((name) => name.length)) : text.search(/[:/]/);
  if (split < 1 || split === text.length - 1) return undefined;
  const server = text.slice(0, split);
  const rest = text.slice(split + 1);
  return text[split] === ':' ? { kind: 'role', server, role: rest } : { kind: 'glob', server, glob: rest };
}
