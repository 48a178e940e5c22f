// The Activity page shows a summary of calls and the audit trail, under one set of filters.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { VisiblePage } from '../../../admin/audit-trail.js';
import type { CallSummary } from '../../../audit/call-summary.js';
import { PERIODS } from '../../../audit/periods.js';
import { MOST_SEARCHED } from '../../../audit/search-plan.js';
import { useLevel } from '../../components/current-user.js';
import { LiveHeading } from '../../components/live-heading.js';
import { type Choices, Filters } from './filters.js';
import { Rows } from './rows.js';
import { Summary } from './summary.js';
import { type ActivityView, formatCount, linkToActivity } from './view.js';

interface Props {
  readonly view: ActivityView;
  readonly trail: VisiblePage;
  readonly summary: CallSummary;
  readonly choices: Choices;
}

export function ActivityPage({ view, trail, summary, choices }: Props): JSX.Element {
  // A client that has lost its grant is still offered while its entries are on the page.
  const clients = [...choices.clients, ...trail.entries];
  return (
    <>
      {view.before === undefined ? <LiveHeading title="Activity" /> : <h1>Activity</h1>}
      <Filters view={view} choices={{ ...choices, clients }} />
      {(view.filter.kind ?? 'call') === 'call' && (
        <section class="card" id="chart" data-live="" aria-labelledby="calls">
          <h2 id="calls">Calls in the last {PERIODS[view.period].label.replace(/^1 /, '')}</h2>
          <Summary summary={summary} view={view} />
        </section>
      )}
      <section class="card" id="entries" data-live="" aria-labelledby="entries-title">
        <h2 id="entries-title">What happened</h2>
        <Entries view={view} trail={trail} />
      </section>
    </>
  );
}

function Entries({ view, trail }: Pick<Props, 'view' | 'trail'>): JSX.Element {
  const { entries, olderThan, isCutShort } = trail;
  const isMember = useLevel() === 'member';
  const linkToPage = (before: number | undefined): string => `${linkToActivity({ ...view, before })}#entries`;
  return (
    <>
      {entries.length === 0 && !isCutShort && (
        <p class="empty">
          {Object.keys(view.filter).length > 0 ? 'Nothing matches' : 'Nothing happened'} in this period.{' '}
          {view.period !== 'month' && (
            <a href={linkToActivity({ filter: view.filter, period: 'month' })}>Look at 30 days</a>
          )}
        </p>
      )}
      <ol id="trail" class="trail">
        <Rows entries={entries} view={view} />
      </ol>
      {isCutShort && (
        <p class="muted">
          {entries.length === 0 ? 'No entry' : 'No other entry'} matches among the{' '}
          {formatCount(MOST_SEARCHED)} that were searched. <b>Older</b> searches further back
          {!isMember && (
            <>
              , and <code>gatehouse audit</code> searches them all
            </>
          )}
          .
        </p>
      )}
      {(view.before ?? olderThan) !== undefined && (
        <div class="actions" id="paging">
          {view.before !== undefined && (
            <a class="button" href={linkToPage(undefined)}>
              Newest
            </a>
          )}
          {olderThan !== undefined && (
            <a id="older" class="button" href={linkToPage(olderThan)}>
              Older
            </a>
          )}
        </div>
      )}
    </>
  );
}
