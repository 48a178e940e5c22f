// A form carries the version of what it showed, so that it cannot overwrite a change that was made since.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { digest } from '../../platform/secrets.js';
import { Problem } from '../problem.js';

/** The state is what a form would overwrite: each field's label, and its value as text. */
export type FormState = Readonly<Record<string, string>>;

const FIELD = 'version';

/** Refuses a form that would overwrite something that it did not show. */
export class StaleForm extends Error {
  readonly current: FormState;
  readonly sent: FormState;

  constructor(current: FormState, sent: FormState, conflict: string) {
    super(`Nothing was saved: ${conflict}.`);
    this.current = current;
    this.sent = sent;
  }
}

/**
 * Throws a StaleForm unless the form was rendered from the current state, or asks for just that. Call it in the
 * transaction that writes. A post without a version is a script's, which like a command was shown nothing.
 */
export function requireFreshForm(
  form: URLSearchParams,
  current: FormState,
  sent: FormState,
  conflict = 'this has changed since you opened the page',
): void {
  const version = form.get(FIELD);
  if (version === null || version === versionOf(current) || versionOf(sent) === versionOf(current)) return;
  throw new StaleForm(current, sent, conflict);
}

/** This is the same check for a button, which sends no values to compare. `href` is the button's page. */
export function requireFreshButton(
  form: URLSearchParams,
  current: FormState,
  change: string,
  href: string,
): void {
  if ((form.get(FIELD) ?? versionOf(current)) === versionOf(current)) return;
  const advice = `Nothing was changed. ${change} since you opened that page.`;
  throw new Problem(409, 'That page was out of date', advice, { href, label: 'Open it again' });
}

/** `typed` is the post that the form is filled in from, if it was refused for a mistake. It is no fresher for that. */
export function VersionField({
  state,
  typed,
}: {
  state: FormState;
  typed?: URLSearchParams | undefined;
}): JSX.Element {
  return <input type="hidden" name={FIELD} value={typed?.get(FIELD) ?? versionOf(state)} />;
}

/** This notice goes above the form, which then has the current state. It keeps what was typed in sight. */
export function StaleNotice({ stale }: { stale: StaleForm | undefined }): JSX.Element | null {
  if (!stale) return null;
  const { message, current, sent } = stale;
  return (
    <div id="stale" class="notice stale" role="alert" tabindex={-1} autofocus>
      <b>{message}</b> The form below shows what is saved now. Make your change again if you still want it.
      <table>
        <tr>
          <td />
          <th scope="col">Now</th>
          <th scope="col">You sent</th>
        </tr>
        {Object.keys(sent)
          .filter((label) => current[label] !== sent[label])
          .map((label) => (
            <tr>
              <th scope="row">{label}</th>
              <td>{current[label] || '(empty)'}</td>
              <td>{sent[label] || '(empty)'}</td>
            </tr>
          ))}
      </table>
    </div>
  );
}

function versionOf(state: FormState): string {
  return digest(JSON.stringify(state));
}
