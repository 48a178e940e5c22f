// These are the script and the styles of the Webhooks pages.

import { GRANT_STYLES } from '../../../web/components/grant-styles.js';
import { MOMENT_SCRIPT } from '../../../web/components/time.js';
import { COPY_SCRIPT } from '../../../web/pages/agents/connect-guides.js';

/** Keeps each `[data-live]` part as the page now has it. A part that is in use waits, so nothing moves under a finger. */
export const WEBHOOKS_SCRIPT = `${MOMENT_SCRIPT}${COPY_SCRIPT}
const POLL_MS = 2000;
const [controls, live, pause, fault] = ['controls', 'live', 'pause', 'fault'].map((id) => document.getElementById(id));
let isPaused = false;

function isInUse(part) {
  const selection = getSelection();
  return part.querySelector(':popover-open') || (!selection.isCollapsed && part.contains(selection.anchorNode));
}

function replace(part, fresh) {
  const focused = part.contains(document.activeElement) && document.activeElement;
  const nameOf = (element) => element.getAttribute('href') ?? element.getAttribute('popovertarget');
  part.replaceChildren(...fresh.childNodes);
  if (focused) [...part.querySelectorAll('a, button')].find((one) => nameOf(one) === nameOf(focused))?.focus({ preventScroll: true });
}

async function update() {
  const url = new URL(controls.dataset.source, location.href);
  const versions = new Set([...document.querySelectorAll('[data-live]')].map((part) => part.dataset.live));
  url.searchParams.set('live', [...versions].join());
  const response = await fetch(url, { redirect: 'manual', signal: AbortSignal.timeout(30000) });
  if (response.type === 'opaqueredirect') return 'You are signed out, so this page has stopped.';
  if (response.status === 404) return 'This has been deleted, or webhooks were switched off.';
  if (!response.ok) throw response;
  const { body } = new DOMParser().parseFromString(await response.text(), 'text/html');
  localize(body);
  for (const fresh of isPaused ? [] : body.querySelectorAll('[data-live]')) {
    const part = document.getElementById(fresh.id);
    if (!part || isInUse(part)) continue;
    part.dataset.live = fresh.dataset.live;
    if (part.innerHTML !== fresh.innerHTML) replace(part, fresh);
  }
  return '';
}

function showState(text = fault.dataset.text ?? '') {
  live.textContent = isPaused ? 'Paused' : text ? 'Not live' : 'Live';
  live.className = live.textContent === 'Live' ? 'on' : '';
  pause.textContent = isPaused ? 'Resume' : 'Pause';
  if (fault.dataset.text === text) return;
  fault.dataset.text = text;
  const link = Object.assign(document.createElement('a'), { href: controls.dataset.source, textContent: 'Reload' });
  fault.replaceChildren(...(text ? [text, ' ', link] : []));
}

async function poll() {
  if (!isPaused && !document.hidden)
    showState(await update().catch(() => 'The gateway does not answer, so this page is behind. It keeps trying.'));
  setTimeout(poll, POLL_MS);
}

if (controls) {
  controls.hidden = false;
  pause.addEventListener('click', () => {
    isPaused = !isPaused;
    showState();
  });
  showState();
  setTimeout(poll, POLL_MS / 4);
}
`;

export const WEBHOOKS_STYLES = `${GRANT_STYLES}
#controls { display: flex; align-items: center; gap: .75rem; color: var(--muted); font-size: .875rem; }
#controls button { min-width: 5.5rem; min-height: 2.25rem; padding: .25rem .75rem; color: var(--text); }
#live::before { content: ''; display: inline-block; width: .5rem; height: .5rem; margin-right: .375rem; border-radius: 50%; background: var(--edge); }
#live.on::before { background: var(--accent); }
#fault:not(:empty) { margin: .75rem 0; padding: .75rem 1rem; border-radius: .625rem; background: var(--error-tint); color: var(--error); }
#fault a { color: inherit; }
.top { margin-bottom: .25rem; }
.card > h2 + *, .card > .row + p { margin-top: .5rem; }
.rows { margin: .5rem 0 0; padding: 0; list-style: none; }
.rows li { position: relative; margin: 0; }
.rows li > :is(.badge, button) { flex: none; }
.rows code { padding: 0; background: none; display: inline; }
.whole { font-weight: 600; text-decoration: none; }
.whole:hover { text-decoration: underline; }
.whole::after { content: ''; position: absolute; inset: 0; }
.whole code { font-weight: 600; }
.inline .field.short { flex: 1 1 7rem; max-width: 10rem; }
#urls { margin-top: 1.25rem; }
.card > [type=hidden] + .field { margin-top: 0; }
.held { border-color: var(--caution); }
.fields { display: grid; grid-template-columns: repeat(auto-fit, minmax(12rem, 1fr)); gap: 0 1rem; }
.field + small { margin-top: .25rem; }
.choices { margin-top: 1.25rem; }
.choices legend { margin-bottom: .375rem; }
.options + .field { margin-top: 1rem; }
.sides { display: grid; grid-template-columns: 1fr 1fr; gap: .75rem; margin: .75rem 0; }
.sides .card { min-width: 0; margin: 0; }
.sides h3 { margin: 1rem 0 .25rem; font-size: .875rem; }
.sides pre { font: .8125rem/1.5 var(--mono); user-select: text; unicode-bidi: plaintext; }
.sides pre.body { max-height: 32rem; overflow: auto; }
.sides pre code { font: inherit; }
.sides pre b { color: var(--muted); font-weight: 400; }
.summary .facts { grid-template-columns: 6rem 1fr; }
.summary .badge { margin: 0; }
@media (max-width: 48rem) {
  .sides, .editor .options { grid-template-columns: 1fr; }
  .inline .field, .inline .field.short { max-width: none; }
  .top h1 { font-size: 1.25rem; }
}
`;
