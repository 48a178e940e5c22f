// The summary on the Activity page has the numbers, the chart and the leading tools. Each count links to its calls.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { ToolCount } from '../../../audit/call-counts.js';
import type { CallSummary } from '../../../audit/call-summary.js';
import { abridge } from '../../components/abridge.js';
import { Chart } from './chart.js';
import { type ActivityView, formatCount, formatDuration, narrow, narrowToFailures } from './view.js';

export function Summary({ summary, view }: { summary: CallSummary; view: ActivityView }): JSX.Element {
  const { total, steps, busiest, failing } = summary;
  if (total.calls === 0)
    return (
      <p class="empty">{Object.keys(view.filter).length > 0 ? 'No calls match.' : 'No calls were made.'}</p>
    );
  const totals = {
    Calls: <a href={`${narrow(view, { kind: 'call' })}#entries`}>{formatCount(total.calls)}</a>,
    Failures: <a href={`${narrowToFailures(view)}#entries`}>{formatCount(total.failures)}</a>,
    'Median time (p50)': formatDuration(total.p50),
    'Slow calls (p95)': formatDuration(total.p95),
  };
  return (
    <>
      <dl class="totals">
        {Object.entries(totals).map(([name, value]) => (
          <div>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {summary.mayCountPruned && (
        <p class="muted">
          The audit trail was full, so older entries were removed. These numbers still count their calls, and
          the list below may show fewer.
        </p>
      )}
      <Chart steps={steps} period={view.period} />
      <div class="halves">
        {/* Where every call has failed, the two lists would be the same. */}
        {total.failures < total.calls && (
          <Ranking id="busiest" title="Busiest tools" tools={busiest} by="calls" view={view} />
        )}
        <Ranking id="failing" title="Tools that failed most" tools={failing} by="failures" view={view} />
      </div>
    </>
  );
}

interface RankingProps {
  readonly id: string;
  readonly title: string;
  readonly tools: readonly ToolCount[];
  readonly by: 'calls' | 'failures';
  readonly view: ActivityView;
}

function Ranking({ id, title, tools, by, view }: RankingProps): JSX.Element | null {
  if (tools.length === 0) return null;
  return (
    <div class="ranking" id={id}>
      <h3>{title}</h3>
      <ol>
        {tools.map(({ server, name, calls, failures }) => (
          <li>
            <a
              href={
                by === 'calls'
                  ? narrow(view, { kind: 'call', server, name })
                  : narrowToFailures(view, { server, name })
              }
            >
              <bdi>{abridge(`${server} / ${name}`, 100)}</bdi>
              <span>
                {by === 'failures' && failures < calls && `${formatCount(failures)} of `}
                {formatCount(calls)}
              </span>
            </a>
          </li>
        ))}
      </ol>
    </div>
  );
}
