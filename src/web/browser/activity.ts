// This script keeps the newest page of Activity live. It only ever adds rows around the reader, so that the focus and
// the open rows stay.
import { findAll, parsePage, requireElement } from './dom.js';
import { localizeTimes } from './local-time.js';
import { fetchUpdate, isSignedOut, LiveControls, offerReload } from './polling.js';

const POLL_MS = 2000;
const CHART_MS = 10_000;
const ANNOUNCE_MS = 10_000;
const MAX_ROWS = 300;
const IN_USE = ':focus-within, :has([open])';

const trail = requireElement('#trail');
const chart = requireElement('#chart');
const announcements = requireElement('#news');
let isChartStale = false;
let chartDueAt = 0;
let unannounced = 0;
let announceAt = 0;

localizeTimes(document);
if (document.querySelector('#controls')) {
  const controls = new LiveControls((isPaused) =>
    announcements.replaceChildren(isPaused ? 'The trail is paused.' : 'The trail is live.'),
  );
  controls.poll(async () => {
    const fault = await update(controls).then(() => '', describeFault);
    keepPlace(() => offerReload(requireElement('#fault'), fault, location.pathname + location.search));
    return fault === '';
  }, POLL_MS);
}

async function update(controls: LiveControls): Promise<void> {
  const fresh = requireElement('ol', await fetchPart('new', { after: trail.dataset.last ?? '' }));
  if (controls.isPaused) return;
  trail.dataset.last = fresh.dataset.last;
  const count = findAll('[data-id]', fresh).length;
  if (count > 0) {
    document.querySelector('#nothing')?.remove();
    keepPlace(() => trail.prepend(...fresh.children));
    dropOldestRows();
    unannounced += count;
    isChartStale = true;
  }
  if (unannounced > 0 && Date.now() >= announceAt) {
    announcements.replaceChildren(`${unannounced} new ${unannounced === 1 ? 'entry' : 'entries'}`);
    unannounced = 0;
    announceAt = Date.now() + ANNOUNCE_MS;
  }
  if (isChartStale && Date.now() >= chartDueAt) await updateChart(controls);
}

async function updateChart(controls: LiveControls): Promise<void> {
  const isInUse = (): boolean => controls.isPaused || chart.matches(IN_USE);
  if (isInUse()) return;
  const startedAt = Date.now();
  const fresh = await fetchPart('chart');
  // A chart that is slow to draw is drawn less often.
  chartDueAt = Date.now() + Math.max(CHART_MS, 50 * (Date.now() - startedAt));
  if (isInUse()) return;
  keepPlace(() => chart.replaceChildren(...fresh.childNodes));
  isChartStale = false;
}

/** Fetches a part of the page under the page's own filters. It throws the response if that is no success. */
async function fetchPart(part: 'new' | 'chart', more: Record<string, string> = {}): Promise<HTMLElement> {
  const query = new URLSearchParams({ ...Object.fromEntries(new URLSearchParams(location.search)), ...more });
  const response = await fetchUpdate(`/dashboard/activity/${part}?${query}`);
  if (!response.ok) throw response;
  const { body } = await parsePage(response);
  localizeTimes(body);
  return body;
}

function describeFault(error: unknown): string {
  return isSignedOut(error)
    ? 'You are signed out, so the trail has stopped.'
    : 'The gateway does not answer, so the trail is behind. This page keeps trying.';
}

/** Not every browser holds the view still by itself when something above it grows. */
function keepPlace(change: () => void): void {
  const rows = [...trail.children];
  const inUse = rows.filter((row) => row.matches(IN_USE)).find(isInView);
  const anchor = inUse ?? (topOf(trail) < 0 ? rows.find(isInView) : undefined);
  const before = anchor ? topOf(anchor) : 0;
  change();
  if (anchor && topOf(anchor) !== before) scrollBy(0, topOf(anchor) - before);
}

function dropOldestRows(): void {
  const older = requireElement<HTMLAnchorElement>('#older');
  for (const row of [...trail.children].slice(MAX_ROWS).reverse()) {
    if (row.matches(':focus-within') || topOf(row) < innerHeight) return;
    row.remove();
    const url = new URL(older.href);
    url.searchParams.set('before', findAll('[data-id]', trail).at(-1)?.dataset.id ?? '');
    Object.assign(older, { href: url.href, hidden: false });
  }
}

function isInView(row: Element): boolean {
  return row.getBoundingClientRect().bottom > 0 && topOf(row) < innerHeight;
}

function topOf(element: Element): number {
  return element.getBoundingClientRect().top;
}
