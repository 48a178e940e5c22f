// This form approves a held call together with later calls like it. It shows the proposed terms, and reads the changes.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Table } from '../../../config/table.js';
import type { Term } from '../../../gateway/approvals/allowance-terms.js';
import type { HeldCallWithArguments } from '../../../gateway/approvals/decisions.js';
import { readString } from '../../../mcp/raw-json.js';
import { revealInvisible } from '../../../mcp/show-json.js';
import { useLevel } from '../../components/current-user.js';
import { SessionForm } from '../../components/session-form.js';

const CHOICES = {
  same: 'The same value',
  under: 'Any path in this folder',
  host: 'Any URL on this host',
  runs: 'One command that starts like this',
  glob: 'Text that matches this glob',
  any: 'Any value',
};

interface Props {
  readonly call: HeldCallWithArguments;
  /** The grant of a client that the gateway runs over stdio lasts for one run, and so do its allowances. */
  readonly isLocal: boolean;
  /** After a mistake, the form is filled in as it was posted. */
  readonly typed: URLSearchParams | undefined;
}

export function AllowanceForm({ call, isLocal, typed }: Props): JSX.Element {
  const isAdmin = useLevel() === 'admin';
  return (
    <SessionForm action={`/asks/${call.id}`} id="allowance">
      {/* A disabled first button keeps the Enter key from approving anything. */}
      <button type="submit" disabled hidden />
      <h2>Stop asking about calls like this</h2>
      <p class="muted">
        This approves the call, and lets this client repeat the {call.kind} unasked
        {call.proposal?.length === 0 ? ' with no arguments' : ' with the arguments below and no others'}.
        {isLocal && ' That ends when the client exits.'}
      </p>
      <div class="terms">
        {call.proposal?.map((term, index) => (
          <TermField term={term} index={index} typed={typed} />
        ))}
      </div>
      <label class="tick">
        <input type="checkbox" name="anyArguments" checked={typed?.has('anyArguments')} />
        <span>
          Allow any arguments instead
          <small>If this {call.kind} runs commands, that allows every command.</small>
        </span>
      </label>
      <div class="actions">
        <button type="submit" name="decision" value="allow">
          Allow calls like this for an hour
        </button>
        {isAdmin && (
          <button type="submit" name="decision" value="always">
            Always allow calls like this
          </button>
        )}
      </div>
    </SessionForm>
  );
}

function TermField({
  term,
  index,
  typed,
}: { term: Term; index: number } & Pick<Props, 'typed'>): JSX.Element {
  const { argument, allowed, shown } = term;
  const [proposed, proposedValue] =
    typeof allowed === 'string' ? [allowed] : (Object.entries(allowed)[0] ?? []);
  const choice = typed?.get(`match-${index}`) ?? proposed;
  const heldText = shown.endsWith('"') ? readString(shown) : undefined;
  const value = typed?.get(`value-${index}`) ?? String(proposedValue ?? heldText ?? '');
  const name = revealInvisible(argument);
  return (
    <div class="field">
      <label for={`match-${index}`}>
        <code>{name}</code>
      </label>
      <select id={`match-${index}`} name={`match-${index}`}>
        {Object.entries(CHOICES).map(([key, label]) => (
          <option value={key} selected={key === choice}>
            {label}
          </option>
        ))}
      </select>
      <input
        type="text"
        name={`value-${index}`}
        value={value}
        aria-label={`What ${name} must match`}
        autocomplete="off"
        autocapitalize="none"
        spellcheck={false}
      />
    </div>
  );
}

/** Reads what the form chose for each argument, in the form that a config's matchers have. */
export function readTermChanges(form: URLSearchParams, proposal: readonly Term[] = []): Table | 'any' {
  if (form.has('anyArguments')) return 'any';
  return new Map(
    proposal.flatMap(({ argument }, index): [string, unknown][] => {
      const choice = form.get(`match-${index}`);
      if (choice === null) return [];
      const needsValue = choice !== 'same' && choice !== 'any';
      return [[argument, needsValue ? new Map([[choice, form.get(`value-${index}`)]]) : choice]];
    }),
  );
}
