import type { ServerSummary } from '../gateway/catalog.js';
import type { Entry } from '../gateway/entries.js';
import { formatRule, permits, type Rule } from '../grants/rules.js';
import { escapeGlob } from '../platform/glob.js';
import { addCosts, type Cost, costOf, NO_COST } from './tool-cost.js';

export interface ServerChoices {
  readonly name: string;
  readonly isOffline: boolean;
  readonly isOptIn: boolean;
  readonly none: Choice;
  readonly read: Choice;
  readonly all: Choice;
  readonly roles: readonly Choice[];
  readonly tools: readonly ToolChoice[];
  /** Tools that the same roles cover form a group, so that a page can add up roles without listing each tool. */
  readonly groups: readonly Cost[];
  /** The groups that the further rules give. */
  readonly further: readonly number[];
}

export interface Choice {
  readonly value: string;
  readonly label: string;
  readonly checked: boolean;
  /** By position in `groups`. */
  readonly gives: readonly number[];
  readonly cost: Cost;
  /** How many prompts, resources and templates it gives. */
  readonly items: number;
}

export interface ToolChoice {
  readonly checked: boolean;
  readonly entry: Entry;
  readonly group: number;
}

export function isOptIn({ tools }: ServerSummary): boolean {
  return tools.some(({ source }) => source.upstream.isOptIn);
}

/** A Read that gives nothing today would give whatever the server later marks read-only, which nobody has seen. */
function startsWithRead(summary: ServerSummary): boolean {
  return !isOptIn(summary) && [...summary.tools, ...summary.items].some(({ roles }) => roles.has('read'));
}

export function toToolRule({ server, ownName }: Entry): string {
  return formatRule({ kind: 'glob', server, glob: escapeGlob(ownName) });
}

export function buildServerChoices(
  summary: ServerSummary,
  lastRules: readonly Rule[] | undefined,
  furtherRules: readonly Rule[],
): ServerChoices {
  const { name: server } = summary;
  const isOwn = (rule: Rule): boolean => rule.kind !== 'everything' && rule.server === server;
  const own = lastRules?.filter(isOwn);
  const chosen = new Set(own?.map(formatRule) ?? (startsWithRead(summary) ? [`${server}:read`] : []));
  const further = furtherRules.filter(isOwn);
  const namesTools = own?.some(({ kind }) => kind === 'glob') ?? false;

  const groups = new Map<string, { position: number; sample: Entry; costs: Cost[] }>();
  const tools = summary.tools.map((entry) => {
    const key = JSON.stringify([permits(further, entry), ...entry.roles]);
    const group = groups.get(key) ?? { position: groups.size, sample: entry, costs: [] };
    groups.set(key, group);
    group.costs.push(costOf(entry));
    return { checked: namesTools && chosen.has(toToolRule(entry)), entry, group: group.position };
  });
  const costs = [...groups.values()].map((group) => addCosts(group.costs));
  const findGroups = (rules: readonly Rule[]): number[] =>
    [...groups.values()].flatMap(({ position, sample }) => (permits(rules, sample) ? [position] : []));

  function toChoice(role: string, label = role): Choice {
    const rule: Rule = { kind: 'role', server, role };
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

  const all = toChoice('all', 'Everything');
  const read = toChoice('read', 'Read');
  const isNone = !all.checked && !read.checked;
  return {
    name: server,
    isOffline: summary.state !== 'ready' && summary.state !== 'idle',
    isOptIn: isOptIn(summary),
    none: { value: 'none', label: 'Nothing', checked: isNone, gives: [], cost: NO_COST, items: 0 },
    read: { ...read, checked: read.checked && !all.checked },
    all,
    roles: summary.roles.map((role) => toChoice(role)),
    tools,
    groups: costs,
    further: findGroups(further),
  };
}

/** What is ticked, with no tool counted twice. The page's script does the same after each change. */
export function costOfChosen({ read, all, roles, tools, groups, further }: ServerChoices): Cost {
  const chosen = [read, all, ...roles].filter(({ checked }) => checked);
  const given = new Set([...further, ...chosen.flatMap(({ gives }) => gives)]);
  return addCosts([
    ...groups.filter((_, position) => given.has(position)),
    ...tools.filter(({ checked, group }) => checked && !given.has(group)).map(({ entry }) => costOf(entry)),
  ]);
}
