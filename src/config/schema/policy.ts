// This module declares the rules of `policy`, and the matchers that judge a call's arguments.
import { z } from 'zod';
import { parseHostPattern } from '../../platform/host-patterns.js';
import { trySplitCommand } from '../../platform/shell-words.js';
import { closedFields, nonEmptyText, oneOf, tableOf, text, trueOrFalse } from './values.js';

// Taken as a glob, a misspelt `@writes` would match nothing, and so restrict nothing.
export const toolPattern = nonEmptyText
  .refine(
    (pattern) => !pattern.startsWith('@') || pattern === '@writes',
    'the only word after "@" is "@writes"; for a tool whose name starts with "@", put a backslash first',
  )
  .meta({ accepts: { type: 'string', pattern: '^(@writes$|[^@])' } });

const number = z
  .number('must be a number, without quotes')
  .refine((value) => Math.abs(value) <= Number.MAX_SAFE_INTEGER, 'is too large to be compared exactly');

const scalar = z.union([text, number, trueOrFalse], 'must be text, a number, true or false');

const host = text.refine(
  (pattern) => parseHostPattern(pattern) !== undefined,
  'must be a host without "https://" or a path, such as "example.com", "*.example.com" or "localhost:3000"',
);

const command = text.refine(
  (words) => trySplitCommand(words) !== undefined,
  'must be the first words of one simple command, such as "git status"',
);

function oneOrMore<T>(item: z.ZodType<T>) {
  return z
    .preprocess((value) => [value].flat(), z.array(item).min(1, 'must not be an empty list'))
    .meta({ alsoAccepts: item });
}

export const matcher = closedFields({
  equals: scalar.describe('The value is exactly this one.'),
  oneOf: oneOrMore(scalar).describe('The value is exactly one of these.'),
  glob: oneOrMore(text).describe('The whole text matches one of these globs.'),
  min: number.describe('The number is at least this one.'),
  max: number.describe('The number is at most this one.'),
  under: oneOrMore(nonEmptyText).describe('The value is an absolute path in one of these folders.'),
  host: oneOrMore(host).describe('The value is an http or https URL on one of these hosts.'),
  runs: oneOrMore(command).describe('The value is one simple command that starts with these words.'),
  optional: trueOrFalse.describe('A call that leaves the argument out counts as harmless.'),
})
  .refine(
    ({ optional: _optional, ...tests }) => Object.keys(tests).length > 0,
    'needs one of "equals", "oneOf", "glob", "min", "max", "under", "host" and "runs"',
  )
  .refine(({ min = -Infinity, max = Infinity }) => min <= max, 'matches nothing, since "min" is over "max"');

export type Matcher = z.output<typeof matcher>;

export type Verdict = 'allow' | 'ask' | 'deny';

export interface PolicyRule {
  readonly tool: string;
  /** This maps an argument, or a dotted path into one, to its matcher. */
  readonly when?: ReadonlyMap<string, Matcher>;
  readonly then: Verdict;
}

const rule = closedFields({
  tool: toolPattern.meta({ description: 'It is a glob over tools, or `@writes`.', isRequired: true }),
  when: tableOf(nonEmptyText, matcher)
    .refine((conditions) => conditions.size > 0, 'is empty; name an argument, or remove it')
    .describe('It maps an argument, or a dotted path into one, to a matcher. All of them must match.'),
  then: oneOf('allow', 'ask', 'deny').meta({ description: 'It is the verdict.', isRequired: true }),
})
  .refine(({ tool }) => tool !== undefined, 'needs "tool"; write "*" for every tool')
  .refine(({ then }) => then !== undefined, 'needs "then", which is "allow", "ask" or "deny"')
  .refine(
    ({ when, then }) => then === 'allow' || ![...(when?.values() ?? [])].some(({ runs }) => runs),
    '"runs" works only with "allow", since a command has many spellings; allow the harmless commands, and follow that with a rule for the rest',
  ) as z.ZodType<PolicyRule>;

export const policy: z.ZodType<readonly PolicyRule[]> = z.array(
  rule,
  'must be a list of rules, such as [{ "tool": "@writes", "then": "ask" }]',
);
