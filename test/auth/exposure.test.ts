import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { startWebServer } from '../harness/browser.js';
import { ROOT, setupGateway } from '../harness/gateway.js';
import { postForm, send } from '../harness/http.js';
import { readDataFolder } from '../harness/leaks.js';
import { createClient } from '../harness/mcp.js';
import {
  buildAuthorization,
  outcomeOf,
  postToken,
  reachConsent,
  refresh,
  register,
  signIn,
  startSignIn,
} from '../harness/oauth.js';
import { failInserts, setupAuth } from './setup-auth.js';

test('no token, code or secret is in the data folder, the logs or what a server receives', async () => {
  const gateway = await setupGateway();
  const agentToken = await gateway.createToken();
  const client = await register(gateway, { token_endpoint_auth_method: 'client_secret_basic' });
  const { url, verifier } = buildAuthorization(client);
  const waiting = await startSignIn(gateway, url);
  const consent = await reachConsent(gateway, url);
  const approval = await consent.submit({ decision: 'approve', access: '*' });
  const code = new URL(approval.headers.location).searchParams.get('code');
  const form = { grant_type: 'authorization_code', code, code_verifier: verifier };
  const first = (await postToken(gateway, client, form)).json;
  const second = (await refresh(gateway, { client, ...first })).json;
  for (const token of [agentToken, second.access_token]) {
    expect(await createClient(gateway, token).callText('fx_echo', { text: 'hello' })).toBe('hello');
  }
  failInserts(gateway, 'oauthAccessToken');
  expect((await refresh(gateway, { client, ...second })).status).toBe(503);
  await expect.poll(() => gateway.stderr).toContain('POST /oauth2/token 503');
  // Killed, so that the write-ahead log is left to be searched too.
  await gateway.stop('SIGKILL');

  const stored = readDataFolder(gateway);
  expect(stored).toContain(client.client_id);
  const kept = stored + gateway.stderr + JSON.stringify(gateway.received());
  const tokens = [first, second].flatMap((pair) => [pair.access_token, pair.refresh_token]);
  const key = new URL(consent.consentURL).searchParams.get('key');
  for (const secret of [...tokens, agentToken, client.client_secret, code, verifier, consent.cookie, key]) {
    expect((kept + gateway.stdout).includes(secret.slice(-30)), secret).toBe(false);
  }
  for (const printed of [waiting.code, consent.code]) {
    expect([printed, printed.replace('-', '')].filter((spelling) => kept.includes(spelling))).toEqual([]);
  }
  expect(gateway.stderr).not.toMatch(/^\s+at /m);
});

test("none of better-auth's other routes can be reached", async () => {
  const [{ betterAuth }, { oauthProvider }, { passkey }] = await Promise.all([
    import('better-auth'),
    import('@better-auth/oauth-provider'),
    import('@better-auth/passkey'),
  ]);
  const plugins = [
    oauthProvider({ loginPage: '/login', consentPage: '/consent', disableJwtPlugin: true }),
    passkey(),
  ];
  const { api } = betterAuth({ baseURL: 'http://localhost', plugins, logger: { disabled: true } });
  const ours = /^\/(oauth2\/(authorize|token|register|revoke)|\.well-known\/.*)$/;
  const paths = Object.values(api).flatMap(({ path }) => (path && !ours.test(path) ? [path] : []));
  expect(paths).toEqual(expect.arrayContaining(['/sign-up/email', '/oauth2/introspect', '/oauth2/consent']));

  const gateway = await setupAuth();
  const { access_token, client } = await signIn(gateway);
  const { cookie } = await reachConsent(gateway, buildAuthorization(client).url);
  const headers = { cookie, origin: gateway.origin, authorization: `Bearer ${access_token}` };
  for (const path of paths.flatMap((path) => [path, `/api/auth${path}`])) {
    for (const method of ['GET', 'POST']) {
      expect(outcomeOf(await send(gateway, path, { method, headers })), path).toBe('404 not_found');
    }
  }
});

test('an agent token opens no page and no OAuth route', async () => {
  const gateway = await setupAuth();
  const token = await gateway.createToken();
  const headers = { authorization: `Bearer ${token}`, origin: gateway.origin };
  const client = await register(gateway);
  const { url } = buildAuthorization(client);
  const { consentURL, loginURL } = await reachConsent(gateway, url);

  expect((await send(gateway, url, { headers })).headers.location).toContain('/login?');
  expect((await send(gateway, consentURL, { headers })).status).toBe(403);
  expect((await postForm(gateway, consentURL, { decision: 'approve' }, headers)).status).toBe(403);
  expect((await postForm(gateway, loginURL, { code: token }, headers)).status).toBe(400);
  expect((await send(gateway, '/dashboard', { headers })).text).toBe(
    (await send(gateway, '/dashboard')).text,
  );
  for (const path of ['/oauth2/token', '/oauth2/revoke']) {
    const form = { grant_type: 'refresh_token', refresh_token: token, token };
    expect(outcomeOf(await postForm(gateway, path, form, headers))).toBe('401 invalid_client');
  }
  expect(outcomeOf(await refresh(gateway, { client, refresh_token: token }))).toBe('400 invalid_grant');
  expect(await gateway.list('grants')).toMatchObject([{ kind: 'agent' }]);
});

test('telemetry stays off in an environment that turns it on for better-auth alone', async () => {
  const collector = await startWebServer();
  const env = { BETTER_AUTH_TELEMETRY: '1', BETTER_AUTH_TELEMETRY_ENDPOINT: `${collector.origin}/events` };
  const gateway = await setupGateway({ env });
  expect(outcomeOf(await refresh(gateway, await signIn(gateway)))).toBe('200');
  await gateway.stop();
  expect(collector.requests).toEqual([]);

  // The control, without which a renamed variable would leave this test passing and proving nothing.
  const bare = `import { betterAuth } from 'better-auth';
    await betterAuth({ baseURL: 'http://localhost', telemetry: { enabled: false } }).$context;`;
  await promisify(execFile)(process.execPath, ['--input-type=module', '-e', bare], {
    cwd: ROOT,
    env: gateway.env,
  });
  expect(collector.requests).toMatchObject([{ url: '/events' }]);
});
