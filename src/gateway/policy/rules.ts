// Judges a call's arguments by one list of rules. The first rule that matches decides.
import type { Verdict } from '../../config/schema/policy.js';
import { quote } from '../../platform/text.js';
import type { ArgumentPath, CallArguments } from './arguments.js';
import type { Finding, Test } from './matchers.js';

/** This is a rule of `policy`, compiled for one tool. */
export interface ToolRule {
  /** It counts from 1, in the order of the config. */
  readonly number: number;
  /** People are shown this, as in `policy rule 2 for "@writes"`. */
  readonly name: string;
  readonly verdict: Verdict;
  readonly conditions: readonly Condition[];
}

interface Condition {
  readonly path: ArgumentPath;
  readonly test: Test;
  readonly isOptional: boolean;
}

interface Ruling {
  readonly rule: ToolRule;
  /** This says why, if the rule matched only because a value cannot be judged. */
  readonly doubt: string | undefined;
}

/** What cannot be judged never matches `allow`, and always matches `ask` and `deny`. So do unknown arguments. */
export function findRuling(rules: readonly ToolRule[], args: CallArguments | undefined): Ruling | undefined {
  for (const rule of rules) {
    const finding = matchRule(rule, args);
    if (finding === true) return { rule, doubt: undefined };
    if (finding !== false && rule.verdict !== 'allow') return { rule, doubt: finding };
  }
  return undefined;
}

export function matchRule({ conditions, verdict }: ToolRule, args: CallArguments | undefined): Finding {
  let all: Finding = true;
  for (const condition of conditions) {
    const finding = args ? matchCondition(condition, verdict, args) : 'is not known';
    // A condition that does not match settles it, even if another cannot be judged.
    if (finding === false) return false;
    if (all === true && finding !== true) all = `${quote(condition.path.name)} ${finding}`;
  }
  return all;
}

/** For a list, `allow` needs every item to match, and `ask` and `deny` need any. */
export function matchCondition(
  { path, test, isOptional }: Condition,
  verdict: Verdict,
  args: CallArguments,
): Finding {
  const values = args.find(path);
  if (typeof values === 'string') return values;
  const needsAll = verdict === 'allow';
  let doubt: string | undefined;
  for (const value of values) {
    if (!value && isOptional) continue;
    // The tool would ignore a value under a name that it lacks, so that value must not satisfy a rule.
    const finding = path.otherKeys ? 'is not an argument of this tool' : value ? test(value) : 'is missing';
    if (typeof finding === 'string') doubt ??= finding;
    else if (finding !== needsAll) return finding;
  }
  return doubt ?? needsAll;
}
