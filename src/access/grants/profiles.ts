// A profile is a named set of rules from the config, which the rule `@NAME` follows as it changes. This module parses
// each profile's rules by the names of the servers that there are.
import type { ProfileConfig } from '../../config/config.js';
import type { PolicyRule } from '../../config/schema/policy.js';
import { quote } from '../../platform/text.js';
import { intersectRules } from './rule-comparison.js';
import { EVERY_SERVER, type Profile, type Profiles, type ServerRule, tryParseRule } from './rules.js';

/** Returns the profiles that can be served, and a line for each problem. */
export function resolveProfiles(
  configs: ReadonlyMap<string, ProfileConfig>,
  servers: readonly string[],
): { profiles: Profiles; problems: string[] } {
  const profiles = new Map<string, Profile>();
  const problems: string[] = [];
  for (const [name, config] of configs) {
    const warn = (problem: string) => problems.push(`profile ${quote(name)} ${problem}`);
    if (servers.includes(name)) warn("has a server's name, so it covers nothing. Rename one of them");
    else profiles.set(name, resolveProfile(config, servers, warn));
  }
  return { profiles, problems: [...new Set(problems)] };
}

function resolveProfile(
  config: ProfileConfig,
  servers: readonly string[],
  warn: (problem: string) => void,
): Profile {
  const parse = (text: string): ServerRule => parseProfileRule(text, servers);
  const isKnown = ({ server }: ServerRule): boolean => server === EVERY_SERVER || servers.includes(server);
  const widen = (rule: ServerRule): ServerRule => (isKnown(rule) ? rule : { ...rule, server: EVERY_SERVER });

  function parsePermission(text: string): ServerRule {
    const rule = parse(text);
    if (!isKnown(rule)) warn(`allows ${quote(text)}, which names no server. Correct or remove that rule`);
    return rule;
  }
  // The server may have been renamed by hand, and so be any of the others.
  function parseRestriction(text: string): ServerRule {
    const rule = parse(text);
    if (!isKnown(rule))
      warn(
        `restricts ${quote(text)}, which names no server. Until you correct it, it applies to every server`,
      );
    return widen(rule);
  }
  function parseRestrictions({ ask, policy }: ProfileConfig, parseOne: typeof parse) {
    return {
      ask: ask.map(parseOne),
      policy: policy.map((rule): PolicyRule & { server: string } => {
        const named = (rule.then === 'allow' ? parse : parseOne)(rule.tool);
        return { ...rule, server: named.server, tool: named.kind === 'glob' ? named.glob : '*' };
      }),
    };
  }

  // Earlier versions apply too until a saved file is stable, except to a server that the save has renamed.
  const { formers = [] } = config;
  return {
    allow: formers
      .map(({ allow }) => allow.map(parse).map(widen))
      .reduce<Profile['allow']>(intersectRules, config.allow.map(parsePermission)),
    restrictions: [
      parseRestrictions(config, parseRestriction),
      ...formers.map((former) => parseRestrictions(former, parse)),
    ],
  };
}

/** `*` and `@writes` are short for `*:all` and for `@writes` of every server. */
export function parseProfileRule(text: string, servers: readonly string[]): ServerRule {
  if (text === '*') return { kind: 'role', server: EVERY_SERVER, role: 'all' };
  const rule = tryParseRule(text, servers);
  return rule && 'server' in rule ? rule : { kind: 'glob', server: EVERY_SERVER, glob: text };
}
