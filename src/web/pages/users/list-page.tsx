// The Users page lists users and groups.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { EVERYONE, type GroupCeiling } from '../../../access/grants/ceilings.js';
import { explainSuspension } from '../../../access/users/suspension.js';
import type { User } from '../../../access/users/user.js';
import { plural } from '../../../platform/text.js';
import { ForAdmins } from '../../components/current-user.js';
import { Paging, toPage } from '../../components/paging.js';
import { SessionForm } from '../../components/session-form.js';
import { type FormState, VersionField } from '../../components/stale-form.js';
import { CeilingField, CeilingSummary, writeCeiling } from './ceiling-fields.js';
import { linkToUser, USERS_PATH, UserFields } from './user-fields.js';

export const GROUPS_PATH = '/dashboard/groups';

const PER_PAGE = 50;

interface Props {
  readonly users: readonly User[];
  readonly groups: readonly GroupCeiling[];
  readonly page: string | undefined;
  /** If one of the two forms was refused, this is what was posted. */
  readonly typedUser?: URLSearchParams | undefined;
  readonly typedGroup?: URLSearchParams | undefined;
}

export function UsersPage({ users, groups, page: wanted, typedUser, typedGroup }: Props): JSX.Element {
  const page = toPage(users, wanted, PER_PAGE);
  const named = [
    EVERYONE,
    ...groups.map(({ group }) => group),
    ...users.flatMap((user) => user.groups).sort(),
  ];
  const names = [...new Set(named)];
  const typedName = typedGroup?.get('group') ?? undefined;
  return (
    <>
      <h1>Users</h1>
      <p class="lead">
        Who may sign in, and the ceiling that no grant of theirs can exceed. A change holds at once.
      </p>
      <section class="card" aria-labelledby="users">
        <h2 id="users">{plural(users.length, 'user')}</h2>
        {page.items.map((user) => (
          <UserRow user={user} />
        ))}
        <Paging page={page} path={USERS_PATH} />
        <ForAdmins>
          <NewUserForm typed={typedUser} />
        </ForAdmins>
      </section>
      <section class="card" aria-labelledby="groups">
        <h2 id="groups">Groups</h2>
        <p class="muted">
          A member reaches what any of their groups’ ceilings covers, within their own. With no ceiling at all
          they reach nothing. Groups do not bind an admin.
        </p>
        {names.map((name, position) => {
          const ceiling = groups.find(({ group }) => group === name)?.ceiling;
          const count = users.filter((user) => name === EVERYONE || user.groups.includes(name)).length;
          const typed = name === typedName ? typedGroup : undefined;
          return (
            <div class="item entry">
              <b>
                <bdi>{name}</bdi>
              </b>
              <small>
                {plural(count, 'user')} · {ceiling ? <CeilingSummary ceilings={[ceiling]} /> : 'no ceiling'}
              </small>
              <ForAdmins>
                <GroupForm id={`group-${position}`} name={name} text={writeCeiling(ceiling)} typed={typed} />
              </ForAdmins>
            </div>
          );
        })}
        <ForAdmins>
          <div class="item entry">
            <GroupForm
              id="group-new"
              text=""
              typed={names.includes(typedName ?? '') ? undefined : typedGroup}
            />
          </div>
        </ForAdmins>
      </section>
    </>
  );
}

function UserRow({ user: { id, level, email, groups, ceilings, suspension } }: { user: User }): JSX.Element {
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
        <small>
          Reaches: <CeilingSummary ceilings={ceilings} />
        </small>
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

/** Describes a group's form by the text of its ceiling. The form for another group stands for any that has none. */
export function toGroupState(text: string): FormState {
  return { Ceiling: text };
}

interface GroupProps {
  readonly id: string;
  /** The form for a new group has no name yet. */
  readonly name?: string;
  readonly text: string;
  readonly typed: URLSearchParams | undefined;
}

function GroupForm({ id, name, text, typed }: GroupProps): JSX.Element {
  return (
    <details open={typed !== undefined}>
      <summary>
        {name === undefined ? 'Give another group a ceiling' : 'Set the ceiling'}
        {name !== undefined && <span class="unseen"> of {name}</span>}
      </summary>
      <SessionForm action={GROUPS_PATH}>
        <VersionField state={toGroupState(text)} typed={typed} />
        {name === undefined ? (
          <label class="field narrow">
            Group
            <input
              type="text"
              name="group"
              value={typed?.get('group') ?? ''}
              maxlength={256}
              autocomplete="off"
              required
            />
          </label>
        ) : (
          <input type="hidden" name="group" value={name} />
        )}
        <CeilingField
          id={id}
          label="Ceiling"
          text={typed?.get('ceiling') ?? text}
          ifEmpty="If it is empty, the group has no ceiling."
        />
        <div class="actions">
          <button type="submit">Save the ceiling</button>
        </div>
      </SessionForm>
    </details>
  );
}
