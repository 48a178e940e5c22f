import type { Catalog, ServerSummary } from '../gateway/catalog.js';
import { formatRule, permits, type Rule, tryParseRule } from '../grants/rules.js';
import { escapeGlob } from '../platform/glob.js';

/**
 * The consent form. `access` chooses for all servers at once, or leaves it to each server's own fields:
 * `server:NAME`, a radio button, and `also:NAME`, checkboxes that add to it. Their values are rules or `none`.
 */
export interface Choices {
  readonly isEverything: boolean;
  readonly servers: readonly ServerChoices[];
}

export interface ServerChoices {
  readonly name: string;
  readonly isOffline: boolean;
  readonly isOptIn: boolean;
  readonly none: Choice;
  readonly read: Choice;
  readonly all: Choice;
  readonly roles: readonly Choice[];
  readonly tools: readonly Choice[];
}

export interface Choice {
  readonly value: string;
  readonly label: string;
  readonly detail?: string;
  readonly checked: boolean;
  /** The tools that it gives, by position in the server's list. */
  readonly gives: readonly number[];
  /** How many prompts, resources and templates it gives. */
  readonly items: number;
}

export function listOfferedServers(catalog: Catalog): ServerSummary[] {
  return catalog.describe().filter(({ state }) => state !== 'disabled');
}

function isOptIn({ tools }: ServerSummary): boolean {
  return tools.some(({ source }) => source.upstream.isOptIn);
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

export function buildChoices(
  servers: readonly ServerSummary[],
  lastRules: readonly Rule[] | undefined,
): Choices {
  const isEverything = lastRules?.some((rule) => rule.kind === 'everything') ?? false;
  return {
    isEverything,
    servers: servers.map((server) => buildServerChoices(server, isEverything ? undefined : lastRules)),
  };
}

function buildServerChoices(summary: ServerSummary, lastRules: readonly Rule[] | undefined): ServerChoices {
  const { name: server, tools } = summary;
  const own = lastRules?.filter((rule) => rule.kind !== 'everything' && rule.server === server);
  const chosen = new Set(own?.map(formatRule) ?? (isOptIn(summary) ? [] : [`${server}:read`]));
  const toChoice = (rule: Rule, label: string): Choice => ({
    value: formatRule(rule),
    label,
    checked: chosen.has(formatRule(rule)),
    gives: tools.flatMap((tool, index) => (permits([rule], tool) ? [index] : [])),
    items: summary.items.filter((item) => permits([rule], item)).length,
  });

  const all = toChoice({ kind: 'role', server, role: 'all' }, 'Everything');
  const read = toChoice({ kind: 'role', server, role: 'read' }, 'Read');
  return {
    name: server,
    isOffline: summary.state !== 'ready' && summary.state !== 'idle',
    isOptIn: isOptIn(summary),
    none: { value: 'none', label: 'Nothing', checked: !all.checked && !read.checked, gives: [], items: 0 },
    read: { ...read, checked: read.checked && !all.checked },
    all,
    roles: summary.roles.map((role) => toChoice({ kind: 'role', server, role }, role)),
    tools: tools.map(({ ownName, description }, index) => {
      const value = formatRule({ kind: 'glob', server, glob: escapeGlob(ownName) });
      return {
        value,
        label: ownName,
        detail: description,
        checked: chosen.has(value),
        gives: [index],
        items: 0,
      };
    }),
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
  return rule.kind === 'glob' || ['read', 'all', ...roles].includes(rule.role);
}
