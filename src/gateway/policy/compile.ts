// Compiles a list of rules for each tool and prompt of a server when the catalog is built, so that a call only runs
// the tests. It also reports the rules that cannot do what they say.
import type { PolicyRule } from '../../config/schema/policy.js';
import { isRecord, type RawJSON } from '../../mcp/raw-json.js';
import { matchesGlob } from '../../platform/glob.js';
import { findLikelySpelling } from '../../platform/near-miss.js';
import { quote } from '../../platform/text.js';
import type { NamedKind, Restrictions } from '../catalog/restrictions.js';
import { resolveArgument } from './arguments.js';
import { compileMatcher } from './matchers.js';
import type { ToolRule } from './rules.js';

/** This is a tool or a prompt, as rules see it. */
export interface Subject {
  readonly kind: NamedKind;
  readonly ownName: string;
  readonly isReadOnly: boolean;
  /** Nobody has accepted any definition of it. */
  readonly isNew: boolean;
  /** The current definition comes first, and the accepted one last. */
  readonly definitions: readonly RawJSON[];
}

export interface Compilation {
  readonly restrictions: Restrictions;
  readonly subjects: readonly Subject[];
  warn(problem: string): void;
}

/** Gives each subject the rules that name it, in their order. */
export function compilePolicy(
  policy: readonly PolicyRule[],
  compilation: Compilation,
): Map<Subject, ToolRule[]> {
  const compiled = new Map<Subject, ToolRule[]>();
  for (const [index, rule] of policy.entries()) {
    for (const [subject, toolRule] of compileRule(rule, index + 1, compilation))
      compiled.set(subject, [...(compiled.get(subject) ?? []), toolRule]);
  }
  warnOfIdleAllows(policy, compiled, compilation);
  return compiled;
}

export function compileRule(
  rule: PolicyRule,
  number: number,
  compilation: Compilation,
): [Subject, ToolRule][] {
  const { restrictions, subjects, warn } = compilation;
  const named = subjects.filter((subject) => namesSubject(rule, subject, restrictions));
  const schemas = named.map(rule.when ? readInputSchemas : () => []);
  const conditions = [...(rule.when ?? [])].map(([name, matcher]) => {
    const test = compileMatcher(matcher);
    const paths = schemas.map((roots) => resolveArgument(name, roots));
    // Every call would leave a misspelt argument out, so `optional` must not excuse that.
    const isMisspelt = paths.length > 0 && paths.every(({ otherKeys }) => otherKeys);
    if (isMisspelt) {
      const keys = paths.flatMap(({ otherKeys = [] }) => otherKeys);
      const likely = findLikelySpelling(name.split('.').at(-1) ?? name, keys);
      warn(
        `has the argument ${quote(name)} in rule ${number} of "policy", which matches nothing that it lists. ` +
          (likely === undefined ? '' : `It is close to ${quote(likely)}. `) +
          `Until you correct it, it matches ${rule.then === 'allow' ? 'no' : 'every'} call`,
      );
    }
    return paths.map((path) => ({ path, test, isOptional: matcher.optional === true && !isMisspelt }));
  });
  const name = `policy rule ${number} for ${quote(rule.tool)}`;
  return named.map((subject, index) => [
    subject,
    { number, name, verdict: rule.then, conditions: conditions.flatMap((forEach) => forEach[index] ?? []) },
  ]);
}

/** Like any permission, `allow` goes by the own name alone. A restriction goes by every name, and by a near miss. */
function namesSubject({ tool, then }: PolicyRule, subject: Subject, restrictions: Restrictions): boolean {
  const { kind, ownName, isReadOnly, isNew } = subject;
  if (then === 'allow' && isNew) return false;
  if (tool === '@writes') return !isReadOnly;
  return then === 'allow' ? matchesGlob(tool, ownName) : restrictions.covers(tool, kind, ownName);
}

/** An `allow` reads as a limit, but it is none unless something holds or denies the calls that it leaves. */
function warnOfIdleAllows(
  policy: readonly PolicyRule[],
  compiled: ReadonlyMap<Subject, readonly ToolRule[]>,
  { restrictions, warn }: Compilation,
): void {
  for (const [index, { tool, then }] of policy.entries()) {
    if (then !== 'allow') continue;
    const named = [...compiled].filter(([, rules]) => rules.some(({ number }) => number === index + 1));
    const isRestricted = named.some(
      ([{ kind, ownName, isReadOnly }, rules]) =>
        restrictions.asks(kind, ownName, isReadOnly) ||
        rules.some(({ number, verdict }) => number > index + 1 && verdict !== 'allow'),
    );
    if (named.length > 0 && !isRestricted)
      warn(
        `allows ${quote(tool, 128)} in rule ${index + 1} of "policy", which restricts nothing, because no later rule holds or denies its other calls`,
      );
  }
}

function readInputSchemas({ kind, definitions }: Subject): Record<string, unknown>[] {
  return definitions.map((raw) => {
    const { inputSchema, arguments: listed } = JSON.parse(raw);
    if (kind === 'tool') return isRecord(inputSchema) ? inputSchema : {};
    const names = [listed].flat().filter(isRecord);
    return { properties: Object.fromEntries(names.map(({ name }) => [name, {}])) };
  });
}
