import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { setupAuth } from '../auth/setup-auth.js';
import { launchChromium, NO_CHROMIUM, openConsentPage, openPage } from '../harness/browser.js';
import { createClient } from '../harness/mcp.js';
import { buildAuthorization, register } from '../harness/oauth.js';
import { expectAccessible, readTrail, signInPage } from '../harness/owner.js';
import { manyTools } from '../web/many-tools.js';

let chromium: Awaited<ReturnType<typeof launchChromium>>;
beforeAll(async () => {
  chromium = await launchChromium();
});
beforeEach(({ skip }) => skip(!chromium, NO_CHROMIUM));
afterAll(() => chromium?.close());

test("the editor's live total of a long list is what the server then counts", async () => {
  const gateway = await setupAuth({ mcpServers: { big: manyTools(320, 4) } });
  const token = await gateway.createToken(['big:read', 'big/area1_operation5', 'big/*operation7']);
  const { page, faults } = await openPage(chromium.browser);
  await signInPage(page, gateway, `/dashboard/clients/${readTrail(gateway, 'grant')[0].grantId}`);
  const total = () => page.locator('.summary').innerText();
  await expect.poll(() => page.locator('[data-tool]').count()).toBe(320);
  expect(await total()).toMatch(/162 tools.*more than 128 tools.*Search mode would take/s);

  await page.getByRole('searchbox').fill('AREA2 operation6 ');
  await page.keyboard.press('Enter');
  expect(await page.locator('.list .tick:visible').count()).toBeLessThan(10);
  await expectAccessible(page);
  await page.check('[value="big/area2_operation6"]');
  await page.getByRole('checkbox', { name: 'Search mode' }).check();
  const live = await total();
  expect(live).toMatch(/163 tools.*instead\.$/s);
  await page.getByLabel('Further rules').fill('big/*n7');
  expect(await total()).toMatch(/162 tools.*counted once they are saved/s);

  await page.getByRole('button', { name: 'Save changes' }).click();
  await page.getByText('may now use 163 tools, in search mode').waitFor();
  expect(await total()).toBe(live);
  expect(await createClient(gateway, token).listNames()).toContain('search_tools');
  expect(faults).toEqual([]);
});

test('a long list of tools can be chosen from without JavaScript', async () => {
  const gateway = await setupAuth({ mcpServers: { big: manyTools(320, 4) } });
  const { page } = await openPage(chromium.browser, { javaScriptEnabled: false });
  await openConsentPage(page, gateway, buildAuthorization(await register(gateway)).url);
  await page.getByText('Add roles or tools').click();
  await page.getByRole('link', { name: 'List its 320 tools' }).click();
  await page.check('[value="big/area1_operation5"]');
  expect(await page.isVisible('#crowded')).toBe(true);
  await page.check('[name=search]');
  expect(await page.isVisible('#crowded')).toBe(false);
});
