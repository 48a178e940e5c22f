// These pages list the grants in force, and edit one.

import type { JSX } from 'hono/jsx/jsx-runtime';
import { formatRule } from '../../../access/grants/rules.js';
import { AllowanceList } from '../../components/allowance-list.js';
import { NotForViewers, UserBadge } from '../../components/current-user.js';
import { CutRules } from '../../components/rule-list.js';
import { SessionForm } from '../../components/session-form.js';
import { type FormState, StaleNotice, VersionField } from '../../components/stale-form.js';
import type { ListView } from '../../components/tool-picker/extras.js';
import type { FormRefusal } from '../../notice.js';
import { GrantCard, GrantOrigin, GrantPaging, RevokeButton } from './grant-card.js';
import type { GrantList, ShownGrant } from './shown-grants.js';
import type { Draft, Terms } from './terms.js';
import { TermsFields } from './terms-fields.js';

interface ListProps {
  readonly list: GrantList;
  readonly tryOuts: readonly ShownGrant[];
  readonly now: number;
}

export function ClientsPage({ list, tryOuts, now }: ListProps): JSX.Element {
  return (
    <>
      <h1>Clients</h1>
      <p class="lead">Every app and agent that has access, and what each may use.</p>
      {list.grants.length === 0 && list.isNewest && (
        <p class="empty">
          No client has access yet.{' '}
          <NotForViewers>
            <a href="/dashboard/connect">Connect one</a>.
          </NotForViewers>
        </p>
      )}
      {list.grants.map((grant) => (
        <GrantCard grant={grant} now={now} section="clients" />
      ))}
      {tryOuts.map((grant) => (
        <article class="card grant">
          <div>
            <h2>
              <bdi>{grant.title}</bdi>
              <UserBadge userID={grant.userId} />
            </h2>
            <GrantOrigin grant={grant} now={now} />
          </div>
          <AllowanceList allowances={grant.allowances} now={now} />
        </article>
      ))}
      <GrantPaging list={list} path="/dashboard/clients" />
    </>
  );
}

interface GrantDraft extends Draft {
  readonly label: string;
  readonly verifyOnDevice: boolean;
}

/** Describes all that the grant's form overwrites. */
export function toGrantState({
  terms,
  label,
  verifyOnDevice,
  automaticAsks,
}: {
  terms: Terms;
  label: string | null;
  verifyOnDevice: boolean | number;
  automaticAsks?: string | undefined;
}): FormState {
  return {
    Label: label ?? '',
    'May use': terms.rules.map(formatRule).sort().join('\n'),
    'Search mode': terms.search ? 'on' : 'off',
    'Ask me first': terms.askRules.map(formatRule).sort().join('\n'),
    'Also asked': automaticAsks ?? '',
    'Device key': verifyOnDevice ? 'yes' : 'no',
    'Calls a minute': String(terms.callsPerMinute ?? ''),
  };
}

interface Props {
  readonly refusal: FormRefusal;
  readonly grant: ShownGrant;
  readonly draft: GrantDraft;
  readonly view: ListView;
  readonly hasDevices: boolean;
  readonly now: number;
}

export function GrantPage({ grant, draft, refusal, view, hasDevices, now }: Props): JSX.Element {
  return (
    <div class="editor">
      <a class="back" href="/dashboard/clients">
        ← All clients
      </a>
      <div class="row title">
        <div>
          <h1>
            <bdi>{grant.title}</bdi>
            <UserBadge userID={grant.userId} />
          </h1>
          <GrantOrigin grant={grant} now={now} />
        </div>
        <RevokeButton grant={grant} section="clients" />
      </div>
      <StaleNotice stale={refusal.stale} />
      {grant.automaticAsks && (
        <p class="notice">
          {grant.automaticAsks}. Saving this page ends that, so first add the ask rules that you want for
          those servers.
        </p>
      )}
      <CutRules rules={grant.cutRules} ceiling="The user’s ceiling" />
      <AllowanceList allowances={grant.allowances} now={now} />
      <SessionForm action={`/dashboard/clients/${grant.id}`}>
        <VersionField state={toGrantState(grant)} typed={refusal.typed} />
        <section class="card">
          <label class="field">
            Label
            <input
              type="text"
              name="label"
              value={draft.label}
              maxlength={64}
              placeholder="Your own name for it"
              autocomplete="off"
            />
          </label>
        </section>
        {grant.kind === 'local' && (
          <p class="notice">
            Ask rules and the limit also apply to later runs. All else lasts for this run: the next may use
            what <code>--allow</code> says in the client’s config.
          </p>
        )}
        <TermsFields draft={draft} view={view} isCapped={grant.ceilings.length > 0}>
          <label class="tick">
            <input type="checkbox" name="verifyOnDevice" checked={draft.verifyOnDevice} />
            <span>
              Let me approve its calls with a device key
              <small>
                This trusts the client to show you the call truthfully.
                {!hasDevices && ' You have no device key yet; add one under Account.'}
              </small>
            </span>
          </label>
        </TermsFields>
        <p class="muted">
          A change applies from the client’s next request. Some clients keep their old tool list until you
          refresh it or connect again.
        </p>
        <div class="actions">
          <button type="submit" class="primary">
            Save changes
          </button>
        </div>
      </SessionForm>
    </div>
  );
}
