// This is the HTML document around every page, and the security headers that it is sent with.
import { hash } from 'node:crypto';
import type { Context } from 'hono';
import { raw } from 'hono/html';
import { type Child, createContext, useContext } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import commonScript from './browser/every-page.ts?inline';
import { FORM_ID_FIELD } from './browser/shared.js';
import { SessionContext } from './components/current-user.js';
import baseStyles from './styles/base.css?inline';
import formStyles from './styles/forms.css?inline';
import listStyles from './styles/lists.css?inline';

const COMMON_STYLES = baseStyles + formStyles + listStyles;
const GATE = 'M3 21V4h4v3h3V4h4v3h3V4h4v17h-6v-5a3 3 0 0 0-6 0v5z';
const ICON = `data:image/svg+xml,${encodeURIComponent(
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><path fill="#1f8a70" d="${GATE}"/></svg>`,
)}`;

/** A page adds these to the script and styles of all pages. They are texts from `?inline` imports, never data. */
export interface Assets {
  readonly script?: string | undefined;
  readonly styles?: string | undefined;
  /** The script of the layout that the page is in. */
  readonly layoutScript?: string | undefined;
}

const AssetsContext = createContext<Assets>({});

const allow = (...sources: (string | undefined)[]): string =>
  sources.flatMap((source) => (source ? [`'sha256-${hash('sha256', source, 'base64')}'`] : [])).join(' ');

function buildHeaders({ script, styles, layoutScript }: Assets): Record<string, string> {
  return {
    // There is no form-action: browsers apply it to each redirect after a post, which would stop the return to the app.
    'content-security-policy': `default-src 'none'; style-src ${allow(COMMON_STYLES, styles)}; script-src ${allow(commonScript, layoutScript, script)}; ${layoutScript || script ? "connect-src 'self'; " : ''}img-src data:; base-uri 'none'; frame-ancestors 'none'`,
    'x-frame-options': 'DENY',
    'x-content-type-options': 'nosniff',
    // The consent URL holds a secret. Under "no-referrer", browsers would blank the Origin of our own forms.
    'referrer-policy': 'same-origin',
    'cache-control': 'no-store',
  };
}

export async function render(
  c: Context,
  page: JSX.Element,
  status: ContentfulStatusCode = 200,
  assets: Assets = {},
): Promise<Response> {
  const provided = (
    <SessionContext.Provider value={c.get('session')}>
      <AssetsContext.Provider value={assets}>{page}</AssetsContext.Provider>
    </SessionContext.Provider>
  );
  return c.html(`<!doctype html>${await provided.toString()}`, status, buildHeaders(assets));
}

const FORM_IDS = new RegExp(`name="${FORM_ID_FIELD}" value="[^"]*"`, 'g');

/** Answers a live page's poll, with 304 if the page already has this update. Form ids differ each time, so they do not count. */
export async function renderUpdate(
  c: Context,
  parts: JSX.Element,
  status?: ContentfulStatusCode,
): Promise<Response> {
  const response = await render(c, parts, status);
  const html = await response.clone().text();
  const etag = `W/"${hash('sha256', html.replace(FORM_IDS, ''), 'base64url')}"`;
  if (c.req.header('if-none-match') === etag) return c.body(null, 304, { ...buildHeaders({}), etag });
  response.headers.set('etag', etag);
  return response;
}

export function redirect(c: Context, location: string): Response {
  return c.body(null, c.req.method === 'POST' ? 303 : 302, { ...buildHeaders({}), location });
}

interface Props {
  readonly title: string;
  readonly children: Child;
}

/** The pages outside the dashboard are one narrow card. */
export function Layout({ title, step, children }: Props & { step?: string }): JSX.Element {
  return (
    <Document title={title}>
      <header>
        <Logo />
        {step && <span>{step}</span>}
      </header>
      <main>{children}</main>
    </Document>
  );
}

export function Document({ title, children }: Props): JSX.Element {
  const assets = useContext(AssetsContext);
  return (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta name="color-scheme" content="light dark" />
        <title>{`${title} · Gatehouse`}</title>
        <link rel="icon" href={ICON} />
        <style>{raw(COMMON_STYLES)}</style>
        {assets.styles && <style>{raw(assets.styles)}</style>}
      </head>
      <body>
        {children}
        <script>{raw(commonScript)}</script>
        {[assets.layoutScript, assets.script].map(
          (script) => script && <script type="module">{raw(script)}</script>,
        )}
      </body>
    </html>
  );
}

export function Logo(): JSX.Element {
  return (
    <>
      <svg viewBox="0 0 24 24" aria-hidden="true">
        <path d={GATE} />
      </svg>
      <b>Gatehouse</b>
    </>
  );
}
