import { expect, test } from 'vitest';
import { setupInProcessGateway } from '../../harness/gateway.js';
import { createClient, statusOf } from '../../harness/mcp.js';
import { readTrail } from '../../harness/owner.js';
import { setupTeam, signInAs } from './setup-world.js';

test('each change that an admin makes to a user holds at once', async () => {
  const { gateway, team } = await setupTeam();
  const ada = await signInAs(gateway, 'ada');
  const save = async (path, fields = {}) =>
    (await ada.follow(await ada.post(`/dashboard/${path}`, fields))).text;

  expect(await save('users', { name: 'eve', level: 'member', groups: 'ops\r\n', ceiling: '' })).toContain(
    'They cannot use any tool',
  );
  const [eve, token] = [await signInAs(gateway, 'eve'), await team.token('eve')];
  const { listNames } = createClient(gateway, token);
  await save('groups', { group: 'ops', ceiling: 'fx/echo\r\nfx/write' });
  expect(await listNames()).toStrictEqual(['fx_echo', 'fx_write']);
  await save('users/eve', { ceiling: 'fx:read' });
  expect(await listNames()).toStrictEqual(['fx_echo']);
  await save('users/eve', { ceiling: 'nothing' });
  expect(await listNames()).toStrictEqual([]);
  expect((await ada.get('/dashboard/users/eve')).text).toContain('Can use no tools now.');
  expect((await eve.post('/dashboard/webhooks/urls', { port: '3000' })).text).toContain('need a ceiling');
  await save('groups', { group: 'builders', ceiling: 'webhooks:build' });
  await save('users/eve', { groups: 'builders', ceiling: '' });
  const hook = (await eve.post('/dashboard/webhooks/urls', { port: '3000' })).headers.location;
  expect((await eve.get(hook)).text).toContain('Before eve can run a forwarder');

  await save('users/eve', { level: 'admin', ceiling: '' });
  expect((await eve.get(hook)).text).not.toContain('Before eve');
  await eve.post('/dashboard/tunnels', { name: 'eves-lab' });
  expect(await save('users/eve', { level: 'viewer' })).toContain('Rotate the token of eves-lab');
  expect((await eve.post('/dashboard/agents/new', { name: 'x', lifetime: '7' })).status).toBe(403);
  expect(await save('users/eve/remove')).toContain('eve was removed');
  expect((await eve.get('/dashboard/waiting')).status).toBe(302);
  expect(await statusOf(gateway, token)).toBe(401);
  expect(readTrail(gateway).findLast(({ name }) => name === 'eve')).toMatchObject({
    userId: 'ada',
    outcome: 'user removed',
  });
});

test('a mistaken or forbidden change to a user is refused with the reason', async () => {
  const { gateway, team } = await setupTeam();
  const ada = await signInAs(gateway, 'ada');
  const before = await team.list('users');

  for (const [path, fields, ...shown] of [
    ['users', { name: 'Eve', groups: 'typed-group' }, 'lower-case', 'typed-group'],
    ['users', { name: 'bob' }, 'already a user'],
    ['users', { name: 'eve', level: 'root' }, 'choose a level'],
    ['users/bob', { level: 'admin', ceiling: 'fz:read' }, 'names no known server', '>fz:read<'],
    ['groups', { group: 'ops', ceiling: 'fx:raed' }, 'names no known role', '>fx:raed<'],
    ['groups', { group: 'everyone' }, 'ceiling&quot; field'],
    ['users/ada', { level: 'member' }, 'Only another admin'],
    ['users/ada/remove', {}, 'Only another admin'],
    ['users/owner', { level: 'viewer' }, 'always an admin'],
    ['users/owner/remove', {}, 'always an admin'],
    ['users/owner/link', {}, 'No other admin can sign in as owner'],
  ] as const) {
    const { status, text } = await ada.post(`/dashboard/${path}`, fields);
    expect(status, path).toBeGreaterThanOrEqual(400);
    for (const part of shown) expect(text, path).toContain(part);
  }
  expect(await team.list('users')).toStrictEqual(before);

  expect(await ada.get('/dashboard/user')).toMatchObject({
    status: 404,
    text: expect.stringContaining('Go to the dashboard'),
  });
  expect((await ada.get('/dashboard/users/vic')).text).toContain('A viewer cannot add a passkey');
  expect((await ada.post('/dashboard/users/bob/link')).text).toContain('only on the gateway’s machine');
});

test("an admin's approval runs a member's held call under both names", async () => {
  const { gateway, team } = await setupTeam();
  const { callText } = createClient(gateway, await team.token('bob'));
  const [path] = /\/asks\/[\w-]+/.exec(await callText('fx_write'));
  await (await signInAs(gateway, 'ada')).post(path, { decision: 'approve' });

  expect(await callText('fx_write')).toBe('written');
  expect(readTrail(gateway, 'decision')).toMatchObject([
    { userId: 'bob', detail: expect.stringContaining('by ada') },
  ]);
});

test('only an admin can always allow calls', async () => {
  const { gateway, team } = await setupTeam();
  const { callText } = createClient(gateway, await team.token('bob'));
  const [path] = /\/asks\/[\w-]+/.exec(await callText('fx_write'));
  const bob = await signInAs(gateway, 'bob');

  expect((await bob.get(path)).text).not.toContain('Always allow');
  expect((await bob.post(path, { decision: 'always' })).text).toContain('only an admin');
  expect(await callText('fx_write')).toMatch(/^approval_required:/);
  await (await signInAs(gateway, 'ada')).post(path, { decision: 'always' });
  expect([await callText('fx_write'), await callText('fx_write')]).toStrictEqual(['written', 'written']);
});

test('a lone owner is shown nothing that is meant for teams', async () => {
  const gateway = await setupInProcessGateway();
  await gateway.createToken(['*'], 'mine');
  const { text } = await (await signInAs(gateway, 'owner')).get('/dashboard/clients');

  expect(text).toMatch(/<b>owner<\/b>.*>Settings<.*mine/s);
  expect(text).not.toMatch(/belongs to|Linked accounts/);
});
