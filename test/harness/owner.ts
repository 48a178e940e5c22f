import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Page } from 'playwright-core';
import { expect } from 'vitest';
import { createLoginLink } from '../../src/auth/login/links.js';
import { systemClock } from '../../src/platform/clock.js';
import { findSetting } from '../../src/store/settings.js';
import { OWNER_ID } from '../../src/store/tables.js';
import { postForm, send } from './http.js';
import { IS_ON_POSTGRES } from './postgres.js';
import { openStore, select } from './store.js';

const WCAG_22_AA = ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa'];
const AXE = createRequire(import.meta.url).resolve('axe-core/axe.min.js');

export async function createLink(gateway) {
  const { code, stdout, stderr } = await gateway.run('login');
  expect(code, stderr).toBe(0);
  return stdout.trim();
}

/** A link as `gatehouse login` makes it, without the cost of a process, and by the test's clock. */
export async function insertLink(gateway) {
  const store = await openStore(gateway.dataDir, systemClock, gateway.env?.GATEHOUSE_DATABASE_URL);
  try {
    const { origin } = await findSetting(store.db, 'serving');
    return await createLoginLink(store.db, { origin, userID: OWNER_ID }, Date.now());
  } finally {
    await store.close();
  }
}

/** The audit trail, oldest first, or its entries of one kind. */
export function readTrail(gateway, kind?: string) {
  const entries = select(gateway, 'select * from "auditEntries" order by "id"');
  return entries.filter((entry) => !kind || entry.kind === kind);
}

/** The cookies that an answer sets, as a Cookie header. */
export function cookiesOf({ headers }) {
  const pairs = (headers['set-cookie'] ?? []).map((line) => line.split(';')[0]);
  return pairs.filter((pair) => !pair.endsWith('=')).join('; ');
}

/** What a signed-in browser sends with a GET. On loopback, the cookie alone opens nothing. */
export function sessionHeaders(cookie: string, key: string | undefined) {
  return { cookie, 'gatehouse-key': key ?? '' };
}

/** Signs in as a script would. `follow` gets the page that a post redirects to, with its notice. */
export async function signInOwner(gateway) {
  const link = await insertLink(gateway);
  const { origin } = new URL(link);
  const response = await postForm(gateway, link.split('?')[0], { link }, { origin });
  expect(response.status, response.text).toBeLessThan(400);
  const cookie = cookiesOf(response);
  const key = /data-owner-key="([^"]+)"/.exec(response.text)?.[1];
  const get = (path, cookies = cookie) =>
    send(gateway, new URL(path, origin), { headers: sessionHeaders(cookies, key) });
  return {
    origin,
    cookie,
    key,
    headers: sessionHeaders(cookie, key),
    get,
    post(path, fields: object = {}) {
      const entries = Array.isArray(fields) ? fields : Object.entries(fields);
      return postForm(gateway, new URL(path, origin), [...entries, ['ownerKey', key]], { origin, cookie });
    },
    follow: (posted) => get(posted.headers.location, `${cookie}; ${cookiesOf(posted)}`),
  };
}

/** Signs a browser in by a link, and opens `path` if one is given. */
export async function signInPage(page: Page, gateway, path?: string) {
  await page.goto(await insertLink(gateway));
  await page.getByRole('button', { name: 'Sign in', exact: true }).click();
  // On loopback a page is asked for twice, and the first answer has no heading.
  await page.waitForURL((url) => url.pathname !== '/dashboard/sign-in');
  await page.locator('h1').first().waitFor();
  if (path) await page.goto(gateway.origin + path);
}

/** The text that a signed-in browser gets for a URL, without leaving its page. */
export async function fetchAs(page: Page, url: string) {
  const key = await page.evaluate(() => localStorage.getItem('ownerKey') ?? '');
  return (await page.request.get(url, { headers: { 'gatehouse-key': key } })).text();
}

/** No WCAG 2.2 AA violation in light (on a desktop) or dark (at 375 px), and no sideways scroll at 375 px. */
export async function expectAccessible(page: Page) {
  // A page's markup is the same on either store, and checking it is most of a browser test's work.
  if (IS_ON_POSTGRES) return;
  const viewport = page.viewportSize();
  // Evaluated, since the page's security policy would refuse a script element.
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(readFileSync(AXE, 'utf8'));
  for (const [colorScheme, width] of [
    ['light', 1280],
    ['dark', 375],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    const violations = await page.evaluate(async (runOnly) => {
      // A button that has just moved is dimmed for a second, like a disabled one.
      for (const animation of globalThis.document.getAnimations()) animation.finish();
      const results = await globalThis.axe.run({ runOnly, resultTypes: ['violations'], preload: false });
      return results.violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    }, WCAG_22_AA);
    expect(violations, `${page.url()} in ${colorScheme}`).toStrictEqual([]);
  }
  expect(
    await page.evaluate('document.documentElement.scrollWidth'),
    `the width of ${page.url()}`,
  ).toBeLessThanOrEqual(375);
  await page.emulateMedia({ colorScheme: null });
  if (viewport) await page.setViewportSize(viewport);
}
