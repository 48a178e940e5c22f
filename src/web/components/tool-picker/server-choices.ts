// This module works out what the tool picker offers for one server, and what each choice costs.
import { formatRule, namesServer, permits, type Rule } from '../../../access/grants/rules.js';
import type { CatalogEntry } from '../../../gateway/catalog/entries.js';
import type { ServerSummary } from '../../../gateway/catalog/server-catalog.js';
import { escapeGlob } from '../../../platform/glob.js';
import { addCosts, type Cost, costOf, NO_COST } from './cost.js';

export interface ServerChoices {
  readonly name: string;
  readonly isOffline: boolean;
  readonly isOptIn: boolean;
  readonly summary: ServerSummary;
  readonly none: Choice;
  /** This radio button gives what is ticked, and no more. */
  readonly custom: Choice;
  readonly read: Choice;
  readonly all: Choice;
  readonly roles: readonly Choice[];
  /** These are the last rules' globs that stand for no single listed tool. They start ticked. */
  readonly patterns: readonly Choice[];
  readonly tools: readonly ToolChoice[];
  /** Tools that the same rules cover form a group, so that a page can add up roles without listing each tool. */
  readonly groups: readonly Cost[];
  /** The groups that the further rules give. */
  readonly further: readonly number[];
}

export interface Choice {
  readonly value: string;
  readonly label: string;
  readonly checked: boolean;
  /** These are positions in `groups`. */
  readonly gives: readonly number[];
  readonly cost: Cost;
  /** This is how many prompts, resources and templates it gives. */
  readonly items: number;
}

export interface ToolChoice {
  readonly checked: boolean;
  readonly entry: CatalogEntry;
  readonly group: number;
}

export function isOptIn({ tools }: ServerSummary): boolean {
  return tools.some(({ source }) => source.upstream.isOptIn);
}

/** A Read that gives nothing today would give whatever the server later marks read-only, which nobody has seen. */
function startsWithRead(summary: ServerSummary): boolean {
  return !isOptIn(summary) && [...summary.tools, ...summary.items].some(({ roles }) => roles.has('read'));
}

export function toToolRule({ server, ownName }: CatalogEntry): string {
  return formatRule({ kind: 'glob', server, glob: escapeGlob(ownName) });
}

export function buildServerChoices(
  summary: ServerSummary,
  lastRules: readonly Rule[] | undefined,
  furtherRules: readonly Rule[],
): ServerChoices {
  const { name: server } = summary;
  const isOwn = (rule: Rule): boolean => namesServer(rule, server);
  const own = lastRules?.filter(isOwn);
  const chosen = new Set(own?.map(formatRule) ?? (startsWithRead(summary) ? [`${server}:read`] : []));
  const further = furtherRules.filter(isOwn);
  const namesTools = own?.some(({ kind }) => kind === 'glob') ?? false;
  const shown = new Set(namesTools ? [...summary.tools.map(toToolRule), ...further.map(formatRule)] : []);
  const patterns = own?.filter((rule) => rule.kind === 'glob' && !shown.has(formatRule(rule))) ?? [];

  const groups = new Map<string, { position: number; sample: CatalogEntry; costs: Cost[] }>();
  const tools = summary.tools.map((entry) => {
    const matches = patterns.map((rule) => permits([rule], entry));
    const key = JSON.stringify([permits(further, entry), matches, ...entry.roles]);
    const group = groups.get(key) ?? { position: groups.size, sample: entry, costs: [] };
    groups.set(key, group);
    group.costs.push(costOf(entry));
    return { checked: namesTools && chosen.has(toToolRule(entry)), entry, group: group.position };
  });
  const costs = [...groups.values()].map((group) => addCosts(group.costs));
  const findGroups = (rules: readonly Rule[]): number[] =>
    [...groups.values()].flatMap(({ position, sample }) => (permits(rules, sample) ? [position] : []));

  function toChoice(rule: Rule, label: string): Choice {
    const gives = findGroups([rule]);
    return {
      value: formatRule(rule),
      label,
      checked: chosen.has(formatRule(rule)),
      gives,
      cost: addCosts(gives.map((position) => costs[position] ?? NO_COST)),
      items: summary.items.filter((item) => permits([rule], item)).length,
    };
  }

  const toRoleChoice = (role: string, label = role): Choice =>
    toChoice({ kind: 'role', server, role }, label);
  const all = toRoleChoice('all', 'Everything');
  const read = toRoleChoice('read', 'Read');
  const roles = summary.roles.map((role) => toRoleChoice(role));
  const hasBase = all.checked || read.checked;
  const hasExtras = namesTools || further.length > 0 || roles.some(({ checked }) => checked);
  const empty = { gives: [], cost: NO_COST, items: 0 };
  return {
    name: server,
    isOffline: summary.state !== 'ready' && summary.state !== 'idle',
    isOptIn: isOptIn(summary),
    summary,
    none: { ...empty, value: 'none', label: 'Nothing', checked: !hasBase && !hasExtras },
    custom: { ...empty, value: 'custom', label: 'Custom', checked: !hasBase && hasExtras },
    read: { ...read, checked: read.checked && !all.checked },
    all,
    roles,
    patterns: patterns.map((rule) => toChoice(rule, formatRule(rule))),
    tools,
    groups: costs,
    further: findGroups(further),
  };
}

/** Adds up what is ticked, with no tool counted twice. The page's script does the same after each change. */
export function costOfChosen(server: ServerChoices): Cost {
  const { read, all, roles, patterns, tools, groups, further } = server;
  const chosen = [read, all, ...roles, ...patterns].filter(({ checked }) => checked);
  const given = new Set([...further, ...chosen.flatMap(({ gives }) => gives)]);
  return addCosts([
    ...groups.filter((_, position) => given.has(position)),
    ...tools.filter(({ checked, group }) => checked && !given.has(group)).map(({ entry }) => costOf(entry)),
  ]);
}
