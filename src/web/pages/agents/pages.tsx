// These pages list agent tokens, create one, and show a new token once.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Site } from '../../../http/site.js';
import { plural } from '../../../platform/text.js';
import { NotForViewers } from '../../components/current-user.js';
import { SessionForm } from '../../components/session-form.js';
import { Snippet } from '../../components/snippet.js';
import type { ListView } from '../../components/tool-picker/extras.js';
import { GrantCard, GrantPaging } from '../clients/grant-card.js';
import type { GrantList } from '../clients/shown-grants.js';
import type { Draft } from '../clients/terms.js';
import { TermsFields } from '../clients/terms-fields.js';
import { ConnectGuides } from './connect-guides.js';

/** The lifetimes are in days. */
export const LIFETIMES: readonly string[] = ['1', '7', '30', '90', '365', 'never'];

export function AgentsPage({ site, list, now }: { site: Site; list: GrantList; now: number }): JSX.Element {
  return (
    <>
      <h1>AI agents</h1>
      <p class="lead">
        An agent token is for a script, a CI job or any agent that cannot open a browser. Each comes with
        snippets to paste.
      </p>
      <NotForViewers>
        <div class="actions">
          <a class="button primary" href="/dashboard/agents/new">
            New agent token
          </a>
        </div>
      </NotForViewers>
      {list.grants.length === 0 && list.isNewest && <p class="empty">No agent tokens yet.</p>}
      {list.grants.map((grant) => (
        <GrantCard grant={grant} now={now} section="agents" />
      ))}
      <GrantPaging list={list} path="/dashboard/agents" />
      <NotForViewers>
        <h2 id="connect">Connect an app without a token</h2>
        <p class="lead">It opens a browser, where you choose what it may use.</p>
        <ConnectGuides site={site} />
      </NotForViewers>
    </>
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
            <small id="name-hint">Letters, digits, “_” and “-”. A name is never used twice.</small>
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
        Whoever has it has this agent’s access. If you lose it, revoke it and create another.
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
