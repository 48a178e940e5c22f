// This is the script of every page.
import { LOGIN_LINK_MS } from '../auth/login/links.js';

/** How a session's key travels: in a form or a navigation's query, and in a script's request. */
export const KEY_FIELD = 'ownerKey';
export const KEY_HEADER = 'gatehouse-key';

/** Sends the session's key with whatever a page on loopback requests. See `session/session-key.tsx`. */
const KEY_SCRIPT = `
const readKey = () => localStorage.getItem('ownerKey') ?? '';
const [signedIn, signingIn, keyNeeded] = ['owner-key', 'return-to', 'key-needed'].map((name) => document.querySelector('[data-' + name + ']'));

// A login link opens in another tab, which knows where the person was going only by this.
if (signingIn) localStorage.setItem('returnTo', JSON.stringify({ path: signingIn.dataset.returnTo, until: Date.now() + ${LOGIN_LINK_MS} }));
if (signedIn) {
  const wanted = JSON.parse(localStorage.getItem('returnTo'));
  localStorage.removeItem('returnTo');
  localStorage.setItem('ownerKey', signedIn.dataset.ownerKey);
  location.replace(signedIn.getAttribute('href') === '/dashboard' && wanted?.until > Date.now() ? wanted.path : signedIn.href);
}

// The browser sees a repeated navigation as a new one, so the scroll position of a reload or of Back is kept here.
const scrollName = () => 'scroll ' + location.pathname + location.search;
const keyInQuery = /[?&]${KEY_FIELD}=[^&]*$/;
if (keyNeeded) {
  if (performance.getEntriesByType('navigation')[0]?.type === 'navigate') sessionStorage.removeItem(scrollName());
  location.replace(keyNeeded.dataset.keyNeeded + readKey() + location.hash);
} else if (!signedIn && keyInQuery.test(location.search)) {
  history.replaceState(null, '', location.pathname + location.search.replace(keyInQuery, '') + location.hash);
  const top = sessionStorage.getItem(scrollName());
  if (top) addEventListener('load', () => scrollTo(0, top));
  addEventListener('pagehide', () => sessionStorage.setItem(scrollName(), scrollY));
}

// The security policy lets a script's requests reach our own origin only.
const plainFetch = fetch;
window.fetch = (url, init) => plainFetch(url, { ...init, headers: { ...init?.headers, '${KEY_HEADER}': readKey() } });

// This fires for a submission and for "new FormData(form)" alike, also in a form that was added later.
addEventListener('formdata', ({ formData }) => {
  if (formData.has('${KEY_FIELD}')) formData.set('${KEY_FIELD}', readKey());
}, true);

// The browser's own request for a download would lack the key.
addEventListener('click', async (event) => {
  const link = event.target.closest('a[download]');
  if (!link || !readKey()) return;
  event.preventDefault();
  const response = await fetch(link.href, { redirect: 'manual' }).catch(() => undefined);
  if (!response?.ok) return location.assign(link.href);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement('a'), { href, download: link.download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
});
`;

/** What every page runs. */
export const SCRIPT = `${KEY_SCRIPT}
// A second click would cancel the first answer, which alone leads on.
const sentAt = new Map();
addEventListener('submit', (event) => {
  if (event.defaultPrevented || event.target.method !== 'post') return;
  if (event.timeStamp - sentAt.get(event.target) < 5000) event.preventDefault();
  else sentAt.set(event.target, event.timeStamp);
});
addEventListener('pageshow', () => sentAt.clear());
`;
