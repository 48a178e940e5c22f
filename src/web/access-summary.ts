// This module says in sentences what a grant, a ceiling or a server can do, what asks first, and how it is confined.
import { type Ceilings, isWithin } from '../access/grants/grant.js';
import { isWiderThan } from '../access/grants/rule-comparison.js';
import { isOpenEnded, namesServer, permits, type Rule } from '../access/grants/rules.js';
import type { CatalogEntry } from '../gateway/catalog/entries.js';
import type { ServerSummary } from '../gateway/catalog/server-catalog.js';
import { judgeCall, listPolicies, NO_RESTRICTIONS, type Restricted } from '../gateway/policy/verdict.js';
import { formatTools } from './browser/shared.js';
import { abridge } from './components/abridge.js';

const NAMES_SHOWN = 4;
const AND = new Intl.ListFormat('en-GB');

const CONFINEMENTS = {
  strict: 'In a strict sandbox',
  default: 'In the default sandbox',
  none: 'Not confined',
  unknown: 'Not started yet',
  tunnel: 'Running elsewhere, through a tunnel',
  outside: 'Running outside Gatehouse',
  webhooks: 'Built into Gatehouse',
};

/** Narrows servers to what these rules cover now, and leaves out those of which nothing remains. */
export function findReach(rules: readonly Rule[], servers: readonly ServerSummary[]): ServerSummary[] {
  return servers.flatMap((server) => {
    const own = rules.filter((rule) => isOpenEnded(rule) || namesServer(rule, server.name));
    if (own.length === 0) return [];
    const tools = server.tools.filter((tool) => permits(own, tool));
    const items = server.items.filter((item) => permits(own, item));
    return tools.length + items.length > 0 ? { ...server, tools, items } : [];
  });
}

/** Lists the rules from which the ceilings take something away. `servers` must not be narrowed to the ceilings. */
export function findCutRules(
  rules: readonly Rule[],
  ceilings: Ceilings,
  servers: readonly ServerSummary[],
): Rule[] {
  return rules.filter((rule) => {
    if (!isWiderThan([rule], ceilings)) return false;
    const covered = findReach([rule], servers).flatMap(({ tools, items }) => [...tools, ...items]);
    return covered.length === 0 || covered.some((entry) => !isWithin(ceilings, entry));
  });
}

export function describeReach(reach: readonly ServerSummary[]): string {
  if (reach.length === 0) return 'Can use no tools now.';
  const parts = reach.map((server) => `${abridge(server.name, 64)} (${describeOffer(server)})`);
  return `Can use ${listSome(parts)}.`;
}

/** Gives a phrase such as "9 tools, 6 of which can make changes". */
export function describeOffer({ tools, items }: ServerSummary): string {
  if (tools.length === 0) return items.length > 0 ? describeItems(items.length) : formatTools(0);
  const writing = tools.filter(({ roles }) => !roles.has('read')).length;
  if (writing === 0) return `${formatTools(tools.length)}, read-only`;
  return `${formatTools(tools.length)}${writing === tools.length ? ' that' : `, ${writing} of which`} can make changes`;
}

export function describeItems(count: number): string {
  return count === 1 ? '1 prompt or resource' : `${count} prompts and resources`;
}

/** Says which calls wait for approval or are denied. It is empty if none is. */
export function describeAsks(reach: readonly ServerSummary[], grant: Restricted = NO_RESTRICTIONS): string {
  const found: Record<ReturnType<typeof judgeTool>, string[]> = { allow: [], ask: [], deny: [], depends: [] };
  for (const { tools, items } of reach) {
    for (const entry of [...tools, ...items.filter(({ family }) => family === 'prompts')])
      found[judgeTool(entry, grant)].push(reach.length > 1 ? entry.exposedName : entry.ownName);
  }
  const { allow, ask, deny, depends } = found;
  if (ask.length > 1 && allow.length + deny.length + depends.length === 0) return 'Every tool asks first.';
  const list = (names: string[]): string => listSome(names.map((name) => abridge(name, 64)));
  return [
    ask.length > 0 && `Asks first for ${list(ask)}.`,
    depends.length > 0 && `Its policy checks the arguments of ${list(depends)}.`,
    deny.length > 0 && `Its policy denies ${list(deny)}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function judgeTool(entry: CatalogEntry, grant: Restricted) {
  const { verdict } = judgeCall(grant, entry);
  if (verdict === 'allow' || !listPolicies(grant, entry).some(([first]) => first?.conditions.length))
    return verdict;
  return permits(grant.askRules, entry.claimed) ? 'ask' : 'depends';
}

export function describeConfinements(reach: readonly ServerSummary[]): string {
  return Object.entries(CONFINEMENTS)
    .flatMap(([kind, label]) => {
      const names = reach.flatMap((server) => (classify(server) === kind ? abridge(server.name, 64) : []));
      return names.length > 0 ? `${label}: ${listSome(names)}.` : [];
    })
    .join(' ');
}

/** It is empty for a server that is disabled or whose entry is faulty. */
export function describeConfinement(server: ServerSummary): string {
  return server.confinement?.description ?? (server.config ? `${CONFINEMENTS[classify(server)]}.` : '');
}

function classify({ config, confinement }: ServerSummary): keyof typeof CONFINEMENTS {
  if (config?.kind === 'stdio') return confinement?.level ?? 'unknown';
  return config?.kind === 'webhooks' || config?.kind === 'tunnel' ? config.kind : 'outside';
}

function listSome(names: readonly string[]): string {
  const more = names.length - NAMES_SHOWN;
  return AND.format(more > 0 ? [...names.slice(0, NAMES_SHOWN), `${more} more`] : names);
}
