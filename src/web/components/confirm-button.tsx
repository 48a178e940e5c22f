// This button asks for confirmation before it posts.
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { useLevel } from './current-user.js';
import { SessionForm } from './session-form.js';
import { type FormState, VersionField } from './stale-form.js';

interface Props {
  readonly action: string;
  readonly verb: string;
  readonly subject: string;
  /** Give this if something else can take the subject's place while the page is open. */
  readonly state?: FormState;
  /** The children say what the action will lead to. */
  readonly children: Child;
}

/** Use it for what cannot be undone, so that one stray tap does not do it. A popover needs no script. */
export function ConfirmButton({ action, verb, subject, state, children }: Props): JSX.Element | null {
  if (useLevel() === 'viewer') return null;
  const id = `confirm${action.replaceAll('/', '-')}`;
  return (
    <>
      <button type="button" class="danger" popovertarget={id} aria-label={`${verb} ${subject}`}>
        {verb}
      </button>
      <div id={id} class="card confirm" popover="auto" role="dialog" aria-labelledby={`${id}-title`}>
        <p id={`${id}-title`} class="heading">
          {verb} <bdi>“{subject}”</bdi>?
        </p>
        <p>{children}</p>
        <SessionForm action={action} class="actions">
          {state && <VersionField state={state} />}
          <button type="button" popovertarget={id} popovertargetaction="hide">
            Cancel
          </button>
          <button type="submit" class="danger">
            Yes, {verb.toLowerCase()}
          </button>
        </SessionForm>
      </div>
    </>
  );
}
