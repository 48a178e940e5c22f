// This card on the Account page links and unlinks the user's account at the identity provider.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { User } from '../../../access/users/user.js';
import { OWNER_ID } from '../../../store/tables.js';
import { ConfirmButton } from '../../../web/components/confirm-button.js';
import { SessionForm } from '../../../web/components/session-form.js';
import type { FormState } from '../../../web/components/stale-form.js';
import { RelativeTime } from '../../../web/components/time.js';
import type { Link } from '../accounts.js';

interface Props {
  readonly provider: string;
  readonly link: Link | undefined;
  readonly user: User;
  readonly now: number;
}

export function toLinkState({ subject, linkedAt }: Link): FormState {
  return { Account: `${subject} ${linkedAt}` };
}

export function SSOCard({ provider, link, user, now }: Props): JSX.Element {
  const isViewer = user.level === 'viewer';
  return (
    <section class="card">
      <h2>Single sign-on</h2>
      <p class="muted">
        Sign in {!isViewer && 'and approve apps '}with your account at {provider}.
      </p>
      {link ? (
        <div class="row item">
          <div>
            <b>
              <bdi>{user.email ?? link.subject}</bdi>
            </b>
            <small>
              Linked <RelativeTime at={link.linkedAt} now={now} />
            </small>
          </div>
          <ConfirmButton
            action="/dashboard/account/sso/unlink"
            verb="Unlink"
            subject={provider}
            state={toLinkState(link)}
          >
            It will no longer sign you in, and you lose the groups and the admin level that it gave you. You
            will need a passkey or a link from an admin to get back in.
            {user.id !== OWNER_ID && ' Unless you link an account again, your access will be suspended.'}
          </ConfirmButton>
        </div>
      ) : (
        <>
          <p class="empty">
            No account is linked.
            {isViewer &&
              ` A viewer cannot link one, so ${provider} would sign you in as a new user. Ask an admin for a sign-in link.`}
          </p>
          <SessionForm action="/dashboard/account/sso" class="actions">
            <button type="submit">Link {provider}</button>
          </SessionForm>
        </>
      )}
    </section>
  );
}
