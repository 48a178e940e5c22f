// The Waiting page lists held calls, refused hosts, and tools whose definitions have changed.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { PreviewedCall } from '../../../admin/call-previews.js';
import type { ServerHost } from '../../../admin/servers/hosts.js';
import type { PinChange } from '../../../gateway/pins/pin-changes.js';
import { revealInvisible } from '../../../mcp/show-json.js';
import { abridge } from '../../components/abridge.js';
import { NotForViewers, UserBadge, useLevel } from '../../components/current-user.js';
import { LiveHeading } from '../../components/live-heading.js';
import { LocalTime } from '../../components/time.js';
import { HostList } from '../hosts/host-list.js';
import { ServerChanges } from './changes.js';

export const WAITING_PATH = '/dashboard/waiting';

interface Props {
  readonly calls: readonly PreviewedCall[];
  readonly hosts: readonly ServerHost[];
  /** A member is shown no changes, and an update leaves out those that its page has. */
  readonly changes: readonly PinChange[] | undefined;
  readonly changesVersion: string;
  readonly now: number;
}

export function WaitingPage({ calls, hosts, changes, changesVersion, now }: Props): JSX.Element {
  const whose = useLevel() === 'viewer' ? 'anyone’s' : 'your';
  return (
    <>
      <LiveHeading title="Waiting" />
      <p class="lead">
        Calls that wait for approval{changes && ', and tools that their server has changed'}.
      </p>
      <div id="waiting" data-live="" data-steady="">
        <h2>Held calls</h2>
        {calls.length === 0 ? (
          <p class="empty">No calls need {whose} approval.</p>
        ) : (
          <ul class="asks">
            {calls.map((call) => (
              <HeldCallCard call={call} now={now} />
            ))}
          </ul>
        )}
        {hosts.length > 0 && (
          <>
            <h2>Refused hosts</h2>
            <p class="muted">A server can send whatever it knows to a host that you allow.</p>
            <HostList hosts={hosts} page="waiting" />
          </>
        )}
      </div>
      {changes && (
        <div id="changes" data-live={changesVersion} data-steady="">
          <ChangedTools changes={changes} />
        </div>
      )}
    </>
  );
}

function ChangedTools({ changes }: { changes: readonly PinChange[] }): JSX.Element {
  const servers = [...new Set(changes.map(({ server }) => server))];
  return (
    <>
      <h2>Changed tools</h2>
      {changes.length === 0 && (
        <p class="empty">No changes need {useLevel() === 'admin' ? 'your' : 'an admin’s'} review.</p>
      )}
      {servers.map((server) => (
        <ServerChanges
          page="waiting"
          server={server}
          changes={changes.filter((change) => change.server === server)}
        />
      ))}
    </>
  );
}

/** It has no button to approve, because nobody should do that without seeing all the arguments. */
function HeldCallCard({ call, now }: { call: PreviewedCall; now: number }): JSX.Element {
  return (
    <li id={`call-${call.id}`} class="card row">
      <div id={`ask-${call.id}`}>
        <b>
          <bdi>{call.server}</bdi> / {call.kind === 'prompt' && 'prompt '}
          <code>{revealInvisible(call.tool)}</code>
        </b>
        <UserBadge userID={call.userID} />
        {call.preview.length > 0 && (
          <dl class="preview">
            {call.preview.map(([name, excerpt]) => (
              <div>
                <dt>{name}</dt>{' '}
                <dd>
                  <bdi>{excerpt}</bdi>
                </dd>
              </div>
            ))}
          </dl>
        )}
        <small>
          <bdi>{abridge(call.client, 64)}</bdi> · <LocalTime at={call.createdAt} /> ·{' '}
          {Math.ceil((call.expiresAt - now) / 60_000)} min left
        </small>
      </div>
      <NotForViewers>
        <a class="button" href={`/asks/${call.id}`} aria-describedby={`ask-${call.id}`}>
          Review
        </a>
      </NotForViewers>
    </li>
  );
}
