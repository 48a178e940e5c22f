// These are the styles of the pages that edit something.

/** For the Clients and AI agents pages. */
export const GRANT_STYLES = `
.grant { display: grid; grid-template-columns: 2fr 3fr auto; gap: .75rem 1.5rem; align-items: start; }
.grant h2 { margin: 0; }
.grant > .actions { margin: 0; gap: .5rem; }
.facts { grid-template-columns: 5rem 1fr; gap: .25rem .75rem; margin: 0; padding: 0; border-radius: 0; background: none; font-size: .9375rem; }
.facts dt { font-size: inherit; }
.facts dd { font-weight: 400; }
.facts dd + dt { margin: 0; }
.facts code { display: inline-block; padding: .1em .4em; border-radius: .3rem; background: var(--inset); }
main:has(.editor) { max-width: 44rem; margin: 0 auto; }
.title { flex-wrap: nowrap; margin-bottom: 1.25rem; }
.editor legend.heading { margin-top: 0; font-size: 1.125rem; }
.editor .server > .field { margin-top: 0; }
.editor .card > .tick { margin-top: .5rem; }
.hint { margin: .375rem 0 0; }
.pair { display: grid; grid-template-columns: 2fr 1fr; gap: 1rem; }
.pair .field { margin: 0; }
.pair small { margin-top: .375rem; }
.short { max-width: 10rem; }
.guides { padding-block: .25rem; }
.guides details { margin: 0; }
.guides details + details { border-top: 1px solid var(--line); }
.guides details[open] { padding-bottom: .75rem; }
.guides summary { padding: .75rem 0; color: inherit; font-size: 1rem; font-weight: 600; }
.guides p { margin: .5rem 0 0; }
.guides ol { margin: .25rem 0; padding-left: 1.5rem; }
.snippet { display: flex; align-items: start; gap: .5rem; margin: .5rem 0; }
.snippet pre { flex: 1; min-width: 0; min-height: 2.75rem; margin: 0; padding: .625rem .75rem; }
.snippet button { width: 5.5rem; padding-inline: 0; }
@media (max-width: 48rem) {
  .grant, .pair { grid-template-columns: 1fr; }
  .snippet { flex-direction: column; align-items: stretch; }
  .snippet button { width: auto; }
}
`;
