// These pages list agent tokens, create one, and show a new token once.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { EXPIRED_TOKEN_DAYS, type ExpiredToken } from '../../../admin/grant-listings.js';
import type { Site } from '../../../http/site.js';
import { plural } from '../../../platform/text.js';
import { NotForViewers, UserBadge } from '../../components/current-user.js';
import { SessionForm } from '../../components/session-form.js';
import { Snippet } from '../../components/snippet.js';
import { RelativeTime } from '../../components/time.js';
import type { ListView } from '../../components/tool-picker/extras.js';
import { GrantCard, GrantPaging } from '../clients/grant-card.js';
import type { GrantList } from '../clients/shown-grants.js';
import type { Draft } from '../clients/terms.js';
import { TermsFields } from '../clients/terms-fields.js';
import { ConnectGuides } from './connect-guides.js';

/** The lifetimes are in days. */
export const LIFETIMES: readonly string[] = ['1', '7', '30', '90', '365', 'never'];

export function AgentsPage({
  list,
  expired,
  now,
}: {
  list: GrantList;
  expired: readonly ExpiredToken[];
  now: number;
}): JSX.Element {
  return (
    <>
      <h1>AI agents</h1>
      <p class="lead">
        An agent token gives access to a script, a CI job or any agent that cannot sign in with a browser.
      </p>
      <NotForViewers>
        <div class="actions">
          <a class="button primary" href="/dashboard/agents/new">
            New agent token
          </a>
        </div>
      </NotForViewers>
      {list.grants.length === 0 && list.isNewest && (
        <p class="empty">{expired.length > 0 ? 'No agent token is active.' : 'No agent tokens yet.'}</p>
      )}
      {list.grants.map((grant) => (
        <GrantCard grant={grant} now={now} section="agents" />
      ))}
      <GrantPaging list={list} path="/dashboard/agents" />
      {list.isNewest && expired.length > 0 && <ExpiredTokens tokens={expired} now={now} />}
      <NotForViewers>
        <p id="connect" class="muted">
          An app that can open a browser needs no token. <a href="/dashboard/connect">Connect it</a> instead.
        </p>
      </NotForViewers>
    </>
  );
}

function ExpiredTokens({ tokens, now }: { tokens: readonly ExpiredToken[]; now: number }): JSX.Element {
  return (
    <section class="card" aria-labelledby="expired">
      <h2 id="expired">Expired in the last {EXPIRED_TOKEN_DAYS} days</h2>
      <p class="muted">These tokens are refused. An agent that still uses one needs a new token.</p>
      {tokens.map(({ name, userID, expiredAt }) => (
        <div class="item">
          <b>{name}</b>
          <UserBadge userID={userID} />
          <small>
            Expired <RelativeTime at={expiredAt} now={now} />
          </small>
        </div>
      ))}
    </section>
  );
}

export interface AgentDraft extends Draft {
  readonly name: string;
  readonly lifetime: string;
}

export function NewAgentPage({
  draft,
  view,
  isCapped,
}: {
  draft: AgentDraft;
  view: ListView;
  isCapped: boolean;
}): JSX.Element {
  return (
    <div class="editor">
      <a class="back" href="/dashboard/agents">
        ← AI agents
      </a>
      <h1>New agent token</h1>
      <SessionForm action="/dashboard/agents/new">
        <section class="card pair">
          <div>
            <label class="field">
              Name
              <input
                type="text"
                name="name"
                value={draft.name}
                maxlength={64}
                autocomplete="off"
                autocapitalize="none"
                aria-describedby="name-hint"
                required
              />
            </label>
            <small id="name-hint">
              Use letters, digits, “_” and “-”. You cannot reuse an earlier token’s name.
            </small>
          </div>
          <label class="field">
            Expires
            <select name="lifetime">
              {LIFETIMES.map((days) => (
                <option value={days} selected={days === draft.lifetime}>
                  {days === 'never' ? 'Never' : `In ${plural(Number(days), 'day')}`}
                </option>
              ))}
            </select>
          </label>
        </section>
        <TermsFields draft={draft} view={view} isCapped={isCapped} />
        <div class="actions">
          <button type="submit" class="primary">
            Create the token
          </button>
        </div>
      </SessionForm>
    </div>
  );
}

export function TokenPage({ site, name, token }: { site: Site; name: string; token: string }): JSX.Element {
  return (
    <>
      <h1>The token for {name}</h1>
      <p class="lead">
        Anyone who has this token gets this agent’s access. If you lose it, revoke it and create another.
      </p>
      <section class="card">
        <Snippet subject="the token" text={token} />
        <p class="muted">
          Send it to <code>{site.audience}</code> in the header <code>Authorization: Bearer TOKEN</code>.
        </p>
      </section>
      <h2>Give it to an agent</h2>
      <ConnectGuides site={site} token={token} />
      <div class="actions">
        <a class="button" href="/dashboard/agents">
          Done
        </a>
      </div>
    </>
  );
}
