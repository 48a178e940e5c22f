// These pages show one tunnel, and show a new token once.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Site } from '../../../http/site.js';
import { plural } from '../../../platform/text.js';
import { abridge } from '../../../web/components/abridge.js';
import { ConfirmButton } from '../../../web/components/confirm-button.js';
import { ForAdmins } from '../../../web/components/current-user.js';
import { SessionForm } from '../../../web/components/session-form.js';
import { Snippet } from '../../../web/components/snippet.js';
import { RelativeTime } from '../../../web/components/time.js';
import { linkToServer } from '../../../web/pages/servers/list-page.js';
import { writeConnectLine } from '../descriptions.js';
import { TunnelBadge } from './list-page.js';
import { linkToTunnel, type ShownTunnel, TUNNELS_PATH } from './shown-tunnels.js';

export function TunnelDetail({ tunnel, now }: { tunnel: ShownTunnel; now: number }): JSX.Element {
  const { name, cause, oldTokensEndAt } = tunnel;
  const path = linkToTunnel(name);
  return (
    <div class="editor">
      <a class="back" href={TUNNELS_PATH}>
        ← Tunnels
      </a>
      <h1>
        {name} <TunnelBadge tunnel={tunnel} />
      </h1>
      <ForAdmins>{cause && <p class="notice">{abridge(cause, 2000)}</p>}</ForAdmins>
      <div class="card">
        <dl class="facts">
          <dt>Server</dt>
          <dd>
            <a href={linkToServer(name)}>{plural(tunnel.tools, 'tool')} and its connection</a>
          </dd>
          <dt>Created</dt>
          <dd>
            <RelativeTime at={tunnel.createdAt} now={now} />
          </dd>
          <dt>Token</dt>
          <dd>
            {tunnel.tokenIssuedAt === null ? (
              'None'
            ) : (
              <>
                Issued <RelativeTime at={tunnel.tokenIssuedAt} now={now} />
              </>
            )}
          </dd>
          {oldTokensEndAt !== undefined && (
            <>
              <dt>Old token</dt>
              <dd>
                Ends when the new one is first used, or <RelativeTime at={oldTokensEndAt} now={now} />
              </dd>
            </>
          )}
        </dl>
      </div>
      <ForAdmins>
        <section class="card" aria-labelledby="rotate">
          <h2 id="rotate">Rotate its token</h2>
          <p>You get a new one. The old ones work until it is first used, and at most 24 hours.</p>
          <SessionForm action={`${path}/rotate`}>
            <label class="tick">
              <input type="checkbox" name="now" />
              <span>
                End the old ones now
                <small>For a token that has leaked. The server is cut off until it has the new one.</small>
              </span>
            </label>
            <div class="actions">
              <button type="submit">Rotate the token</button>
            </div>
          </SessionForm>
        </section>
        <section class="card" aria-labelledby="revoke">
          <h2 id="revoke">Revoke the tunnel</h2>
          <p>This deletes the server, with its tokens, its pins and its rules in every grant.</p>
          <div class="actions">
            <ConfirmButton action={`${path}/revoke`} verb="Revoke" subject={name}>
              Its connection closes at once, and clients lose its tools. This cannot be undone.
            </ConfirmButton>
          </div>
        </section>
      </ForAdmins>
    </div>
  );
}

export function TunnelTokenPage({
  site,
  name,
  token,
}: {
  site: Site;
  name: string;
  token: string;
}): JSX.Element {
  return (
    <>
      <h1>The token for {name}</h1>
      <p class="lead">
        Whoever has it can serve as this server, and can do nothing else here. If you lose it, rotate it.
      </p>
      <div class="card">
        <Snippet subject="the token" text={token} />
      </div>
      <h2>Connect a server</h2>
      <div class="card">
        <p class="muted">
          Run this where the server is, with its own command in place of <code>COMMAND</code>:
        </p>
        <Snippet subject="the command" text={writeConnectLine(site.origin, token)} />
        {site.isLoopback && (
          <p class="notice">
            Another machine cannot reach {site.origin}. For that, give the gateway a public https URL with{' '}
            <code>publicUrl</code>.
          </p>
        )}
      </div>
      <span id="copied" class="unseen" role="status" />
      <div class="actions">
        <a class="button" href={linkToTunnel(name)}>
          Done
        </a>
      </div>
    </>
  );
}
