// These are the styles of the dashboard.

/** What every dashboard page has, on top of the styles of all pages. */
export const DASHBOARD_STYLES = `
body { max-width: 64rem; padding: 1rem .75rem 3rem; }
.skip { position: absolute; top: -4rem; z-index: 1; padding: .5rem .75rem; border-radius: .5rem; background: var(--card); }
.skip:focus { top: .5rem; }
body > header { flex-wrap: wrap; margin-bottom: 1.5rem; padding: 0 0 .875rem; border-bottom: 1px solid var(--line); }
body > header nav { display: flex; flex-wrap: wrap; gap: .25rem; width: 100%; margin-top: .25rem; }
#signed-in { flex: 1; min-width: 0; text-align: right; }
body > header nav a { display: flex; align-items: center; justify-content: center; gap: .375rem; min-height: 2.5rem; padding: 0 .5rem; border-radius: .5rem; color: var(--muted); font-size: .9375rem; font-weight: 550; text-decoration: none; white-space: nowrap; }
body > header nav a:hover { color: var(--text); }
body > header nav a[aria-current] { background: var(--accent); color: var(--on-accent); }
body > header .count { min-width: 1.25rem; margin: 0; padding: 0 .375rem; border-radius: 1rem; background: var(--caution); color: var(--card); font-size: .75rem; font-weight: 700; line-height: 1.25rem; text-align: center; }
body > header [aria-current] .count { background: var(--on-accent); color: var(--accent); }
main { padding: 0; border: 0; background: none; }
h1 { margin-bottom: .25rem; }
h2 { font-size: 1.125rem; }
h3 { margin: 1.25rem 0 .25rem; font-size: 1rem; }
.lead { max-width: 44rem; margin: 0 0 1.25rem; color: var(--muted); }
.back { display: inline-block; margin-bottom: .5rem; padding: .125rem 0; font-size: .9375rem; }
#notice { margin: 0 0 1.25rem; font-weight: 550; outline: 0; }
#config-problems { margin: 0 0 1.25rem; overflow-wrap: anywhere; }
#config-problems ul { margin: .375rem 0 0; padding-left: 1.25rem; }
.notice.status { background: var(--tint); color: var(--accent); }
.notice.alert { background: var(--error-tint); color: var(--error); }

.card { margin: .75rem 0; padding: clamp(1rem, 3vw, 1.5rem); border: 1px solid var(--line); border-radius: .875rem; background: var(--card); }
.card > :first-child { margin-top: 0; }
.card > :last-child { margin-bottom: 0; }
.empty { margin: .75rem 0; padding: 2rem 1.25rem; border: 1px dashed var(--edge); border-radius: .875rem; color: var(--muted); text-align: center; }
.row { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: .5rem 1rem; }
.row > *, .row h2, .row h3 { min-width: 0; margin: 0; }
.card .empty { padding: 1rem; }
.card > details:last-child { margin-bottom: -.25rem; }
.item { flex-wrap: nowrap; padding: .625rem 0; border-top: 1px solid var(--line); }
.inline { display: flex; flex-wrap: wrap; align-items: end; gap: .5rem .75rem; margin-bottom: .25rem; }
.inline .field { flex: 1 1 14rem; max-width: 24rem; margin: .5rem 0 -.25rem; }
.narrow { max-width: 36rem; }
.card.confirm { width: min(26rem, 100vw - 1.5rem); margin: auto; border-color: var(--edge); color: inherit; }
.confirm::backdrop { background: #0009; }
.confirm .actions { justify-content: end; }
.badge.good { background: var(--tint); color: var(--accent); }
.badge.bad { background: var(--error-tint); color: var(--error); }
.badge.plain { background: var(--inset); color: var(--muted); }
.badge.whose { position: relative; white-space: normal; }
.actions { flex-wrap: wrap; }
.paging { align-items: center; text-align: center; }
button, .button { display: inline-block; flex: none; min-height: 2.75rem; padding: .5625rem 1rem; font-size: .9375rem; }
button.danger { color: var(--error); }
.unseen { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); white-space: nowrap; }
@media (max-width: 48rem) {
  body > header { margin-bottom: 1.25rem; }
  body > header nav a { flex: 1 0 auto; padding: 0 .25rem; font-size: .875rem; }
}
@media (max-width: 28rem) {
  .actions > *, .inline button { flex: 1 1 auto; }
}
`;
