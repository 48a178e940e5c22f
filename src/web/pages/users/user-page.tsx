// These pages edit one user, and show a sign-in link that was made for them.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { explainSuspension } from '../../../access/users/suspension.js';
import type { User } from '../../../access/users/user.js';
import type { Site } from '../../../http/site.js';
import { ConfirmButton } from '../../components/confirm-button.js';
import { SessionForm } from '../../components/session-form.js';
import { Snippet } from '../../components/snippet.js';
import { VersionField } from '../../components/stale-form.js';
import type { UserWarnings } from '../../page-parts.js';
import { CeilingSummary } from './ceiling-fields.js';
import { linkToUser, toUserState, USERS_PATH, UserFields, writeUser } from './user-fields.js';

interface Props {
  readonly user: User;
  /** If the form was refused for a mistake, this is what was posted. */
  readonly typed: URLSearchParams | undefined;
  /** This says why this admin can neither demote nor remove the user, if they cannot. */
  readonly protection: string | undefined;
  readonly mayLink: boolean;
  readonly warnings: UserWarnings;
}

export function UserPage({ user, typed, protection, mayLink, warnings }: Props): JSX.Element {
  const { id, email, ceilings } = user;
  const path = linkToUser(id);
  return (
    <div class="editor">
      <a class="back" href={USERS_PATH}>
        ← Users
      </a>
      <h1>{id}</h1>
      <p class="lead entry">
        {email && `${email} · `}Reaches: <CeilingSummary ceilings={ceilings} /> ·{' '}
        <a href={`/dashboard/activity?${new URLSearchParams({ user: id })}`}>Activity</a>
      </p>
      {user.suspension && <p class="notice">{explainSuspension(id, user.suspension)}</p>}
      {warnings.now && <p class="notice">{warnings.now}</p>}
      <SessionForm action={path} class="card">
        <VersionField state={toUserState(user)} typed={typed} />
        <UserFields values={typed ?? writeUser(user)} levelIsFixed={protection} />
        <div class="actions">
          <button type="submit" class="primary">
            Save changes
          </button>
        </div>
      </SessionForm>
      {mayLink && (
        <section class="card" aria-labelledby="link">
          <h2 id="link">Sign-in link</h2>
          <p>
            A link signs one browser in as {id}, and must be used within 10 minutes.{' '}
            {user.level === 'viewer'
              ? 'A viewer cannot add a passkey, and needs a new link after 7 days.'
              : 'They can then add a passkey.'}
          </p>
          <SessionForm action={`${path}/link`} class="actions">
            <button type="submit">Make a sign-in link</button>
          </SessionForm>
        </section>
      )}
      {!protection && (
        <section class="card" aria-labelledby="remove">
          <h2 id="remove">Remove the user</h2>
          <p>
            This disconnects their clients, and deletes their agent tokens, passkeys, linked accounts and
            webhooks. Their entries under Activity stay.
          </p>
          {warnings.ifRemoved && <p class="notice">{warnings.ifRemoved}</p>}
          <div class="actions">
            <ConfirmButton action={`${path}/remove`} verb="Remove" subject={id}>
              They are signed out, and their clients lose access at once. This cannot be undone.
            </ConfirmButton>
          </div>
        </section>
      )}
    </div>
  );
}

export function LinkPage({ id, link, site }: { id: string; link: string; site: Site }): JSX.Element {
  return (
    <div class="editor">
      <h1>A sign-in link for {id}</h1>
      <p class="lead">
        Anyone who opens this link can sign in as {id}, so send it only to them. It works once, for 10
        minutes.
      </p>
      <div class="card">
        <Snippet subject="the link" text={link} />
        {site.isLoopback && (
          <small>
            It works only on the gateway’s machine. To use it elsewhere, set <code>publicUrl</code>.
          </small>
        )}
      </div>
      <span id="copied" class="unseen" role="status" />
      <div class="actions">
        <a class="button" href={USERS_PATH}>
          Done
        </a>
      </div>
    </div>
  );
}
