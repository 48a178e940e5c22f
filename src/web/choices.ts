import type { ServerSummary } from '../gateway/catalog.js';
import { BUILT_IN_ROLES, type Rule, tryParseRule } from '../grants/rules.js';
import { buildServerChoices, isOptIn, type ServerChoices } from './server-choices.js';

/**
 * The consent form. `access` chooses for all servers at once, or leaves it to each server's own fields:
 * `server:NAME`, a radio button, and `also:NAME`, checkboxes that add to it. Their values are rules or `none`.
 */
export interface Choices {
  readonly isEverything: boolean;
  readonly servers: readonly ServerChoices[];
}

/** A returning client's last rules, less whatever would preselect a server that must be chosen each time. */
export function withoutOptIns(
  lastRules: readonly Rule[],
  servers: readonly ServerSummary[],
): readonly Rule[] {
  const optIns = servers.filter(isOptIn).map(({ name }) => name);
  if (optIns.length === 0) return lastRules;
  return lastRules
    .flatMap((rule) =>
      rule.kind === 'everything'
        ? servers.map(({ name }): Rule => ({ kind: 'role', server: name, role: 'all' }))
        : [rule],
    )
    .filter((rule) => rule.kind !== 'everything' && !optIns.includes(rule.server));
}

/** `furtherRules` stand in a field of their own, and only count towards the total. */
export function buildChoices(
  servers: readonly ServerSummary[],
  lastRules: readonly Rule[] | undefined,
  furtherRules: readonly Rule[] = [],
): Choices {
  const isEverything = lastRules?.some((rule) => rule.kind === 'everything') ?? false;
  return {
    isEverything,
    servers: servers.map((server) =>
      buildServerChoices(server, isEverything ? undefined : lastRules, furtherRules),
    ),
  };
}

/** The rules that a submitted form asks for, or undefined if it names an unknown choice, server or role. */
export function readChoices(form: URLSearchParams, servers: readonly ServerSummary[]): Rule[] | undefined {
  const access = form.get('access') ?? 'each';
  if (access === 'none') return [];
  if (access === '*') return [{ kind: 'everything' }];
  if (access === 'read')
    return servers
      .filter((server) => !isOptIn(server))
      .map(({ name }) => ({ kind: 'role', server: name, role: 'read' }));
  if (access !== 'each') return undefined;

  const rules = new Map<string, Rule>();
  for (const [field, value] of form) {
    const name = /^(?:server|also):(.*)$/s.exec(field)?.[1];
    if (name === undefined || value === 'none') continue;
    const server = servers.find((candidate) => candidate.name === name);
    const rule = tryParseRule(value, [name]);
    if (!server || !rule || !isRuleOf(server, rule)) return undefined;
    rules.set(JSON.stringify(rule), rule);
  }
  return [...rules.values()];
}

/** Any glob passes, because a server's tools can change between the page and the post. */
function isRuleOf({ name, roles }: ServerSummary, rule: Rule): boolean {
  if (rule.kind === 'everything' || rule.server !== name) return false;
  return rule.kind === 'glob' || [...BUILT_IN_ROLES, ...roles].includes(rule.role);
}
