// The Waiting page counts down each held call, and offers a reload when the list has changed. It never reloads by
// itself, because a button must not move under a finger.
import { findAll, requireElement } from './dom.js';
import { localizeTimes } from './local-time.js';
import { fetchUpdate, isSignedOut, offerReload, repeat } from './polling.js';

const POLL_MS = 3000;
const NO_ANSWER = 'The gateway does not answer, so this page may be behind.';

const status = requireElement('#news');
const loadedAt = Date.now();

localizeTimes(document);
repeat(async () => {
  showTimeLeft();
  if (!document.hidden) offerReload(status, await describeChange().catch(() => NO_ANSWER), location.pathname);
}, POLL_MS);

function showTimeLeft(): void {
  for (const timer of findAll('[data-ends-in]')) {
    const minutes = Math.ceil((Number(timer.dataset.endsIn) + loadedAt - Date.now()) / 60_000);
    timer.textContent = minutes > 0 ? `${minutes} min left` : 'expired';
  }
}

/** Resolves to an empty text while the page is up to date. */
async function describeChange(): Promise<string> {
  const response = await fetchUpdate('/dashboard/waiting/version');
  if (isSignedOut(response)) return 'You are signed out.';
  if (!response.ok) return NO_ANSWER;
  return (await response.text()).includes(status.dataset.version ?? '') ? '' : 'What is waiting has changed.';
}
