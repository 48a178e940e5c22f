// On loopback, a session needs a key as well as its cookie.
import type { Context } from 'hono';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { KEY_FIELD, KEY_HEADER } from './browser/shared.js';
import type { AppEnv, PageContext } from './context.js';
import { dashboardCookie } from './cookies.js';
import { readForm } from './forms.js';
import { Document, render } from './layout.js';

// Cookies ignore ports, so on loopback every local server receives the session's cookie and can replay it with
// any headers. There a request counts as signed in only if it also has the session's key, which our origin keeps
// in its localStorage and which no answer but the sign-in's own ever holds.

const KEY_IN_QUERY = new RegExp(`[?&]${KEY_FIELD}=([^&]*)$`);

/**
 * A navigation cannot send a header, so one that has the cookie alone gets this answer, which repeats it with the
 * key in the query. It is the same whether or not the cookie is live.
 */
export async function askForSessionKey(c: Context<AppEnv>): Promise<Response> {
  const { pathname, search } = new URL(c.req.url);
  const path = `${pathname}${search}${search ? '&' : '?'}${KEY_FIELD}=`;
  const response = await render(c, <KeyPage path={path} />, 403);
  // The URL may be a login link, whose secret must be in no Referer.
  response.headers.set('referrer-policy', 'no-referrer');
  return response;
}

/** Moves the key out of a GET's URL, so that no route can put it in a link. */
export function takeSessionKey(
  c: Context<AppEnv>,
  { services: { site } }: PageContext,
): 'proceed' | 'missing' {
  if (!site.isLoopback || c.req.method === 'POST') return 'proceed';
  const { url, method, raw } = c.req;
  const inQuery = KEY_IN_QUERY.exec(url)?.[1];
  if (inQuery !== undefined) {
    const headers = new Headers(raw.headers);
    headers.set(KEY_HEADER, inQuery);
    c.req.raw = new Request(url.replace(KEY_IN_QUERY, ''), { method, headers, signal: raw.signal });
  }
  const hasCookie = dashboardCookie(c, site, 'owner').get() !== undefined;
  return hasCookie && c.req.header(KEY_HEADER) === undefined ? 'missing' : 'proceed';
}

export async function readSessionKey(c: Context<AppEnv>, context: PageContext): Promise<string> {
  const key =
    c.req.method === 'POST' ? (await readForm(c, context)).get(KEY_FIELD) : c.req.header(KEY_HEADER);
  return key ?? '';
}

/** The pages' script adds the key to `path` and goes there. It is blank, because it shows only for a moment. */
function KeyPage({ path }: { path: string }): JSX.Element {
  return (
    <Document title="Opening">
      <div data-key-needed={path} />
      <noscript>
        <main>
          <h1>This page needs JavaScript</h1>
          <p>On a local address, the browser needs it to show that you are signed in.</p>
          <a href={path}>Continue without signing in</a>
        </main>
      </noscript>
    </Document>
  );
}
