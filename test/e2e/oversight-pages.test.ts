import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { launchChromium, NO_CHROMIUM, openPage } from '../harness/browser.js';
import { isAlive, setupClockedGateway } from '../harness/gateway.js';
import { crawlDashboard, readDataFolder } from '../harness/leaks.js';
import { expectAccessible, signInPage } from '../harness/owner.js';
import { CONFIG, connectAgent, MARKUP } from '../web/oversight-setup.js';

let chromium: Awaited<ReturnType<typeof launchChromium>>;
beforeAll(async () => {
  chromium = await launchChromium();
});
beforeEach(({ skip }) => skip(!chromium, NO_CHROMIUM));
afterAll(() => chromium?.close());

async function setupPages() {
  const gateway = await setupClockedGateway({ config: CONFIG });
  const { page, faults } = await openPage(chromium.browser, { viewport: { width: 375, height: 700 } });
  // The pages' timers then run when the test says so.
  await page.clock.install();
  const [agent] = await Promise.all([connectAgent(gateway), signInPage(page, gateway)]);
  return {
    gateway,
    agent,
    page,
    visit: (path) => page.goto(gateway.origin + path),
    heading: (name) => page.getByRole('heading', { name, exact: true }).waitFor(),
    /** Runs the page's timers until it shows this. */
    tickUntil: (locator) =>
      expect.poll(() => page.clock.fastForward(3000).then(() => locator.count())).toBeGreaterThan(0),
    /** Reaches a control by the Tab key alone, and presses Enter. */
    async press(name) {
      for (let tabs = 0; (await page.evaluate('document.activeElement.textContent')) !== name; tabs++) {
        expect(tabs, `the way to ${name}`).toBeLessThan(40);
        await page.keyboard.press('Tab');
      }
      await page.keyboard.press('Enter');
    },
    async expectSound() {
      await page.waitForLoadState();
      expect(await page.textContent('main')).toContain(MARKUP.slice(1));
      expect(await page.locator('marquee').count()).toBe(0);
      await expectAccessible(page);
      expect(faults).toStrictEqual([]);
    },
    async expectNoSecrets() {
      const pages = await crawlDashboard(page, gateway);
      const everything = [...pages.values(), readDataFolder(gateway), gateway.stdout, gateway.stderr].join();
      expect(pages.get('/dashboard/activity')).toContain('fx');
      expect([...pages].some(([path, html]) => path.includes('/servers') && html.includes('deploy'))).toBe(
        true,
      );
      for (const secret of [agent.token, 'sk-upstream-secret', 'hunter2-secret'])
        expect(everything.includes(secret), secret).toBe(false);
    },
  };
}

test('the owner decides held calls and changed tools in a browser', async () => {
  const { gateway, agent, page, visit, heading, press, tickUntil, expectSound, expectNoSecrets } =
    await setupPages();
  const args = { note: `${MARKUP}\u202e`, password: 'hunter2-secret' };
  await heading('Home');
  const approved = await agent.hold('fx_deploy', args);
  await tickUntil(page.getByRole('link', { name: '1 call to approve or deny' }));
  const tops = await page.locator('nav a').evaluateAll((links) => links.map((link) => link.offsetTop));
  expect(new Set(tops).size, 'the rows of the navigation on a phone').toBe(1);
  await expectAccessible(page);
  await page.getByRole('link', { name: 'Waiting 1' }).click();
  await heading('Waiting');
  await agent.describeEcho(`First ${MARKUP}`);
  await expect.poll(agent.listNames).not.toContain('fx_echo');
  const reviews = page.getByRole('link', { name: 'Review' });
  await tickUntil(page.locator('ins', { hasText: 'First' }));
  await reviews.hover();
  await agent.hold(
    (await agent.listNames()).find((name) => name.includes('marquee')),
    {},
  );
  await tickUntil(page.getByRole('link', { name: 'Waiting 3' }));
  expect(await reviews.count(), 'the calls while a button is pointed at').toBe(1);
  await page.mouse.move(0, 0);
  // The animations stand still, so the test cannot miss the moment in which a moved button takes no tap.
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Animation.setPlaybackRate', { playbackRate: 0 });
  await tickUntil(reviews.nth(1));
  const accept = page.getByRole('button', { name: 'Accept echo' });
  expect(await accept.evaluate((button) => getComputedStyle(button).pointerEvents)).toBe('none');
  await page.evaluate(() => document.getAnimations().map((animation) => animation.finish()));
  await devtools.send('Animation.setPlaybackRate', { playbackRate: 1 });
  expect(await page.textContent('del')).toContain('Repeats');
  await expectSound();

  await agent.describeEcho('Second');
  await tickUntil(page.getByRole('link', { name: 'Show what waits now' }));
  expect(await page.textContent('ins')).toContain('First');
  await press('Accept echo');
  await page.getByRole('alert').getByText('Nothing was accepted.').waitFor();
  expect(await agent.listNames()).not.toContain('fx_echo');
  await press('Accept echo');
  await page.getByRole('status').getByText('Accepted 1 change.').waitFor();
  await expect.poll(agent.listNames).toContain('fx_echo');

  await press('Review');
  await heading('Approve this call?');
  const shown = await page.textContent('#arguments');
  expect(shown).toContain('\\u202e');
  expect(JSON.parse(shown)).toStrictEqual({ ...args, password: '‹redacted›' });
  await expectSound();
  await press('Approve once');
  await heading('Approved');
  await agent.call('fx_deploy', args);
  await visit(approved);
  await heading('Approved and sent');

  await visit(await agent.hold('fx_write', { text: MARKUP }));
  await press('Deny');
  await heading('Denied');
  await expectSound();

  await visit(await agent.hold('fx_write', { text: 'too late' }));
  gateway.clock.advance(600_000);
  await press('Approve once');
  await page.getByRole('alert').getByText('Your answer changed nothing').waitFor();
  await heading('This call has expired');

  await visit(await agent.hold('fx_write', { text: 'forgotten' }));
  gateway.clock.advance(600_000);
  await page.clock.fastForward(601_000);
  await heading('This call has expired');

  await visit(await agent.hold('fx_write', { text: 'allowed' }));
  await page.getByText('Held by').waitFor();
  await page.getByLabel('text', { exact: true }).selectOption('under');
  await page.getByLabel('What text must match').press('Enter');
  await press('Always allow calls like this');
  await page.getByRole('alert').getByText('must be an absolute folder').waitFor();
  await expectAccessible(page);
  await page.getByLabel('text', { exact: true }).selectOption('glob');
  await page.getByLabel('What text must match').fill('un*');
  await press('Always allow calls like this');
  await heading('Approved');
  await agent.call('fx_write', { text: 'unasked' });
  await agent.hold('fx_write', { text: 'asked' });
  await visit('/dashboard/clients');
  await page.getByText('"text" glob "un*"').waitFor();
  await expectAccessible(page);
  await page.getByRole('button', { name: 'End', exact: true }).click();
  await page.getByText('The allowance has ended').waitFor();
  await agent.hold('fx_write', { text: 'unasked' });
  const sent = gateway.received('tools/call').filter(({ params }) => params.name !== 'setTools');
  expect(sent.map(({ params }) => params.arguments)).toStrictEqual([args, { text: 'unasked' }]);
  await expectNoSecrets();
});

test('the owner operates a server and follows its activity in a browser', async () => {
  const { agent, page, visit, heading, press, tickUntil, expectSound, expectNoSecrets } = await setupPages();
  await agent.call('fx_scribble', { stderr: `${MARKUP} with sk-upstream-secret\n` });
  const readPID = async () => JSON.parse(await agent.callText('fx_about')).pid;
  const pid = await readPID();
  await visit('/dashboard/servers');
  await expectAccessible(page);
  await press('fx');
  await heading('Connection');
  await press('Restart');
  await page.getByRole('status').getByText('fx was restarted.').waitFor();
  expect(isAlive(pid)).toBe(false);
  expect(await readPID()).not.toBe(pid);
  expect(await page.textContent('#stderr')).toBe(`${MARKUP} with [secret:API_KEY]`);
  await expectSound();

  await press('echo');
  await page.getByText('Type JSON instead').click();
  const typed = page.getByLabel('Arguments, as JSON');
  expect(JSON.parse(await typed.inputValue())).toStrictEqual({ text: '' });
  await typed.fill('{\n"text": oops}');
  await press('Run with this JSON');
  await page.getByRole('alert').getByText('line 2, column 9').waitFor();
  expect(await typed.evaluate((field) => field.matches(':focus') && field.selectionStart)).toBe(10);
  await page.getByRole('textbox', { name: 'text', exact: true }).fill(MARKUP);
  await agent.hold('fx_deploy', {});
  await tickUntil(page.getByRole('link', { name: 'Waiting 1' }));
  await press('Run');
  expect(await page.textContent('#result pre')).toBe(MARKUP);
  await expectSound();

  await visit('/dashboard/activity');
  const row = page.locator('#trail li', { hasText: 'Dashboard try-out' }).first().locator('summary');
  const reading = await row.elementHandle();
  await row.focus();
  await page.keyboard.press('Enter');
  await expectSound();
  await row.evaluate((summary) => summary.scrollIntoView({ block: 'center' }));
  const { y } = await reading.boundingBox();
  await agent.call(`unknown${MARKUP}`);
  await tickUntil(page.locator('#trail li:first-child', { hasText: 'refused' }));
  expect(await reading.evaluate((summary) => summary.matches('[open] > :focus'))).toBe(true);
  expect(Math.abs((await reading.boundingBox()).y - y)).toBeLessThan(1);
  expect(await page.locator('marquee').count()).toBe(0);

  const failures = page.locator('#chart dd a').nth(1);
  const failed = Number(await failures.textContent());
  await failures.focus();
  await agent.call('unknown');
  await tickUntil(page.locator('#chart :focus', { hasText: String(failed + 1) }));

  await page.getByRole('button', { name: 'Pause' }).press('Enter');
  await agent.hold('fx_write', {});
  const held = page.locator('#trail li', { hasText: 'fx / write' });
  await page.clock.runFor(10_000);
  expect(await held.count()).toBe(0);
  await press('Resume');
  await tickUntil(held);

  await page.route(/\/activity\?/, (route) => route.abort());
  await tickUntil(page.locator('[aria-live]').getByText('The gateway does not answer'));
  await page.unrouteAll();
  await tickUntil(page.getByText('Live', { exact: true }));

  await press('Filters');
  await page.getByLabel('Outcome').selectOption('held');
  await press('Apply');
  await page.waitForURL(/outcome=held/);
  expect(await page.locator('#trail .what').allTextContents()).toStrictEqual(['fx / write', 'fx / deploy']);
  await page.getByText('The chart as a table').press('Enter');
  await expectAccessible(page);
  await expectNoSecrets();
});

test('the pages are accessible while they have nothing to show', async () => {
  const { page, visit } = await setupPages();
  for (const path of ['/dashboard/waiting', '/dashboard/activity?outcome=none', '/asks/unknown']) {
    await visit(path);
    await expectAccessible(page);
  }
});
