// These pages show one tunnel, and show a new token once.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Site } from '../../../http/site.js';
import { plural } from '../../../platform/text.js';
import { abridge } from '../../../web/components/abridge.js';
import { ConfirmButton } from '../../../web/components/confirm-button.js';
import { ForAdmins } from '../../../web/components/current-user.js';
import { LiveHeading } from '../../../web/components/live-heading.js';
import { SessionForm } from '../../../web/components/session-form.js';
import { Snippet } from '../../../web/components/snippet.js';
import { VersionField } from '../../../web/components/stale-form.js';
import { RelativeTime } from '../../../web/components/time.js';
import { linkToServer } from '../../../web/pages/servers/list-page.js';
import { writeConnectLine } from '../descriptions.js';
import { TunnelBadge } from './list-page.js';
import { linkToTunnel, type ShownTunnel, TUNNELS_PATH, toTunnelState } from './shown-tunnels.js';

export function TunnelDetail({
  site,
  tunnel,
  now,
}: {
  site: Site;
  tunnel: ShownTunnel;
  now: number;
}): JSX.Element {
  const { name, cause, oldTokensEndAt } = tunnel;
  const path = linkToTunnel(name);
  return (
    <div class="editor">
      <a class="back" href={TUNNELS_PATH}>
        ← Tunnels
      </a>
      <LiveHeading title={name} source={path}>
        <TunnelBadge tunnel={tunnel} />
      </LiveHeading>
      <div id="cause" data-live="">
        <ForAdmins>
          {cause && (
            <p class="notice">
              Why it is {tunnel.state}: {abridge(cause, 2000)}
            </p>
          )}
        </ForAdmins>
      </div>
      <div id="facts" class="card" data-live="">
        <dl class="facts">
          <dt>Server</dt>
          <dd>
            <a href={linkToServer(name)}>See its status and {plural(tunnel.tools, 'tool')}</a>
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
        <ConnectCard site={site} />
        <section class="card" aria-labelledby="rotate">
          <h2 id="rotate">Rotate its token</h2>
          <p>
            You get a new token. The old one works until the new one is first used, and for 24 hours at most.
          </p>
          <SessionForm action={`${path}/rotate`}>
            <VersionField state={toTunnelState(tunnel)} />
            <label class="tick">
              <input type="checkbox" name="now" />
              <span>
                End the old token now
                <small>
                  Choose this if it has leaked. The server is disconnected until it has the new token.
                </small>
              </span>
            </label>
            <div class="actions">
              <button type="submit">Rotate the token</button>
            </div>
          </SessionForm>
        </section>
        <section class="card" aria-labelledby="revoke">
          <h2 id="revoke">Revoke the tunnel</h2>
          <p>This deletes the server and its token, and takes it out of every client’s access.</p>
          <div class="actions">
            <ConfirmButton
              action={`${path}/revoke`}
              verb="Revoke"
              subject={name}
              state={toTunnelState(tunnel)}
            >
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
        Anyone who has this token can connect as this server, and do nothing else. If you lose it, rotate it.
      </p>
      <div class="card">
        <Snippet subject="the token" text={token} />
      </div>
      <ConnectCard site={site} token={token} />
      <div class="actions">
        <a class="button" href={linkToTunnel(name)}>
          Done
        </a>
      </div>
    </>
  );
}

function ConnectCard({ site, token }: { site: Site; token?: string }): JSX.Element {
  return (
    <section class="card" aria-labelledby="connect">
      <h2 id="connect">Connect the server</h2>
      <p class="muted">
        Run this on the server’s machine. Replace <code>COMMAND</code> with the command that starts the server
        {token === undefined && (
          <>
            , and <code>TOKEN</code> with this tunnel’s token
          </>
        )}
        .
      </p>
      <Snippet subject="the command" text={writeConnectLine(site.origin, token ?? 'TOKEN')} />
      {site.isLoopback && (
        <p class="notice">
          Another machine cannot reach {site.origin}. For that, give the gateway a public https URL with{' '}
          <code>publicUrl</code>.
        </p>
      )}
      <span id="copied" class="unseen" role="status" />
    </section>
  );
}
