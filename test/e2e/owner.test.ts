import type { Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { setupAuth } from '../auth/setup-auth.js';
import { launchChromium, NO_CHROMIUM, openPage, startWebServer, typeCode } from '../harness/browser.js';
import { postForm } from '../harness/http.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { buildAuthorization, register, signIn } from '../harness/oauth.js';
import { expectAccessible, insertLink, readTrail, signInPage } from '../harness/owner.js';

const MARKUP = '"><img src=x onerror=alert(1)></textarea>';

let chromium: Awaited<ReturnType<typeof launchChromium>>;
beforeAll(async () => {
  chromium = await launchChromium();
});
beforeEach(({ skip }) => skip(!chromium, NO_CHROMIUM));
afterAll(() => chromium?.close());

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const waitForNotice = (page: Page, hasText: string) => page.locator('#notice', { hasText }).waitFor();

/** Reaches a control with Tab alone, and presses a key on it. */
async function pressByKeyboard(page: Page, target: Locator, key = 'Enter') {
  const control = await target.elementHandle();
  for (let tabs = 0; !(await control.evaluate((element) => element === document.activeElement)); tabs++) {
    expect(tabs, `tabs to ${target}`).toBeLessThan(40);
    await page.keyboard.press('Tab');
  }
  await page.keyboard.press(key);
}

test('a passkey signs the owner in from its enrolment to its removal', async () => {
  const gateway = await setupAuth();
  const { origin } = gateway;
  const app = await startWebServer();
  const { page, faults } = await openPage(chromium.browser);
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('WebAuthn.enable');
  await devtools.send('WebAuthn.addVirtualAuthenticator', {
    options: {
      protocol: 'ctap2',
      transport: 'internal',
      hasResidentKey: true,
      hasUserVerification: true,
      isUserVerified: true,
    },
  });

  await page.goto(`${origin}/dashboard/account`);
  await page.goto(await insertLink(gateway));
  await expectAccessible(page);
  await pressByKeyboard(page, button(page, 'Sign in'));
  await page.getByLabel('Passkey name').fill(MARKUP);
  await page.keyboard.press('Enter');
  await waitForNotice(page, `“${MARKUP}” was added`);
  await button(page, 'Add a passkey').click();
  await page.getByRole('alert').getByText('already has a passkey').waitFor();
  await expectAccessible(page);
  await button(page, 'Sign out').click();
  await button(page, 'Sign in with a passkey').waitFor();
  await expectAccessible(page);

  const client = await register(gateway, { client_name: MARKUP, redirect_uris: [`${app.origin}/callback`] });
  await page.goto(origin + buildAuthorization(client).url);
  await typeCode(page, 'wrong');
  await page.getByText('not the code').waitFor();
  expect(await page.locator('form').count()).toBe(1);
  await expectAccessible(page);
  const answered = page.waitForRequest(`${origin}/dashboard/sign-in/passkey`);
  await button(page, 'Sign in with a passkey').click();
  await page.getByText('Add single tools').click();
  await expectAccessible(page);
  await button(page, 'Approve').click();
  await page.waitForURL((url) => url.origin === app.origin && url.searchParams.has('code'));

  const answer = Object.fromEntries(new URLSearchParams((await answered).postData()));
  const { ticket } = (await postForm(gateway, '/dashboard/sign-in/passkey/challenge', {}, { origin })).json;
  for (const change of [{}, { ticket }, { ticket: 'x' }, { credential: '{}' }]) {
    expect(
      (await postForm(gateway, '/dashboard/sign-in/passkey', { ...answer, ...change }, { origin })).status,
    ).toBe(400);
  }

  await page.goto(`${origin}/consent`);
  await expectAccessible(page);
  await page.goto(`${origin}/dashboard/account`);
  await button(page, `Remove ${MARKUP}`).click();
  await button(page, 'Yes, remove').click();
  await waitForNotice(page, 'was removed');
  expect((await postForm(gateway, '/dashboard/sign-in/passkey/challenge', {}, { origin })).status).toBe(400);
  expect(readTrail(gateway, 'sign-in').map(({ outcome }) => outcome)).toEqual([
    'signed in',
    'passkey added',
    'signed out',
    'signed in',
    'passkey removed',
  ]);
  expect(faults).toEqual([]);
});

test('the owner manages grants and agent tokens in a browser', async () => {
  const gateway = await setupAuth();
  const { page, faults } = await openPage(chromium.browser);
  const { access_token } = await signIn(gateway, {
    metadata: { client_name: MARKUP },
    choices: [
      ['server:fx', 'fx:read'],
      ['also:fx', 'fx/later_*'],
      ['also:fx', `fx/${MARKUP}`],
    ],
  });
  const client = createClient(gateway, access_token);
  await client.initialize();
  const stream = await client.listen();
  expect(await client.listNames()).toEqual(['fx_echo']);

  await signInPage(page, gateway, '/dashboard/clients');
  expect(await page.getByRole('heading', { level: 2 }).textContent()).toBe(MARKUP);
  await expectAccessible(page);
  await pressByKeyboard(page, page.getByRole('link', { name: 'Edit' }));
  await page.getByLabel('Label').fill(`Mine ${MARKUP}`);
  await pressByKeyboard(page, page.locator('[value="fx:read"]'), 'ArrowRight');
  await page.getByLabel('Ask me first').fill('fx/write');
  await pressByKeyboard(page, page.getByLabel('device key'), 'Space');
  await page.getByLabel('Calls a minute').fill('600');
  await pressByKeyboard(page, button(page, 'Save changes'));
  await waitForNotice(page, 'may now use 2 tools');
  expect(await page.getByRole('heading', { level: 1 }).textContent()).toBe(`Mine ${MARKUP}`);
  expect(await page.locator('img').count()).toBe(0);
  await expectAccessible(page);

  expect(await client.listNames()).toEqual(['fx_echo', 'fx_write']);
  await expect.poll(stream.methods).toContain('notifications/tools/list_changed');
  expect(readTrail(gateway, 'grant').at(-1).detail).toBe(
    `allow fx:all fx/later_* fx/${MARKUP}; ask fx/write; device verification; 600 calls a minute`,
  );

  await pressByKeyboard(page, page.getByRole('button', { name: 'Revoke Mine' }));
  await pressByKeyboard(page, button(page, 'Yes, revoke'));
  await waitForNotice(page, 'was revoked');
  await stream.done;
  expect(await statusOf(gateway, access_token)).toBe(401);

  await page.getByRole('link', { name: 'Connect one' }).click();
  await page.getByRole('heading', { name: 'Connect a client' }).waitFor();
  await expectAccessible(page);
  await page.getByRole('link', { name: 'New agent token' }).click();
  await page.getByLabel('Name', { exact: true }).fill('ci');
  await expectAccessible(page);
  await button(page, 'Create the token').click();
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await button(page, 'Copy the token').click();
  await page.getByRole('status').getByText('Copied the token').waitFor();
  const token = await page.evaluate(() => navigator.clipboard.readText());
  expect(await createClient(gateway, token).listNames()).toEqual(['fx_echo']);
  expect(await page.locator('details', { hasText: token }).count()).toBe(5);
  await expectAccessible(page);
  await page.getByRole('link', { name: 'Done' }).click();
  await button(page, 'Revoke ci').waitFor();
  expect(await page.content()).not.toContain(token);
  await expectAccessible(page);
  await button(page, 'Revoke ci').click();
  await button(page, 'Yes, revoke').click();
  await page.getByText('No agent tokens yet').waitFor();
  expect(await statusOf(gateway, token)).toBe(401);
  expect(faults).toEqual([]);
});
