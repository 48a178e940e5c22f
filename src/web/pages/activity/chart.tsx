// The chart on the Activity page shows calls, errors and latency over time.
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { type CallBucket, type CallSeries, sumBuckets } from '../../../audit/call-series.js';
import { MOST_SEARCHED } from '../../../audit/search-plan.js';
import { LocalTime } from '../../components/time.js';
import { type ActivityView, formatDuration, PERIODS } from './view.js';

const HEIGHT = 100;
const STEP = 10;

const count = (value: number): string => value.toLocaleString('en');
const meanOf = ({ timed, totalMs }: CallBucket): number => (timed === 0 ? 0 : totalMs / timed);
const showMean = (bucket: CallBucket): string => (bucket.timed ? formatDuration(meanOf(bucket)) : '–');
const showSlowest = (bucket: CallBucket): string => (bucket.timed ? formatDuration(bucket.slowestMs) : '–');

export function Chart({ series, view }: { series: CallSeries; view: ActivityView }): JSX.Element {
  const { buckets, isCutShort } = series;
  return (
    <>
      {isCutShort && (
        <p class="muted">
          For one tool, client or user, only the newest {count(MOST_SEARCHED)} entries are counted. This
          period has more.
        </p>
      )}
      {buckets.some(({ calls }) => calls > 0) ? (
        <Figures series={buckets} view={view} />
      ) : (
        <p class="empty">
          {isCutShort ? 'No calls among them.' : `No calls in the last ${PERIODS[view.period].label}.`}
        </p>
      )}
    </>
  );
}

function Figures({ series, view }: { series: readonly CallBucket[]; view: ActivityView }): JSX.Element {
  const { step } = PERIODS[view.period];
  const total = sumBuckets(series);
  const shows = view.period === 'month' ? 'day' : 'minute';
  const mostCalls = Math.max(...series.map(({ calls }) => calls));
  const slowestMean = Math.max(...series.map(meanOf));
  const callsTop = roundUp(mostCalls);
  const msTop = roundUp(slowestMean);
  const since = <LocalTime at={total.start} shows={shows} />;
  const totals = {
    Calls: count(total.calls),
    Errors: count(total.errors),
    'Mean latency': showMean(total),
    Slowest: showSlowest(total),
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
      <div class="plots">
        <figure>
          <figcaption>
            Calls per {step} <span class="key">Errors</span>
          </figcaption>
          <Plot
            bars={series.length}
            top={count(callsTop)}
            since={since}
            label={`Calls per ${step}, at most ${count(mostCalls)}`}
          >
            {series.map(({ calls, errors }, index) => (
              <>
                <Bar class="calls" index={index} share={calls / callsTop} />
                <Bar class="errors" index={index} share={errors / callsTop} />
              </>
            ))}
          </Plot>
        </figure>
        <figure>
          <figcaption>Mean latency</figcaption>
          <Plot
            bars={series.length}
            top={formatDuration(msTop)}
            since={since}
            label={`Mean latency per ${step}, at most ${formatDuration(slowestMean)}`}
          >
            {series.map((bucket, index) => (
              <Bar class="latency" index={index} share={meanOf(bucket) / msTop} />
            ))}
          </Plot>
        </figure>
      </div>
      <details>
        <summary>The chart as a table</summary>
        <table>
          <thead>
            <tr>
              {['From', 'Calls', 'Errors', 'Mean', 'Slowest'].map((heading) => (
                <th scope="col">{heading}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {series.map((bucket) => (
              <tr>
                <th scope="row">
                  <LocalTime at={bucket.start} shows={shows} />
                </th>
                <td>{count(bucket.calls)}</td>
                <td>{count(bucket.errors)}</td>
                <td>{showMean(bucket)}</td>
                <td>{showSlowest(bucket)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </details>
    </>
  );
}

interface PlotProps {
  readonly bars: number;
  readonly top: string;
  readonly since: Child;
  readonly label: string;
  readonly children: Child;
}

/** Only the bars are SVG. Its text would shrink with the picture, past reading on a phone. */
function Plot({ bars, top, since, label, children }: PlotProps): JSX.Element {
  const width = bars * STEP;
  return (
    <div class="plot">
      <div class="scale" aria-hidden="true">
        <span>{top}</span>
        <span>0</span>
      </div>
      <svg
        viewBox={`0 0 ${width} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${label}. The table below has every figure.`}
      >
        <path d={`M0 0H${width}M0 ${HEIGHT / 2}H${width}M0 ${HEIGHT}H${width}`} />
        {children}
      </svg>
      <div class="span" aria-hidden="true">
        {since}
        <span>now</span>
      </div>
    </div>
  );
}

function Bar({
  index,
  share,
  class: kind,
}: {
  index: number;
  share: number;
  class: string;
}): JSX.Element | null {
  if (share === 0) return null;
  // One error among thousands of calls must still be seen.
  const height = Math.max(2, Math.round(share * HEIGHT));
  return <rect class={kind} x={index * STEP + 1} y={HEIGHT - height} width={STEP - 2} height={height} />;
}

/** Returns the next round number, for the top of a scale. */
function roundUp(value: number): number {
  if (value <= 10) return Math.max(1, Math.ceil(value));
  const unit = 10 ** Math.floor(Math.log10(value)) / 2;
  return Math.ceil(value / unit) * unit;
}
