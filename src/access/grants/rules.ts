// A rule names what a grant may use: everything, a profile, a role of a server, or a server's tools by a glob. This
// module parses, prints and matches rules.
import { match } from 'ts-pattern';
import type { PolicyRule } from '../../config/schema/policy.js';
import { matchesGlob } from '../../platform/glob.js';

/** Stored in this form, not as text, because a server's name may itself hold `:` or `/`. */
export type Rule =
  { readonly kind: 'everything' } | { readonly kind: 'profile'; readonly name: string } | ServerRule;

/** This stands in a rule for any server, as in `*:read`. No server can have this name. */
export const EVERY_SERVER = '*';

export type ServerRule = AskHistory &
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

export interface Profile {
  readonly allow: readonly Rule[];
  /** There is one, and more until a changed config is stable. Each of them applies. */
  readonly restrictions: readonly {
    readonly ask: readonly ServerRule[];
    readonly policy: readonly (PolicyRule & { readonly server: string })[];
  }[];
}

/** A profile that is removed or faulty is not among them. */
export type Profiles = ReadonlyMap<string, Profile>;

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
  /** These are the profiles in force. Without them, `@NAME` does not cover it. */
  readonly profiles?: Profiles | undefined;
}

export function permits(rules: readonly Rule[], item: Grantable): boolean {
  for (const rule of rules) if (matches(rule, item)) return true;
  return false;
}

function matches(rule: Rule, item: Grantable): boolean {
  if (rule.kind === 'everything') return true;
  if (rule.kind === 'profile') return isInProfile(rule.name, item);
  if (!appliesTo(rule, item.server) && !rule.formerNames?.includes(item.server)) return false;
  if (item.isOpen) return true;
  if (rule.kind === 'glob')
    return (
      item.toolNames.some((name) => matchesGlob(rule.glob, name)) || item.isNamedBy?.(rule.glob) === true
    );
  return (
    item.roles.has(rule.role) || (rule.server !== EVERY_SERVER && item.serverRoles?.has(rule.role) === false)
  );
}

export function isInProfile(name: string, item: Grantable): boolean {
  return permits(item.profiles?.get(name)?.allow ?? [], item);
}

/** Unlike any other rule, each of these restricts too, so a list that loses one may allow more. */
export function listProfileRules(rules: readonly Rule[]): Rule[] {
  return rules.filter(({ kind }) => kind === 'profile');
}

/** Puts each profile's own rules in its place. */
export function expandProfiles(rules: readonly Rule[], profiles: Profiles): Rule[] {
  return rules.flatMap((rule) => (rule.kind === 'profile' ? (profiles.get(rule.name)?.allow ?? []) : rule));
}

export function appliesTo(rule: Pick<ServerRule, 'server'>, server: string): boolean {
  return rule.server === server || rule.server === EVERY_SERVER;
}

export function namesServer(rule: Rule, server: string): rule is ServerRule {
  return 'server' in rule && rule.server === server;
}

/** Whether it may cover a server that it does not name. */
export function isOpenEnded(rule: Rule): boolean {
  return !('server' in rule) || rule.server === EVERY_SERVER;
}

export function isAutomatic(rule: Rule): boolean {
  return 'server' in rule && rule.addedFor !== undefined;
}

/** The roles that rules grant on one server, by name. A glob grants none. */
export function listGrantedRoles(rules: readonly Rule[], server: string): string[] {
  const roles = new Set<string>();
  for (const rule of rules) {
    if (rule.kind === 'everything') roles.add('all');
    else if (rule.kind === 'role' && appliesTo(rule, server)) roles.add(rule.role);
  }
  return [...roles];
}

export function formatRule(rule: Rule): string {
  return match(rule)
    .with({ kind: 'everything' }, () => '*')
    .with({ kind: 'profile' }, ({ name }) => `@${name}`)
    .with({ kind: 'role' }, ({ server, role }) => `${server}:${role}`)
    .with({ kind: 'glob' }, ({ server, glob }) => `${server}/${glob}`)
    .exhaustive();
}

export function withoutRepeats(rules: readonly Rule[]): Rule[] {
  return [...new Map(rules.map((rule) => [JSON.stringify(rule), rule])).values()];
}

/** Reads `*`, `@PROFILE`, `SERVER:ROLE` or `SERVER/GLOB`. The longest known name that fits is taken as the server. */
export function tryParseRule(text: string, servers: readonly string[]): Rule | undefined {
  if (text === '*') return { kind: 'everything' };
  if (/^@[\w.-]+$/.test(text)) return { kind: 'profile', name: text.slice(1) };
  const fitting = servers.filter((name) => text.startsWith(`${name}:`) || text.startsWith(`${name}/`));
  const split = fitting.length > 0 ? Math.max(...fitting.map((name) => name.length)) : text.search(/[:/]/);
  if (split < 1 || split === text.length - 1) return undefined;
  const server = text.slice(0, split);
  const rest = text.slice(split + 1);
  return text[split] === ':' ? { kind: 'role', server, role: rest } : { kind: 'glob', server, glob: rest };
}
