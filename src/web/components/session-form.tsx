// This is the form that a signed-in user posts.
import { type Child, useContext } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { SessionUser } from '../../auth/login/sessions.js';
import type { Site } from '../../http/site.js';
import { createID, digest } from '../../platform/secrets.js';
import { FORM_ID_FIELD, KEY_FIELD } from '../browser/shared.js';
import { SessionContext } from './current-user.js';

interface Props {
  readonly action: string;
  readonly id?: string;
  readonly class?: string;
  readonly children: Child;
}

/** A viewer gets no form that would be refused. */
export function SessionForm({ children, ...attributes }: Props): JSX.Element | null {
  const session = useContext(SessionContext);
  if (!session || (session.user.level === 'viewer' && attributes.action !== '/dashboard/sign-out'))
    return null;
  return (
    <form method="post" {...attributes}>
      <KeyField />
      <input type="hidden" name={FORM_ID_FIELD} value={toFormPrefix(session) + createID(16)} />
      {children}
    </form>
  );
}

/** On loopback, the pages' script fills in the session's key. */
export function KeyField(): JSX.Element {
  return <input type="hidden" name={KEY_FIELD} value="" />;
}

/** Whether the form with this id was shown in this session. */
export function isFormOf(session: SessionUser, formID: string): boolean {
  return formID.startsWith(toFormPrefix(session));
}

function toFormPrefix({ cookieHash }: SessionUser): string {
  return `${digest(cookieHash).slice(0, 12)}.`;
}

export function NeedsScript({ site }: { site: Site }): JSX.Element {
  return (
    <>
      {site.isLoopback && (
        <noscript>
          <p class="notice">On a local address, the dashboard needs JavaScript.</p>
        </noscript>
      )}
    </>
  );
}
