import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { CLIENT } from '../auth/sso/mock-provider.js';
import { startOIDCProvider } from '../auth/sso/oidc-provider.js';
import { launchChromium, NO_CHROMIUM, openPage, startWebServer } from '../harness/browser.js';
import { fixture, setupClockedGateway, setupGateway, setupInProcessGateway } from '../harness/gateway.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { buildAuthorization, postToken, register } from '../harness/oauth.js';
import { expectAccessible, signInPage } from '../harness/owner.js';
import { manage } from '../users/setup-team.js';

let chromium: Awaited<ReturnType<typeof launchChromium>>;
beforeAll(async () => {
  chromium = await launchChromium();
});
beforeEach(({ skip }) => skip(!chromium, NO_CHROMIUM));
afterAll(() => chromium?.close());

const PEOPLE = {
  'u-1': { email: 'ada@example.com', email_verified: true, groups: ['engineering'] },
  'u-2': { email: 'mallory@example.com', email_verified: false },
};

async function setup(start, people: object = PEOPLE) {
  const provider = await startOIDCProvider(people as typeof PEOPLE);
  const sso = {
    issuer: provider.issuer,
    clientId: CLIENT.clientId,
    clientSecret: '${SSO_SECRET}',
    name: 'Acme',
    allow: { domains: ['example.com'] },
  };
  const env = { SSO_SECRET: CLIENT.clientSecret };
  const gateway = await start({ config: { sso, mcpServers: { fx: fixture() } }, env });
  await expect.poll(() => gateway.stdout).toContain('redirect URI');
  provider.register(/redirect URI (\S+)/.exec(gateway.stdout)[1]);
  return { gateway, ...(await openPage(chromium.browser)) };
}

async function logIn(page, login) {
  await page.getByLabel('Login').fill(login);
  await page.getByRole('button', { name: 'Sign in' }).click();
}

test('a newcomer signs in through oidc-provider to a token within their ceiling', async () => {
  const { gateway, page, faults } = await setup(setupGateway);
  const { code, stderr } = await gateway.run('groups', 'set-ceiling', 'engineering', 'fx/echo');
  expect(code, stderr).toBe(0);
  const app = await startWebServer();
  const client = await register(gateway, { redirect_uris: [`${app.origin}/callback`] });
  const { url, verifier, redirectURI } = buildAuthorization(client);
  const button = page.getByRole('link', { name: 'Sign in with Acme' });

  // Clients dial either spelling of loopback, and cookies tell them apart.
  await page.goto(`http://127.0.0.1:${gateway.port}${url}`);
  await expectAccessible(page);
  await button.click();
  await logIn(page, 'u-2');
  await page.getByText('has not verified the address mallory@example.com').waitFor();
  await page.context().clearCookies();
  await page.getByRole('link', { name: 'Back to signing in' }).click();
  await button.click();
  await logIn(page, 'u-1');
  await page.getByRole('button', { name: 'Approve' }).waitFor();
  await page.locator('[name=access][value="*"]').check();
  await page.getByRole('button', { name: 'Approve' }).click();
  await page.waitForURL(({ origin }) => origin === app.origin);

  const { json } = await postToken(gateway, client, {
    grant_type: 'authorization_code',
    code: new URL(page.url()).searchParams.get('code'),
    code_verifier: verifier,
    redirect_uri: redirectURI,
  });
  const mcp = createClient(gateway, json.access_token, { era: 'modern' });
  expect((await mcp.request('tools/list')).result.tools.map(({ name }) => name)).toStrictEqual(['fx_echo']);
  const call = await mcp.request('tools/call', { name: 'fx_echo', arguments: { text: 'from Ada' } });
  expect(JSON.stringify(call.result.content)).toContain('from Ada');
  expect(await gateway.list('users')).toMatchObject([
    { id: 'owner' },
    { id: 'ada', level: 'member', groups: ['engineering'] },
  ]);
  expect(faults).toStrictEqual([]);
});

test('the owner manages their link to the provider on the Account page', async () => {
  const { gateway, page, faults } = await setup(setupInProcessGateway);
  await signInPage(page, gateway, '/dashboard/account');
  await page.getByRole('button', { name: 'Link Acme' }).click();
  await logIn(page, 'u-1');
  await page.getByText('Acme now signs you in, as ada@example.com.').waitFor();

  await page.getByRole('button', { name: 'Sign out', exact: true }).click();
  await page.getByRole('heading', { name: 'Sign in to Gatehouse' }).waitFor();
  await page.goto(`${gateway.origin}/dashboard/account`);
  await page.getByRole('link', { name: 'Sign in with Acme' }).click();
  await page.getByText('You are owner, an admin').waitFor();
  await page.getByRole('button', { name: 'Unlink Acme' }).click();
  await page.getByRole('button', { name: 'Yes, unlink' }).click();
  await page.getByText('Acme was unlinked.').waitFor();
  expect(faults).toStrictEqual([]);
});

test('oidc-provider confirms a user by refresh token until their account is gone', async () => {
  const people = { ...PEOPLE };
  const { gateway, page } = await setup(setupClockedGateway, people);
  const team = manage(gateway);
  await page.goto(`${gateway.origin}/dashboard`);
  await page.getByRole('link', { name: 'Sign in with Acme' }).click();
  await logIn(page, 'u-1');
  await page.getByRole('link', { name: 'Settings', exact: true }).waitFor();
  const token = await team.token('ada');

  for (const group of ['sales', 'support']) {
    people['u-1'] = { ...PEOPLE['u-1'], groups: [group] };
    gateway.clock.advance(3_660_000);
    await expect.poll(async () => (await team.list('users'))[1].groups).toStrictEqual([group]);
  }
  expect(await statusOf(gateway, token)).toBe(200);
  delete people['u-1'];
  gateway.clock.advance(3_660_000);
  await expect.poll(() => statusOf(gateway, token)).toBe(401);

  await page.reload();
  await page.getByRole('heading', { name: 'Sign in to Gatehouse' }).waitFor();
  await signInPage(page, gateway, '/dashboard/users');
  await page.getByText('the identity provider no longer confirms them').waitFor();
  await expectAccessible(page);
});
