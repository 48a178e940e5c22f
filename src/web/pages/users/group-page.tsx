// This page sets one group's ceiling.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Rule } from '../../../access/grants/rules.js';
import { SessionForm } from '../../components/session-form.js';
import { type FormState, VersionField } from '../../components/stale-form.js';
import { CeilingFields, type CeilingForm, writeCeiling } from './ceiling-fields.js';
import { USERS_PATH } from './user-fields.js';

export const GROUPS_PATH = '/dashboard/groups';

/** The name goes in the query, because one such as ".." cannot be a segment of a path. */
export function linkToGroup(group: string): string {
  return `${GROUPS_PATH}?${new URLSearchParams({ group })}`;
}

export function toGroupState(ceiling: readonly Rule[] | undefined): FormState {
  return { Ceiling: writeCeiling(ceiling) };
}

interface Props extends CeilingForm {
  readonly group: string;
  readonly ceiling: readonly Rule[] | undefined;
}

export function GroupPage({ group, ...form }: Props): JSX.Element {
  return (
    <div class="editor">
      <a class="back" href={USERS_PATH}>
        ← Users
      </a>
      <h1>
        The group <bdi>“{group}”</bdi>
      </h1>
      <p class="lead">Its members can give their clients and tokens what you choose here.</p>
      <SessionForm action={linkToGroup(group)} class="card">
        <VersionField state={toGroupState(form.ceiling)} typed={form.typed} />
        <input type="hidden" name="group" value={group} />
        <CeilingFields
          {...form}
          legend="Ceiling"
          note="With “Not set”, the group gives its members nothing and does not limit them."
        />
        <div class="actions">
          <button type="submit" class="primary">
            Save the ceiling
          </button>
        </div>
      </SessionForm>
    </div>
  );
}
