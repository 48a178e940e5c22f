// The Activity page shows the chart of calls and the audit trail, with its filters.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { CallSeries } from '../../../audit/call-series.js';
import { AUDIT_KINDS } from '../../../audit/entries.js';
import type { TrailPage } from '../../../audit/search.js';
import { MOST_SEARCHED } from '../../../audit/search-plan.js';
import { useLevel, useShowsUsers } from '../../components/current-user.js';
import { Chart } from './chart.js';
import { Rows } from './rows.js';
import { ACTIVITY_PATH, type ActivityView, linkToActivity, PERIODS } from './view.js';

interface Props {
  readonly view: ActivityView;
  readonly trail: TrailPage;
  readonly series: CallSeries;
  readonly servers: readonly string[];
}

const COMMON_OUTCOMES = ['ok', 'error', 'refused', 'held', 'timeout', 'unavailable', 'approved', 'denied'];

export function ActivityPage({ view, trail, series, servers }: Props): JSX.Element {
  const isFiltered = Object.keys(view.filter).length > 0;
  const isChartFiltered = Boolean(
    view.filter.server ?? view.filter.name ?? view.filter.client ?? view.filter.user,
  );
  const isMember = useLevel() === 'member';
  const isLive = view.before === undefined;
  return (
    <>
      <h1>Activity</h1>
      <p class="lead">Every call, grant, revocation and decision{isMember && ' of yours'}.</p>
      <section class="card" aria-labelledby="calls">
        <div class="row">
          <h2 id="calls">{isChartFiltered ? 'Calls that match the filters' : 'Calls'}</h2>
          <nav class="periods" aria-label="Period of the chart">
            {(Object.keys(PERIODS) as ActivityView['period'][]).map((period) => (
              <a
                href={linkToActivity({ ...view, period })}
                aria-current={period === view.period ? 'true' : undefined}
              >
                {PERIODS[period].label}
              </a>
            ))}
          </nav>
        </div>
        <div id="chart">
          <Chart series={series} view={view} />
        </div>
      </section>
      <section class="card" aria-labelledby="entries">
        <div class="row">
          <h2 id="entries">Trail</h2>
          {isLive && (
            <div id="controls" hidden>
              <span id="live">Live</span>
              <button type="button" id="pause">
                Pause
              </button>
            </div>
          )}
        </div>
        <p id="news" class="unseen" role="status" />
        <div id="fault" role="alert" />
        <Filters view={view} servers={servers} isFiltered={isFiltered} />
        {trail.entries.length === 0 && !trail.isCutShort && (
          <p id="nothing" class="empty">
            {isFiltered || !isLive
              ? 'No entry matches.'
              : 'Nothing has happened yet. Calls appear here as clients make them.'}
          </p>
        )}
        <ol id="trail" data-last={isLive ? trail.lastID : undefined}>
          <Rows entries={trail.entries} />
        </ol>
        {trail.isCutShort && (
          <p class="muted">
            {trail.entries.length === 0 ? 'No entry' : 'No other entry'} matches among the{' '}
            {MOST_SEARCHED.toLocaleString('en')} that were searched. <b>Older</b> searches further back
            {!isMember && (
              <>
                , and <code>gatehouse audit</code> searches them all
              </>
            )}
            .
          </p>
        )}
        <div class="actions" id="paging">
          {!isLive && (
            <a class="button" href={`${linkToActivity({ ...view, before: undefined })}#entries`}>
              Newest
            </a>
          )}
          <a
            id="older"
            class="button"
            href={`${linkToActivity({ ...view, before: trail.olderThan })}#entries`}
            hidden={trail.olderThan === undefined}
          >
            Older
          </a>
        </div>
      </section>
    </>
  );
}

/** The page's script puts these rows at the top of the audit trail. */
export function NewRows({ view, trail }: Pick<Props, 'view' | 'trail'>): JSX.Element {
  return (
    <ol data-last={trail.lastID}>
      <Rows entries={trail.entries} />
      {trail.olderThan !== undefined && (
        <li class="gap">
          More came than are shown.{' '}
          <a href={`${linkToActivity({ ...view, before: trail.olderThan })}#entries`}>See the rest</a>
        </li>
      )}
    </ol>
  );
}

function Filters({
  view,
  servers,
  isFiltered,
}: Pick<Props, 'view' | 'servers'> & { isFiltered: boolean }): JSX.Element {
  const { filter, period } = view;
  return (
    <details class="filters" open={isFiltered}>
      <summary>Filters</summary>
      <form action={ACTIVITY_PATH}>
        <input type="hidden" name="period" value={period} />
        <Choice label="Kind" name="kind" options={AUDIT_KINDS} value={filter.kind} />
        <Choice label="Server" name="server" options={servers} value={filter.server} />
        <label class="field">
          Outcome
          <input name="outcome" value={filter.outcome} list="outcomes" autocapitalize="off" />
        </label>
        <label class="field">
          Tool
          <input name="name" value={filter.name} autocapitalize="off" />
        </label>
        <label class="field">
          Client or grant
          <input name="client" value={filter.client} autocapitalize="off" />
        </label>
        {(useShowsUsers() || filter.user) && (
          <label class="field">
            User
            <input name="user" value={filter.user} autocapitalize="off" />
          </label>
        )}
        <datalist id="outcomes">
          {COMMON_OUTCOMES.map((outcome) => (
            <option value={outcome} />
          ))}
        </datalist>
        <div class="actions">
          <button type="submit">Apply</button>
          {isFiltered && (
            <a class="button" href={linkToActivity({ filter: {}, period })}>
              Clear
            </a>
          )}
        </div>
      </form>
    </details>
  );
}

interface ChoiceProps {
  readonly label: string;
  readonly name: string;
  readonly options: readonly string[];
  readonly value: string | undefined;
}

/** The chosen value is always offered, since the audit trail outlives a server's entry in the config. */
function Choice({ label, name, options, value }: ChoiceProps): JSX.Element {
  return (
    <label class="field">
      {label}
      <select name={name}>
        {[...new Set(['', ...options, value ?? ''])].map((option) => (
          <option value={option} selected={option === value}>
            {option || 'Any'}
          </option>
        ))}
      </select>
    </label>
  );
}
