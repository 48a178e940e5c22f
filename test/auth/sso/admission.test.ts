import { expect, test } from 'vitest';
import { markUserRemoved, saveGroupCeiling, updateUser } from '../../../src/access/users/user-changes.js';
import { recordRefusal } from '../../../src/features/sso/refusal-audit.js';
import { statusOf } from '../../harness/mcp.js';
import { signInOwner } from '../../harness/owner.js';
import { manage } from '../../users/setup-team.js';
import { ADA, BY_HAND, setupSSO } from './setup-sso.js';

test('only a verified address, its exact domain or an allowed group gets in', async () => {
  const allow = { emails: ['Kim@other.test'], domains: ['Example.com'], groups: ['staff'] };
  const { signIn, names, entries } = await setupSSO({ allow });
  const verified = (email) => ({ email, email_verified: true });

  const refused = [
    [{ email: 'ada@example.com', email_verified: false }, 'has not verified the address ada@example.com'],
    [{ email: 'kim@other.test', email_verified: 'false' }, 'has not verified the address kim@other.test'],
    [{ email: 'bo@example.com' }, 'has not verified the address bo@example.com'],
    [verified('ada@sub.example.com'), 'ada@sub.example.com is not among those allowed'],
    [verified('ada@notexample.com'), 'ada@notexample.com is not among those allowed'],
    [verified('\u212Aim@other.test'), 'im@other.test is not among those allowed'],
    [verified('ada@example.com@other.test'), 'gave no email address'],
    [{ groups: ['Staff', 'staff-alumni'] }, 'in no allowed group'],
  ] as const;
  for (const [index, [claims, reason]] of refused.entries()) {
    const answer = await signIn({ sub: `stranger-${index}`, ...claims });
    expect([answer.status, answer.isIn], reason).toStrictEqual([403, false]);
    expect(answer.text).toContain(reason);
    expect(answer.text).toContain('ask an admin');
  }
  expect((await entries('refused')).map(({ detail }) => detail)).toStrictEqual(
    refused.map(([, reason]) => expect.stringContaining(reason)),
  );
  expect(await names()).toStrictEqual(['owner']);

  await signIn({ sub: '1', ...verified('ADA@EXAMPLE.com') });
  await signIn({ sub: '2', email: 'kim@other.test', email_verified: 'true' });
  await signIn({ sub: '3', groups: 'staff', name: 'Zoë Ng' });
  expect(await names()).toStrictEqual(['owner', 'ada', 'kim', 'zoe-ng']);
});

test('a person is known by their subject, whatever their address', async () => {
  const { signIn, whoIs, user, change } = await setupSSO({ level: 'viewer' });
  await change((made) => updateUser(made, 'owner', { email: 'boss@example.com' }, BY_HAND, Date.now()));

  const both = await Promise.all([signIn(ADA), signIn(ADA)]);
  expect(await Promise.all(both.map(whoIs))).toStrictEqual(['ada', 'ada']);
  expect(await whoIs(await signIn({ ...ADA, sub: 'another' }))).toBe('ada-2');
  expect(await whoIs(await signIn({ ...ADA, email: 'lovelace@example.com' }))).toBe('ada');
  expect(await user('ada')).toMatchObject({ email: 'lovelace@example.com', level: 'viewer' });
  const boss = { ...ADA, sub: 'owner', email: 'boss@example.com', preferred_username: 'Owner' };
  expect(await whoIs(await signIn(boss))).toBe('boss');
  expect(await whoIs(await signIn({ ...ADA, sub: 'x', email: 'owner@example.com', name: '李' }))).toBe(
    'user',
  );
});

test('userinfo fills in only what it can vouch for', async () => {
  const allow = { domains: ['example.com'] };
  const { signIn, user } = await setupSSO({ allow, groupsClaim: 'realm_access.roles' });
  const userinfo = { email: ADA.email, email_verified: true, realm_access: { roles: ['ops', 7, ''] } };

  expect((await signIn({ sub: 'a' }, { userinfo })).isIn).toBe(true);
  expect(await user('ada')).toMatchObject({ email: ADA.email, groups: ['ops'], level: 'member' });
  expect((await signIn({ sub: 'a' }, { userinfo: null })).status).toBe(503);
  expect((await user('ada')).groups).toStrictEqual(['ops']);

  for (const other of [{ email_verified: true }, { email: 'bo@other.test', email_verified: true }])
    expect((await signIn({ sub: 'b', email: 'bo@example.com' }, { userinfo: other })).status).toBe(403);
});

test('a person whose ID token is enough gets in while userinfo fails, with the groups that they had', async () => {
  const { signIn, user, gateway } = await setupSSO();
  const { groups: _, ...claims } = ADA;
  await signIn(claims, { userinfo: { groups: ['ops'] } });

  expect((await signIn(claims, { userinfo: null })).isIn).toBe(true);

  expect((await user('ada')).groups).toStrictEqual(['ops']);
  expect(gateway.stderr).toMatch(/only the ID token.*userinfo was answered with 500/);
  expect((await signIn({ ...claims, sub: 'bo', email: 'bo@other.test' }, { userinfo: null })).status).toBe(
    503,
  );
});

test('every sign-in, even a refused one, updates the groups that the provider gave', async () => {
  const { signIn, user, change, entries } = await setupSSO({ allow: { groups: ['staff'] } });
  await change((made) => saveGroupCeiling(made, 'staff', [{ kind: 'everything' }], BY_HAND, Date.now()));
  await signIn({ ...ADA, groups: ['staff', 'ops'] });
  expect((await user('ada')).ceilings).not.toStrictEqual([[]]);
  await change((made) => updateUser(made, 'ada', { groups: ['staff', 'ops', 'pilot'] }, BY_HAND, Date.now()));

  await signIn({ ...ADA, groups: ['staff', 'sales'] });
  expect((await user('ada')).groups).toStrictEqual(['pilot', 'sales', 'staff']);

  expect((await signIn({ ...ADA, email: 'ada@other.test', groups: ['sales', 'new'] })).status).toBe(403);
  expect(await user('ada')).toMatchObject({
    groups: ['pilot', 'sales'],
    email: 'ada@other.test',
    ceilings: [[]],
  });
  expect(await entries('refused')).toMatchObject([{ userId: 'ada', name: 'ada@other.test' }]);
});

test('a member who has the provider leave out their groups gains nothing by it', async () => {
  const { signIn, user, change } = await setupSSO();
  const read = (server) => ({ kind: 'role', server, role: 'read' }) as const;
  await signIn({ ...ADA, groups: ['interns'] });
  await change(async (made) => {
    await saveGroupCeiling(made, 'interns', [read('files')], BY_HAND, Date.now());
    await updateUser(made, 'ada', { ceiling: [read('files'), read('shell')] }, BY_HAND, Date.now());
  });
  await signIn({ ...ADA, groups: ['interns', 'other'] });
  expect((await user('ada')).ceiling).toHaveLength(2);

  await signIn({ ...ADA, groups: undefined });
  expect(await user('ada')).toMatchObject({ groups: [], ceilings: [[read('files')]] });
});

test('a refusal ends the sessions, links, passkeys and tokens of any user but the owner', async () => {
  const { gateway, signIn, link, whoIs, change } = await setupSSO();
  const team = manage(gateway);
  const boss = { ...ADA, sub: 'boss-1' };
  const [ada, owner] = [await signIn(ADA), await signInOwner(gateway)];
  await link(owner, boss);
  const tokens = [await team.token('ada'), await team.token('owner')];
  await team.command('.login', '', { user: 'ada' });
  const passkey = { publicKey: 'k', credentialID: 'c', counter: 0, deviceType: 'singleDevice', backedUp: 0 };
  await change(({ db }) =>
    db
      .insertInto('passkey')
      .values({ ...passkey, id: 'p', userId: 'ada' })
      .execute(),
  );

  for (const person of [ADA, boss])
    expect((await signIn({ ...person, email: 'gone@other.test' })).status).toBe(403);

  expect([await whoIs(ada), await whoIs(owner)]).toStrictEqual([undefined, 'owner']);
  expect(await Promise.all(tokens.map((token) => statusOf(gateway, token)))).toStrictEqual([401, 200]);
  for (const table of ['passkey', 'loginLinks'] as const)
    expect(await change(({ db }) => db.selectFrom(table).selectAll().execute())).toStrictEqual([]);
  expect(await whoIs(await signIn(ADA))).toBe('ada');
});

test('leaving adminGroups takes away only what it gave', async () => {
  const { signIn, user, change } = await setupSSO({ adminGroups: ['root'] });
  const levelAfter = async (claims) => (await signIn({ ...ADA, ...claims })) && (await user('ada')).level;
  const setLevel = (level) => change((made) => updateUser(made, 'ada', { level }, BY_HAND, Date.now()));
  const root = { groups: ['root'] };

  expect([await levelAfter(root), await levelAfter(root), await levelAfter({})]).toStrictEqual([
    'admin',
    'admin',
    'member',
  ]);
  await setLevel('viewer');
  expect(await levelAfter(root)).toBe('admin');
  expect(await levelAfter({ ...root, email_verified: false })).toBe('viewer');
  await setLevel('admin');
  expect([await levelAfter(root), await levelAfter({})]).toStrictEqual(['admin', 'admin']);
});

test('a removed user stays out', async () => {
  const { signIn, whoIs, change, names, entries } = await setupSSO();
  const session = await signIn(ADA);
  await change((made) => markUserRemoved(made, 'ada', BY_HAND, Date.now()));

  const again = await signIn({ ...ADA, email: 'new@example.com' });
  expect([again.status, again.isIn, await whoIs(session)]).toStrictEqual([403, false, undefined]);
  expect(again.text).toContain('has been removed');
  expect(await names()).toStrictEqual(['owner']);
  expect(await entries('refused')).toMatchObject([{ userId: 'ada' }]);
});

test("strangers' refusals cannot crowd a user's out of the audit trail", async () => {
  const { signIn, change, entries } = await setupSSO();
  await signIn(ADA);
  for (let round = 0; round < 3; round++) await signIn({ sub: 'stranger' });
  expect(await entries('refused')).toHaveLength(1);

  await change(async ({ db }) => {
    for (let count = 0; count < 110; count++)
      await recordRefusal(db, { userID: undefined, name: `s${count}`, reason: 'no' }, Date.now());
  });
  await signIn({ ...ADA, email_verified: false });
  const refusals = await entries('refused');
  expect([refusals.length, refusals.at(-1).userId]).toStrictEqual([101, 'ada']);
});
