// These fields edit a user's level and groups.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { LEVELS, type Level, type User } from '../../../access/users/user.js';
import type { UserEdit } from '../../../access/users/user-changes.js';
import type { ServerSummary } from '../../../gateway/catalog/server-catalog.js';
import { OperatorError } from '../../../platform/operator-error.js';
import type { FormState } from '../../components/stale-form.js';
import { readCeiling, writeCeiling } from './ceiling-fields.js';

export const USERS_PATH = '/dashboard/users';

const MEANINGS: Readonly<Record<Level, string>> = {
  admin: 'Sees and changes everything.',
  member: 'Has their own clients, tokens, webhooks and activity.',
  viewer: 'Sees most pages, and changes nothing.',
};

export function linkToUser(id: string): string {
  return `${USERS_PATH}/${encodeURIComponent(id)}`;
}

export function writeUser({ level, groups }: User): URLSearchParams {
  return new URLSearchParams({ level, groups: groups.join('\n') });
}

/** Describes a user as their form shows them, with an edit if one is given. */
export function toUserState(user: User, edit: UserEdit = {}): FormState {
  const { level = user.level, groups = user.groups, ceiling = user.ceiling } = edit;
  return { Level: level, Groups: groups.join('\n'), 'Own ceiling': writeCeiling(ceiling ?? undefined) };
}

/** A field that the form lacks is left as it is. Throws an OperatorError that says what to correct. */
export function readUser(form: URLSearchParams, servers: readonly ServerSummary[], before?: User): UserEdit {
  const level = LEVELS.find((known) => known === form.get('level'));
  if (!level && form.has('level')) throw new OperatorError(`choose a level: ${LEVELS.join(', ')}`);
  const groups = form.get('groups')?.split('\n');
  return {
    level,
    groups: groups?.map((group) => group.trim()).filter((group) => group !== ''),
    ceiling: readCeiling(form, servers, before?.ceiling),
  };
}

interface Props {
  readonly values: URLSearchParams;
  /** This says why the level cannot be changed, if it cannot. */
  readonly levelIsFixed?: string | undefined;
}

export function UserFields({ values, levelIsFixed }: Props): JSX.Element {
  return (
    <>
      {levelIsFixed ? (
        <p>{levelIsFixed}</p>
      ) : (
        <fieldset class="levels">
          <legend>Level</legend>
          <div class="options">
            {LEVELS.map((level) => (
              <label>
                <input
                  type="radio"
                  name="level"
                  value={level}
                  checked={level === (values.get('level') ?? 'member')}
                />
                <span>
                  {level}
                  <small>{MEANINGS[level]}</small>
                </span>
              </label>
            ))}
          </div>
        </fieldset>
      )}
      <label class="field">
        Groups
        <textarea
          name="groups"
          rows={2}
          autocapitalize="none"
          spellcheck={false}
          aria-describedby="groups-hint"
        >
          {values.get('groups')}
        </textarea>
      </label>
      <small id="groups-hint">
        Write one group on each line. Single sign-on may replace these at each sign-in.
      </small>
    </>
  );
}
