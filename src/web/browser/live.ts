// Every dashboard page runs this script. It asks the page's source for news, and patches each `[data-live]` part in
// place, so that the focus, open details and typed text stay.
import { Idiomorph } from 'idiomorph';
import { createElement, findAll, parsePage, requireElement } from './dom.js';
import { localizeTimes } from './local-time.js';
import { LIVE_FIELD, WAITING_VERSION_PATH } from './shared.js';

const POLL_MS = 2000;
const TIMEOUT_MS = 30_000;
const SLOWEST_POLL_MS = 10_000;
const SETTLE_MS = 1000;
const NO_ANSWER = 'The gateway does not answer, so this page is behind. It keeps trying.';

/** A page without a source has only the live parts of the layout. An empty source is the page's own address. */
const source = document.querySelector<HTMLElement>('[data-source]')?.dataset.source;
const pauseButton = document.querySelector<HTMLElement>('#pause');
let isPaused = false;
let fault = '';
/** This names the last update, if the page has taken all of it. */
let etag = '';

localizeTimes(document);
showState();
pauseButton?.addEventListener('click', () => {
  isPaused = !isPaused;
  showState();
});
setTimeout(poll, POLL_MS);

async function poll(): Promise<void> {
  const startedAt = performance.now();
  if (!isPaused && !document.hidden) showFault(await update().catch(() => NO_ANSWER));
  // A page that is slow to render is asked for less often, so that it leaves the gateway its time for calls.
  const restMs = 10 * (performance.now() - startedAt);
  setTimeout(poll, Math.min(Math.max(POLL_MS, restMs), SLOWEST_POLL_MS));
}

/** Resolves to the reason why the page could not be updated, or to an empty text. */
async function update(): Promise<string> {
  const url = new URL(source ?? WAITING_VERSION_PATH, location.href);
  const versions = new Set(findAll('[data-live]').flatMap((part) => part.dataset.live || []));
  url.searchParams.set(LIVE_FIELD, [...versions].join());
  const response = await fetch(url, {
    headers: { 'if-none-match': etag },
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.status === 304) return '';
  if (response.type === 'opaqueredirect') return 'You are signed out, so this page has stopped.';
  if (response.status === 403) return 'You may no longer see this page, so it has stopped.';
  if (response.status === 404) return 'This has been removed or switched off.';
  if (!response.ok) return NO_ANSWER;
  const { body } = await parsePage(response);
  localizeTimes(body);
  if (isPaused) return '';
  etag = findAll('[data-live]').some(isInUse) ? '' : (response.headers.get('etag') ?? '');
  guardButtons(() => keepPlace(() => findAll('[data-live]', body).forEach(patch)));
  return '';
}

function patch(fresh: HTMLElement): void {
  const part = document.getElementById(fresh.id);
  if (!part || isInUse(part)) return;
  Idiomorph.morph(part, fresh, {
    callbacks: {
      beforeNodeMorphed: mayMorph,
      beforeNodeRemoved: (node) => !matches(node, 'li:has(details[open])'),
      beforeAttributeUpdated: (name) => name !== 'open',
    },
  });
}

/** A field keeps what was typed. A frozen element keeps what it shows, and only says when that is outdated. */
function mayMorph(node: Node, fresh: Node): boolean {
  if (node instanceof HTMLElement && node.dataset.frozen) {
    requireElement('.outdated', node).hidden = node.dataset.frozen === (fresh as HTMLElement).dataset.frozen;
    return false;
  }
  return !matches(node, 'input:not([type=hidden]), select, textarea');
}

/** A part waits while it asks for a confirmation or has selected text, and all steady ones while a button in one is pointed at. */
function isInUse(part: HTMLElement): boolean {
  const selection = getSelection();
  const hasSelection = selection?.isCollapsed === false && part.contains(selection.anchorNode);
  // A touch screen leaves `:hover` on whatever was tapped last.
  const pointed = matchMedia('(hover: hover)').matches ? ':hover' : ':active';
  const isPointedAt = document.querySelector(`[data-steady] :is(button, .button)${pointed}`) !== null;
  return (
    hasSelection || part.querySelector(':popover-open') !== null || (isPointedAt && 'steady' in part.dataset)
  );
}

function matches(node: Node, selector: string): boolean {
  return node instanceof Element && node.matches(selector);
}

/** Whatever has the focus stays where it is on the screen, although the parts above it grow. */
function keepPlace(change: () => void): void {
  const focused = document.querySelector('main :focus');
  const top = focused?.getBoundingClientRect().top ?? -1;
  change();
  if (focused?.isConnected && top >= 0 && top < innerHeight)
    scrollBy(0, focused.getBoundingClientRect().top - top);
}

/** A tap that was on its way to another button must not land on one that has just moved there. */
function guardButtons(change: () => void): void {
  const findTops = () =>
    findAll('main button').map((button) => [button, button.getBoundingClientRect().top] as const);
  const before = new Map(findTops());
  change();
  for (const [button, top] of findTops())
    if (Math.abs(top - (before.get(button) ?? Infinity)) >= 1)
      button.animate({ opacity: [0.3, 1], pointerEvents: ['none', 'none'] }, SETTLE_MS);
}

/** A screen reader hears each fault once. */
function showFault(text: string): void {
  if (source === undefined || text === fault) return;
  fault = text;
  const link = createElement('a', { href: location.pathname + location.search, textContent: 'Reload' });
  requireElement('#behind').replaceChildren(...(text ? [text, ' ', link] : []));
  showState();
}

function showState(): void {
  if (!pauseButton || source === undefined) return;
  const state = isPaused ? 'Paused' : fault ? 'Not live' : 'Live';
  Object.assign(requireElement('#live'), { textContent: state, className: state === 'Live' ? 'on' : '' });
  pauseButton.textContent = isPaused ? 'Resume' : 'Pause';
  requireElement('#controls').hidden = false;
}
