// These components show entries of the audit trail as rows that open.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { UNFAILED_OUTCOMES } from '../../../audit/call-totals.js';
import { type AuditEntry, describeCount } from '../../../audit/entries.js';
import { JSONError, splitArray } from '../../../mcp/scan-json.js';
import { revealInvisible, showJSON } from '../../../mcp/show-json.js';
import { abridge } from '../../components/abridge.js';
import { useShowsUsers } from '../../components/current-user.js';
import { LocalTime } from '../../components/time.js';
import { formatDuration } from './view.js';

export function Rows({ entries }: { entries: readonly AuditEntry[] }): JSX.Element {
  const showsUsers = useShowsUsers();
  return (
    <>
      {entries.map((entry) => (
        <li data-id={entry.id}>
          <details>
            <summary>
              <LocalTime at={entry.at} />
              <span class="what">
                {entry.kind !== 'call' && <span class="kind">{entry.kind} </span>}
                <bdi>{abridge([entry.server, entry.name].filter(Boolean).join(' / '), 100)}</bdi>
                {describeCount(entry) && <span class="kind"> {describeCount(entry)}</span>}
              </span>
              <bdi class="who">
                {showsUsers && entry.client !== null && `${entry.userId} · `}
                {abridge(entry.client ?? entry.userId, 64)}
              </bdi>
              <span class="took">{entry.durationMs !== null && formatDuration(entry.durationMs)}</span>
              <span class={`badge ${toneOf(entry)}`}>{entry.outcome}</span>
            </summary>
            <EntryDetails entry={entry} />
          </details>
        </li>
      ))}
    </>
  );
}

function EntryDetails({ entry }: { entry: AuditEntry }): JSX.Element {
  const facts = {
    Kind: entry.kind,
    User: entry.userId,
    Grant: entry.grantId,
    Name: entry.name,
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

function toneOf({ kind, outcome }: AuditEntry): string {
  if (outcome === 'ok' || outcome === 'approved') return 'good';
  if (outcome === 'held') return '';
  const hasFailed = kind === 'call' ? !UNFAILED_OUTCOMES.includes(outcome) : outcome === 'denied';
  return hasFailed ? 'bad' : 'plain';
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
