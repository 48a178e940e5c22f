import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { launchChromium, NO_CHROMIUM, openPage, startWebServer } from '../harness/browser.js';
import { postForm, send } from '../harness/http.js';
import { fetchAs, insertLink, signInPage } from '../harness/owner.js';
import { PAGE_CASES } from '../web/levels/page-cases.js';
import { ROUTE_ACCESS } from '../web/levels/route-access.js';
import { setupWorld } from '../web/levels/setup-world.js';

let chromium: Awaited<ReturnType<typeof launchChromium>>;
beforeAll(async () => {
  chromium = await launchChromium();
});
beforeEach(({ skip }) => skip(!chromium, NO_CHROMIUM));
afterAll(() => chromium?.close());

test('another local server learns nothing from what a signed-in browser sends it', async () => {
  const { gateway, ids, hookSecret, authorization, dump } = await setupWorld();
  const { origin } = gateway;
  const event = `/dashboard/webhooks/events/${ids.event}`;
  const local = await startWebServer((_request, response) =>
    response.setHeader('content-type', 'text/html').end(`<a href="${origin}${event}">Open</a>`),
  );
  const localOrigin = local.origin.replace('127.0.0.1', new URL(origin).hostname);
  const { page } = await openPage(chromium.browser);

  await page.goto(`${origin}/asks/${ids.ask}`);
  await page.goto(localOrigin);
  await signInPage(page, gateway);
  await page.getByText('bobs-private-ask', { exact: true }).waitFor();
  await page.goto(localOrigin + event);
  await page.getByRole('link', { name: 'Open' }).click();
  await page.getByText('bobs-private-body').waitFor();
  await page.evaluate((url) => location.assign(url), `${localOrigin}/dashboard`);
  await page.waitForURL(`${localOrigin}/dashboard`);

  const key = (await page.context().storageState()).origins[0].localStorage[0].value;
  expect(JSON.stringify(local.requests)).not.toMatch(new RegExp(`${key}|${ids.ask}`));
  const { cookie } = local.requests.at(-1).headers;
  expect(cookie).toContain('gatehouse-owner');

  const guess = cookie.split('=')[1];
  const headers = {
    cookie,
    origin,
    referer: `${origin}/dashboard`,
    'sec-fetch-site': 'same-origin',
    'sec-fetch-mode': 'navigate',
  };
  const fill = (text: string) => text.replace(/\{(\w+)\}/g, (_, name) => ids[name]);
  const before = await dump();
  expect(new Set(PAGE_CASES.map(({ route }) => route))).toStrictEqual(new Set(Object.keys(ROUTE_ACCESS)));
  for (const { route, path = route.split(' ')[1], fields = {} } of PAGE_CASES) {
    const url = new URL(fill(path), origin);
    const form = Object.entries(fields).map(([name, value]) => [name, fill(value)]);
    const answers = route.startsWith('POST')
      ? [await postForm(gateway, url, [...form, ['ownerKey', guess]], headers)]
      : [
          await send(gateway, url, { headers }),
          await send(gateway, url, { headers: { ...headers, 'gatehouse-key': guess } }),
          await send(gateway, `${url}${url.search ? '&' : '?'}ownerKey=${guess}`, { headers }),
        ];
    for (const { status, text } of answers) {
      // A page may repeat the names in the request.
      const told = text.replaceAll(new RegExp(`${ids.server}|${ids.tunnel}`, 'g'), '');
      expect.soft(told, route).not.toMatch(new RegExp(`bobs|offlimits|signed in as|${hookSecret}|${key}`));
      if (ROUTE_ACCESS[route] !== 'open') expect.soft([302, 403], route).toContain(status);
    }
  }
  // A passkey challenge is stored for anyone.
  expect((await dump()).filter((row) => !row.startsWith('verification '))).toStrictEqual(before);
  const [path, query] = authorization.split('?');
  const started = await postForm(gateway, path, [...new URLSearchParams(query)], headers);
  expect(started.headers.location).toContain('/login?');
});

test('ordinary browsing works on loopback without the key showing in the address', async () => {
  const { gateway, ids } = await setupWorld();
  const { page, faults } = await openPage(chromium.browser, { viewport: { width: 800, height: 300 } });
  const event = `${gateway.origin}/dashboard/webhooks/events/${ids.event}?from=a%20notice`;
  const seeEvent = (tab = page) => tab.getByText('bobs-private-body').waitFor();

  await page.goto(event);
  const tab = await page.context().newPage();
  await tab.goto(await insertLink(gateway));
  await tab.getByRole('button', { name: 'Sign in', exact: true }).click();
  await seeEvent(tab);
  await tab.close();

  await page.goto(`${event}#controls`);
  await seeEvent();
  expect(page.url()).toBe(`${event}#controls`);
  await page.goto(event);
  await seeEvent();
  await page.evaluate('scrollTo(0, 200)');
  await page.reload();
  await seeEvent();
  await expect.poll(() => page.evaluate('scrollY')).toBe(200);

  const downloading = page.waitForEvent('download');
  await page.getByRole('link', { name: 'Download the request’s body' }).click();
  const download = await downloading;
  expect([download.suggestedFilename(), readFileSync(await download.path(), 'utf8')]).toStrictEqual([
    `${ids.event}-request.bin`,
    'bobs-private-body',
  ]);
  const update = await page.waitForResponse(/live=/);
  expect([200, 304]).toContain(update.status());
  const parts = await fetchAs(page, update.url());
  expect(parts).toContain('id="waiting-count"');
  expect(parts).not.toContain('bobs-private-body');

  await page.getByRole('link', { name: 'Activity', exact: true }).click();
  await page.getByRole('heading', { name: 'Activity', level: 1 }).waitFor();
  expect(await page.content()).not.toContain(await page.evaluate('localStorage.ownerKey'));
  await page.goBack();
  await seeEvent();
  expect(page.url()).toBe(event);

  await page.evaluate('localStorage.clear()');
  await page.reload();
  await page.getByRole('heading', { name: 'Sign in to Gatehouse' }).waitFor();
  expect(faults).toStrictEqual([]);
});
