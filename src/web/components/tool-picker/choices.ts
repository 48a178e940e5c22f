// This module turns rules into the tool picker's choices, and a submitted form back into rules.

import {
  BUILT_IN_ROLES,
  formatRule,
  namesServer,
  type Rule,
  tryParseRule,
  withoutRepeats,
} from '../../../access/grants/rules.js';
import type { ServerSummary } from '../../../gateway/catalog/server-catalog.js';
import { findReach } from '../../access-summary.js';
import { listProfileChoices, type ProfileChoice } from './profile-choices.js';
import { buildServerChoices, isOptIn, type ServerChoices } from './server-choices.js';

/**
 * In the form, `access` chooses a profile or for all servers at once, or leaves it to each server's own fields:
 * `server:NAME`, a radio button, and `also:NAME`, checkboxes that add to it. Their values are rules. The radio
 * button can also be `custom`, for the checkboxes alone, or `none`, which overrides them.
 */
export interface Choices {
  readonly isEverything: boolean;
  readonly profiles: readonly ProfileChoice[];
  /** This is the one that is chosen, if any. */
  readonly profile: ProfileChoice | undefined;
  readonly servers: readonly ServerChoices[];
  /** The choices are for `/mcp/NAME`, so none of them is for all servers. */
  readonly isForPath?: boolean;
}

/** Removes from a returning client's last rules whatever would preselect a server that must be chosen each time. */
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
    .filter(
      (rule) => !optIns.some((name) => namesServer(rule, name)) && !findReach([rule], servers).some(isOptIn),
    );
}

/** `furtherRules` stand in a field of their own, and only count towards the total. */
export function buildChoices(
  servers: readonly ServerSummary[],
  lastRules: readonly Rule[] | undefined,
  furtherRules: readonly Rule[] = [],
): Choices {
  const isEverything = lastRules?.some((rule) => rule.kind === 'everything') ?? false;
  const profiles = listProfileChoices(servers);
  const profile = profiles.find(({ value }) => value === lastRules?.map(formatRule).join());
  return {
    isEverything,
    profiles,
    profile,
    servers: servers.map((server) =>
      buildServerChoices(server, isEverything ? undefined : lastRules, furtherRules),
    ),
  };
}

/** Returns the rules that a submitted form asks for, or undefined if it names an unknown choice, server or role. */
export function readChoices(form: URLSearchParams, servers: readonly ServerSummary[]): Rule[] | undefined {
  const access = form.get('access') ?? 'each';
  if (access === 'none') return [];
  if (access === '*') return [{ kind: 'everything' }];
  if (access === 'read') {
    // A page gives no server that was added after it was opened. A script's post was shown none.
    const isShown = (name: string): boolean => !form.has('listsServers') || form.has(`server:${name}`);
    return servers
      .filter((server) => !isOptIn(server) && isShown(server.name))
      .map(({ name }) => ({ kind: 'role', server: name, role: 'read' }));
  }
  if (access !== 'each') {
    const profile = listProfileChoices(servers).find(({ value }) => value === access);
    return profile && [profile.rule];
  }

  const rules: Rule[] = [];
  for (const [field, value] of form) {
    const name = /^(?:server|also):(.*)$/s.exec(field)?.[1];
    if (name === undefined || value === 'custom' || isSetToNothing(form, name)) continue;
    const server = servers.find((candidate) => candidate.name === name);
    const rule = tryParseRule(value, [name]);
    if (!server || !rule || !isRuleOf(server, rule)) return undefined;
    rules.push(rule);
  }
  return withoutRepeats(rules);
}

export function isSetToNothing(form: URLSearchParams, server: string): boolean {
  return form.get(`server:${server}`) === 'none';
}

/** Any glob passes, because a server's tools can change between the page and the post. */
function isRuleOf({ name, roles }: ServerSummary, rule: Rule): boolean {
  if (!namesServer(rule, name)) return false;
  return rule.kind === 'glob' || [...BUILT_IN_ROLES, ...roles].includes(rule.role);
}
