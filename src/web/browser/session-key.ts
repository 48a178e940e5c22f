// On loopback, this keeps the session's key and sends it with whatever a page requests. ../session-key.tsx says why.
import { createElement } from './dom.js';
import { KEY_FIELD, KEY_HEADER } from './shared.js';

/** The page to return to is remembered for as long as a login link lasts. */
const RETURN_MS = 600_000;
const DOWNLOAD_MS = 60_000;
const KEY_IN_QUERY = new RegExp(`[?&]${KEY_FIELD}=[^&]*$`);

const readKey = (): string => localStorage.getItem('ownerKey') ?? '';
const nameScrollPosition = (): string => `scroll ${location.pathname}${location.search}`;

export function sendSessionKey(): void {
  const signInForm = document.querySelector<HTMLElement>('[data-return-to]');
  const continueLink = document.querySelector<HTMLAnchorElement>('[data-owner-key]');
  const keyNeeded = document.querySelector<HTMLElement>('[data-key-needed]');
  const returnField = document.querySelector<HTMLInputElement>('[data-recall-return-path]');
  if (signInForm) rememberReturnPath(signInForm.dataset.returnTo);
  if (returnField) returnField.value = recallReturnPath();
  if (continueLink) storeKeyAndContinue(continueLink);
  else if (keyNeeded) repeatWithKey(keyNeeded.dataset.keyNeeded ?? '');
  else if (KEY_IN_QUERY.test(location.search)) removeKeyFromAddress();

  addKeyToFetches();
  addKeyToForms();
  addKeyToDownloads();
}

/** A login link opens in another tab, which knows where the person was going only by this. */
function rememberReturnPath(path: string | undefined): void {
  localStorage.setItem('returnTo', JSON.stringify({ path, until: Date.now() + RETURN_MS }));
}

function recallReturnPath(): string {
  const wanted: { path: string; until: number } | null = JSON.parse(
    localStorage.getItem('returnTo') ?? 'null',
  );
  return wanted && wanted.until > Date.now() ? wanted.path : '';
}

function storeKeyAndContinue(link: HTMLAnchorElement): void {
  localStorage.removeItem('returnTo');
  localStorage.setItem('ownerKey', link.dataset.ownerKey ?? '');
  location.replace(link.href);
}

function repeatWithKey(path: string): void {
  const [navigation] = performance.getEntriesByType('navigation') as PerformanceNavigationTiming[];
  if (navigation?.type === 'navigate') sessionStorage.removeItem(nameScrollPosition());
  location.replace(path + readKey() + location.hash);
}

/** The browser takes the repeated navigation for a new one, so this restores the scroll position of a reload or Back. */
function removeKeyFromAddress(): void {
  history.replaceState(
    null,
    '',
    location.pathname + location.search.replace(KEY_IN_QUERY, '') + location.hash,
  );
  const top = sessionStorage.getItem(nameScrollPosition());
  if (top) addEventListener('load', () => scrollTo(0, Number(top)));
  addEventListener('pagehide', () => sessionStorage.setItem(nameScrollPosition(), String(scrollY)));
}

/** The key cannot leak this way, because the security policy lets a script's requests reach only our own origin. */
function addKeyToFetches(): void {
  const plainFetch = fetch;
  window.fetch = (url, init) =>
    plainFetch(url, { ...init, headers: { ...init?.headers, [KEY_HEADER]: readKey() } });
}

/** The event fires for a submission and for `new FormData(form)` alike, also in a form that was added later. */
function addKeyToForms(): void {
  addEventListener(
    'formdata',
    ({ formData }) => {
      if (formData.has(KEY_FIELD)) formData.set(KEY_FIELD, readKey());
    },
    { capture: true },
  );
}

/** The browser's own request for a download would lack the key. */
function addKeyToDownloads(): void {
  addEventListener('click', async (event) => {
    const link = (event.target as Element).closest<HTMLAnchorElement>('a[download]');
    if (!link || !readKey()) return;
    event.preventDefault();
    const response = await fetch(link.href, { redirect: 'manual' }).catch(() => undefined);
    if (!response?.ok) return location.assign(link.href);
    const href = URL.createObjectURL(await response.blob());
    createElement('a', { href, download: link.download }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
  });
}
