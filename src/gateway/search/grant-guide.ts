// Writes the answer of the tool how_it_works, which tells a model what its grant covers.

import { covers, type Grant, listHeldRoles } from '../../access/grants/grant.js';
import { appliesTo, expandProfiles, formatRule, type Profiles, permits } from '../../access/grants/rules.js';
import { matchesGlob } from '../../platform/glob.js';
import { listSome, plural, quote } from '../../platform/text.js';
import type { Catalog } from '../catalog/catalog.js';
import { type CatalogEntry, definitionFor, type ListKind } from '../catalog/entries.js';
import type { ServerCatalog } from '../catalog/server-catalog.js';
import { listPolicies } from '../policy/verdict.js';
import { SEARCH_LOOP } from './definitions.js';

const MAX_NAMED_TOOLS = 20;
const MAX_NAMED_ROLES = 100;

const APPROVAL =
  'A call that needs approval is not sent until the user gives it. If it answers "approval_required", ' +
  'give the user its link, and once they have approved, repeat the call with exactly the same arguments.';

/** The text of `how_it_works`. Every name and count in it comes from what the grant covers. */
export function explainGrant(catalog: Catalog, grant: Grant): string {
  const servers = catalog
    .serversOf(grant)
    .map((serverCatalog) => explainServer(serverCatalog, grant, catalog.profiles));
  const { callsPerMinute } = grant;
  return joinLines(
    [
      `You reach ${plural(servers.length, 'server')} through this gateway, as ${quote(grant.caller.name)}. ${SEARCH_LOOP}`,
      'A role is a named part of a server. Only the user can grant you more.',
      grant.ceilings.length > 0 &&
        'The user has a ceiling, which no grant of theirs can exceed and only an admin can raise. What follows is within it.',
      APPROVAL,
      callsPerMinute !== undefined && `You may make ${plural(callsPerMinute, 'call')} a minute.`,
      ...servers,
    ],
    '\n\n',
  );
}

function explainServer(serverCatalog: ServerCatalog, grant: Grant, profiles: Profiles): string {
  const { name, running } = serverCatalog;
  const entries = serverCatalog.entriesAt(grant);
  const granted = (kind: ListKind): CatalogEntry[] =>
    [...entries[kind].values()].filter((entry) => definitionFor(entry, grant) && covers(grant, entry));
  const tools = granted('tools');
  const prompts = granted('prompts').length;
  const resources = granted('resources').length + granted('resourceTemplates').length;
  const roles = listHeldRoles(grant, name, profiles);
  const isBounded = grant.ceilings.length > 0 || grant.path !== undefined;
  const globs = expandProfiles(grant.rules, profiles)
    .flatMap((rule) => (rule.kind === 'glob' && appliesTo(rule, name) ? rule.glob : []))
    .filter((glob) => !isBounded || tools.some(({ ownName }) => matchesGlob(glob, ownName)));
  const prefix = serverCatalog.prefixAt(grant);
  // As at `initialize`, a server speaks only to those who may use some part of it.
  const instructions = tools.length + prompts + resources > 0 && serverCatalog.instructionsFor(grant.id);
  return joinLines([
    `# Server ${quote(name)}`,
    `State: ${running?.upstream.status().state}.`,
    `You may use ${plural(tools.length, 'tool')}, ${plural(prompts, 'prompt')} and ${plural(resources, 'resource')}.`,
    prefix && `Its tools are named with the prefix "${prefix}_", unless the operator has renamed one.`,
    roles.length > 0 && `Your roles: ${roles.join(', ')}.`,
    globs.length > 0 && `Granted by name: ${listSome(globs, MAX_NAMED_TOOLS)}.`,
    roles.includes('all') && explainParts(tools),
    explainAsks(serverCatalog, grant, tools),
    instructions && `\nIts own instructions:\n${instructions}`,
  ]);
}

/** Describes a grant of the whole server, whose roles say what there is to search for. */
function explainParts(tools: readonly CatalogEntry[]): string | false {
  const counts = new Map<string, number>();
  for (const { roles } of tools) for (const role of roles) counts.set(role, (counts.get(role) ?? 0) + 1);
  counts.delete('all');
  const parts = [...counts].map(([role, count]) => `${role} (${count})`);
  return parts.length > 0 && `Its tools by role: ${listSome(parts, MAX_NAMED_ROLES)}.`;
}

/** A rule that holds none of the caller's tools is left out, since it may name another. */
function explainAsks({ running }: ServerCatalog, grant: Grant, tools: readonly CatalogEntry[]): string {
  const { askRules } = grant;
  const held = tools.filter(({ asks, claimed }) => asks || permits(askRules, claimed));
  const judged = tools
    .filter((tool) => listPolicies(grant, tool).length > 0)
    .map(({ exposedName }) => exposedName);
  const policy =
    judged.length > 0 &&
    `Its policy may allow, hold or deny a call of these tools, by its arguments: ${listSome(judged, MAX_NAMED_TOOLS)}.`;
  if (held.length === 0) return policy || 'None of your calls to it needs approval.';
  const serversOwn = (running?.config.ask ?? []).filter((glob) =>
    held.some(({ asks, claimed }) => asks && (glob === '@writes' || claimed.isNamedBy?.(glob))),
  );
  const rules = [
    ...askRules.filter((rule) => held.some(({ claimed }) => permits([rule], claimed))).map(formatRule),
    ...serversOwn.map((glob) => (glob === '@writes' ? '@writes (every tool not marked read-only)' : glob)),
  ];
  const names = held.map(({ exposedName }) => exposedName);
  return joinLines([
    `Ask rules: ${listSome(rules, MAX_NAMED_TOOLS)}.`,
    `Approval is needed for ${plural(held.length, 'tool')}: ${listSome(names, MAX_NAMED_TOOLS)}.`,
    policy,
  ]);
}

function joinLines(lines: readonly (string | false | undefined)[], separator = '\n'): string {
  return lines.filter(Boolean).join(separator);
}
