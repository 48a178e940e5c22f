import { expect, test } from 'vitest';
import { markUserRemoved, updateUser } from '../../../src/access/users/user-changes.js';
import { postForm } from '../../harness/http.js';
import { cookiesOf, signInOwner } from '../../harness/owner.js';
import { manage } from '../../users/setup-team.js';
import { signInAs } from '../../web/levels/setup-world.js';
import { ADA, BY_HAND, setupSSO } from './setup-sso.js';

const UNLINK = '/dashboard/account/sso/unlink';
const BO = { ...ADA, sub: 'bo-1', email: 'bo@example.com' };

test('the owner signs in by the provider only while an allowed account is linked', async () => {
  const { gateway, link, signIn, whoIs, names, user, entries } = await setupSSO({ adminGroups: ['root'] });
  const owner = await signInOwner(gateway);
  expect((await link(owner, { ...ADA, email: 'ada@other.test' })).text).toContain('was not linked');

  expect((await link(owner, { ...ADA, groups: ['root'] })).headers.location).toBe('/dashboard/account');
  expect(await whoIs(await signIn(ADA))).toBe('owner');
  expect(await user('owner')).toMatchObject({ level: 'admin', email: ADA.email });
  expect((await link(owner, BO)).text).toContain('already have an account linked');

  await owner.post(UNLINK);
  expect((await signIn(ADA)).text).toContain('was unlinked');
  expect(await names()).toStrictEqual(['owner']);
  for (const outcome of ['provider linked', 'provider unlinked'])
    expect(await entries(outcome)).toMatchObject([
      { userId: 'owner', detail: expect.stringContaining('ada-1') },
    ]);
});

test('only the session that began a link can finish it', async () => {
  const { gateway, provider, signIn, finish, entries } = await setupSSO();
  const [owner, bo] = [await signInOwner(gateway), await signIn(BO)];
  const headers = { origin: gateway.origin, cookie: bo.cookie };
  for (const path of ['/dashboard/account/sso', UNLINK])
    expect((await postForm(gateway, path, {}, headers)).status).toBe(403);

  const left = await bo.post('/dashboard/account/sso');
  for (const session of [{ cookie: '', key: '' }, owner]) {
    const back = await finish(
      provider.authorize(left.headers.location, ADA),
      `${cookiesOf(left)}; ${session.cookie}`,
      session.key,
    );
    expect([back.status, back.isIn]).toStrictEqual([400, false]);
  }
  expect(await entries('provider linked')).toMatchObject([{ userId: 'bo' }]);
});

test('an account moves to another user only once its own has let it go', async () => {
  const { gateway, link, signIn, whoIs } = await setupSSO();
  const [owner, ada] = [await signInOwner(gateway), await signIn(ADA)];
  expect((await link(owner, ADA)).text).toContain('is linked to the user');
  expect(await whoIs(await signIn(ADA))).toBe('ada');

  await ada.post(UNLINK);
  await link(owner, ADA);
  expect(await whoIs(await signIn(ADA))).toBe('owner');
});

test('unlinking gains a user nothing', async () => {
  const { link, signIn, user, change, names } = await setupSSO({ adminGroups: ['root'] });
  const [ada, bo] = [await signIn({ ...ADA, groups: ['root'] }), await signIn(BO)];
  await ada.post(UNLINK);
  expect(await user('ada')).toMatchObject({ level: 'member', groups: [] });
  expect((await signIn(ADA)).isIn).toBe(false);

  await change((made) => markUserRemoved(made, 'ada', BY_HAND, Date.now()));
  await bo.post(UNLINK);
  for (const answer of [await signIn(ADA), await link(bo, ADA)])
    expect(answer.text).toContain('has been removed');
  expect(await names()).toStrictEqual(['owner', 'bo']);
});

test('a level that is lowered by hand stays while the user is in one of adminGroups', async () => {
  const { link, signIn, user, change } = await setupSSO({ adminGroups: ['root'] });
  const root = { ...ADA, groups: ['root'] };
  await signIn(root);
  await change((made) => updateUser(made, 'ada', { level: 'member' }, BY_HAND, Date.now()));

  const ada = await signIn(root);
  await ada.post(UNLINK);
  await link(ada, root);
  expect(await user('ada')).toMatchObject({ level: 'member', groups: ['root'] });

  for (const person of [{ ...ADA, groups: [] }, root]) await signIn(person);
  expect((await user('ada')).level).toBe('admin');
});

test('a second account does not undo a demotion', async () => {
  const { gateway, link, signIn, user, change } = await setupSSO({ adminGroups: ['root'] });
  const root = { ...ADA, groups: ['root'] };
  const second = { ...ADA, sub: 'ada-2', groups: [] };
  await signIn(root);
  await change((made) => updateUser(made, 'ada', { level: 'member' }, BY_HAND, Date.now()));

  const ada = await signIn(root);
  await ada.post(UNLINK);
  await link(ada, second);
  await signIn(second);
  await gateway.stop();
  await gateway.start();
  await ada.post(UNLINK);
  await link(ada, root);
  expect(await user('ada')).toMatchObject({ level: 'member', groups: ['root'] });

  const bo = await signIn(BO);
  for (const browser of [ada, bo]) await browser.post(UNLINK);
  expect((await link(bo, root)).text).toContain('whose level was lowered');
  expect((await user('bo')).level).toBe('member');
});

test('a viewer neither links nor unlinks', async () => {
  const { gateway, signIn, change } = await setupSSO();
  const ada = await signIn(ADA);
  await change((made) => updateUser(made, 'ada', { level: 'viewer' }, BY_HAND, Date.now()));
  for (const path of ['/dashboard/account/sso', UNLINK]) expect((await ada.post(path)).status).toBe(403);
  expect((await signIn(ADA)).isIn).toBe(true);

  await manage(gateway).add('vic', { level: 'viewer' });
  expect((await (await signInAs(gateway, 'vic')).get('/dashboard/account')).text).toContain(
    'Acme would sign you in as a new user',
  );
});
