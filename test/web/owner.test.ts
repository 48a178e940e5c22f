import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY, failInserts, MINUTE, setupAuth } from '../auth/setup-auth.js';
import { setupGateway } from '../harness/gateway.js';
import { postForm, send } from '../harness/http.js';
import { statusOf } from '../harness/mcp.js';
import {
  buildAuthorization,
  printedCodes,
  reachConsent,
  refresh,
  register,
  signIn,
} from '../harness/oauth.js';
import { cookiesOf, createLink, insertLink, readTrail, signInOwner } from '../harness/owner.js';

const SIGN_IN = '/dashboard/sign-in';

test('a login link signs in only whoever first presses its button in time', async () => {
  const gateway = await setupAuth();
  const { origin } = gateway;
  const { stdout, stderr } = await gateway.run('login');
  expect(stderr).toMatch(/[▀▄█ ]{30}/);
  const link = stdout.trim();
  const secret = new URL(link).searchParams.get('link');
  for (const method of ['HEAD', 'GET', 'GET']) {
    const { status, headers } = await send(gateway, link, { method });
    expect([status, headers['set-cookie'], headers['referrer-policy']]).toEqual([
      200,
      undefined,
      'strict-origin',
    ]);
  }
  expect((await postForm(gateway, SIGN_IN, { link }, { origin: 'http://localhost:1' })).status).toBe(403);

  const presses = await Promise.all(
    [1, 2, 3, 4].map(() => postForm(gateway, SIGN_IN, { link: secret }, { origin })),
  );
  expect(presses.map(({ status }) => status).sort()).toEqual([200, 400, 400, 400]);
  expect((await send(gateway, link)).text).toContain('has been used');

  const winner = presses.find(({ status }) => status === 200);
  const stored = readdirSync(gateway.dataDir).map((name) =>
    readFileSync(join(gateway.dataDir, name), 'latin1'),
  );
  const key = /data-owner-key="([^"]+)"/.exec(winner.text)[1];
  for (const value of [secret, key, cookiesOf(winner).split('=')[1]]) {
    expect([...stored, gateway.stdout, gateway.stderr].join().includes(value)).toBe(false);
  }

  const late = await insertLink(gateway);
  gateway.clock.advance(11 * MINUTE);
  expect((await postForm(gateway, SIGN_IN, { link: late }, { origin })).status).toBe(400);
  expect(readTrail(gateway, 'sign-in')).toMatchObject([
    { outcome: 'link made' },
    { outcome: 'signed in', detail: 'login link' },
  ]);
});

test('a dashboard session keeps to our own pages until sign-out or seven days', async () => {
  const gateway = await setupAuth();
  const { origin } = gateway;
  async function findReturn(fields) {
    const { text } = await postForm(
      gateway,
      SIGN_IN,
      { link: await insertLink(gateway), ...fields },
      { origin },
    );
    return /href="([^"]+)" data-owner-key/.exec(text)[1];
  }
  const asked = await send(gateway, (await send(gateway, '/dashboard/clients?x=1')).headers.location);
  expect([cookiesOf(asked), asked.text]).toEqual([
    '',
    expect.stringContaining('data-return-to="/dashboard/clients?x=1"'),
  ]);
  expect(await findReturn({ next: '/asks/abc' })).toBe('/asks/abc');
  for (const next of [
    'https://app.example/',
    '//app.example/dashboard',
    '/dashboard/..//app.example',
    '/\\app.example',
    'javascript:1',
  ]) {
    expect(await findReturn({ next }), next).toBe('/dashboard');
  }

  const [first, second, third] = [
    await signInOwner(gateway),
    await signInOwner(gateway),
    await signInOwner(gateway),
  ];
  const statuses = (...owners) =>
    Promise.all(owners.map(async ({ get }) => (await get('/dashboard/account')).status));
  await first.post('/dashboard/sign-out');
  expect(await statuses(first, second, third)).toEqual([302, 200, 200]);
  await second.post('/dashboard/sign-out', { which: 'all' });
  const last = await signInOwner(gateway);
  gateway.clock.advance(7 * DAY - MINUTE);
  expect(await statuses(second, third, last)).toEqual([302, 302, 200]);
  gateway.clock.advance(2 * MINUTE);
  expect(await statuses(last)).toEqual([302]);
});

test("on loopback only the owner's cookie together with its key changes anything", async () => {
  const gateway = await setupAuth();
  const { origin } = gateway;
  const owner = await signInOwner(gateway);
  const other = await signInOwner(gateway);
  const { access_token, client } = await signIn(gateway);
  const created = await owner.post('/dashboard/agents/new', { name: 'ci', lifetime: '7', access: '*' });
  const [agentToken] = /gth_agent_[\w-]+/.exec(created.text);
  const [{ grantId }] = readTrail(gateway, 'grant');
  const waiting = await reachConsent(gateway, buildAuthorization(client).url);
  const consent = waiting.consentURL.split('&key=')[0];
  const pages = ['clients', `clients/${grantId}`, 'agents', 'agents/new', 'account'].map(
    (page) => `/dashboard/${page}`,
  );
  const before = readTrail(gateway);

  for (const path of [...pages, consent, `${waiting.loginURL}&by=code`]) {
    const { status, text } = await owner.get(path);
    expect(status, path).toBe(200);
    for (const secret of [owner.key, agentToken, ...printedCodes(gateway)])
      expect(text.includes(secret), path).toBe(false);
  }
  const strangers = [
    { authorization: `Bearer ${access_token}` },
    { authorization: `Bearer ${agentToken}` },
    { cookie: waiting.cookie },
  ];
  for (const headers of strangers) {
    for (const path of pages)
      expect((await send(gateway, path, { headers })).headers.location).toContain(SIGN_IN);
  }

  const posts = [
    `clients/${grantId}`,
    `clients/${grantId}/revoke`,
    `agents/${grantId}/revoke`,
    'agents/new',
    'account/passkeys/challenge',
    'account/passkeys',
    'account/passkeys/1/remove',
    'account/devices',
    'account/devices/1/remove',
    'sign-out',
  ].map((path) => `/dashboard/${path}`);
  const { cookie, key } = owner;
  for (const [ownerKey, headers] of [
    [undefined, { origin, cookie }],
    [other.key, { origin, cookie }],
    [cookie.split('=')[1], { origin, cookie }],
    [key, { origin }],
    [key, { cookie }],
    [key, { cookie, origin: 'http://localhost:1' }],
  ]) {
    for (const path of [...posts, consent]) {
      const fields = { ownerKey, name: 'second', lifetime: '7', access: '*', decision: 'approve' };
      const { status, text } = await postForm(gateway, path, fields, headers as object);
      expect([status, text.includes(key)], path).toEqual([403, false]);
    }
  }
  expect(readTrail(gateway)).toEqual(before);
  expect(await statusOf(gateway, cookie.split('=')[1])).toBe(401);
});

test('on https a signed-in owner can approve even past the rate limit on sign-ins', async () => {
  const origin = 'https://mcp.example.com';
  const gateway = await setupAuth({
    publicUrl: origin,
    limits: { signInsPerMinute: 3 },
    refreshReuse: 'refuse',
  });
  const first = await signIn(gateway);
  const { url } = buildAuthorization(await register(gateway, { client_name: 'Wanted' }));
  for (const status of [302, 302, 429]) expect((await send(gateway, url)).status).toBe(status);

  const offered = /href="([^"]+)">Sign in to the dashboard/.exec((await send(gateway, url)).text)[1];
  const next = new URL(offered).searchParams.get('next');
  const cookie = cookiesOf(await send(gateway, `${SIGN_IN}?${new URLSearchParams({ next })}`));
  const admitted = await postForm(gateway, SIGN_IN, { link: await createLink(gateway) }, { origin, cookie });
  expect(admitted.headers['set-cookie'][0]).toMatch(
    /^__Host-gatehouse-owner=.*; Path=\/; HttpOnly; Secure; SameSite=Lax$/,
  );
  const headers = { origin, cookie: cookiesOf(admitted) };
  for (const [decision, param] of [
    ['deny', 'error'],
    ['approve', 'code'],
  ]) {
    const consent = (await send(gateway, admitted.headers.location, { headers })).headers.location;
    expect((await send(gateway, consent, { headers })).text.match(/<form/g)).toHaveLength(1);
    const foreign = { ...headers, origin: 'https://app.example.com' };
    expect((await postForm(gateway, consent, { decision }, foreign)).status).toBe(403);
    const answer = await postForm(gateway, consent, { decision, access: 'read' }, headers);
    expect(new URL(answer.headers.location).searchParams.has(param)).toBe(true);
  }
  expect(readTrail(gateway, 'grant').slice(1)).toMatchObject([
    { outcome: 'denied', client: 'Wanted' },
    { outcome: 'created', client: 'Wanted', detail: 'allow fx:read' },
  ]);

  await refresh(gateway, first);
  gateway.clock.advance(2 * MINUTE);
  expect((await refresh(gateway, first)).status).toBe(400);
  expect(readTrail(gateway, 'sign-in').at(-1)).toMatchObject({ outcome: 'refused', client: 'Test client' });
});

test('a session does not outlive its public URL', async () => {
  const gateway = await setupGateway({ config: { mcpServers: {} } });
  const [, value] = (await signInOwner(gateway)).cookie.split('=');
  await gateway.stop();
  await gateway.start(['--public-url', 'https://mcp.example.com']);
  const open = async (cookie) => (await send(gateway, '/dashboard/account', { headers: { cookie } })).status;
  const { cookie } = await signInOwner(gateway);
  expect([await open(cookie), await open(`${cookie.split('=')[0]}=${value}`)]).toEqual([200, 302]);
});

test('the dashboard explains what an IP address or a failing store rules out', async () => {
  const origin = 'https://192.0.2.7';
  const gateway = await setupAuth({ publicUrl: origin });
  const owner = await signInOwner(gateway);
  const { text } = await owner.get('/dashboard/account');
  expect([text.includes('cannot have passkeys'), text.includes('Add a passkey')]).toEqual([true, false]);
  expect((await owner.post('/dashboard/account/passkeys/challenge')).status).toBe(400);
  expect((await postForm(gateway, `${SIGN_IN}/passkey/challenge`, {}, { origin })).status).toBe(400);

  failInserts(gateway, 'auditEntries');
  const headers = { origin, cookie: owner.cookie, referer: `${origin}/dashboard/agents/new` };
  const failed = await postForm(gateway, '/dashboard/agents/new', { name: 'ci', lifetime: '7' }, headers);
  expect([failed.status, failed.text]).toEqual([
    503,
    expect.stringContaining('href="/dashboard/agents/new">Try again'),
  ]);
  expect((await owner.get('/dashboard/agents')).text).toContain('No agent tokens yet');
});
