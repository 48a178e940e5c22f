// The chart on the Activity page shows calls, failures and durations over time.
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { CallSummary } from '../../../audit/call-summary.js';
import { PERIODS } from '../../../audit/periods.js';
import { LocalTime } from '../../components/time.js';
import { type ActivityView, formatCount, formatDuration } from './view.js';

const HEIGHT = 100;
const STEP = 10;

export function Chart({
  steps,
  period,
}: Pick<CallSummary, 'steps'> & Pick<ActivityView, 'period'>): JSX.Element {
  const { step } = PERIODS[period];
  const mostCalls = Math.max(...steps.map(({ calls }) => calls));
  const slowest = Math.max(...steps.map(({ p95 = 0 }) => p95));
  const callsTop = roundUp(mostCalls);
  const msTop = roundUp(slowest);
  const since = <LocalTime at={steps[0]?.start ?? 0} shows="minute" />;
  return (
    <>
      <div class="halves">
        <figure>
          <figcaption>
            Calls per {step} <span class="key failures">Failures</span>
          </figcaption>
          <Plot
            bars={steps.length}
            top={formatCount(callsTop)}
            since={since}
            label={`Calls per ${step}, at most ${formatCount(mostCalls)}`}
          >
            {steps.map(({ calls, failures }, index) => (
              <>
                <Bar class="calls" index={index} share={calls / callsTop} />
                <Bar class="failures" index={index} share={failures / callsTop} />
              </>
            ))}
          </Plot>
        </figure>
        <figure>
          <figcaption>
            Time to answer <span class="key p50">p50</span> <span class="key p95">p95</span>
          </figcaption>
          <Plot
            bars={steps.length}
            top={formatDuration(msTop)}
            since={since}
            label={`Time to answer per ${step}, with a p95 of at most ${formatDuration(slowest)}`}
          >
            {steps.map(({ p50 = 0, p95 = 0 }, index) => (
              <>
                <Bar class="p95" index={index} share={p95 / msTop} />
                <Bar class="p50" index={index} share={p50 / msTop} />
              </>
            ))}
          </Plot>
        </figure>
      </div>
      <details id="steps">
        <summary>The chart as a table</summary>
        <table>
          <thead>
            <tr>
              {['From', 'Calls', 'Failures', 'p50', 'p95'].map((heading) => (
                <th scope="col">{heading}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {steps.map(({ start, calls, failures, p50, p95 }) => (
              <tr>
                <th scope="row">
                  <LocalTime at={start} shows={period === 'month' ? 'day' : 'minute'} />
                </th>
                <td>{formatCount(calls)}</td>
                <td>{formatCount(failures)}</td>
                <td>{formatDuration(p50)}</td>
                <td>{formatDuration(p95)}</td>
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
  // One failure among thousands of calls must still be seen.
  const height = Math.max(2, Math.round(share * HEIGHT));
  return <rect class={kind} x={index * STEP + 1} y={HEIGHT - height} width={STEP - 2} height={height} />;
}

/** Returns the next round number, for the top of a scale. */
function roundUp(value: number): number {
  if (value <= 10) return Math.max(1, Math.ceil(value));
  const unit = 10 ** Math.floor(Math.log10(value)) / 2;
  return Math.ceil(value / unit) * unit;
}
