import type { ServerSummary } from '../../gateway/catalog.js';
import { formatRule, permits, type Rule, tryParseRule } from '../../grants/rules.js';
import { OperatorError } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';
import { buildChoices, type Choices, readChoices } from '../choices.js';

const MAX_CALLS_PER_MINUTE = 1_000_000;

/** What a grant may do. */
export interface Terms {
  readonly rules: readonly Rule[];
  readonly askRules: readonly Rule[];
  readonly callsPerMinute: number | null;
}

/** Terms as a form shows them. */
export interface Draft {
  readonly choices: Choices;
  /** The rules that no choice stands for, one a line: patterns, and those of tools and servers that are gone. */
  readonly further: string;
  readonly ask: string;
  readonly callsPerMinute: string;
}

/** Without terms, it is the draft of a new grant. */
export function toDraft(terms: Terms | undefined, servers: readonly ServerSummary[]): Draft {
  const choices = buildChoices(servers, terms?.rules);
  const offered = choices.servers.flatMap(({ read, all, roles, tools }) => [read, all, ...roles, ...tools]);
  const shown = new Set(['*', ...offered.map(({ value }) => value)]);
  const further = (terms?.rules ?? []).map(formatRule).filter((text) => !shown.has(text));
  return {
    choices,
    further: further.join('\n'),
    ask: (terms?.askRules ?? []).map(formatRule).join('\n'),
    callsPerMinute: String(terms?.callsPerMinute ?? ''),
  };
}

/** A refused form as it was filled in, so that one mistake does not cost the rest. */
export function toPostedDraft(form: URLSearchParams, servers: readonly ServerSummary[]): Draft {
  return {
    choices: buildChoices(servers, readChoices(form, servers) ?? []),
    further: form.get('further') ?? '',
    ask: form.get('ask') ?? '',
    callsPerMinute: form.get('callsPerMinute') ?? '',
  };
}

/** Throws an OperatorError that says what to correct. */
export function readTerms(form: URLSearchParams, servers: readonly ServerSummary[], before?: Terms): Terms {
  const chosen = readChoices(form, servers);
  if (!chosen)
    throw new OperatorError('the servers have changed since this page was opened. Check your choices');
  const isByServer = (form.get('access') ?? 'each') === 'each';
  const further = isByServer ? readRuleLines(form.get('further'), servers, before?.rules) : [];
  return {
    rules: withoutRepeats([...chosen, ...further]),
    askRules: withoutRepeats(readRuleLines(form.get('ask'), servers, before?.askRules)),
    callsPerMinute: readLimit((form.get('callsPerMinute') ?? '').trim()),
  };
}

/** A rule that the grant already has passes as it is, even if its server or role is not there now. */
function readRuleLines(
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
  const names = servers.map(({ name }) => name);
  const rule = tryParseRule(line, names);
  if (!rule)
    throw new OperatorError(
      `${quote(line)} is not a rule. Write *, SERVER:ROLE or SERVER/PATTERN, one a line`,
    );
  if (rule.kind === 'everything') return rule;
  const server = servers.find(({ name }) => name === rule.server);
  if (!server)
    throw new OperatorError(`${quote(line)} names no known server. There are: ${names.join(', ') || 'none'}`);
  const roles = ['all', 'read', ...server.roles];
  if (rule.kind === 'role' && !roles.includes(rule.role)) {
    throw new OperatorError(`${quote(line)} names no known role. That server has: ${roles.join(', ')}`);
  }
  return rule;
}

function readLimit(text: string): number | null {
  if (text === '') return null;
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_CALLS_PER_MINUTE) return Number(text);
  throw new OperatorError('calls a minute must be a whole number from 1 to 1,000,000, or empty for no limit');
}

function withoutRepeats(rules: readonly Rule[]): Rule[] {
  return [...new Map(rules.map((rule) => [JSON.stringify(rule), rule])).values()];
}

export function countTools(rules: readonly Rule[], servers: readonly ServerSummary[]): number {
  const isEverything = rules.some(({ kind }) => kind === 'everything');
  let count = 0;
  for (const { name, tools } of servers) {
    const own = rules.filter((rule) => rule.kind !== 'everything' && rule.server === name);
    if (isEverything) count += tools.length;
    else if (own.length > 0) count += tools.filter((tool) => permits(own, tool)).length;
  }
  return count;
}

/** A misspelt ask rule holds nothing, and nobody would notice until the call had run. */
export function warnOfIdleAskRule({ askRules }: Terms, servers: readonly ServerSummary[]): string {
  const idle = askRules.find((rule) => countTools([rule], servers) === 0);
  return idle
    ? ` The ask rule ${quote(formatRule(idle))} matches no tool now. It takes a tool’s own name, without the prefix.`
    : '';
}
