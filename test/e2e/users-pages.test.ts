import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { launchChromium, NO_CHROMIUM, openPage, startWebServer } from '../harness/browser.js';
import { buildAuthorization, register } from '../harness/oauth.js';
import { expectAccessible, signInPage } from '../harness/owner.js';
import { setupTeam } from '../web/levels/setup-world.js';

let chromium: Awaited<ReturnType<typeof launchChromium>>;
beforeAll(async () => {
  chromium = await launchChromium();
});
beforeEach(({ skip }) => skip(!chromium, NO_CHROMIUM));
afterAll(() => chromium?.close());

test("an admin manages a member's access in a browser", async () => {
  const { gateway } = await setupTeam();
  const { page: admin, faults } = await openPage(chromium.browser);
  const press = (page, name) => page.getByRole('button', { name, exact: true }).click();
  await signInPage(admin, gateway, '/dashboard/users');
  await admin.getByText('Add a user').click();
  await admin.getByLabel('Name', { exact: true }).fill('eve');
  await expectAccessible(admin);
  await press(admin, 'Add the user');
  await press(admin, 'Make a sign-in link');
  const link = await admin.getByText(/sign-in\?link=/).textContent();

  const { page: member } = await openPage(chromium.browser);
  const app = await startWebServer();
  await member.goto(link);
  await press(member, 'Sign in');
  await member.getByText('Signed in as eve · member').waitFor();
  const client = await register(gateway, { redirect_uris: [`${app.origin}/back`] });
  await member.goto(gateway.origin + buildAuthorization(client).url);
  await member.getByRole('heading', { name: 'You have no access to give yet' }).waitFor();

  await admin.goto(`${gateway.origin}/dashboard/users/eve`);
  await admin.getByRole('radio', { name: 'By server' }).check();
  await admin.check('[value="fx:read"]');
  expect(await admin.locator('#total').innerText()).toBe('This ceiling covers 1 tool.');
  await expectAccessible(admin);
  await press(admin, 'Save changes');
  await admin.getByText('Saved.', { exact: true }).waitFor();
  await member.getByRole('link', { name: 'look again' }).click();
  await press(member, 'Approve');
  await expect.poll(() => app.requests[0]?.url).toContain('code=');

  await press(admin, 'Remove eve');
  await press(admin, 'Yes, remove');
  await admin.getByText('eve was removed.').waitFor();
  await member.goto(`${gateway.origin}/dashboard/clients`);
  expect(member.url()).toContain('/dashboard/sign-in');
  expect(faults).toStrictEqual([]);
});
