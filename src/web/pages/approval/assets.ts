// These are the script and the styles of the approval page.
import type { Assets } from '../../layout.js';

const script = `
const timer = document.querySelector('[data-ms-left]');
if (timer) {
  // Counted from the gateway's figure, because this device's clock may be wrong.
  const end = Date.now() + Number(timer.dataset.msLeft);
  const ticking = setInterval(() => {
    const seconds = Math.max(0, Math.ceil((end - Date.now()) / 1000));
    timer.textContent = Math.floor(seconds / 60) + ' min ' + (seconds % 60) + ' s';
    if (seconds > 0) return;
    clearInterval(ticking);
    location.replace(location.pathname);
  }, 1000);
}
`;

const styles = `
dl { grid-template-columns: auto 1fr; gap: .375rem 1rem; }
dt { font-size: 1rem; }
dd + dt { margin-top: 0; }
dd code { font-size: .9375rem; }
h2 { margin-top: 1.25rem; }
#arguments, #extras { border: 1px solid var(--line); font: .875rem/1.5 var(--mono); text-indent: 4ch hanging each-line; user-select: text; }
button { padding-inline: .5rem; }
#state { outline: 0; }
.notice.good { background: var(--tint); color: var(--accent); }
.notice.bad { background: var(--error-tint); color: var(--error); }
[role=timer] { font-variant-numeric: tabular-nums; }
.actions + .actions { margin-top: .75rem; }
.actions + .actions button { font-size: .9375rem; font-weight: 500; }
`;

export const ASK_ASSETS: Assets = { script, styles };
