import { createHmac } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { launchChromium, NO_CHROMIUM, openPage, startWebServer } from '../harness/browser.js';
import { connect } from '../harness/full.js';
import { setupInProcessGateway } from '../harness/gateway.js';
import { readDataFolder } from '../harness/leaks.js';
import { expectAccessible, signInPage } from '../harness/owner.js';

const SECRET = 'made-up-signing-secret';

let chromium: Awaited<ReturnType<typeof launchChromium>>;
beforeAll(async () => {
  chromium = await launchChromium();
});
beforeEach(({ skip }) => skip(!chromium, NO_CHROMIUM));
afterAll(() => chromium?.close());

test('the owner debugs a webhook handler in a browser', async () => {
  const handler = await startWebServer(async (request, response) => {
    const mac = createHmac('sha256', SECRET).update(await text(request));
    const isSigned = request.headers['x-hub-signature-256'] === `sha256=${mac.digest('hex')}`;
    response
      .writeHead(isSigned ? 200 : 400)
      .end(isSigned ? `verified with ${SECRET}` : '<b>bad signature</b>');
  });
  const port = Number(new URL(handler.origin).port);
  const gateway = await setupInProcessGateway({
    config: { mcpServers: {}, webhooks: { forwardPorts: [port] } },
  });
  const { page, faults } = await openPage(chromium.browser);
  const click = (role, name) => page.getByRole(role, { name, exact: true }).click();
  const see = (shown) => page.getByText(shown).first().waitFor();

  await signInPage(page, gateway, '/dashboard/webhooks');
  await page.getByLabel('Local port').fill(String(port));
  await page.getByLabel('Label').fill('shop');
  await click('button', 'Create a URL');
  await see(`gatehouse forward --url ${gateway.origin} --port ${port}`);
  const url = await page.getByText(/\/hooks\/[0-9a-f]{32}$/).textContent();
  await click('link', 'URL settings');
  await page.getByLabel('Retry until 2xx').check();
  await expectAccessible(page);
  await click('button', 'Save');
  await page.getByLabel('Provider').selectOption('github');
  await click('button', 'Send');
  await see('Start a forwarder');

  const agent = await connect(gateway, await gateway.createToken(['webhooks:forward']), 'modern');
  await agent.call('proxy_callback_events', { port });
  await see('<b>bad signature</b>');
  await expectAccessible(page);
  const eventPage = page.url();
  await click('link', '← shop');
  await see('1 event being retried');
  await see('HTTP 400');
  await expectAccessible(page);
  await page.getByRole('button', { name: /^Skip/ }).click();
  await click('button', 'Yes, skip');
  await see('The event was skipped.');
  expect(await page.getByText('being retried').count()).toBe(0);

  await click('link', 'save a signing secret');
  await page.getByLabel('Signing secret').fill(SECRET);
  await page.getByLabel('Any answer').check();
  await click('button', 'Save');
  await see('The settings and the secret were saved.');
  await see('retries for 5 minutes');
  expect(readDataFolder(gateway) + gateway.stderr).not.toContain(SECRET);
  await page.goto(eventPage);
  await page.getByLabel('Signature').selectOption('github');
  await click('button', 'Replay');
  await see('verified with ***');

  await click('link', 'Webhooks');
  await see('Forwarding');
  await fetch(`${url}/from-outside`, { method: 'POST' });
  await see('POST /from-outside');
  await expectAccessible(page);
  await click('link', 'shop');
  await click('link', 'URL settings');
  await click('button', 'Delete shop');
  await click('button', 'Yes, delete');
  await see('The URL for port');
  expect((await fetch(url, { method: 'POST' })).status).toBe(404);
  expect(faults).toStrictEqual([]);
});
