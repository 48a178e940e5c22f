// These are the script and the styles of the Waiting page.
import { MOMENT_SCRIPT } from '../../components/time.js';

/** It offers a reload and never makes one, because a button must not move under a finger. */
export const WAITING_SCRIPT = `${MOMENT_SCRIPT}
const POLL_MS = 3000;
const news = document.querySelector('#news');
const loadedAt = Date.now();

function tell(text) {
  if (news.dataset.text === text) return;
  news.dataset.text = text;
  const link = Object.assign(document.createElement('a'), { href: location.pathname, textContent: 'Reload' });
  news.replaceChildren(...(text ? [text, ' ', link] : []));
}

async function look() {
  const response = await fetch('/dashboard/waiting/version', { redirect: 'manual', signal: AbortSignal.timeout(30000) });
  if (response.type === 'opaqueredirect') return 'You are signed out.';
  if (!response.ok) throw response;
  return (await response.text()).includes(news.dataset.version) ? '' : 'What is waiting has changed.';
}

async function poll() {
  for (const left of document.querySelectorAll('[data-ends-in]')) {
    const minutes = Math.ceil((Number(left.dataset.endsIn) + loadedAt - Date.now()) / 60000);
    left.textContent = minutes > 0 ? minutes + ' min left' : 'expired';
  }
  if (!document.hidden) tell(await look().catch(() => 'The gateway does not answer, so this page may be behind.'));
  setTimeout(poll, POLL_MS);
}
setTimeout(poll, POLL_MS);
`;

export const WAITING_STYLES = `
#news:not(:empty) { position: fixed; inset: auto .75rem 1rem; z-index: 1; width: fit-content; margin: auto; padding: .75rem 1.25rem; border-radius: .75rem; background: var(--text); color: var(--page); }
#news a { margin-left: .5rem; color: inherit; font-weight: 650; }
html { scroll-padding-bottom: 6rem; }
body { padding-bottom: 6rem; }
.asks { margin: 0; padding: 0; list-style: none; }
.asks .card { flex-wrap: nowrap; padding-block: 1rem; }
.asks .card > * { margin: 0; }
.asks code { padding: 0; background: none; font-weight: 600; }
.asks .button { border-color: var(--accent); background: var(--accent); color: var(--on-accent); }
.change + .change { margin-top: 1.25rem; padding-top: 1.25rem; border-top: 1px solid var(--line); }
.change h3, .change > form:first-child { margin: 0; }
.change .badge { display: inline-block; margin: 0 .375rem 0 0; }
.change h3 code { margin-right: .5rem; font-weight: 600; }
.change p { margin: .25rem 0 .75rem; }
.diff { padding: .5rem 0; border-radius: .5rem; background: var(--inset); font: .8125rem/1.5 var(--mono); }
.diff > * { position: relative; display: flex; padding: 0 .5rem; text-decoration: none; }
.diff [aria-hidden] { flex: none; width: 1rem; }
.diff code { min-width: 0; font: inherit; white-space: pre-wrap; }
.diff ins { background: var(--tint); color: var(--accent); }
.diff del { background: var(--error-tint); color: var(--error); }
`;
