// These components show a server's changed definitions as diffs, with the buttons that accept or reject them.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { type MarkedLine, markChangedWords } from '../../../gateway/pins/definition-diff.js';
import type { PinChange } from '../../../gateway/pins/pin-changes.js';
import { digest } from '../../../platform/secrets.js';
import { ForAdmins } from '../../components/current-user.js';
import { SessionForm } from '../../components/session-form.js';
import { LocalTime } from '../../components/time.js';

interface Props {
  readonly server: string;
  readonly changes: readonly PinChange[];
  /** A decision leads back to this page. */
  readonly page: 'waiting' | 'server';
}

/** A live page never changes a diff that it has shown, or a reader could accept text that they had scrolled past. */
export function ServerChanges({ server, changes, page }: Props): JSX.Element {
  const undecided = changes.filter(({ isRejected }) => !isRejected);
  const version = digest(changes.map((change) => change.digest).join());
  return (
    <section id={`changes-${digest(server)}`} class="card" data-frozen={version}>
      {changes.map((change) => (
        <div class="change">
          <h3>
            <bdi>{server}</bdi> / <code>{change.shownTool}</code>
            <span class="badge plain">{change.kind}</span>
            {change.isRejected && <span class="badge bad">rejected</span>}
            {change.treatment === 'held' && <span class="badge">withheld</span>}
          </h3>
          <p class="muted">
            Seen <LocalTime at={change.seenAt} shows="minute" />
            {change.grantID && `, on the connection of grant ${change.grantID}`}. {describeTreatment(change)}
          </p>
          <div class="diff">{markChangedWords(change.diff).map(Line)}</div>
          <Decision server={server} changes={[change]} page={page} />
        </div>
      ))}
      {undecided.length > 1 && (
        <ForAdmins>
          <div class="change">
            <Decision server={server} changes={undecided} page={page} />
          </div>
        </ForAdmins>
      )}
      <p class="notice outdated" role="status" hidden>
        This list of changes is out of date. <a href="/dashboard/waiting">Show what waits now</a>
      </p>
    </section>
  );
}

function describeTreatment({ subject, kind, treatment }: PinChange): string {
  if (subject.type === 'role')
    return 'A grant uses this role, and gains nothing by the change unless you accept it.';
  if (treatment === 'served') return 'Clients already get it, unless you reject it.';
  if (treatment === 'kept')
    return 'Clients can still use it, but get none of the new wording unless you accept it.';
  return subject.type === 'instructions' && kind === 'changed'
    ? 'No client gets the new text unless you accept it.'
    : 'No client gets it unless you accept it.';
}

/** It names the very definitions that are shown, so one that has changed again is not decided unseen. */
function Decision({ server, changes, page }: Props): JSX.Element {
  const [first] = changes;
  const what = changes.length > 1 ? `all ${changes.length}` : <span class="unseen">{first?.shownTool}</span>;
  return (
    <SessionForm action="/dashboard/waiting/accept" class="actions">
      <input type="hidden" name="server" value={server} />
      <input type="hidden" name="page" value={page} />
      {changes.map((change) => (
        <input type="hidden" name="digest" value={change.digest} />
      ))}
      {!first?.isRejected && (
        <button type="submit" formaction="/dashboard/waiting/reject">
          Reject {what}
        </button>
      )}
      <button type="submit">Accept {what}</button>
    </SessionForm>
  );
}

function Line({ mark, parts }: MarkedLine): JSX.Element {
  const Tag = ({ '+': 'ins', '-': 'del', ' ': 'div' } as const)[mark];
  return (
    <Tag>
      <span aria-hidden="true">{mark}</span>
      {mark !== ' ' && <span class="unseen">{mark === '+' ? 'Added: ' : 'Removed: '}</span>}
      <code>{parts.map(({ text, isChanged }) => (isChanged ? <mark>{text}</mark> : text))}</code>
    </Tag>
  );
}
