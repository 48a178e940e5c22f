// This module shows a user's or a group's ceiling, and reads it from a form.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Ceilings } from '../../../access/grants/grant.js';
import { formatRule, type Rule } from '../../../access/grants/rules.js';
import type { ServerSummary } from '../../../gateway/catalog/catalog.js';
import { Rules } from '../../components/rule-list.js';
import { readRuleLines } from '../clients/terms.js';

/** An empty field is no ceiling at all, so the ceiling that covers nothing needs a word. */
const NOTHING = 'nothing';

export function writeCeiling(ceiling: readonly Rule[] | undefined): string {
  return ceiling === undefined ? '' : ceiling.map(formatRule).join('\n') || NOTHING;
}

/** Returns null for no ceiling. Throws an OperatorError that says what to correct. */
export function readCeiling(
  text: string,
  servers: readonly ServerSummary[],
  before?: readonly Rule[],
): Rule[] | null {
  if (text.trim() === '') return null;
  return text.trim() === NOTHING ? [] : readRuleLines(text, servers, before);
}

interface Props {
  readonly id: string;
  readonly label: string;
  readonly text: string;
  /** This says what an empty field means. */
  readonly ifEmpty: string;
}

export function CeilingField({ id, label, text, ifEmpty }: Props): JSX.Element {
  return (
    <>
      <label class="field">
        {label}
        <textarea
          name="ceiling"
          rows={Math.min(text.split('\n').length + 1, 10)}
          autocapitalize="none"
          spellcheck={false}
          aria-describedby={id}
        >
          {text}
        </textarea>
      </label>
      <small id={id}>
        One rule a line: <code>*</code>, <code>SERVER:read</code> or <code>SERVER/search_*</code>. Or the word{' '}
        <code>{NOTHING}</code>. {ifEmpty}
      </small>
    </>
  );
}

/** Shows the most that grants under these ceilings can reach. */
export function CeilingSummary({ ceilings }: { ceilings: Ceilings }): JSX.Element {
  if (ceilings.length === 0) return <>Everything</>;
  if (ceilings.some((rules) => rules.length === 0)) return <>Nothing</>;
  return (
    <>
      {ceilings.map((rules, position) => (
        <>
          {position > 0 && ' within '}
          <Rules rules={rules} />
        </>
      ))}
    </>
  );
}
