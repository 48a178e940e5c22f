import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { setupAuth } from '../auth/setup-auth.js';
import { launchChromium, NO_CHROMIUM, openPage, startWebServer } from '../harness/browser.js';
import { fixture } from '../harness/gateway.js';
import { buildAuthorization, register, signIn } from '../harness/oauth.js';
import { expectAccessible, signInPage } from '../harness/owner.js';
import { manage } from '../users/setup-team.js';

let chromium: Awaited<ReturnType<typeof launchChromium>>;
beforeAll(async () => {
  chromium = await launchChromium();
});
beforeEach(({ skip }) => skip(!chromium, NO_CHROMIUM));
afterAll(() => chromium?.close());

/** A signed-in browser on the consent page of a client that has a grant with `terms`. */
async function signInAgain(terms) {
  const gateway = await setupAuth({ mcpServers: { fx: fixture({ tools: ['echo', 'write', 'move'] }) } });
  const team = manage(gateway);
  const app = await startWebServer();
  const client = await register(gateway, { redirect_uris: [`${app.origin}/back`] });
  await signIn(gateway, { client });
  const [{ id }] = await team.list('grants');
  await team.command('grants.edit', id, terms);

  const { page, faults } = await openPage(chromium.browser);
  await signInPage(page, gateway, '/dashboard/clients');
  await page.goto(new URL(buildAuthorization(client).url, gateway.origin).href);
  await page.waitForURL(/\/consent\?/);
  const approve = () => page.getByRole('button', { name: 'Approve' }).click();
  return { team, id, page, faults, approve, returned: () => page.waitForURL(/\/back\?code=/) };
}

test("a server's choice stays in step with its ticked tools", async () => {
  const { team, page, faults, approve, returned } = await signInAgain({ allow: ['fx/wr*', 'fx/echo'] });
  const server = page.getByRole('group', { name: 'fx' });
  const total = () => page.locator('#total-tools').innerText();
  expect(await total()).toBe('2 tools');

  await server.getByRole('radio', { name: 'Nothing' }).check();
  expect([await total(), await server.getByRole('checkbox', { checked: true }).count()]).toEqual([
    'no tools',
    0,
  ]);
  await page.check('[value="fx/move"]');
  expect([await total(), await server.getByRole('radio', { name: 'Custom' }).isChecked()]).toEqual([
    '1 tool',
    true,
  ]);

  await approve();
  await returned();
  expect((await team.list('grants')).at(-1).rules).toStrictEqual(['fx/move']);
  expect(faults).toEqual([]);
});

test('a consent that is refused as stale can be approved as it now stands', async () => {
  const terms = {
    allow: ['fx:all'],
    ask: ['fx/write'],
    callsPerMinute: '30',
    label: 'Laptop',
    verifyOnDevice: true,
  };
  const { team, id, page, faults, approve, returned } = await signInAgain(terms);
  await team.command('grants.edit', id, { allow: ['fx/wr*'] });

  await approve();
  await page.getByRole('alert').getByText('has changed since').waitFor();
  await expectAccessible(page);
  await page.getByRole('checkbox', { name: 'Replace' }).check();
  await approve();
  await returned();

  expect(await team.list('grants')).toMatchObject([
    { rules: ['fx/wr*'], ask: ['fx/write'], label: 'Laptop' },
  ]);
  expect(faults).toEqual([]);
});
