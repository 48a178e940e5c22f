// These components show grants in the lists of clients and of agents.

import type { JSX } from 'hono/jsx/jsx-runtime';
import { match } from 'ts-pattern';
import { describeDestination } from '../../../auth/oauth/sign-ins.js';
import { plural } from '../../../platform/text.js';
import { describeAsks, describeConfinements, describeReach } from '../../access-summary.js';
import { CLIENT_TOOL_LIMIT, formatContext } from '../../browser/shared.js';
import { abridge } from '../../components/abridge.js';
import { AllowanceList } from '../../components/allowance-list.js';
import { ConfirmButton } from '../../components/confirm-button.js';
import { NotForViewers, UserBadge } from '../../components/current-user.js';
import { CutRules, Rules } from '../../components/rule-list.js';
import { RelativeTime } from '../../components/time.js';
import { costOfServers, SEARCH_COST } from '../../components/tool-picker/cost.js';
import type { GrantList, ShownGrant } from './shown-grants.js';

interface Props {
  readonly grant: ShownGrant;
  readonly now: number;
  /** A revocation returns to this list. */
  readonly section: 'clients' | 'agents';
}

export function GrantCard({ grant, now, section }: Props): JSX.Element {
  const { id, title, terms, lastUsedAt, expiresAt } = grant;
  return (
    <article class="card grant">
      <div>
        <h2>
          <bdi>{title}</bdi>
          <UserBadge userID={grant.userId} />
          {!grant.isActive && <span class="badge">inactive</span>}
        </h2>
        <GrantOrigin grant={grant} now={now} />
      </div>
      <dl class="facts">
        <dt>Access</dt>
        <dd>
          <GrantAccess grant={grant} />
        </dd>
        <dt>Last used</dt>
        <dd>{lastUsedAt === null ? 'Never' : <RelativeTime at={lastUsedAt} now={now} />}</dd>
        <Listing grant={grant} />
        {terms.callsPerMinute !== null && (
          <>
            <dt>Limit</dt>
            <dd>{plural(terms.callsPerMinute, 'call')} a minute</dd>
          </>
        )}
        {expiresAt !== null && (
          <>
            <dt>Expires</dt>
            <dd>
              <RelativeTime at={expiresAt} now={now} />
            </dd>
          </>
        )}
      </dl>
      <NotForViewers>
        <div class="actions">
          <a class="button" href={`/dashboard/clients/${id}`} aria-label={`Edit ${title}`}>
            Edit
          </a>
          <RevokeButton grant={grant} section={section} />
        </div>
      </NotForViewers>
      <AllowanceList allowances={grant.allowances} now={now} />
    </article>
  );
}

/** Says what the grant can do now. A rule that a ceiling cuts back is shown only as that. */
function GrantAccess({ grant }: { grant: ShownGrant }): JSX.Element {
  const { reach, terms, cutRules, automaticAsks } = grant;
  const rules = terms.rules.filter((rule) => !cutRules.includes(rule));
  const asks = describeAsks(reach, grant.restrictions) || (reach.length > 0 && 'Nothing asks first.');
  return (
    <>
      {grant.isActive
        ? `${describeReach(reach)} ${asks || ''} ${describeConfinements(reach)}`
        : 'Can use no tools now.'}
      {rules.length > 0 && (
        <small>
          Rules: <Rules rules={rules} />
        </small>
      )}
      <CutRules rules={cutRules} ceiling="The user’s ceiling" />
      {terms.askRules.length > 0 && (
        <small>
          Ask rules: <Rules rules={terms.askRules} />
        </small>
      )}
      {automaticAsks && <small class="caution">{automaticAsks}. Edit its ask rules to end this.</small>}
    </>
  );
}

export function RevokeButton({ grant, section }: Omit<Props, 'now'>): JSX.Element {
  return (
    <ConfirmButton action={`/dashboard/${section}/${grant.id}/revoke`} verb="Revoke" subject={grant.title}>
      Its access ends at once, and so do its open calls. This cannot be undone.
    </ConfirmButton>
  );
}

export function GrantOrigin({ grant, now }: Omit<Props, 'section'>): JSX.Element {
  const origin = match(grant.kind)
    .with('oauth', () => `Returns to ${describeDestination(grant.redirectUri ?? '')} · approved`)
    .with('agent', () => 'Agent token · created')
    .with('local', () => 'Local client · started')
    .with('dashboard', () => 'The try-out form · created')
    .exhaustive();
  return (
    <small>
      {grant.label !== null && (
        <>
          <bdi>“{abridge(grant.name, 64)}”</bdi> ·{' '}
        </>
      )}
      {origin} <RelativeTime at={grant.createdAt} now={now} />
      {grant.path !== null && ` · only at /mcp/${abridge(grant.path, 64)}`}
      {!grant.isActive && '. It was given for another public URL or command line, and is refused now.'}
    </small>
  );
}

function Listing({ grant: { terms, reach } }: { grant: ShownGrant }): JSX.Element | null {
  const cost = costOfServers(reach);
  if (!terms.search && cost.tools === 0) return null;
  return (
    <>
      <dt>Sees</dt>
      <dd>
        {terms.search ? 'Search mode' : 'The whole list'}, ~
        {formatContext((terms.search ? SEARCH_COST : cost).tokens)}
        {!terms.search && cost.tools > CLIENT_TOOL_LIMIT && (
          <small class="caution">
            Some clients take only {CLIENT_TOOL_LIMIT} tools. Edit it to turn on search mode.
          </small>
        )}
      </dd>
    </>
  );
}

export function GrantPaging({ list, path }: { list: GrantList; path: string }): JSX.Element | null {
  const { isNewest, olderThan } = list;
  if (isNewest && olderThan === undefined) return null;
  return (
    <>
      {list.grants.length === 0 && <p class="empty">There are no older ones.</p>}
      <nav class="actions" aria-label="Pages of the list">
        {!isNewest && (
          <a class="button" href={path}>
            Newest
          </a>
        )}
        {olderThan !== undefined && (
          <a class="button" href={`${path}?${new URLSearchParams({ before: olderThan })}`}>
            Older
          </a>
        )}
      </nav>
    </>
  );
}
