import { writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { UnauthorizedError } from '@modelcontextprotocol/sdk/client/auth.js';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { setupAuth } from '../auth/setup-auth.js';
import {
  launchChromium,
  NO_CHROMIUM,
  openCodePage,
  openConsentPage,
  openPage,
  startWebServer,
  typeCode,
} from '../harness/browser.js';
import { createFolder, fixture, ROOT, setupGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { buildAuthorization, postToken, register, revoke, signIn } from '../harness/oauth.js';

const FILESYSTEM = join(ROOT, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');

let chromium: Awaited<ReturnType<typeof launchChromium>>;
beforeAll(async () => {
  chromium = await launchChromium();
  if (!chromium) console.warn(`Skipping the browser tests. ${NO_CHROMIUM}`);
});
beforeEach(({ skip }) => skip(!chromium, NO_CHROMIUM));
afterAll(() => chromium?.close());

/** What the SDK asks of an app: somewhere to keep things, and a browser to open. */
function createAuthProvider(redirectUrl) {
  const saved: Record<string, never> = {};
  const save = (key) => (value) => void Object.assign(saved, { [key]: value });
  return {
    saved,
    redirectUrl,
    clientMetadata: {
      client_name: 'SDK client',
      redirect_uris: [redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      token_endpoint_auth_method: 'none',
    },
    clientInformation: () => saved.client,
    saveClientInformation: save('client'),
    tokens: () => saved.tokens,
    saveTokens: save('tokens'),
    codeVerifier: () => saved.verifier,
    saveCodeVerifier: save('verifier'),
    redirectToAuthorization: save('authorizationURL'),
    invalidateCredentials: () => save('tokens')(undefined),
  };
}

async function approveAndReturn(page, app) {
  await page.getByRole('button', { name: 'Approve' }).click();
  await page.waitForURL((url) => url.origin === app.origin);
  return new URL(page.url()).searchParams;
}

test('the official client has access from sign-in until its grant is revoked', async () => {
  const path = join(createFolder(), 'note.txt');
  writeFileSync(path, 'from the disk');
  const files = { command: process.execPath, args: [FILESYSTEM, join(path, '..')] };
  const gateway = await setupGateway({ config: { mcpServers: { files } } });
  const app = await startWebServer();
  const authProvider = createAuthProvider(`${app.origin}/callback`);
  const { saved } = authProvider;
  const callStatuses = [];
  async function watchCalls(url, init) {
    const response = await fetch(url, init);
    if (String(init?.body).includes('"tools/call"')) callStatuses.push(response.status);
    return response;
  }
  const dial = () =>
    new StreamableHTTPClientTransport(new URL(gateway.url), { authProvider, fetch: watchCalls });
  const client = new Client({ name: 'test', version: '1' });
  onTestFinished(() => client.close());

  const first = dial();
  await expect(client.connect(first)).rejects.toThrow(UnauthorizedError);
  const { page, faults } = await openPage(chromium.browser);
  await openConsentPage(page, gateway, saved.authorizationURL);
  await first.finishAuth((await approveAndReturn(page, app)).get('code'));
  expect(faults).toEqual([]);
  expect(app.requests[0].headers.referer).toBeUndefined();

  await client.connect(dial());
  const names = (await client.listTools()).tools.map(({ name }) => name);
  expect(names).toContain('files_read_text_file');
  expect(names).not.toContain('files_write_file');
  const read = () => client.callTool({ name: 'files_read_text_file', arguments: { path } });
  expect((await read()).content).toEqual([{ type: 'text', text: 'from the disk' }]);

  // The SDK refreshes when its access token is refused.
  const { access_token, refresh_token } = saved.tokens;
  await revoke(gateway, saved.client, access_token);
  expect((await read()).content).toEqual([{ type: 'text', text: 'from the disk' }]);
  expect(saved.tokens.refresh_token).not.toBe(refresh_token);

  const [grant] = await gateway.list('grants');
  expect(grant).toMatchObject({ name: 'SDK client', rules: ['files:read'] });
  expect((await gateway.run('grants', 'revoke', grant.id)).code).toBe(0);
  await expect(read()).rejects.toThrow(UnauthorizedError);
  expect(callStatuses).toEqual([200, 401, 200, 401]);
});

test('approving reaches every kind of callback', async () => {
  const gateway = await setupAuth();
  const app = await startWebServer();
  const relay = await startWebServer((request, response) => {
    const { pathname, search } = new URL(request.url, app.origin);
    const onward = pathname === '/to-app' ? 'gatehouse-test://app/onward' : `${app.origin}/onward`;
    response.writeHead(302, { location: onward + search }).end();
  });

  for (const [redirectURI, destination = redirectURI] of [
    ['https://app.test/callback'],
    [`${app.origin}/callback`],
    ['gatehouse-test://app/callback'],
    [`${relay.origin}/to-web`, `${app.origin}/onward`],
    [`${relay.origin}/to-app`, 'gatehouse-test://app/onward'],
  ]) {
    const { page, faults } = await openPage(chromium.browser);
    // Playwright's own routes do not see a request that follows a redirect.
    const devtools = await page.context().newCDPSession(page);
    await devtools.send('Fetch.enable', { patterns: [{ urlPattern: 'https://app.test/callback*' }] });
    devtools.on('Fetch.requestPaused', ({ requestId }) =>
      devtools.send('Fetch.fulfillRequest', { requestId, responseCode: 200, body: btoa('ok') }),
    );
    const client = await register(gateway, { redirect_uris: [redirectURI] });
    const { url, verifier } = buildAuthorization(client);
    await openConsentPage(page, gateway, url);

    // No app has the custom scheme, so that request can only be handed to the system, which ends it.
    const [request] = await Promise.all([
      page.waitForEvent(destination.startsWith('http') ? 'requestfinished' : 'requestfailed', (each) =>
        each.url().startsWith(destination),
      ),
      page.getByRole('button', { name: 'Approve' }).click({ noWaitAfter: true }),
    ]);
    const code = new URL(request.url()).searchParams.get('code');
    const form = { grant_type: 'authorization_code', code, code_verifier: verifier };
    expect((await postToken(gateway, client, form)).status, destination).toBe(200);
    expect(faults).toEqual([]);
  }
});

test('with JavaScript off, a wrong code, the right one and a choice of single tools all work', async () => {
  const gateway = await setupAuth({ mcpServers: { fx: fixture({ tools: ['echo', 'write', 'move'] }) } });
  const app = await startWebServer();
  const client = await register(gateway, { redirect_uris: [`${app.origin}/callback`] });
  const { url, verifier } = buildAuthorization(client);
  const { page } = await openPage(chromium.browser, { javaScriptEnabled: false });
  const printed = await openCodePage(page, gateway, url);
  await typeCode(page, 'AAAA-AAAA');
  expect(await page.getByRole('alert').textContent()).toContain('4 tries are left');
  await typeCode(page, printed.toLowerCase());

  await page.getByText('Add single tools').click();
  await page.getByRole('checkbox', { name: 'move' }).press('Enter');
  await page.getByRole('checkbox', { name: 'move' }).check();
  const code = (await approveAndReturn(page, app)).get('code');
  const form = { grant_type: 'authorization_code', code, code_verifier: verifier };
  const { access_token } = (await postToken(gateway, client, form)).json;
  expect(await createClient(gateway, access_token).listNames()).toEqual(['fx_echo', 'fx_move']);
});

test('the total counts the distinct tools of the current choice', async () => {
  const notes = fixture({ tools: ['echo', 'write', 'move'] }, { roles: { editor: ['echo', 'write'] } });
  const gateway = await setupAuth({ mcpServers: { notes } });
  const { page } = await openPage(chromium.browser);
  await openConsentPage(page, gateway, buildAuthorization(await register(gateway)).url);
  const total = () => page.getByRole('status').textContent();
  expect(await total()).toBe('This gives the app 1 tool.');
  await page.getByText('Add roles or tools').click();
  for (const [choice, tools] of [
    ['[value="notes:editor"]', '2 tools'],
    ['[name=access][value="*"]', '3 tools'],
    ['[name=access][value=none]', 'no tools'],
  ]) {
    await page.check(choice);
    expect(await total()).toBe(`This gives the app ${tools}.`);
  }
});

test('consent for two servers fits one phone screen, and Enter decides nothing', async () => {
  const mcpServers = { notes: fixture(), shell: fixture({}, { ask: ['write'] }) };
  // A command that holds the checkout's path would wrap differently on each machine.
  for (const server of Object.values(mcpServers))
    Object.assign(server, { cwd: dirname(server.args[0]), args: [basename(server.args[0])] });
  const gateway = await setupAuth({ mcpServers });
  const { page } = await openPage(chromium.browser, { viewport: { width: 375, height: 667 } });
  await openConsentPage(page, gateway, buildAuthorization(await register(gateway)).url);
  const { y, height } = await page.getByRole('button', { name: 'Approve' }).boundingBox();
  expect(y + height).toBeLessThanOrEqual(667);
  expect(await page.locator('main').innerText()).not.toContain('of context');

  await page.evaluate(() => addEventListener('submit', () => (document.title = 'submitted')));
  await page.locator('[value="notes:read"]').press('Enter');
  expect(await page.title()).toBe('Approve this app? · Gatehouse');
});

test('every sign-in page works at 375 px, however long the names', async () => {
  const long = 'W'.repeat(120);
  const tools = [{ name: long, description: long, inputSchema: { type: 'object' } }];
  const servers = {
    [long]: fixture({ tools }, { roles: { [long]: ['*'] } }),
    down: { command: 'no-such-command' },
  };
  const gateway = await setupAuth({ mcpServers: servers });
  const redirect_uris = [`https://${'w'.repeat(60)}.${'w'.repeat(60)}.test/back`];
  const { client } = await signIn(gateway, { metadata: { client_name: long, redirect_uris }, choices: {} });
  const stranger = await register(gateway, { redirect_uris });
  const { page, faults } = await openPage(chromium.browser, { viewport: { width: 375, height: 667 } });
  async function expectFit(heading) {
    await page.getByRole('heading', { name: heading }).waitFor();
    const overflowing = await page.evaluate(() =>
      [...document.querySelectorAll('html, main, dd, label, .list, .button')]
        .filter((element) => element.scrollWidth > element.clientWidth)
        .map((element) => element.outerHTML.slice(0, 80)),
    );
    expect(overflowing, heading).toEqual([]);
  }

  const code = await openCodePage(page, gateway, buildAuthorization(client).url);
  await expectFit('Enter the approval code');
  await typeCode(page, long);
  await expectFit('Enter the approval code');
  await typeCode(page, code);
  await page.getByText('Add roles or tools').click();
  await expectFit('Approve this app?');
  await page.goto(gateway.origin + buildAuthorization(stranger, { prompt: 'none' }).url);
  await expectFit('This app cannot sign in');
  await page.goto(gateway.origin);
  await expectFit('Sign in to Gatehouse');
  expect(faults).toEqual([]);

  // The control: a violation would have been noticed.
  await page.evaluate(() => document.body.setAttribute('style', 'color: red'));
  await expect.poll(() => faults).toHaveLength(1);
});
