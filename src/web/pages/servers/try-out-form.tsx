// The try-out form has a field for each of a tool's arguments, and takes them all as JSON too.
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { CatalogEntry } from '../../../gateway/catalog/entries.js';
import { revealInvisible, showJSON } from '../../../mcp/show-json.js';
import { abridge } from '../../components/abridge.js';
import { SessionForm } from '../../components/session-form.js';
import { SERVERS_PATH } from './list-page.js';
import {
  type ArgumentField,
  type ArgumentMistake,
  JSON_KEY,
  listArgumentFields,
  readTyped,
} from './tool-arguments.js';

interface Props {
  readonly tool: CatalogEntry;
  /** This is what the form was sent with, unless that may hold a secret. */
  readonly typed?: URLSearchParams | undefined;
}

const VERBATIM = { spellcheck: false, autocapitalize: 'off', autocomplete: 'off' } as const;
const BLANKS = new Map<unknown, unknown>([
  ['number', 0],
  ['integer', 0],
  ['boolean', false],
  ['array', []],
  ['object', {}],
]);
const EXCERPT_CHARACTERS = 40;

export function TryOutForm({ tool, typed }: Props): JSX.Element {
  const fields = listArgumentFields(tool);
  const blanks = fields.flatMap(({ name, isRequired, schema }) =>
    isRequired ? [[name, BLANKS.get(schema.type) ?? '']] : [],
  );
  return (
    <>
      <RunForm tool={tool} label="Run">
        {fields.length === 0 && <p>The tool names no arguments.</p>}
        {fields.map((field, index) => (
          <Field field={field} hintID={`hint-${index}`} value={typed ? readTyped(typed, field.key) : ''} />
        ))}
      </RunForm>
      <details open={typed?.has(JSON_KEY)}>
        <summary>Type JSON instead</summary>
        <RunForm tool={tool} label="Run with this JSON">
          <label class="field">
            Arguments, as JSON
            <textarea name={JSON_KEY} rows={6} {...VERBATIM}>
              {typed?.get(JSON_KEY) ?? showJSON(JSON.stringify(Object.fromEntries(blanks)))}
            </textarea>
          </label>
        </RunForm>
      </details>
    </>
  );
}

function RunForm({ tool, label, children }: Props & { label: string; children: Child }): JSX.Element {
  return (
    <SessionForm class="try-out" action={`${SERVERS_PATH}/try`}>
      <input type="hidden" name="server" value={tool.server} />
      <input type="hidden" name="tool" value={tool.ownName} />
      {children}
      <div class="actions">
        <button type="submit" class="primary">
          {label}
        </button>
      </div>
    </SessionForm>
  );
}

interface FieldProps {
  readonly field: ArgumentField;
  readonly hintID: string;
  readonly value: string;
}

function Field({ field, hintID, value }: FieldProps): JSX.Element {
  const { name, kind, isRequired, schema } = field;
  const type = typeof schema.type === 'string' ? `${abridge(schema.type, 20)} as JSON` : 'JSON';
  const notes = [
    kind === 'json' && type,
    kind === 'number' && 'number',
    !isRequired && 'optional',
    schema.default != null && `${abridge(JSON.stringify(schema.default), 40)} by default`,
  ];
  return (
    <>
      {/* biome-ignore lint/a11y/noLabelWithoutControl: The control is a component. */}
      <label class="field">
        <bdi>{abridge(name, 100)}</bdi> <span class="muted">{notes.filter(Boolean).join(', ')}</span>
        <Control field={field} hintID={hintID} value={value} />
      </label>
      <small id={hintID}>{typeof schema.description === 'string' && abridge(schema.description, 400)}</small>
    </>
  );
}

function Control({
  field: { key, kind, choices, isRequired, schema },
  hintID,
  value,
}: FieldProps): JSX.Element {
  // An empty text is a value, so a required one is sent as it is.
  const shared = { name: key, 'aria-describedby': hintID, required: isRequired && kind !== 'text' };
  if (kind === 'choice')
    return (
      <select {...shared}>
        <option value="">{isRequired ? 'Choose' : 'Not given'}</option>
        {choices.map((choice) => (
          <option value={JSON.stringify(choice)} selected={JSON.stringify(choice) === value}>
            {abridge(typeof choice === 'string' ? choice : JSON.stringify(choice), 100)}
          </option>
        ))}
      </select>
    );
  if (kind === 'number' || (kind === 'text' && schema.writeOnly === true))
    return (
      <input type={schema.writeOnly === true ? 'password' : 'text'} value={value} {...shared} {...VERBATIM} />
    );
  // A browser drops the first line break of a text area.
  return (
    <textarea rows={kind === 'json' ? 3 : 1} {...shared} {...VERBATIM}>
      {`\n${value}`}
    </textarea>
  );
}

/** Says where a mistake is. browser/servers.ts puts this below its field, and the cursor at its place. */
export function MistakeNotice({
  mistake,
  text,
  isSecret,
}: {
  mistake: ArgumentMistake;
  text: string;
  isSecret: boolean;
}): JSX.Element {
  const { key, message } = mistake;
  const offset = Math.min(mistake.offset, text.length);
  const lines = text.slice(0, offset).split('\n');
  const before = lines.at(-1) ?? '';
  const [after = ''] = text.slice(offset, offset + EXCERPT_CHARACTERS).split('\n');
  const [first = ' ', ...rest] = after;
  return (
    <div
      id="mistake"
      class="notice alert"
      role="alert"
      tabindex={-1}
      autofocus
      data-key={key}
      data-offset={offset}
    >
      Nothing was sent. {message}. See line {lines.length}, column {before.length + 1}
      {key !== JSON_KEY && ` of ${abridge(key, 100)}`}.
      {!isSecret && (
        <pre>
          {revealInvisible(before.slice(-EXCERPT_CHARACTERS))}
          <mark>{revealInvisible(first)}</mark>
          {revealInvisible(rest.join(''))}
        </pre>
      )}
    </div>
  );
}
