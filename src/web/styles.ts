// These are the styles of every page.

export const STYLES = `
:root {
  --page: #f4f5f2; --card: #fff; --inset: #f4f5f2; --line: #d9ddd6; --edge: #7d867f; --text: #1a211d; --muted: #556059;
  --accent: #136b56; --on-accent: #fff; --tint: #e5f3ee; --caution: #7a4a00; --caution-tint: #fdf3dc; --error: #b3261e; --error-tint: #fdeceb;
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #101412; --card: #1a201d; --inset: #121715; --line: #323b36; --edge: #78847d; --text: #e9eeea; --muted: #a5b1aa;
    --accent: #5fd0ae; --on-accent: #06231b; --tint: #16322a; --caution: #f2c879; --caution-tint: #33290f; --error: #ffa69e; --error-tint: #3b1a17;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 36rem; margin: 0 auto; padding: clamp(1rem, 6vh, 4rem) .75rem 2rem; background: var(--page); color: var(--text);
  font: 1rem/1.5 system-ui, -apple-system, "Segoe UI", Inter, Roboto, sans-serif; overflow-wrap: anywhere;
}
header { display: flex; align-items: center; gap: .5rem; padding: 0 .5rem .875rem; }
header svg { width: 1.5rem; fill: var(--accent); }
header span { margin-left: auto; color: var(--muted); font-size: .875rem; }
main { padding: clamp(1.125rem, 5vw, 2rem); border: 1px solid var(--line); border-radius: 1rem; background: var(--card); }
h1 { margin: 0 0 .75rem; font-size: 1.5rem; line-height: 1.25; letter-spacing: -.01em; text-wrap: balance; }
h2, .heading { margin: 1.75rem 0 .5rem; padding: 0; font-size: 1rem; font-weight: 650; }
p { margin: .75rem 0; text-wrap: pretty; }
main > :last-child { margin-bottom: 0; }
a { color: var(--accent); }
small, .muted { color: var(--muted); font-size: .875rem; }
small { display: block; font-weight: 400; }
code { font: .875em var(--mono); }
p code, li code { display: inline-block; padding: .15em .35em; border-radius: .3rem; background: var(--inset); }
pre { margin: .5rem 0; padding: .75rem; border-radius: .5rem; background: var(--inset); white-space: pre-wrap; user-select: all; }
ul { margin: .5rem 0; padding-left: 1.25rem; }
li + li { margin-top: .25rem; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
[hidden] { display: none !important; }

dl { display: grid; grid-template-columns: auto 1fr; gap: .625rem 1rem; margin: 1rem 0; padding: .875rem 1rem; border-radius: .625rem; background: var(--inset); }
dt { color: var(--muted); }
dd { min-width: 0; margin: 0; overflow: hidden; font-weight: 600; }
.notice { padding: .75rem 1rem; border-radius: .625rem; background: var(--caution-tint); color: var(--caution); font-size: .9375rem; }
.stale table { width: 100%; margin-top: .5rem; border-collapse: collapse; table-layout: fixed; }
.stale :is(th, td) { padding: .25rem .5rem .25rem 0; border-top: 1px solid var(--line); text-align: left; vertical-align: top; white-space: pre-line; }
.caution { color: var(--caution); }
.error { margin-top: .5rem; color: var(--error); font-size: .9375rem; }
.badge { margin-left: .5rem; vertical-align: .1em; padding: .125rem .5rem; border-radius: 1rem; background: var(--caution-tint); color: var(--caution); font-size: .75rem; font-weight: 600; white-space: nowrap; }

label[for=code] { display: block; margin-top: 1.25rem; font-weight: 650; }
#code {
  width: 100%; margin: .375rem 0 0; padding: .625rem; border: 1px solid var(--edge); border-radius: .625rem; background: var(--card);
  color: inherit; font: 1.625rem var(--mono); letter-spacing: .12em; text-align: center; text-transform: uppercase;
}
#code::placeholder { color: var(--edge); opacity: .6; }
#code:focus-visible { outline-offset: -1px; }
#code[aria-invalid] { border-color: var(--error); outline-color: var(--error); }
.field { display: block; margin: 1rem 0 0; font-weight: 600; }
.field :is(input, select, textarea) {
  display: block; width: 100%; min-height: 2.75rem; margin: .25rem 0; padding: .5rem .625rem; border: 1px solid var(--edge); border-radius: .5rem;
  background: var(--card); color: inherit; font: inherit; font-weight: 400;
}
.field textarea { font-family: var(--mono); resize: vertical; }
.or { display: flex; align-items: center; gap: .75rem; margin: 1rem 0 0; color: var(--muted); font-size: .875rem; }
.or::before, .or::after { content: ""; flex: 1; border-top: 1px solid var(--line); }
.error:empty { margin: 0; }
.field ::placeholder { color: var(--muted); opacity: 1; }
.actions { display: flex; gap: .75rem; margin-top: 1rem; }
button, .button {
  flex: 1; min-height: 3rem; padding: .6875rem 1rem; border: 1px solid var(--edge); border-radius: .625rem; background: none;
  color: inherit; font: inherit; font-weight: 600; text-align: center; text-decoration: none; cursor: pointer;
}
button.primary, .button.primary { border-color: var(--accent); background: var(--accent); color: var(--on-accent); }
button:hover, .button:hover { filter: brightness(1.1); }

fieldset { min-width: 0; margin: 0; padding: 0; border: 0; }
legend { float: left; width: 100%; padding: 0; font-weight: 650; }
legend + * { clear: both; }
legend.heading { margin-top: .75rem; }
input[type=radio], input[type=checkbox] { flex: none; width: 1.125rem; height: 1.125rem; margin: .2rem 0 0; accent-color: var(--accent); }
.options { display: grid; grid-template-columns: 1fr 1fr; gap: .5rem; }
.options label { display: flex; gap: .5rem; padding: .5rem .625rem; border: 1px solid var(--line); border-radius: .625rem; font-size: .9375rem; font-weight: 550; overflow-wrap: normal; cursor: pointer; }
.options label:has(:checked) { border-color: var(--accent); background: var(--tint); }
.options small { font-size: .8125rem; }
.server { margin-top: 1.25rem; padding-top: 1rem; border-top: 1px solid var(--line); }
.server legend { margin-bottom: .5rem; }
.server p { margin: .625rem 0 0; }
.server:not(:has([value=none]:checked):has(.tick :checked)) .if-nothing { display: none; }
.prefilled { margin: 0 0 .75rem; }
form:has([name=access]:checked:not([value=each])) .server { display: none; }
details { margin-top: .25rem; }
details:not([open]) { margin-bottom: -.5rem; }
summary { padding: .5rem 0; color: var(--accent); font-size: .875rem; cursor: pointer; }
.list { max-height: min(26rem, 60vh); padding: 0 .75rem; overflow-y: auto; border-radius: .625rem; background: var(--inset); }
.tick { display: flex; gap: .625rem; padding: .5rem 0; cursor: pointer; }
.list .tick { margin-top: -1px; border-top: 1px solid var(--line); }
.tick code { font-weight: 600; }
.tick span { min-width: 0; overflow: hidden; }
.decide { margin-top: 1.25rem; padding-top: .5rem; border-top: 1px solid var(--line); }
#total { margin-bottom: 0; font-weight: 600; }
.summary .muted { margin: .125rem 0 0; }
.summary .notice { margin-bottom: 0; }
form:has([name=search]:checked) :is(.if-list, .crowded), form:not(:has([name=search]:checked)) .if-search, form:not(.scripted) .server .filter { display: none; }
.role small { display: inline-block; margin-right: .75rem; }
.filter { width: 100%; min-height: 2.75rem; margin-bottom: .5rem; padding: .5rem .625rem; border: 1px solid var(--edge); border-radius: .5rem; background: var(--card); color: inherit; font: inherit; }
.filter::placeholder { color: var(--muted); opacity: 1; }
.scripted .list:has(.tick):not(:has(.tick:not([hidden])))::before { content: "Nothing matches."; display: block; padding: .5rem 0; color: var(--muted); }
@media (max-width: 28rem) {
  dl { grid-template-columns: 1fr; gap: 0; }
  dt { font-size: .875rem; }
  dd + dt { margin-top: .625rem; }
}
`;
