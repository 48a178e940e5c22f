// The Users page lists users and groups.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Ceilings } from '../../../access/grants/grant.js';
import { explainSuspension } from '../../../access/users/suspension.js';
import type { User } from '../../../access/users/user.js';
import type { CountedGroup } from '../../../admin/groups.js';
import { plural } from '../../../platform/text.js';
import { ForAdmins } from '../../components/current-user.js';
import { type Page, Paging } from '../../components/paging.js';
import { Rules } from '../../components/rule-list.js';
import { SessionForm } from '../../components/session-form.js';
import { GROUPS_PATH, linkToGroup } from './group-page.js';
import { linkToUser, USERS_PATH, UserFields } from './user-fields.js';

interface Props {
  readonly users: Page<User>;
  readonly userCount: number;
  readonly groups: Page<CountedGroup>;
  /** If the form for a new user was refused, this is what was posted. */
  readonly typed: URLSearchParams | undefined;
  describeCeilings(ceilings: Ceilings): string;
}

export function UsersPage({ users, userCount, groups, typed, describeCeilings }: Props): JSX.Element {
  return (
    <>
      <h1>Users</h1>
      <p class="lead">
        Who may sign in, and the most that their clients and tokens can use. That limit is their ceiling, and
        a change to it applies at once.
      </p>
      <section class="card" aria-labelledby="users">
        <h2 id="users">{plural(userCount, 'user')}</h2>
        {users.items.map((user) => (
          <UserRow user={user} reach={describeCeilings(user.ceilings)} />
        ))}
        <Paging page={users} path={USERS_PATH} />
        <ForAdmins>
          <NewUserForm typed={typed} />
        </ForAdmins>
      </section>
      <section class="card" aria-labelledby="groups">
        <h2 id="groups">Groups</h2>
        <p class="muted">
          A member can use what any of their groups’ ceilings covers, within their own ceiling. With no
          ceiling at all they can use nothing. Groups do not limit an admin.
        </p>
        {groups.items.map(({ name, ceiling, userCount }) => (
          <div class="row item entry">
            <div>
              <b>
                <bdi>{name}</bdi>
              </b>
              <small>
                {plural(userCount, 'user')} · {ceiling ? describeCeilings([ceiling]) : 'No ceiling is set.'}{' '}
                <Rules rules={ceiling ?? []} />
              </small>
            </div>
            <ForAdmins>
              <a class="button" href={linkToGroup(name)} aria-label={`Edit the group ${name}`}>
                Edit
              </a>
            </ForAdmins>
          </div>
        ))}
        <Paging page={groups} path={USERS_PATH} parameter="groups" label="Pages of the groups" />
        <ForAdmins>
          <details class="item">
            <summary>Give another group a ceiling</summary>
            <form class="inline" action={GROUPS_PATH}>
              <label class="field">
                Group
                <input type="text" name="group" maxlength={256} autocomplete="off" required />
              </label>
              <button type="submit">Choose its ceiling</button>
            </form>
          </details>
        </ForAdmins>
      </section>
    </>
  );
}

function UserRow({ user, reach }: { user: User; reach: string }): JSX.Element {
  const { id, level, email, groups, suspension } = user;
  const facts = [email, groups.length > 0 && `in ${groups.join(', ')}`].filter(Boolean);
  return (
    <div class="row item entry">
      <div>
        <b>{id}</b> <span class={`badge ${level === 'admin' ? 'good' : 'plain'}`}>{level}</span>
        {suspension && <span class="badge bad">suspended</span>}
        {suspension && <small>{explainSuspension(id, suspension)}</small>}
        {facts.length > 0 && (
          <small>
            <bdi>{facts.join(' · ')}</bdi>
          </small>
        )}
        <small>{reach}</small>
      </div>
      <ForAdmins>
        <a class="button" href={linkToUser(id)} aria-label={`Edit ${id}`}>
          Edit
        </a>
      </ForAdmins>
    </div>
  );
}

function NewUserForm({ typed }: { typed: URLSearchParams | undefined }): JSX.Element {
  return (
    <details class="item" open={typed !== undefined}>
      <summary>Add a user</summary>
      <SessionForm action={USERS_PATH}>
        <label class="field narrow">
          Name
          <input
            type="text"
            name="name"
            value={typed?.get('name') ?? ''}
            maxlength={64}
            autocomplete="off"
            autocapitalize="none"
            aria-describedby="name-hint"
            required
          />
        </label>
        <small id="name-hint">
          Lower-case letters, digits, “.”, “_” and “-”. A name is never used twice.
        </small>
        <UserFields values={typed ?? new URLSearchParams()} />
        <div class="actions">
          <button type="submit" class="primary">
            Add the user
          </button>
        </div>
      </SessionForm>
    </details>
  );
}
