// This script keeps each `[data-live]` part of a Webhooks page up to date. A part that is in use waits, so that nothing
// moves under a finger.
import '../../../web/browser/snippets.js';
import { findAll, parsePage, requireElement } from '../../../web/browser/dom.js';
import { localizeTimes } from '../../../web/browser/local-time.js';
import { fetchUpdate, isSignedOut, LiveControls, offerReload } from '../../../web/browser/polling.js';

const POLL_MS = 2000;
const NO_ANSWER = 'The gateway does not answer, so this page is behind. It keeps trying.';

localizeTimes(document);
const liveSource = document.querySelector<HTMLElement>('#controls')?.dataset.source;
if (liveSource !== undefined) stayLive(liveSource);

function stayLive(source: string): void {
  const controls = new LiveControls();
  async function refresh(): Promise<boolean> {
    const fault = await update(source, controls).catch(() => NO_ANSWER);
    offerReload(requireElement('#fault'), fault, source);
    return fault === '';
  }
  controls.poll(refresh, POLL_MS, POLL_MS / 4);
}

/** Resolves to the reason why the page could not be updated, or to an empty text. */
async function update(source: string, controls: LiveControls): Promise<string> {
  const url = new URL(source, location.href);
  const versions = new Set(findAll('[data-live]').map((part) => part.dataset.live));
  url.searchParams.set('live', [...versions].join());
  const response = await fetchUpdate(url);
  if (isSignedOut(response)) return 'You are signed out, so this page has stopped.';
  if (response.status === 404) return 'This has been deleted, or webhooks were switched off.';
  if (!response.ok) return NO_ANSWER;
  const { body } = await parsePage(response);
  localizeTimes(body);
  for (const fresh of controls.isPaused ? [] : findAll('[data-live]', body)) {
    const part = document.getElementById(fresh.id);
    if (!part || isInUse(part)) continue;
    part.dataset.live = fresh.dataset.live;
    if (part.innerHTML !== fresh.innerHTML) replaceKeepingFocus(part, fresh);
  }
  return '';
}

function isInUse(part: HTMLElement): boolean {
  const selection = getSelection();
  const hasSelection = selection !== null && !selection.isCollapsed && part.contains(selection.anchorNode);
  return part.querySelector(':popover-open') !== null || hasSelection;
}

function replaceKeepingFocus(part: HTMLElement, fresh: HTMLElement): void {
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  part.replaceChildren(...fresh.childNodes);
  if (!focused) return;
  const successor = findAll('a, button', part).find((control) => targetOf(control) === targetOf(focused));
  successor?.focus({ preventScroll: true });
}

function targetOf(control: Element): string | null {
  return control.getAttribute('href') ?? control.getAttribute('popovertarget');
}
