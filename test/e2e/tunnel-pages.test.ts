import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { launchChromium, NO_CHROMIUM, openPage } from '../harness/browser.js';
import { setupInProcessGateway } from '../harness/gateway.js';
import { crawlDashboard, readDataFolder } from '../harness/leaks.js';
import { expectAccessible, readTrail, signInPage } from '../harness/owner.js';
import { dial } from '../tunnel/credentials-setup.js';

let chromium: Awaited<ReturnType<typeof launchChromium>>;
beforeAll(async () => {
  chromium = await launchChromium();
});
beforeEach(({ skip }) => skip(!chromium, NO_CHROMIUM));
afterAll(() => chromium?.close());

test('the owner manages a tunnel and its token in a browser', async () => {
  const gateway = await setupInProcessGateway({ config: { mcpServers: {} } });
  const { page, faults } = await openPage(chromium.browser);
  const click = (role, name) => page.getByRole(role, { name, exact: true }).click();
  const readToken = () => page.getByText(/^gth_tunnel_/).textContent();
  await signInPage(page, gateway, '/dashboard/tunnels');
  await page.getByLabel('Name of a new tunnel').fill('laptop');
  await click('button', 'Create');
  const token = await readToken();
  await page.getByText(`GATEHOUSE_TOKEN=${token} gatehouse connect --url ${gateway.origin} --`).waitFor();
  await expectAccessible(page);

  await click('link', 'Tunnels');
  await page.getByText('1 tunnel, 0 online').waitFor();
  await page.getByLabel('Name of a new tunnel').fill('half-typ');
  const service = await dial(gateway, token);
  await page.getByText('1 tunnel, 1 online').waitFor();
  expect(await page.locator(':focus').inputValue()).toBe('half-typ');
  await expectAccessible(page);
  const pages = await crawlDashboard(page, gateway);
  expect([...pages.values(), readDataFolder(gateway), gateway.stderr].join()).not.toContain(token);
  expect(pages.get('/dashboard/servers?server=laptop')).not.toContain('Restart');

  await page.goto(`${gateway.origin}/dashboard/servers?server=laptop`);
  await click('link', 'Manage its token');
  await page.getByLabel('End the old token now').check();
  await expectAccessible(page);
  await click('button', 'Rotate the token');
  const rotated = await readToken();
  expect(await service.closed).toBe(4001);

  const successor = await dial(gateway, rotated);
  await page.reload();
  await page.getByText('You had already sent that form').waitFor();
  await page.getByText('GATEHOUSE_TOKEN=TOKEN gatehouse connect').waitFor();
  expect(readTrail(gateway).filter(({ outcome }) => outcome === 'tunnel rotated')).toHaveLength(1);
  await click('button', 'Revoke laptop');
  await click('button', 'Yes, revoke');
  await page.getByText('No tunnels yet.').waitFor();
  expect(await successor.closed).toBe(4001);
  expect(faults).toStrictEqual([]);
});
