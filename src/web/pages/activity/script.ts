// This is the script of the Activity page.
import { MOMENT_SCRIPT } from '../../components/time.js';

/** Keeps the newest page live. Rows are only ever added around the reader, so focus and open rows stay. */
export const ACTIVITY_SCRIPT = `${MOMENT_SCRIPT}
const POLL_MS = 2000;
const CHART_MS = 10000;
const ANNOUNCE_MS = 10000;
const MAX_ROWS = 300;
const [trail, chart, pause, live, news, fault, older] =
  ['trail', 'chart', 'pause', 'live', 'news', 'fault', 'older'].map((id) => document.getElementById(id));
let isPaused = false;
let isChartStale = false;
let chartDueAt = 0;
let unannounced = 0;
let announceAt = 0;

async function load(part, more = {}) {
  const query = new URLSearchParams({ ...Object.fromEntries(new URLSearchParams(location.search)), ...more });
  const response = await fetch('/dashboard/activity/' + part + '?' + query, { redirect: 'manual', signal: AbortSignal.timeout(30000) });
  if (!response.ok) throw response;
  const { body } = new DOMParser().parseFromString(await response.text(), 'text/html');
  localize(body);
  return body;
}

// Not every browser holds the view still by itself when something above it grows.
function keepingPlace(change) {
  const isInView = (row) => row.getBoundingClientRect().bottom > 0 && row.getBoundingClientRect().top < innerHeight;
  const inUse = [...trail.children].filter((row) => row.matches(':focus-within, :has([open])')).find(isInView);
  const anchor = inUse ?? (trail.getBoundingClientRect().top < 0 ? [...trail.children].find(isInView) : undefined);
  const before = anchor?.getBoundingClientRect().top;
  change();
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - before);
}

function dropOldest() {
  while (trail.children.length > MAX_ROWS) {
    const last = trail.lastElementChild;
    if (last.matches(':focus-within') || last.getBoundingClientRect().top < innerHeight) return;
    last.remove();
    const url = new URL(older.href);
    url.searchParams.set('before', [...trail.querySelectorAll('[data-id]')].at(-1).dataset.id);
    Object.assign(older, { href: url.href, hidden: false });
  }
}

async function update() {
  const fresh = (await load('new', { after: trail.dataset.last })).firstElementChild;
  if (isPaused) return;
  trail.dataset.last = fresh.dataset.last;
  const count = fresh.querySelectorAll('[data-id]').length;
  if (count > 0) {
    document.getElementById('nothing')?.remove();
    keepingPlace(() => trail.prepend(...fresh.children));
    dropOldest();
    unannounced += count;
    isChartStale = true;
  }
  if (unannounced > 0 && Date.now() >= announceAt) {
    news.replaceChildren(unannounced + (unannounced === 1 ? ' new entry' : ' new entries'));
    unannounced = 0;
    announceAt = Date.now() + ANNOUNCE_MS;
  }
  if (isChartStale && Date.now() >= chartDueAt) await updateChart();
}

async function updateChart() {
  const isInUse = () => isPaused || chart.matches(':focus-within, :has([open])');
  if (isInUse()) return;
  const startedAt = Date.now();
  const fresh = await load('chart');
  // A chart that is slow to draw is drawn less often.
  chartDueAt = Date.now() + Math.max(CHART_MS, 50 * (Date.now() - startedAt));
  if (isInUse()) return;
  keepingPlace(() => chart.replaceChildren(...fresh.childNodes));
  isChartStale = false;
}

function showFault(text) {
  if (fault.dataset.text === text) return;
  fault.dataset.text = text;
  const link = Object.assign(document.createElement('a'), { href: location.pathname + location.search, textContent: 'Reload' });
  keepingPlace(() => fault.replaceChildren(...(text ? [text, ' ', link] : [])));
  showState();
}

function showState() {
  live.textContent = isPaused ? 'Paused' : fault.dataset.text ? 'Not live' : 'Live';
  live.className = live.textContent === 'Live' ? 'on' : '';
  pause.textContent = isPaused ? 'Resume' : 'Pause';
}

async function poll() {
  if (!isPaused && !document.hidden) {
    await update().then(
      () => showFault(''),
      (error) => showFault(error.type === 'opaqueredirect'
        ? 'You are signed out, so the trail has stopped.'
        : 'The gateway does not answer, so the trail is behind. This page keeps trying.'),
    );
  }
  setTimeout(poll, POLL_MS);
}

if (pause) {
  pause.parentElement.hidden = false;
  pause.addEventListener('click', () => {
    isPaused = !isPaused;
    news.replaceChildren(isPaused ? 'The trail is paused.' : 'The trail is live.');
    showState();
  });
  showState();
  setTimeout(poll, POLL_MS);
}
`;
