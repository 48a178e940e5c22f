// These components show entries of the audit trail as rows that open.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { LabelledEntry } from '../../../admin/audit-trail.js';
import { type AuditEntry, describeCount } from '../../../audit/entries.js';
import { describeFailure, labelOutcome } from '../../../audit/failures.js';
import { JSONError, splitArray } from '../../../mcp/scan-json.js';
import { revealInvisible, showJSON } from '../../../mcp/show-json.js';
import { abridge } from '../../components/abridge.js';
import { useShowsUsers } from '../../components/current-user.js';
import { LocalTime } from '../../components/time.js';
import { type ActivityView, DEFAULT_VIEW, type Filter, formatDuration, narrow } from './view.js';

/** Each name in a row links to `view`, narrowed to that name. */
export function Rows({
  entries,
  view = DEFAULT_VIEW,
}: {
  entries: readonly LabelledEntry[];
  view?: ActivityView;
}): JSX.Element {
  return (
    <>
      {entries.map((entry) => (
        <Row entry={entry} view={view} />
      ))}
    </>
  );
}

function Row({ entry, view }: { entry: LabelledEntry; view: ActivityView }): JSX.Element {
  const { id, at, kind, outcome, userId, server, name, durationMs } = entry;
  const client = entry.label ?? entry.client;
  const showsUser = useShowsUsers() || client === null;
  const why = describeFailure(entry);
  const link = (text: string, filter: Filter) => (
    <a href={narrow(view, filter)}>
      <bdi>{abridge(text, 80)}</bdi>
    </a>
  );
  return (
    <li id={`entry-${id}`}>
      <div class="line">
        <LocalTime at={at} />
        <span class="what">
          {kind !== 'call' && <span class="kind">{kind[0]?.toUpperCase() + kind.slice(1)} </span>}
          {server && link(server, { server })}
          {server && name && ' / '}
          {name && link(name, { server: server ?? undefined, name })}
          {describeCount(entry) && <span class="kind"> {describeCount(entry)}</span>}
        </span>
        <span class="who">
          {showsUser && link(userId, { user: userId })}
          {showsUser && client && ' · '}
          {client && link(client, { client })}
        </span>
        <span class="took">{durationMs !== null && formatDuration(durationMs)}</span>
        <a class="outcome" href={narrow(view, { outcome })}>
          <span class={`badge ${why ? 'bad' : toneOf(outcome)}`}>{labelOutcome(outcome)}</span>
        </a>
      </div>
      {why && <p class="why">{abridge(why, 300)}</p>}
      <details>
        <summary aria-label="Details" />
        <EntryDetails entry={entry} />
      </details>
    </li>
  );
}

function EntryDetails({ entry }: { entry: AuditEntry }): JSX.Element {
  const facts = {
    User: entry.userId,
    Client: entry.client,
    Grant: entry.grantId,
    Name: entry.name,
    Outcome: entry.outcome,
    Detail: entry.detail,
  };
  const bodies = { Arguments: entry.arguments, Result: entry.result };
  return (
    <dl>
      {Object.entries(facts).map(
        ([label, value]) =>
          value && (
            <>
              <dt>{label}</dt>
              <dd>{revealInvisible(value)}</dd>
            </>
          ),
      )}
      {Object.entries(bodies).map(
        ([label, body]) =>
          body && (
            <>
              <dt>{label}</dt>
              <dd>
                <pre>{showBody(body)}</pre>
              </dd>
            </>
          ),
      )}
    </dl>
  );
}

function toneOf(outcome: string): string {
  if (outcome === 'ok' || outcome === 'approved') return 'good';
  if (outcome === 'held') return '';
  return outcome === 'denied' ? 'bad' : 'plain';
}

/** A body that was capped may no longer be JSON. */
function showBody(body: string): string {
  try {
    splitArray(`[${body}]`);
    return showJSON(body);
  } catch (error) {
    if (error instanceof JSONError) return revealInvisible(body);
    throw error;
  }
}
