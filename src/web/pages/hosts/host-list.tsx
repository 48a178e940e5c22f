// This list shows the hosts that sandboxes have refused and those that an admin has allowed, with their buttons.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { ServerHost } from '../../../admin/servers/hosts.js';
import { digest } from '../../../platform/secrets.js';
import { SessionForm } from '../../components/session-form.js';
import { LocalTime } from '../../components/time.js';

export const HOSTS_PATH = '/dashboard/hosts';

interface Props {
  readonly hosts: readonly ServerHost[];
  /** The page that the buttons lead back to. */
  readonly page: 'waiting' | 'server';
}

export function HostList({ hosts, page }: Props): JSX.Element {
  return (
    <>
      {hosts.map((host) => (
        <div id={`host-${digest(`${host.server} ${host.destination}`)}`} class="card row">
          <div>
            <b>
              {page === 'waiting' && (
                <>
                  <bdi>{host.server}</bdi> →{' '}
                </>
              )}
              <code>{host.destination}</code>
            </b>
            <small>
              {host.state === 'allowed' ? 'Allowed' : 'Refused'} <LocalTime at={host.at} shows="minute" />.{' '}
              {host.configFix}
            </small>
          </div>
          <div class="actions">
            {host.state !== 'allowed' && !host.configFix && (
              <HostButton verb="Allow" host={host} page={page} />
            )}
            {host.state === 'refused' && <HostButton verb="Dismiss" host={host} page={page} />}
            {host.state === 'allowed' && <HostButton verb="Remove" host={host} page={page} />}
          </div>
        </div>
      ))}
    </>
  );
}

function HostButton({
  verb,
  host,
  page,
}: {
  verb: string;
  host: ServerHost;
  page: Props['page'];
}): JSX.Element {
  return (
    <SessionForm action={`${HOSTS_PATH}/${verb.toLowerCase()}`}>
      <input type="hidden" name="server" value={host.server} />
      <input type="hidden" name="destination" value={host.destination} />
      <input type="hidden" name="page" value={page} />
      <button type="submit" aria-label={`${verb} ${host.destination} for ${host.server}`}>
        {verb}
      </button>
    </SessionForm>
  );
}
