import { UnsecuredJWT } from 'jose';
import { expect, test } from 'vitest';
import { checkRunningSSO, checkSSO } from '../../../src/cli/doctor/checks/sso.js';
import { loadConfig } from '../../../src/config/loader.js';
import { systemClock } from '../../../src/platform/clock.js';
import { runDoctor } from '../../cli/doctor-setup.js';
import { setupClockedGateway, setupInProcessGateway } from '../../harness/gateway.js';
import { send } from '../../harness/http.js';
import { cookiesOf, signInOwner } from '../../harness/owner.js';
import { createReplicaEnv, POSTGRES_URL } from '../../harness/postgres.js';
import { CLIENT, createKey, sign, startMockProvider } from './mock-provider.js';
import { ADA, setupSSO } from './setup-sso.js';

test('no ID token that fails a check signs anyone in', async () => {
  const { signIn, provider, names, entries } = await setupSSO();
  const now = Math.floor(Date.now() / 1000);
  const cases = [
    ['signature', {}, { mint: (claims) => sign(claims, createKey().privateKey) }],
    ['"alg"', { sub: 'none' }, { mint: (claims) => new UnsecuredJWT(claims).encode() }],
    [undefined, {}, { mint: (claims) => sign(claims, Buffer.from(CLIENT.clientSecret), 'HS256') }],
    ['no ID token', {}, { mint: () => undefined }],
    ['"iss"', { iss: `${provider.issuer}/other` }],
    ['"aud"', { aud: 'another-client' }],
    ['"azp"', { aud: [CLIENT.clientId, 'another-client'] }],
    [undefined, { azp: 'another-client' }],
    ['"exp" claim timestamp', { exp: now - 60 }],
    ['missing required "exp"', { exp: undefined }],
    ['"nbf"', { nbf: now + 600 }],
    ['nonce', { nonce: 'of another sign-in' }],
    [undefined, { nonce: undefined }],
    ['usable "sub"', { sub: '' }],
    ['another subject', { groups: undefined }, { userinfo: { sub: 'someone-else' } }],
  ] as const;

  for (const [, claims, options] of cases) {
    const { status, isIn, text } = await signIn({ ...ADA, ...claims }, options);
    expect([status, isIn], JSON.stringify(claims)).toStrictEqual([403, false]);
    expect(text).toContain('could not be verified');
  }
  // A case with no words of its own repeats the refusal before it.
  expect((await entries('refused')).map(({ detail }) => detail)).toStrictEqual(
    cases.flatMap(([words]) => (words ? [expect.stringContaining(words)] : [])),
  );
  expect(await names()).toStrictEqual(['owner']);
  provider.key = createKey();
  expect((await signIn(ADA)).isIn).toBe(true);
});

test('the way back from the provider serves only the sign-in that left, once', async () => {
  const { begin, finish, provider, gateway } = await setupSSO({}, { start: setupClockedGateway });
  const [mine, theirs, late] = [await begin(), await begin(), await begin()];
  const wayBack = provider.authorize(mine.url, ADA);
  const [name] = mine.cookie.split('=');

  for (const cookie of ['', theirs.cookie, `${name}=${theirs.cookie.split('=')[1]}`, `${name}=made-up`])
    expect((await finish(wayBack, cookie)).text).toContain('This sign-in is over');
  expect(provider.requests.map(({ url }) => url)).not.toContain('/token');

  const swapped = new URL(provider.authorize(mine.url, ADA));
  swapped.searchParams.set('state', new URL(theirs.url).searchParams.get('state'));
  expect((await finish(swapped, theirs.cookie)).text).toContain('invalid_grant');
  expect((await finish(`${wayBack}&iss=${provider.issuer}/other`, mine.cookie)).status).toBe(403);

  expect((await finish(wayBack, `${theirs.cookie}; ${mine.cookie}`)).isIn).toBe(true);
  expect((await finish(wayBack, mine.cookie)).isIn).toBe(false);
  gateway.clock.advance(601_000);
  expect((await finish(provider.authorize(late.url, ADA), late.cookie)).text).toContain(
    'This sign-in is over',
  );
});

test('sign-ins on https keep to three secure cookies and our own pages', async () => {
  const { gateway, provider, begin, finish } = await setupSSO(
    {},
    { config: { publicUrl: 'https://mcp.example.com' } },
  );
  const flows = [await begin('/dashboard/agents'), await begin('https://other.example/x'), await begin()];
  expect(new URL(flows[0].url).searchParams.get('redirect_uri')).toBe(
    'https://mcp.example.com/oauth2/callback/sso',
  );

  const cookie = flows.map((flow) => flow.cookie).join('; ');
  const fourth = await send(gateway, '/dashboard/sign-in/sso', { headers: { cookie } });
  expect(fourth.headers['set-cookie']).toStrictEqual([
    expect.stringContaining(`${flows[0].cookie.split('=')[0]}=; Max-Age=0`),
    expect.stringMatching(/^__Host-gatehouse-sso-.*; HttpOnly; Secure; SameSite=Lax$/),
  ]);
  const ends = await Promise.all(flows.map(({ url }) => finish(provider.authorize(url, ADA), cookie)));
  expect(ends.map(({ headers }) => headers.location)).toStrictEqual([
    '/dashboard/agents',
    '/dashboard',
    '/dashboard',
  ]);
});

test("a provider's fault is explained without stopping other ways to sign in", async () => {
  const { gateway, provider, signIn } = await setupSSO();
  const config = loadConfig({ flags: {}, env: gateway.env, cwd: gateway.dir });
  const findFault = async (changes = {}) => {
    const findings = await checkSSO({ ...config, ...changes }, systemClock);
    expect(findings).toMatchObject([{ id: 'sso' }]);
    return findings[0].level === 'ok' ? undefined : findings[0].message;
  };
  expect(await checkSSO({ ...config, sso: undefined }, systemClock)).toStrictEqual([]);
  expect(await findFault({ sso: undefined, ssoFault: 'SECRET is unset' })).toContain('off: SECRET is unset');
  expect(await checkRunningSSO(config, gateway.origin)).toStrictEqual([]);
  expect(provider.requests).toStrictEqual([]);
  expect(await findFault()).toBeUndefined();

  for (const [state, words] of [
    [{ discovery: { issuer: `${provider.issuer}/` } }, 'they must be the same'],
    [{ discovery: { jwks_uri: undefined } }, 'no usable "jwks_uri"'],
    [{ discovery: { authorization_endpoint: 'javascript:alert(1)' } }, 'no usable "authorization_endpoint"'],
    [{ discovery: { authorization_endpoint: 'http://id.invalid/' } }, 'is not https'],
    [{ isDown: true }, 'answered with 502'],
  ] as const) {
    Object.assign(provider, state);
    const { status, text } = await send(gateway, '/dashboard/sign-in/sso');
    expect([status, text]).toStrictEqual([503, expect.stringContaining('sign in another way')]);
    await expect.poll(() => gateway.stderr).toContain(words);
    expect(await findFault()).toContain(words);
  }
  expect((await (await signInOwner(gateway)).get('/dashboard/account')).status).toBe(200);

  // The guard refuses this one by its scheme, before any lookup.
  Object.assign(provider, { isDown: false, discovery: { token_endpoint: 'http://id.invalid/token' } });
  expect((await signIn(ADA)).status).toBe(503);
  await expect
    .poll(() => gateway.stderr)
    .toContain('the tokens could not be fetched: http://id.invalid is not https');
  expect(await findFault()).toContain('"token_endpoint" cannot be used');
});

test("the provider's own refusals are passed on, without the secret", async () => {
  const { gateway, signIn, begin, finish } = await setupSSO({ clientSecret: 'the-wrong-one' });
  expect((await signIn(ADA)).text).toContain('invalid_client');
  await expect.poll(() => gateway.stderr).toContain('401 "invalid_client: wrong secret ***"');

  const { url, cookie } = await begin('/consent?request=r1');
  const state = new URL(url).searchParams.get('state');
  const { text } = await finish(
    `/oauth2/callback/sso?state=${state}&error=access_denied&error_description=<b>No`,
    cookie,
  );
  expect(text).toMatch(/Acme did not sign you in.*&lt;b&gt;No.*access_denied.*href="\/login\?request=r1"/s);
});

test('scopes, the way to send the secret and the need for "iss" follow discovery', async () => {
  const { provider, begin, signIn } = await setupSSO();
  const scope = async () => new URL((await begin()).url).searchParams.get('scope');
  expect(await scope()).toBe('openid email profile');
  provider.discovery = {
    scopes_supported: ['groups'],
    token_endpoint_auth_methods_supported: ['client_secret_post'],
  };
  expect(await scope()).toBe('openid email profile groups');
  expect((await signIn(ADA)).isIn).toBe(true);
  provider.discovery.authorization_response_iss_parameter_supported = true;
  expect((await signIn(ADA)).status).toBe(403);
});

test('single sign-on is off until a restart with a sound "sso" section', async () => {
  const gateway = await setupInProcessGateway({ config: {} });
  expect((await send(gateway, '/dashboard')).text).not.toContain('/sso');
  for (const path of ['/dashboard/sign-in/sso', '/oauth2/callback/sso?code=a&state=b'])
    expect((await send(gateway, path)).status).toBe(404);

  const { issuer } = await startMockProvider();
  gateway.writeConfig({ sso: { issuer, ...CLIENT, clientSecret: 'mistyped', allow: { groups: ['staff'] } } });
  const { code, faults, byID } = await runDoctor(gateway);
  expect([code, faults]).toStrictEqual([1, ['sso', 'sso:running']]);
  expect(byID.sso.message).toContain('invalid_client: wrong secret ***');
  expect(byID.sso.fix).toContain('"sso.clientSecret"');
  expect(byID['sso:running'].fix).toContain('Restart');
});

test.skipIf(!POSTGRES_URL)('sign-ins that race across replicas make one user', async () => {
  const env = createReplicaEnv();
  const config = { publicUrl: 'https://mcp.example.com' };
  const { provider, gateway, sso, begin, names, whoIs } = await setupSSO({}, { config, env });
  const other = await setupInProcessGateway({ config: { sso, ...config }, env });

  const sessions = await Promise.all(
    [other, gateway, other, gateway].map(async (replica) => {
      const { url, cookie } = await begin();
      return {
        cookie: cookiesOf(await send(replica, provider.authorize(url, ADA), { headers: { cookie } })),
      };
    }),
  );
  expect(await Promise.all(sessions.map(whoIs))).toStrictEqual(['ada', 'ada', 'ada', 'ada']);
  expect(await names()).toStrictEqual(['owner', 'ada']);
});

test('a refresh token is asked for where it is offered, unless the config names the scopes', async () => {
  async function ask(settings) {
    const { provider, begin } = await setupSSO(settings);
    provider.discovery = { scopes_supported: ['offline_access'] };
    const { searchParams } = new URL((await begin()).url);
    return [searchParams.get('scope'), searchParams.get('prompt')];
  }
  expect(await ask({})).toStrictEqual(['openid email profile offline_access', 'consent']);
  expect(await ask({ scopes: ['email'] })).toStrictEqual(['openid email', null]);
});

async function setupKeycloak(settings = {}) {
  const setup = await setupSSO(settings);
  const { provider, begin, finish } = setup;
  provider.discovery = { scopes_supported: ['openid', 'groups', 'offline_access'] };
  /** Follows each redirect to the provider, and notes the scopes that it asks for. */
  async function signIn() {
    const asked = [];
    for (let { url, cookie } = await begin(); ; ) {
      asked.push(new URL(url).searchParams.get('scope').replace('openid email profile', '').trim());
      const back = await finish(provider.authorize(url, ADA), cookie);
      if (!back.headers.location?.startsWith(provider.issuer)) return { asked, isIn: back.isIn };
      [url, cookie] = [back.headers.location, back.cookie];
    }
  }
  return { ...setup, signIn };
}

test('a sign-in goes on without a scope that the gateway added and the provider refuses', async () => {
  const { provider, signIn } = await setupKeycloak();
  const all = ['groups offline_access', 'offline_access', 'groups', ''];
  provider.refusedScopes = ['groups'];
  expect(await signIn()).toStrictEqual({ asked: all.slice(0, 2), isIn: true });
  provider.refusesOfflineTokens = true;
  expect(await signIn()).toStrictEqual({ asked: all, isIn: true });
  provider.refusedScopes = ['email'];
  expect(await signIn()).toStrictEqual({ asked: all, isIn: false });
});

test('doctor names the scopes that the provider refuses', async () => {
  const { provider, gateway, sso } = await setupKeycloak();
  provider.refusedScopes = ['groups'];
  expect((await runDoctor(gateway)).byID.sso).toMatchObject({
    level: 'warning',
    message: expect.stringContaining('refuses the scopes "groups"'),
  });
  gateway.writeConfig({ sso: { ...sso, scopes: ['groups'] } });
  expect((await runDoctor(gateway)).byID.sso).toMatchObject({
    level: 'fault',
    fix: expect.stringContaining('"sso.scopes"'),
  });
});
