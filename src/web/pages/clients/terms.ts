// This module fills a form with a grant's terms, and reads them from a posted form.
import { RATE_LIMIT_RANGE, tryParseRateLimit } from '../../../access/grants/restrictions.js';
import {
  formatRule,
  listProfileRules,
  permits,
  type Rule,
  withoutRepeats,
} from '../../../access/grants/rules.js';
import { toRuleScope, validateRule } from '../../../admin/rules.js';
import type { CatalogEntry } from '../../../gateway/catalog/entries.js';
import type { ServerSummary } from '../../../gateway/catalog/server-catalog.js';
import { matchesGlob } from '../../../platform/glob.js';
import { OperatorError } from '../../../platform/operator-error.js';
import { quote } from '../../../platform/text.js';
import {
  buildChoices,
  type Choices,
  isSetToNothing,
  readChoices,
} from '../../components/tool-picker/choices.js';
import { toToolRule } from '../../components/tool-picker/server-choices.js';
import { readSearch } from '../../components/tool-picker/total.js';

/** The terms say what a grant may do. */
export interface Terms {
  readonly rules: readonly Rule[];
  readonly askRules: readonly Rule[];
  readonly callsPerMinute: number | null;
  readonly search: boolean;
}

/** A draft holds terms as a form shows them. */
export interface Draft {
  readonly choices: Choices;
  /** The rules that no choice stands for, one a line: patterns, and those of tools and servers that are gone. */
  readonly further: string;
  /** This is the part of `further` that the choices have counted. */
  readonly countedRules: string;
  readonly search: boolean;
  readonly ask: string;
  readonly callsPerMinute: string;
}

/** Without terms, it is the draft of a new grant. */
export function toDraft(terms: Terms | undefined, servers: readonly ServerSummary[]): Draft {
  return {
    ...toRulesDraft(terms?.rules, servers),
    search: terms?.search ?? false,
    ask: (terms?.askRules ?? []).map(formatRule).join('\n'),
    callsPerMinute: String(terms?.callsPerMinute ?? ''),
  };
}

export function toRulesDraft(
  rules: readonly Rule[] | undefined,
  servers: readonly ServerSummary[],
): Pick<Draft, 'choices' | 'further' | 'countedRules'> {
  const further = findFurtherRules(rules ?? [], servers);
  const choices = buildChoices(
    servers,
    rules?.filter((rule) => rule.kind !== 'everything' || !further.includes(rule)),
    further,
  );
  const text = choices.profile ? '' : further.map(formatRule).join('\n');
  return { choices, further: text, countedRules: text.trim() };
}

function findFurtherRules(rules: readonly Rule[], servers: readonly ServerSummary[]): Rule[] {
  const named = new Set(rules.flatMap((rule) => ('server' in rule ? rule.server : [])));
  const offered = new Set(
    servers
      .filter(({ name }) => named.has(name))
      .flatMap(({ name: server, roles, tools }) => [
        ...['read', 'all', ...roles].map((role) => formatRule({ kind: 'role', server, role })),
        ...tools.map(toToolRule),
      ]),
  );
  // The choice of everything stands for all rules, and so would drop a profile with its restrictions.
  if (listProfileRules(rules).length === 0) offered.add('*');
  return rules.filter((rule) => !offered.has(formatRule(rule)));
}

/** Fills a refused form in as it was posted, so that one mistake does not cost the rest. */
export function toPostedDraft(form: URLSearchParams, servers: readonly ServerSummary[]): Draft {
  return {
    choices: buildChoices(servers, readChoices(form, servers) ?? []),
    further: form.get('further') ?? '',
    countedRules: '',
    search: readSearch(form),
    ask: form.get('ask') ?? '',
    callsPerMinute: form.get('callsPerMinute') ?? '',
  };
}

/** Throws an OperatorError that says what to correct. */
export function readTerms(form: URLSearchParams, servers: readonly ServerSummary[], before?: Terms): Terms {
  return {
    rules: readRules(form, servers, before?.rules),
    askRules: withoutRepeats(readRuleLines(form.get('ask'), servers, before?.askRules)),
    callsPerMinute: readLimit((form.get('callsPerMinute') ?? '').trim()),
    search: readSearch(form),
  };
}

/** Reads the tool picker and the further rules. */
export function readRules(
  form: URLSearchParams,
  servers: readonly ServerSummary[],
  before?: readonly Rule[],
): Rule[] {
  const chosen = readChoices(form, servers);
  if (!chosen)
    throw new OperatorError('the servers have changed since this page was opened. Check your choices');
  const isByServer = (form.get('access') ?? 'each') === 'each';
  return withoutRepeats([...chosen, ...(isByServer ? readFurtherRules(form, servers, before) : [])]);
}

/** “Nothing” takes away a server's saved rules. A newly typed one contradicts it, so neither is guessed at. */
function readFurtherRules(
  form: URLSearchParams,
  servers: readonly ServerSummary[],
  saved: readonly Rule[] = [],
): Rule[] {
  return readRuleLines(form.get('further'), servers, saved).filter((rule) => {
    if (!('server' in rule) || !isSetToNothing(form, rule.server)) return true;
    if (saved.includes(rule)) return false;
    throw new OperatorError(
      `${quote(formatRule(rule))} is for a server that is set to “Nothing”. Choose “Custom” for it, or delete the rule`,
    );
  });
}

/** A rule that the grant already has passes as it is, even if its server or role is not there now. */
export function readRuleLines(
  text: string | null,
  servers: readonly ServerSummary[],
  held: readonly Rule[] = [],
): Rule[] {
  const lines = (text ?? '').split('\n').map((line) => line.trim());
  return lines
    .filter((line) => line !== '')
    .map((line) => held.find((rule) => formatRule(rule).trim() === line) ?? readRule(line, servers));
}

function readRule(line: string, servers: readonly ServerSummary[]): Rule {
  const result = validateRule(line, toRuleScope(servers));
  if (result.kind === 'valid') return result.rule;
  throw new OperatorError(
    result.kind === 'malformed'
      ? `${quote(line)} is not a rule. Write *, @PROFILE, SERVER:ROLE or SERVER/PATTERN, one a line`
      : result.problem,
  );
}

function readLimit(text: string): number | null {
  if (text === '') return null;
  const limit = tryParseRateLimit(text);
  if (!limit) throw new OperatorError(`calls a minute must be ${RATE_LIMIT_RANGE}, or empty for no limit`);
  return limit;
}

/** A misspelt ask rule may not hold what was meant, and nobody would notice until the call had run. */
export function warnOfUnmatchedAskRule({ askRules }: Terms, servers: readonly ServerSummary[]): string {
  const held = servers.flatMap(({ tools, items }) => [
    ...tools,
    ...items.filter(({ family }) => family === 'prompts'),
  ]);
  for (const rule of askRules) {
    const asked = held.filter(({ claimed }) => permits([rule], claimed));
    const isNamed = ({ ownName, exposedName }: CatalogEntry): boolean =>
      rule.kind !== 'glob' || [ownName, exposedName].some((name) => matchesGlob(rule.glob, name));
    if (asked.some(isNamed)) continue;
    const outcome = asked[0]
      ? ` It is close to ${quote(asked[0].ownName)}, which it holds until you correct it.`
      : '';
    return ` The ask rule ${quote(formatRule(rule))} matches no tool now.${outcome}`;
  }
  return '';
}
