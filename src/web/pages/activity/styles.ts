// These are the styles of the Activity page.

export const ACTIVITY_STYLES = `
html { overflow-anchor: none; }
.periods { display: flex; padding: .1875rem; border-radius: .625rem; background: var(--inset); }
.periods a { flex: 1; padding: .375rem .625rem; border: 1px solid transparent; border-radius: .5rem; color: var(--muted); font-size: .875rem; text-align: center; text-decoration: none; white-space: nowrap; }
.periods a[aria-current] { border-color: var(--edge); background: var(--card); color: var(--text); font-weight: 600; }
.totals { grid-template-columns: repeat(4, 1fr); gap: .5rem 2.5rem; margin: .75rem 0 1rem; padding: 0; background: none; }
.totals dt { font-size: .8125rem; white-space: nowrap; }
.totals dd { font-size: 1.5rem; line-height: 1.25; white-space: nowrap; }
.plots { display: grid; grid-template-columns: 1fr 1fr; gap: 1rem 2.5rem; }
figure { min-width: 0; margin: 0; }
figcaption { display: flex; justify-content: space-between; margin-bottom: .75rem; font-size: .875rem; font-weight: 600; }
.key { color: var(--muted); font-weight: 400; }
.key::before { content: ''; display: inline-block; width: .625rem; height: .625rem; margin-right: .375rem; background: var(--error); }
.plot { display: grid; grid-template-columns: minmax(2.75rem, auto) 1fr; gap: .25rem .5rem; color: var(--muted); font-size: .75rem; white-space: nowrap; }
.plot svg { width: 100%; height: 6.5rem; overflow: visible; }
.plot path { stroke: var(--line); vector-effect: non-scaling-stroke; }
.scale { display: flex; flex-direction: column; justify-content: space-between; margin: -.55rem 0; text-align: right; }
.span { display: flex; grid-column: 2; justify-content: space-between; }
rect.calls { fill: #3d9e85; }
rect.errors { fill: var(--error); stroke: var(--card); vector-effect: non-scaling-stroke; paint-order: stroke; stroke-width: 2; }
rect.latency { fill: #6b8cba; }
table { width: 100%; border-collapse: collapse; font-size: .8125rem; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem 0 .25rem .375rem; border-top: 1px solid var(--line); text-align: right; }
tr > :first-child { padding-left: 0; text-align: left; }
tbody th { font-weight: 400; }
#chart .empty { margin-bottom: 0; }

#controls { display: flex; align-items: center; gap: .75rem; color: var(--muted); font-size: .875rem; }
#controls button { min-width: 5.5rem; min-height: 2.25rem; padding: .25rem .75rem; color: var(--text); }
#live::before { content: ''; display: inline-block; width: .5rem; height: .5rem; margin-right: .375rem; border-radius: 50%; background: var(--edge); }
#live.on::before { background: var(--accent); }
#fault:not(:empty) { margin-top: .75rem; padding: .75rem 1rem; border-radius: .625rem; background: var(--error-tint); color: var(--error); }
#fault a { color: inherit; }
details.filters { margin: 0; }
.filters form { display: grid; grid-template-columns: repeat(auto-fit, minmax(8.5rem, 1fr)); align-items: end; gap: .25rem .75rem; margin-bottom: 1rem; }
.filters .field { margin: 0; font-size: .875rem; }
.filters .field > * { font-size: 1rem; }
.filters .actions { flex-wrap: nowrap; gap: .5rem; margin: 0 0 .25rem; }
.filters .actions > * { flex: 1; padding-inline: .5rem; white-space: nowrap; }
#trail { margin: 0; padding: 0; list-style: none; }
#trail li { margin: 0; border-top: 1px solid var(--line); }
#trail details { margin: 0; }
#trail summary { display: grid; grid-template: 'time what who took outcome' / 9.5rem minmax(0, 3fr) minmax(0, 2fr) 4.5rem 7.5rem; align-items: baseline; gap: 0 .75rem; color: var(--muted); list-style: none; }
#trail summary::-webkit-details-marker { display: none; }
#trail summary:hover .what { color: var(--accent); }
#trail time { grid-area: time; font-variant-numeric: tabular-nums; }
.what { grid-area: what; color: var(--text); font-weight: 600; }
.kind { color: var(--muted); font-weight: 400; }
.what:has(.kind)::first-letter { text-transform: uppercase; }
.who { grid-area: who; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.took { grid-area: took; text-align: right; font-variant-numeric: tabular-nums; }
#trail .badge { grid-area: outcome; justify-self: end; margin: 0; }
#trail dl { grid-template-columns: auto 1fr; column-gap: .75rem; margin: 0 0 .75rem; row-gap: .125rem; font-size: .875rem; }
#trail dd { font-weight: 400; }
#trail dd + dt { margin-top: 0; }
#trail pre { margin: 0; padding: 0; font: .8125rem/1.6 var(--mono); user-select: text; }
.gap { padding: .625rem 0; color: var(--muted); font-size: .875rem; text-align: center; }
#paging:not(:has(a:not([hidden]))) { display: none; }
@media (max-width: 48rem) {
  .plots { grid-template-columns: 1fr; }
  .plot svg { height: 4.5rem; }
  #trail summary { grid-template: 'what what outcome' 'time who took' / auto minmax(0, 1fr) auto; gap: .125rem .625rem; }
  #trail :is(time, .who, .took) { font-size: .8125rem; }
}
@media (max-width: 28rem) {
  .periods { width: 100%; }
  .periods a { padding-inline: .25rem; }
  .totals { grid-template-columns: 1fr 1fr; }
}
`;
