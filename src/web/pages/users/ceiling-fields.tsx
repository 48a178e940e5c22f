// This module edits a user's or a group's ceiling with the tool picker, and reads it from a form.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { formatRule, type Rule } from '../../../access/grants/rules.js';
import type { ServerSummary } from '../../../gateway/catalog/server-catalog.js';
import { OperatorError } from '../../../platform/operator-error.js';
import { FurtherRules } from '../../components/rule-lines.js';
import type { ListView } from '../../components/tool-picker/extras.js';
import { ChoiceFields } from '../../components/tool-picker/fields.js';
import { ToolTotal } from '../../components/tool-picker/total.js';
import { readRuleLines, readRules, toPostedDraft, toRulesDraft } from '../clients/terms.js';

/** An empty text is no ceiling at all, so the ceiling that covers nothing needs a word. */
const NOTHING = 'nothing';

export function writeCeiling(ceiling: readonly Rule[] | undefined): string {
  return ceiling === undefined ? '' : ceiling.map(formatRule).sort().join('\n') || NOTHING;
}

/**
 * Reads the picker, or the field `ceiling` that a script posts. Returns null for no ceiling, and undefined if the
 * form has neither. Throws an OperatorError that says what to correct.
 */
export function readCeiling(
  form: URLSearchParams,
  servers: readonly ServerSummary[],
  before?: readonly Rule[],
): readonly Rule[] | null | undefined {
  const text = form.get('ceiling')?.trim();
  if (text === '' || form.get('access') === 'unset') return null;
  if (text !== undefined) return text === NOTHING ? [] : readRuleLines(text, servers, before);
  if (!form.has('access')) return undefined;
  const rules = readRules(form, servers, before);
  return writeCeiling(rules) === writeCeiling(before) ? before : rules;
}

export function requireCeiling(...args: Parameters<typeof readCeiling>): readonly Rule[] | null {
  const ceiling = readCeiling(...args);
  if (ceiling === undefined) throw new OperatorError('the form has no "ceiling" field');
  return ceiling;
}

export interface CeilingForm {
  readonly servers: readonly ServerSummary[];
  readonly view: ListView;
  /** If the form was refused for a mistake, this is what was posted. */
  readonly typed: URLSearchParams | undefined;
}

interface Props extends CeilingForm {
  readonly ceiling: readonly Rule[] | undefined;
  readonly legend: string;
  readonly note: string;
}

/** The page also needs the script browser/tool-picker.ts. */
export function CeilingFields({ ceiling, servers, view, typed, legend, note }: Props): JSX.Element {
  const { choices, further, countedRules } = typed
    ? toPostedDraft(typed, servers)
    : toRulesDraft(ceiling ?? [], servers);
  const isUnset = typed ? typed.get('access') === 'unset' : ceiling === undefined;
  return (
    <>
      <ChoiceFields
        choices={choices}
        view={view}
        legend={legend}
        note={note}
        firstOption={{ value: 'unset', label: 'Not set', isChecked: isUnset }}
      />
      <FurtherRules choices={choices} text={typed?.get('ceiling') ?? further} />
      <div class="decide summary" data-counted={countedRules} aria-live="polite">
        <ToolTotal choices={choices} start="This ceiling covers" />
      </div>
    </>
  );
}
