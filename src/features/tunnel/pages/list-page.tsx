// The Tunnels page lists the tunnels, with a form that creates one.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { plural } from '../../../platform/text.js';
import { ForAdmins } from '../../../web/components/current-user.js';
import { LiveHeading } from '../../../web/components/live-heading.js';
import { Paging, toPage } from '../../../web/components/paging.js';
import { SessionForm } from '../../../web/components/session-form.js';
import { RelativeTime } from '../../../web/components/time.js';
import { linkToTunnel, type ShownTunnel, TUNNELS_PATH } from './shown-tunnels.js';

const PER_PAGE = 50;
/** A list that is shorter than this is taken in at a glance. */
const SEARCH_FROM = 10;

const STATES = {
  online: { label: 'Online', tone: 'good' },
  offline: { label: 'Offline', tone: 'bad' },
  disabled: { label: 'Disabled', tone: 'plain' },
} as const;

interface Props {
  readonly tunnels: readonly ShownTunnel[];
  readonly now: number;
  /** The part of a name that is searched for. */
  readonly find: string;
  readonly page: string | undefined;
  /** If the form was refused, this is the name that was posted. */
  readonly typed: string | undefined;
}

export function TunnelList({ tunnels, now, find, page: wanted, typed }: Props): JSX.Element {
  const found = tunnels.filter(({ name }) => name.includes(find.trim().toLowerCase()));
  const page = toPage(found, wanted, PER_PAGE);
  const online = tunnels.filter(({ state }) => state === 'online').length;
  return (
    <>
      <LiveHeading title="Tunnels" />
      <p class="lead">
        With a tunnel, a server on a laptop or a home machine connects to the gateway, and needs no open port.
        Clients then use it like any other server.
      </p>
      <ForAdmins>
        <NewTunnelForm typed={typed} />
      </ForAdmins>
      <div id="tunnels" data-live="">
        {tunnels.length === 0 ? (
          <p class="empty">
            No tunnels yet. <ForAdmins>Enter a name above to create one.</ForAdmins>
          </p>
        ) : (
          <div class="row tally">
            <h2>
              {plural(tunnels.length, 'tunnel')}, {online} online
            </h2>
            {(tunnels.length >= SEARCH_FROM || find !== '') && <SearchForm find={find} />}
          </div>
        )}
        {tunnels.length > 0 && found.length === 0 && (
          <p class="empty">
            No tunnel has that in its name. <a href={TUNNELS_PATH}>Show all</a>
          </p>
        )}
        {found.length > 0 && (
          <ul class="card tunnels">
            {page.items.map((tunnel) => (
              <li id={`tunnel-${tunnel.name}`} class="row item">
                <div>
                  <a href={linkToTunnel(tunnel.name)}>{tunnel.name}</a>
                  <small>
                    {plural(tunnel.tools, 'tool')} · created <RelativeTime at={tunnel.createdAt} now={now} />
                    {tunnel.oldTokensEndAt !== undefined && ' · an old token still works'}
                  </small>
                </div>
                <TunnelBadge tunnel={tunnel} />
              </li>
            ))}
          </ul>
        )}
        <Paging page={page} path={TUNNELS_PATH} query={find === '' ? {} : { find }} />
      </div>
    </>
  );
}

export function TunnelBadge({ tunnel }: { tunnel: ShownTunnel }): JSX.Element {
  const { label, tone } = STATES[tunnel.state];
  return <span class={`badge ${tone}`}>{label}</span>;
}

function NewTunnelForm({ typed }: { typed: string | undefined }): JSX.Element {
  return (
    <div class="card">
      <SessionForm action={TUNNELS_PATH} class="inline">
        <label class="field">
          Name of a new tunnel
          <input
            type="text"
            name="name"
            value={typed}
            maxlength={64}
            autocomplete="off"
            autocapitalize="none"
            spellcheck={false}
            aria-describedby="name-hint"
            required
          />
        </label>
        <button type="submit" class="primary">
          Create
        </button>
      </SessionForm>
      <small id="name-hint">
        Use lower-case letters, digits and “-”. The names of its tools will start with this name.
      </small>
    </div>
  );
}

function SearchForm({ find }: { find: string }): JSX.Element {
  return (
    <form method="get" action={TUNNELS_PATH} class="inline">
      <label class="field">
        <span class="unseen">Part of a name</span>
        <input type="search" name="find" value={find} placeholder="Part of a name" autocapitalize="none" />
      </label>
      <button type="submit">Find</button>
    </form>
  );
}
