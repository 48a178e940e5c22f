// The Servers page lists the servers that the user may see.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { ServerCatalog } from '../../../gateway/catalog/server-catalog.js';
import { abridge } from '../../components/abridge.js';
import { useLevel } from '../../components/current-user.js';
import { LiveHeading } from '../../components/live-heading.js';
import { type Page, Paging } from '../../components/paging.js';
import { ServerFacts } from '../../components/server-facts.js';
import type { FeatureServer } from '../../page-parts.js';
import type { ShownServer } from '../../shown-servers.js';

export const SERVERS_PATH = '/dashboard/servers';

const STATES = {
  ready: { label: 'Ready', tone: 'good' },
  idle: { label: 'Idle', tone: 'plain' },
  starting: { label: 'Starting', tone: '' },
  offline: { label: 'Offline', tone: 'bad' },
  disabled: { label: 'Disabled', tone: 'plain' },
} as const;

interface Props {
  readonly page: Page<ShownServer>;
  describeServer(server: ServerCatalog): FeatureServer | undefined;
}

export function ServerList({ page, describeServer }: Props): JSX.Element {
  const servers = page.items;
  const isMember = useLevel() === 'member';
  return (
    <>
      <LiveHeading title="Servers" />
      <p class="lead">
        {isMember ? (
          'The servers and tools that your ceiling covers. An admin sets that.'
        ) : (
          <>
            The servers whose tools your clients can use. They come from the config file, or connect through a{' '}
            <a href="/dashboard/tunnels">tunnel</a>.
          </>
        )}
      </p>
      <div id="servers" data-live="">
        {servers.length === 0 ? (
          <p class="empty">
            {isMember ? (
              'Your ceiling covers no server yet. Ask an admin to widen it.'
            ) : (
              <>
                No servers yet. Add one with <code>gatehouse servers add</code>, and it appears here.
              </>
            )}
          </p>
        ) : (
          <ul class="servers">
            {servers.map((server) => {
              const { serverCatalog, name, cause } = server;
              const kind = describeServer(serverCatalog)?.label;
              return (
                <li id={`server-${encodeURIComponent(name)}`} class="card">
                  <div class="row">
                    <h2>
                      <a href={linkToServer(name)}>{name}</a>
                    </h2>
                    <StateBadge serverCatalog={serverCatalog} />
                  </div>
                  {!isMember && kind && <p class="muted">{kind}</p>}
                  {server.state === 'disabled' ? (
                    <p class="muted">No client can use it.</p>
                  ) : (
                    cause && <p class="cause">Cause: {abridge(cause, 160)}</p>
                  )}
                  <ServerFacts server={server} />
                </li>
              );
            })}
          </ul>
        )}
        <Paging page={page} path={SERVERS_PATH} />
      </div>
    </>
  );
}

export function StateBadge({ serverCatalog }: { serverCatalog: ServerCatalog }): JSX.Element {
  if (serverCatalog.running?.upstream.status().needsSignIn) return <span class="badge">Needs sign-in</span>;
  const { label, tone } = STATES[serverCatalog.summarize().state];
  return <span class={`badge ${tone}`}>{label}</span>;
}

/** Names go in the query, because one such as ".." cannot be a segment of a path. */
export function linkToServer(server: string, tool?: string): string {
  return `${SERVERS_PATH}?${new URLSearchParams(tool === undefined ? { server } : { server, tool })}`;
}
