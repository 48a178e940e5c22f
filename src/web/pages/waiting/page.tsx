// The Waiting page lists held calls, refused hosts, and tools whose definitions have changed.
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { ServerHost } from '../../../admin/servers/hosts.js';
import type { HeldCall } from '../../../gateway/approvals/decisions.js';
import type { DiffLine, PinChange } from '../../../gateway/pins/pin-changes.js';
import { revealInvisible } from '../../../mcp/show-json.js';
import { WAITING_VERSION_PATH } from '../../browser/shared.js';
import { abridge } from '../../components/abridge.js';
import { NotForViewers, UserBadge, useLevel } from '../../components/current-user.js';
import { SessionForm } from '../../components/session-form.js';
import { LocalTime } from '../../components/time.js';
import { HostList } from '../hosts/host-list.js';

export const WAITING_PATH = '/dashboard/waiting';

interface Props {
  readonly calls: readonly HeldCall[];
  readonly hosts: readonly ServerHost[];
  /** A member is shown no changes. */
  readonly changes: readonly PinChange[] | undefined;
  readonly version: string;
  readonly now: number;
}

export function WaitingPage({ calls, hosts, changes, version, now }: Props): JSX.Element {
  const whose = useLevel() === 'viewer' ? 'an' : 'your';
  return (
    <>
      <h1>Waiting</h1>
      <p class="lead">
        Calls that need {whose} answer{changes && ', and definitions that a server has changed'}.
      </p>
      <WaitingNews seen={version} version={version} />
      <h2>Held calls</h2>
      {calls.length === 0 ? (
        <p class="empty">No call is waiting. One that an ask rule holds appears here.</p>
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
      {changes && <ChangedTools changes={changes} />}
    </>
  );
}

/** The list itself is not live, because a button must not move under a finger. This offers a reload instead. */
export function WaitingNews({ seen, version }: { seen: string; version: string }): JSX.Element {
  const source = `${WAITING_VERSION_PATH}?${new URLSearchParams({ seen })}`;
  return (
    <div id="news" class="toast" role="status" data-live="" data-source={source}>
      {seen !== version && (
        <>
          What is waiting has changed. <a href={WAITING_PATH}>Reload</a>
        </>
      )}
    </div>
  );
}

function ChangedTools({ changes }: { changes: readonly PinChange[] }): JSX.Element {
  const servers = [...new Set(changes.map(({ server }) => server))];
  return (
    <>
      <h2>Changed tools</h2>
      {changes.length === 0 && <p class="empty">Every tool is as it was when you accepted it.</p>}
      {servers.map((server) => (
        <ServerChanges server={server} changes={changes.filter((change) => change.server === server)} />
      ))}
    </>
  );
}

/** It has no button to approve, because nobody should do that without seeing the arguments. */
function HeldCallCard({ call, now }: { call: HeldCall; now: number }): JSX.Element {
  return (
    <li class="card row">
      <div id={`ask-${call.id}`}>
        <b>
          <bdi>{call.server}</bdi> / {call.kind === 'prompt' && 'prompt '}
          <code>{revealInvisible(call.tool)}</code>
        </b>
        <UserBadge userID={call.userID} />
        <small>
          <bdi>{abridge(call.client, 64)}</bdi> ·{' '}
          <span data-ends-in={call.expiresAt - now}>
            {Math.ceil((call.expiresAt - now) / 60_000)} min left
          </span>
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

function ServerChanges({ server, changes }: { server: string; changes: readonly PinChange[] }): JSX.Element {
  return (
    <section class="card">
      {changes.map((change) => (
        <div class="change">
          <h3>
            <bdi>{server}</bdi> / <code>{change.shownTool}</code>
            <span class="badge plain">{change.kind}</span>
            {change.treatment === 'held' && <span class="badge">withheld</span>}
          </h3>
          <p class="muted">
            Seen <LocalTime at={change.seenAt} shows="minute" />
            {change.grantID && `, on the connection of grant ${change.grantID}`}. {describeTreatment(change)}
          </p>
          <div class="diff">
            {change.diff.map((line) => (
              <Line line={line} />
            ))}
          </div>
          <Accept server={server} changes={[change]}>
            Accept <span class="unseen">{change.shownTool}</span>
          </Accept>
        </div>
      ))}
      {changes.length > 1 && (
        <NotForViewers>
          <div class="change">
            <Accept server={server} changes={changes}>
              Accept these {changes.length} changes to {server}
            </Accept>
          </div>
        </NotForViewers>
      )}
    </section>
  );
}

function describeTreatment({ subject, kind, treatment }: PinChange): string {
  if (subject.type === 'role')
    return 'A grant uses this role, and gains nothing by the change until you accept it.';
  if (treatment === 'served') return 'It is being served meanwhile.';
  if (treatment === 'kept')
    return 'Clients can still use it, but get none of the new wording until you accept it.';
  return subject.type === 'instructions' && kind === 'changed'
    ? 'No client gets the new text until you accept it.'
    : 'No client gets it until you accept it.';
}

/** It names the very definitions that are shown, so one that has changed again is not accepted unseen. */
function Accept({
  server,
  changes,
  children,
}: {
  server: string;
  changes: readonly PinChange[];
  children: Child;
}): JSX.Element {
  return (
    <SessionForm action={`${WAITING_PATH}/accept`} class="actions">
      <input type="hidden" name="server" value={server} />
      {changes.map(({ digest }) => (
        <input type="hidden" name="digest" value={digest} />
      ))}
      <button type="submit">{children}</button>
    </SessionForm>
  );
}

function Line({ line: { mark, text } }: { line: DiffLine }): JSX.Element {
  const Tag = ({ '+': 'ins', '-': 'del', ' ': 'div' } as const)[mark];
  return (
    <Tag>
      <span aria-hidden="true">{mark}</span>
      {mark !== ' ' && <span class="unseen">{mark === '+' ? 'Added: ' : 'Removed: '}</span>}
      <code>{text}</code>
    </Tag>
  );
}
