// These pages edit one user, and show a sign-in link that was made for them.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Rule } from '../../../access/grants/rules.js';
import { explainSuspension } from '../../../access/users/suspension.js';
import type { User } from '../../../access/users/user.js';
import type { Site } from '../../../http/site.js';
import { ConfirmButton } from '../../components/confirm-button.js';
import { CutRules } from '../../components/rule-list.js';
import { SessionForm } from '../../components/session-form.js';
import { Snippet } from '../../components/snippet.js';
import { VersionField } from '../../components/stale-form.js';
import type { UserWarnings } from '../../page-parts.js';
import { CeilingFields, type CeilingForm } from './ceiling-fields.js';
import { linkToUser, toUserState, USERS_PATH, UserFields, writeUser } from './user-fields.js';

interface Props extends CeilingForm {
  readonly user: User;
  /** This says what the user's clients can be given now. */
  readonly reach: string;
  /** Their groups' ceilings take something away from these rules of their own. */
  readonly cutRules: readonly Rule[];
  readonly isBoundByGroups: boolean;
  /** This says why this admin can neither demote nor remove the user, if they cannot. */
  readonly protection: string | undefined;
  readonly mayLink: boolean;
  readonly warnings: UserWarnings;
}

export function UserPage({
  user,
  reach,
  cutRules,
  isBoundByGroups,
  protection,
  mayLink,
  warnings,
  ...form
}: Props): JSX.Element {
  const { id, email } = user;
  const { typed } = form;
  const path = linkToUser(id);
  return (
    <div class="editor">
      <a class="back" href={USERS_PATH}>
        ← Users
      </a>
      <h1>{id}</h1>
      <p class="lead entry">
        {email && `${email} · `}
        {reach} <a href={`/dashboard/activity?${new URLSearchParams({ user: id })}`}>See their activity</a>
        <CutRules rules={cutRules} ceiling="The ceiling of their groups" />
      </p>
      {user.suspension && <p class="notice">{explainSuspension(id, user.suspension)}</p>}
      {warnings.now && <p class="notice">{warnings.now}</p>}
      <SessionForm action={path} class="card">
        <VersionField state={toUserState(user)} typed={typed} />
        <UserFields values={typed ?? writeUser(user)} levelIsFixed={protection} />
        <CeilingFields
          {...form}
          ceiling={user.ceiling}
          legend="Own ceiling"
          note={
            isBoundByGroups
              ? 'Only what their groups’ ceilings cover is offered. With “Not set”, they have all of that.'
              : 'With “Not set”, an admin can use everything, and a member only what their groups give.'
          }
        />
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
