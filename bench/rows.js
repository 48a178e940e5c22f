// A section gives rows of { measure, figures, ratio, target, isMet }. One without a target is only shown.
import { medianOf, ratioOf } from './load/rounds.js';

/** Above this share of a core, the generator's one thread sets the rate and the target could go faster. */
const GENERATOR_LIMIT = 0.85;

const UNITS = { cpu: 'µs', rate: 'calls/s', p50: 'ms', p99: 'ms', ms: 'ms', megabytes: 'MB' };

export const atMost = (bound, shown = bound) => ({ text: `≤ ${shown}×`, holds: (ratio) => ratio <= bound });
export const atLeast = (bound) => ({ text: `≥ ${bound}×`, holds: (ratio) => ratio >= bound });
export const below = (bound) => ({ text: `< ${bound}×`, holds: (ratio) => ratio < bound });

export const formatNumber = (value) =>
  value.toLocaleString(
    'en-US',
    value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 },
  );

export const formatFigure = (result, key) => `${formatNumber(medianOf(result, key))} ${UNITS[key]}`;

export const ratioRow = (measure, figures, ratio, target) => ({
  measure,
  figures,
  ratio,
  target: target?.text,
  isMet: target?.holds(ratio),
});

/** One figure of ours against another's, who may have been left out of the run. */
export function compareRow(measure, key, ours, theirs, target) {
  if (!theirs) return { measure, figures: `${formatFigure(ours, key)}; no peer`, target: target?.text };
  const figures = `${formatFigure(ours, key)}; ${theirs.label} ${formatFigure(theirs, key)}`;
  return ratioRow(measure, figures, ratioOf(ours, theirs, key), target);
}

export function loadRow(result) {
  const [cpu, rate, p99] = ['cpu', 'rate', 'p99'].map((key) => formatFigure(result, key));
  return {
    measure: `Under load: ${[result.label, result.era].filter(Boolean).join(', ')}`,
    figures: `${cpu} a call, ${rate}, p99 ${p99}`,
  };
}

export function generatorRow(measure, results) {
  const share = (result) => medianOf(result, 'generatorShare');
  const [busiest] = results.toSorted((a, b) => share(b) - share(a));
  const limited = results.filter((result) => share(result) > GENERATOR_LIMIT).map(({ label }) => label);
  const use = `${Math.round(share(busiest) * 100)}% of a core, ${formatNumber(medianOf(busiest, 'generatorCPU'))} µs a call`;
  const verdict = limited.length > 0 ? `THE LIMIT for ${limited.join(' and ')}` : 'not the limit';
  return { measure, figures: `at its busiest ${use}; ${verdict}` };
}

/** Markdown, padded so that it also reads in a terminal. */
export function formatTable(rows) {
  const cells = rows.map(({ measure, figures, ratio, target, isMet }) => [
    measure,
    figures,
    ratio === undefined ? '' : `${ratio.toFixed(ratio < 0.2 ? 3 : 2)}×`,
    target ?? '',
    target === undefined ? '' : ({ true: 'met', false: 'MISSED' }[isMet] ?? 'not measured'),
  ]);
  const heading = ['Measure', 'Figures', 'Ratio', 'Target', 'Result'];
  const widths = heading.map((_, column) =>
    Math.max(...[heading, ...cells].map((row) => row[column].length)),
  );
  return [heading, widths.map((width) => '-'.repeat(width)), ...cells]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`)
    .join('\n');
}
