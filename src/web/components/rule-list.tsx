// These components list a grant's or a ceiling's rules.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { formatRule, type Rule } from '../../access/grants/rules.js';
import { abridge } from './abridge.js';

export function Rules({ rules, limit = 8 }: { rules: readonly Rule[]; limit?: number }): JSX.Element {
  return (
    <>
      {rules.slice(0, limit).map((rule) => (
        <>{rule.kind === 'everything' ? 'Everything' : <code>{abridge(formatRule(rule), 80)}</code>} </>
      ))}
      {rules.length > limit && `and ${rules.length - limit} more`}
    </>
  );
}

/** `ceiling` names what takes something away from these rules. */
export function CutRules({
  rules,
  ceiling,
}: {
  rules: readonly Rule[];
  ceiling: string;
}): JSX.Element | null {
  if (rules.length === 0) return null;
  if (rules.some(({ kind }) => kind === 'everything'))
    return <small class="caution">{ceiling} allows less than “Everything”, which was chosen.</small>;
  return (
    <small class="caution">
      {ceiling} takes away some or all of <Rules rules={rules} />
    </small>
  );
}
