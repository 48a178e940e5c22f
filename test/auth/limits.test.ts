import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/loader.js';
import { setupFolder, setupGateway, setupInProcessGateway } from '../harness/gateway.js';
import { postForm, send } from '../harness/http.js';
import {
  buildAuthorization,
  outcomeOf,
  postRegistration,
  printedCodes,
  reachConsent,
  refresh,
  register,
  signIn,
  startSignIn,
} from '../harness/oauth.js';
import { MINUTE, roomyConfig, setupAuth } from './setup-auth.js';

async function registerVia(gateway, forwardedFor) {
  return (await postRegistration(gateway, {}, { headers: { 'x-forwarded-for': forwardedFor } })).status;
}

test('a form past formBytes gets 413 that names the limit, whether or not it states its length', async () => {
  const gateway = await setupAuth({ limits: { formBytes: 1000 } });
  const consent = await reachConsent(gateway, buildAuthorization(await register(gateway)).url);
  const oauthPaths = ['register', 'token', 'revoke', 'authorize'].map((name) => `/oauth2/${name}`);
  for (const url of [...oauthPaths, consent.loginURL, consent.consentURL]) {
    for (const encoding of [undefined, 'chunked']) {
      const headers = { origin: gateway.origin, cookie: consent.cookie, 'transfer-encoding': encoding };
      const { status, text } = await send(gateway, url, { method: 'POST', headers, body: 'x'.repeat(1001) });
      expect([status, text.includes('limits.formBytes')], url).toEqual([413, true]);
    }
  }
  const atTheLimit = { decision: 'deny', x: 'x'.repeat(1000 - 'decision=deny&x='.length) };
  expect((await consent.submit(atTheLimit)).status).toBe(303);
});

test('past signInsPerMinute only new sign-ins have to wait', async () => {
  const gateway = await setupAuth({ limits: { signInsPerMinute: 2 } });
  const { url } = buildAuthorization(await register(gateway));
  const { loginURL, code, origin } = await startSignIn(gateway, url);
  const consent = await reachConsent(gateway, url);

  gateway.clock.advance(MINUTE / 2);
  const { status, headers, text } = await send(gateway, url);
  expect(status).toBe(429);
  expect(Number(headers['retry-after'])).toBeCloseTo(30, -1);
  expect(text).toContain('limits.signInsPerMinute');
  expect(printedCodes(gateway)).toHaveLength(2);
  expect((await postForm(gateway, loginURL, { code }, { origin })).status).toBe(303);
  expect((await consent.submit({ decision: 'approve' })).status).toBe(303);

  gateway.clock.advance(MINUTE / 2);
  expect((await send(gateway, url)).status).toBe(302);
});

test('past registrationsPerMinute an address gets 429, whatever it claims to forward', async () => {
  const gateway = await setupAuth({ limits: { registrationsPerMinute: 2 } });
  await register(gateway);
  await register(gateway);
  const refusal = await postRegistration(gateway);
  expect(outcomeOf(refusal)).toBe('429 temporarily_unavailable');
  expect(refusal.json.error_description).toContain('limits.registrationsPerMinute');
  expect(Number(refusal.headers['retry-after'])).toBeCloseTo(60, -1);
  expect(await registerVia(gateway, '203.0.113.1')).toBe(429);
  gateway.clock.advance(MINUTE);
  await register(gateway);
});

test('behind trusted proxies, each caller is rate-limited by its true address', async () => {
  const trustedProxies = ['127.0.0.1', '10.0.0.0/8'];
  const gateway = await setupAuth({ trustedProxies, limits: { registrationsPerMinute: 1 } });
  for (const [forwardedFor, status] of [
    ['203.0.113.1', 201],
    ['203.0.113.2', 201],
    ['203.0.113.1', 429],
    ['198.51.100.9, 203.0.113.1', 429],
    ['203.0.113.1, 10.1.2.3', 429],
    ['::ffff:203.0.113.1', 429],
    ['2001:db8:0:1::1', 201],
    ['2001:db8:0:1::2', 429],
    ['2001:db8:0:2::1', 201],
    // Some proxies add the port.
    ['203.0.113.1:50000', 429],
    ['203.0.113.3:50000', 201],
    ['[2001:db8:0:3::1]:50000', 201],
    ['[2001:db8:0:3::1]', 429],
    // What cannot be read counts against the proxy.
    ['unknown', 201],
    ['203.0.113.4, garbled', 429],
  ]) {
    expect(await registerVia(gateway, forwardedFor), String(forwardedFor)).toBe(status);
  }
});

test('past unapprovedClients only the oldest unused registrations are evicted', async () => {
  const gateway = await setupAuth({ limits: { unapprovedClients: 3 } });
  await gateway.run('clients', 'add', 'by hand', '--redirect-uri', 'https://app.example/back');
  const approved = await signIn(gateway, { metadata: { client_name: 'approved' } });
  await startSignIn(gateway, buildAuthorization(await register(gateway, { client_name: 'waiting' })).url);
  for (const client_name of ['a', 'b', 'c', 'd', 'e']) {
    gateway.clock.advance(1000);
    await register(gateway, { client_name });
  }
  const names = (await gateway.list('clients')).map(({ name }) => name);
  expect(names.sort()).toEqual(['approved', 'by hand', 'c', 'd', 'e', 'waiting']);
  expect(outcomeOf(await refresh(gateway, approved))).toBe('200');
});

test('registrations that arrive during an approval do not evict its client', async () => {
  // A new process, whose first approval is slow because it loads better-auth.
  const gateway = await setupGateway({ config: roomyConfig({ limits: { unapprovedClients: 1 } }) });
  const consent = await reachConsent(gateway, buildAuthorization(await register(gateway)).url);
  let answer: { status: number; headers: { location?: string } };
  void consent.submit({ decision: 'approve' }).then((response) => {
    answer = response;
  });
  while (!answer) await postRegistration(gateway);
  expect([answer.status, answer.headers.location]).toEqual([303, expect.stringContaining('code=')]);
});

const PUBLIC = { publicUrl: 'https://mcp.example.com' };

/** What a proxy on loopback passes on for the caller at this address. */
function behindProxy(gateway, address) {
  const headers = { 'x-forwarded-for': address, origin: PUBLIC.publicUrl };
  return {
    start: (url) => send(gateway, url, { headers }),
    guess({ headers: { location } }, code) {
      const { pathname, search } = new URL(location);
      return postForm(gateway, pathname + search, { code }, headers);
    },
  };
}

test('behind a proxy on loopback, a stranger does not lock the owner out of signing in', async () => {
  const gateway = await setupInProcessGateway({ config: PUBLIC });
  const { url } = buildAuthorization(await register(gateway));
  const [stranger, owner] = [behindProxy(gateway, '203.0.113.1'), behindProxy(gateway, '198.51.100.1')];
  const statuses = new Set();
  for (let count = 0; count < 70; count++) {
    const started = await stranger.start(url);
    statuses.add(started.status);
    for (let tries = 0; started.status === 302 && tries < 5; tries++) await stranger.guess(started, 'wrong');
  }
  expect([...statuses]).toStrictEqual([302, 429]);

  const started = await owner.start(url);
  expect(started.status).toBe(302);
  const code = [...gateway.stdout.matchAll(/approval code (\S+)/g)].at(-1)[1];
  expect((await owner.guess(started, code)).status).toBe(303);
});

test('guesses at codes have an overall cap, whatever addresses they claim', async () => {
  const gateway = await setupAuth({ ...PUBLIC, limits: { signInsPerMinute: 1 } });
  const { url } = buildAuthorization(await register(gateway));
  const statuses = [];
  for (let host = 1; host <= 21; host++) {
    const stranger = behindProxy(gateway, `203.0.113.${host}`);
    const started = await stranger.start(url);
    for (let tries = 0; tries < 5; tries++) statuses.push((await stranger.guess(started, 'wrong')).status);
  }
  expect(statuses).toStrictEqual([...Array(100).fill(400), ...Array(5).fill(429)]);

  const owner = behindProxy(gateway, '198.51.100.1');
  const started = await owner.start(url);
  const code = [...gateway.stdout.matchAll(/approval code (\S+)/g)].at(-1)[1];
  const refused = await owner.guess(started, code);
  expect([refused.status, refused.text]).toEqual([429, expect.stringContaining('Sign in to the dashboard')]);
  gateway.clock.advance(MINUTE);
  expect((await owner.guess(started, code)).status).toBe(303);
});

test.for([
  [PUBLIC, ['127.0.0.0/8', '::1']],
  [{ ...PUBLIC, host: '::1' }, ['127.0.0.0/8', '::1']],
  [{ ...PUBLIC, host: 'localhost' }, ['127.0.0.0/8', '::1']],
  [{ ...PUBLIC, trustedProxies: [] }, []],
  [{ ...PUBLIC, host: '0.0.0.0' }, []],
  [{}, []],
])('with %j the trusted proxies are %j', ([config, trusted]) => {
  const { env, dir } = setupFolder({ config });
  expect(loadConfig({ flags: {}, env, cwd: dir }).trustedProxies).toStrictEqual(trusted);
});
