// Compiles the profiles' `ask` and `policy` for each tool and prompt of one server, when the catalog is built.
import {
  appliesTo,
  EVERY_SERVER,
  formatRule,
  type Grantable,
  type Profile,
  type Profiles,
  permits,
  type ServerRule,
} from '../../access/grants/rules.js';
import { quote } from '../../platform/text.js';
import { type Compilation, compileRule, type Subject } from './compile.js';
import type { ToolRule } from './rules.js';

/** This maps a profile's name to its lists of the rules that name one tool or prompt. */
export type ProfilePolicies = ReadonlyMap<string, readonly (readonly ToolRule[])[]>;

export interface ProfileCompilation extends Compilation {
  readonly server: string;
  readonly roles: ReadonlySet<string>;
}

type FindRules = (subject: Subject, claimed: Grantable) => ToolRule[];

export function compileProfiles(
  profiles: Profiles,
  compilation: ProfileCompilation,
): (subject: Subject, claimed: Grantable) => ProfilePolicies | undefined {
  const compiled = [...profiles].map(([name, profile]) => {
    const warn = (problem: string): void => compilation.warn(`${problem} (in the profile ${quote(name)})`);
    warnOfUnmatched(profile, { ...compilation, warn });
    const lists = profile.restrictions
      .filter(({ ask, policy }) => [...ask, ...policy].some((rule) => appliesTo(rule, compilation.server)))
      .map((list) => compileList(name, list, { ...compilation, warn }));
    return { name, lists };
  });
  const restricting = compiled.filter(({ lists }) => lists.length > 0);
  return (subject, claimed) => {
    let policies: Map<string, ToolRule[][]> | undefined;
    for (const { name, lists } of restricting) {
      const found = lists.map((find) => find(subject, claimed)).filter((rules) => rules.length > 0);
      if (found.length > 0) policies = (policies ?? new Map()).set(name, found);
    }
    return policies;
  };
}

/** As on a server, `ask` decides where no rule of `policy` matches. */
function compileList(
  profile: string,
  { ask, policy }: Profile['restrictions'][number],
  compilation: ProfileCompilation,
): FindRules {
  const whose = `of the profile ${quote(profile)}`;
  const compiled = policy.flatMap((rule, index) => {
    if (!appliesTo(rule, compilation.server)) return [];
    // A rule for every server cannot fit the tools of each.
    const warn = rule.server === EVERY_SERVER ? () => {} : compilation.warn;
    return new Map(compileRule(rule, index + 1, { ...compilation, warn }));
  });
  const asks = ask
    .filter((rule) => appliesTo(rule, compilation.server))
    .map((rule) => {
      const name = `the ask rule ${quote(formatRule(rule))} ${whose}`;
      return { rule, asked: { number: policy.length + 1, name, verdict: 'ask', conditions: [] } as const };
    });
  return (subject, claimed) => {
    const rules: ToolRule[] = [];
    for (const bySubject of compiled) {
      const rule = bySubject.get(subject);
      if (rule) rules.push({ ...rule, name: `${rule.name} ${whose}` });
    }
    const found = asks.find(({ rule }) => (isWrites(rule) ? !subject.isReadOnly : permits([rule], claimed)));
    return found ? [...rules, found.asked] : rules;
  };
}

function warnOfUnmatched(
  { allow, restrictions: [current] }: Profile,
  { server, roles, restrictions, subjects, warn }: ProfileCompilation,
): void {
  const policy = current?.policy.map(({ server, tool }) => ({ kind: 'glob', server, glob: tool }) as const);
  for (const rule of [...allow, ...(current?.ask ?? []), ...(policy ?? [])]) {
    if (!('server' in rule) || rule.server !== server || isWrites(rule) || subjects.length === 0) continue;
    if (rule.kind === 'role' ? !roles.has(rule.role) : !restrictions.matchesAnything(rule.glob))
      warn(`has nothing that matches ${quote(formatRule(rule), 128)}. Correct or remove that rule`);
  }
}

function isWrites(rule: ServerRule): boolean {
  return rule.kind === 'glob' && rule.glob === '@writes';
}
