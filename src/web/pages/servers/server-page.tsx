// A server's page shows its state, its connection and its tools.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { ServerHost } from '../../../admin/servers/hosts.js';
import type { RunningServer } from '../../../gateway/catalog/entries.js';
import { Restrictions } from '../../../gateway/catalog/restrictions.js';
import type { PinChange } from '../../../gateway/pins/pin-changes.js';
import { revealInvisible } from '../../../mcp/show-json.js';
import { printable } from '../../../platform/text.js';
import type { Handshake } from '../../../upstreams/upstream.js';
import { abridge } from '../../components/abridge.js';
import { ForAdmins, useLevel } from '../../components/current-user.js';
import { LiveHeading } from '../../components/live-heading.js';
import { ServerFacts } from '../../components/server-facts.js';
import { LocalTime } from '../../components/time.js';
import type { FeatureServer } from '../../page-parts.js';
import type { ShownServer } from '../../shown-servers.js';
import { HostList } from '../hosts/host-list.js';
import { ServerChanges } from '../waiting/changes.js';
import { ServerActions } from './actions.js';
import { linkToServer, SERVERS_PATH, StateBadge } from './list-page.js';
import { ToolList, type ToolQuery } from './tool-list.js';

interface Props {
  readonly server: ShownServer;
  readonly featureServer: FeatureServer | undefined;
  readonly query: ToolQuery;
  readonly hosts?: readonly ServerHost[];
  readonly changes?: readonly PinChange[];
}

export function ServerDetail({ server, featureServer, query, hosts = [], changes = [] }: Props): JSX.Element {
  const { serverCatalog, name, state, cause, confinement, tools, roles } = server;
  const level = useLevel();
  const { running, listing } = serverCatalog;
  const unmatched =
    running && listing && level === 'admin' ? new Restrictions(running.config, listing).listProblems() : [];
  return (
    <>
      <a class="back" href={SERVERS_PATH}>
        ← Servers
      </a>
      <LiveHeading
        title={name}
        source={`${linkToServer(name)}&${new URLSearchParams({ page: query.page ?? '', find: query.find ?? '' })}`}
      >
        <StateBadge serverCatalog={serverCatalog} />
      </LiveHeading>
      <div id="state" data-live="">
        {cause && (
          <p class={`notice ${state === 'offline' ? 'alert' : ''}`}>
            {state === 'disabled' ? 'No client can use it, because in the config ' : 'Cause: '}
            {abridge(cause, 2000)}
          </p>
        )}
        {state === 'offline' && level !== 'admin' && (
          <p class="notice">It is offline. An admin can see why.</p>
        )}
        {unmatched.map((problem) => (
          <p class="notice">Its entry {problem}.</p>
        ))}
        <ServerFacts server={server} />
      </div>
      <ServerActions featureServer={featureServer} serverCatalog={serverCatalog} />
      {!running && state !== 'disabled' && level === 'admin' && (
        <p>Change its entry in the config. A save takes effect without a restart.</p>
      )}
      {hosts.length > 0 && (
        <ForAdmins>
          <h2>Hosts beyond its list</h2>
          <HostList hosts={hosts} page="server" />
        </ForAdmins>
      )}
      {changes.length > 0 && (
        <>
          <h2>Changed tools</h2>
          <ServerChanges page="server" server={name} changes={changes} />
        </>
      )}
      <div id="details" class="columns" data-live="">
        {running && level !== 'member' && (
          <section class="card" aria-labelledby="connection">
            <h2 id="connection">Connection</h2>
            <dl class="facts">
              <HandshakeFacts handshake={listing?.handshake} isCurrent={state === 'ready'} />
              {level === 'admin' && confinement?.fix && (
                <>
                  <dt>Sandbox</dt>
                  <dd>{confinement.fix}</dd>
                </>
              )}
              {roles.length > 0 && (
                <>
                  <dt>Roles</dt>
                  <dd>{abridge(roles.join(', '), 2000)}</dd>
                </>
              )}
              <ForAdmins>
                <LastError server={running} />
              </ForAdmins>
            </dl>
            <ForAdmins>
              <Stderr lines={running.upstream.recentStderr?.()} />
            </ForAdmins>
          </section>
        )}
        <section class="card" aria-labelledby="tools">
          <h2 id="tools">Tools ({tools.length})</h2>
          <ToolList server={name} tools={tools} query={query} />
        </section>
      </div>
    </>
  );
}

function HandshakeFacts({
  handshake,
  isCurrent,
}: {
  handshake: Handshake | undefined;
  isCurrent: boolean;
}): JSX.Element {
  return (
    <>
      <dt>{isCurrent ? 'Handshake' : 'Last handshake'}</dt>
      <dd>{handshake ? `Protocol ${abridge(handshake.protocolVersion, 32)}` : 'None yet'}</dd>
      {handshake && (
        <>
          <dt>Features</dt>
          <dd>{abridge(handshake.features.join(', '), 2000) || 'None'}</dd>
        </>
      )}
      {handshake?.instructions && (
        <>
          <dt>Instructions</dt>
          <dd>
            <details>
              <summary>What it tells models</summary>
              <p class="prose">{handshake.instructions.split('\n').map(revealInvisible).join('\n')}</p>
            </details>
          </dd>
        </>
      )}
    </>
  );
}

function LastError({ server }: { server: RunningServer }): JSX.Element {
  const fault = server.upstream.lastError();
  return (
    <>
      <dt>Last error</dt>
      <dd>
        {fault ? abridge(fault.cause, 2000) : 'None since it was started'}
        {fault && (
          <small>
            <LocalTime at={fault.at} />
          </small>
        )}
      </dd>
    </>
  );
}

function Stderr({ lines }: { lines: readonly string[] | undefined }): JSX.Element | null {
  if (!lines) return null;
  return (
    <>
      <h3>Latest lines on stderr</h3>
      {lines.length === 0 ? (
        <p class="muted">It has written none.</p>
      ) : (
        <pre id="stderr">{lines.map(printable).join('\n')}</pre>
      )}
    </>
  );
}
