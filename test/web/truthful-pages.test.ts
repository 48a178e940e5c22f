import { expect, test } from 'vitest';
import { DAY, MINUTE, setupAuth } from '../auth/setup-auth.js';
import { ADA, setupSSO } from '../auth/sso/setup-sso.js';
import { fillForm, wordsOf } from '../harness/forms.js';
import { postForm, send } from '../harness/http.js';
import { buildAuthorization, register, startSignIn } from '../harness/oauth.js';
import { insertLink, signInOwner } from '../harness/owner.js';
import { execute } from '../harness/store.js';
import { manage } from '../users/setup-team.js';

const SIGN_IN = '/dashboard/sign-in';

test('another user’s link replaces a session only from a page that names both users', async () => {
  const gateway = await setupAuth();
  const owner = await signInOwner(gateway);
  await manage(gateway).add('bob');
  const link = (await manage(gateway).command('.login', '', { user: 'bob' })).stdout;

  const [opened, pasted] = [await owner.get(link), await owner.post(SIGN_IN, { link })];
  for (const { text, headers } of [opened, pasted]) {
    expect(wordsOf(text)).toMatch(/in as bob .* signed in as owner now/);
    expect(headers['set-cookie']).toBeUndefined();
  }
  expect((await owner.post(SIGN_IN, fillForm(opened.text, 'replaces'))).text).toContain('You are signed in');
  expect((await owner.get(link)).text).toContain('You are still signed in as owner');
});

test('signing in leads on to a consent page only while its request is open', async () => {
  const gateway = await setupAuth();
  const { loginURL, origin } = await startSignIn(gateway, buildAuthorization(await register(gateway)).url);
  const next = `/consent${new URL(loginURL, origin).search}`;
  const signIn = async () =>
    (await postForm(gateway, SIGN_IN, { link: await insertLink(gateway), next }, { origin })).text;

  expect(await signIn()).toContain(`href="${next}"`);
  execute(gateway, 'delete from "signIns"');
  expect(await signIn()).toContain('href="/dashboard" data-owner-key');
});

test('a reload after a wrong approval code costs no further try', async () => {
  const gateway = await setupAuth();
  const { loginURL, origin, code } = await startSignIn(
    gateway,
    buildAuthorization(await register(gateway)).url,
  );
  const enter = (page, typed) =>
    postForm(gateway, loginURL, fillForm(page.text, 'name="code"', { code: typed }), { origin });
  const page = await send(gateway, loginURL);
  await enter(page, 'WRONG');

  const reloaded = await enter(page, 'WRONG');
  expect(wordsOf(reloaded.text)).toContain('4 tries are left');
  expect((await enter(reloaded, code)).headers.location).toMatch(/^\/consent/);
});

test('at 127.0.0.1 the sign-in page links to the address where passkeys work', async () => {
  const gateway = await setupAuth();
  execute(
    gateway,
    `insert into "passkey" ("id", "publicKey", "userId", "credentialID", "counter", "deviceType", "backedUp", "createdAt")
     values ('pk1', 'k', 'owner', 'c', 0, 'singleDevice', 0, '2026-01-01T00:00:00.000Z')`,
  );
  const byAddress = gateway.origin.replace('localhost', '127.0.0.1');

  expect((await send(gateway, byAddress + SIGN_IN)).text).toContain(`href="${gateway.origin}${SIGN_IN}`);
  expect((await send(gateway, gateway.origin + SIGN_IN)).text).not.toContain('Continue at');
});

test('an agent token that has expired stays listed, and a revoked one does not', async () => {
  const gateway = await setupAuth();
  const owner = await signInOwner(gateway);
  for (const name of ['nightly', 'leaked'])
    await owner.post('/dashboard/agents/new', { name, lifetime: '1', access: 'read' });
  await manage(gateway).command('tokens.revoke', 'leaked');
  await gateway.clock.advance(DAY + MINUTE);

  const words = wordsOf((await owner.get('/dashboard/agents')).text);
  expect(words).toMatch(/nightly Expired/);
  expect(words).not.toContain('leaked');
  expect((await manage(gateway).command('tokens.list')).stderr).toContain('nightly of owner expired');
});

test('the token command on a webhook URL’s page names a token that can still be created', async () => {
  const gateway = await setupAuth({ webhooks: {} });
  const owner = await signInOwner(gateway);
  const { location } = (await owner.post('/dashboard/webhooks/urls', { port: '3000' })).headers;

  for (const _ of [1, 2, 3]) {
    const [, name] = /tokens create (\S+)/.exec((await owner.get(location)).text);
    await expect(manage(gateway).token('owner', { name })).resolves.toMatch(/^gth_/);
  }
});

test('an admin is told what single sign-on will undo', async () => {
  const { gateway, signIn } = await setupSSO({ adminGroups: ['ops'] });
  await signIn({ ...ADA, groups: ['ops', 'eng'] });
  const owner = await signInOwner(gateway);
  const team = manage(gateway);
  const post = async (path, fields?) =>
    wordsOf((await owner.follow(await owner.post(`/dashboard/users/${path}`, fields))).text);

  expect(await post('ada', { groups: 'ops\neng\nmine' })).not.toContain('will undo');
  expect(await post('ada', { groups: 'ops' })).toMatch(/will undo it.*groups back.*out of eng at Acme/);
  expect((await team.setLevel('ada', 'member')).stderr).toContain('groups back');
  expect(await post('ada', { level: 'viewer', groups: 'ops\neng' })).not.toContain('will undo');

  for (const name of ['bob', 'eve']) await team.add(name);
  expect((await owner.get('/dashboard/users/bob')).text).toContain('come back as a new user');
  expect(await post('bob/remove')).toContain('come back as a new user');
  expect((await team.remove('eve')).stderr).toContain('come back as a new user');
  expect(await post('ada/remove')).not.toContain('come back');
});

test('an old page does not unlink another account at the identity provider', async () => {
  const { gateway, link, entries } = await setupSSO();
  const owner = await signInOwner(gateway);
  const action = '/dashboard/account/sso/unlink';
  const readForm = async () => fillForm((await owner.get('/dashboard/account')).text, action);
  await link(owner, ADA);
  const old = await readForm();
  await owner.post(action, await readForm());
  await link(owner, { ...ADA, sub: 'another' });

  expect((await owner.post(action, old)).status).toBe(409);
  expect(await entries('provider unlinked')).toHaveLength(1);
});
