import { expect, test } from 'vitest';
import { edit } from '../../src/cli/commands/grants.js';
import { setupDeclaring, TOOLS } from '../gateway/setup-declaring.js';
import { createClient } from '../harness/mcp.js';
import { buildAuthorization, reachConsent, register, signIn } from '../harness/oauth.js';
import { runTask } from './credentials-setup.js';

test('a declared role grants exactly what its patterns match', async () => {
  const { gateway, as, declare } = await setupDeclaring({ roles: { mine: ['save'] } });
  await declare({
    ['__proto__']: ['list', 'find_*'],
    editor: { tools: ['save|wipe'], prompts: ['draft'], resources: ['notes://drafts/*', 'logs://(.day.)'] },
    read: ['list'],
    mine: ['wipe'],
  });

  const consent = await reachConsent(gateway, buildAuthorization(await register(gateway)).url);
  expect(await consent.page()).toContain('value="svc:editor"');
  const { access_token } = await signIn(gateway, { choices: { 'also:svc': 'svc:__proto__' } });
  const viewer = createClient(gateway, access_token);
  expect(await viewer.listNames()).toStrictEqual(['svc_list', 'svc_find_a', 'svc_find_b']);
  expect((await viewer.call('svc_save')).error.code).toBe(-32602);
  expect((await viewer.request('prompts/list')).result.prompts).toStrictEqual([]);
  expect(await (await as(['svc:mine'])).tools()).toStrictEqual(['save']);
  const reader = await as(['svc:read']);
  expect(await reader.tools()).toStrictEqual(['list']);
  expect((await reader.request('resources/list')).result.resources).toStrictEqual([]);

  const editor = await as(['svc:editor']);
  expect((await editor.request('prompts/list')).result.prompts).toStrictEqual([{ name: 'svc_draft' }]);
  expect((await editor.request('resources/templates/list')).result.resourceTemplates).toMatchObject([
    { uriTemplate: 'logs://{day}' },
  ]);
  const reads = async (uri) => (await editor.request('resources/read', { uri })).result !== undefined;
  for (const uri of ['notes://drafts/1', 'notes://drafts/7', 'logs://xdayx'])
    expect(await reads(uri), uri).toBe(true);
  for (const uri of [
    'notes://final/1',
    'logs://monday',
    'notes://drafts/../final/1',
    'notes://drafts/%2E%2e/x',
  ])
    expect(await reads(uri), uri).toBe(false);
});

test("the command line knows a tunnel's roles as they are declared and changed", async () => {
  const { gateway, declare, waiting } = await setupDeclaring();
  const create = (name, rule) => gateway.run('tokens', 'create', name, '--allow', rule);
  expect((await create('early', 'svc:viewer')).stdout).toMatch(/^gth_/);
  await declare({ viewer: ['list'] });
  expect((await create('typo', 'svc:veiwer')).stderr).toContain(
    'That server has: all, read, prompts, viewer.',
  );

  await declare({ viewer: ['list', 'wipe'] });

  await expect.poll(waiting).toHaveLength(1);
  expect(await gateway.list('pins')).toMatchObject([{ id: 'svc:viewer', role: 'viewer', held: true }]);
  expect((await gateway.run('pins', 'accept', 'svc')).stdout).toMatch(/changed role "viewer".*\n\+ +"wipe"/s);
});

test('a role in use gains nothing until it is accepted, even across a restart', async () => {
  const { gateway, as, declare, waiting, accept, trail, restart } = await setupDeclaring();
  await declare({ viewer: ['list', 'find_a'], spare: ['list'] });
  const viewer = await as(['svc:viewer']);
  const wider = { viewer: ['list', 'wipe'], spare: ['*'] };

  await declare(wider);

  expect(await viewer.tools()).toStrictEqual(['list']);
  await expect.poll(waiting).toStrictEqual(['changed role viewer']);
  await expect.poll(() => gateway.stderr).toContain('server "svc" has changed a role in use');
  await expect.poll((await as(['svc:spare'])).tools).toStrictEqual(TOOLS);
  await restart();
  expect(await viewer.tools()).toStrictEqual(['list']);
  await declare(wider);
  expect(await viewer.tools()).toStrictEqual(['list']);
  await accept();
  await expect.poll(viewer.tools).toStrictEqual(['list', 'wipe']);
  expect(
    (await trail()).filter(({ name }) => name).map(({ outcome, name }) => `${outcome} ${name}`),
  ).toStrictEqual(['changed role viewer', 'accepted role viewer']);
});

test("a role gains nothing unseen for a grant that only a profile's URL narrows to it", async () => {
  const { gateway, declare, waiting } = await setupDeclaring({}, {}, { work: { allow: ['svc:viewer'] } });
  await declare({ viewer: ['list'] });
  const { access_token } = await signIn(gateway, { params: { resource: `${gateway.url}/work` } });
  const [{ id }] = await gateway.list('grants').then((all) => all.filter(({ kind }) => kind === 'oauth'));
  await runTask(gateway, edit, id, { allow: ['*'] });

  await declare({ viewer: ['list', 'wipe'] });

  await expect.poll(waiting).toStrictEqual(['changed role viewer']);
  expect(await createClient(gateway, access_token, { path: '/mcp/work' }).listNames()).toStrictEqual([
    'svc_list',
  ]);
});

test('a role that is narrowed, dropped or new does not come back wider unseen', async () => {
  const { as, declare, waiting, trail } = await setupDeclaring();
  await declare({ narrowed: ['find_*'], dropped: ['list'] });
  const holder = await as(['svc:narrowed', 'svc:dropped', 'svc:later']);

  await declare({ narrowed: ['find_a'] });
  await expect.poll(async () => (await trail()).at(-1).detail).toContain('give no grant more: narrowed');
  expect([await holder.tools(), await waiting()]).toStrictEqual([['find_a'], []]);
  await declare({ narrowed: ['find_*'], dropped: ['list', 'wipe'], later: ['save'] });

  await expect
    .poll(waiting)
    .toStrictEqual(['changed role dropped', 'new role later', 'changed role narrowed']);
  await expect.poll(holder.tools).toStrictEqual(['list', 'find_a']);
});

test('any change that widens the role "read" waits to be accepted', async () => {
  const { as, declare, waiting, accept } = await setupDeclaring();
  await declare({});
  const reader = await as(['svc:read']);

  await declare({ read: ['list', 'wipe'] });
  await expect.poll(waiting).toStrictEqual(['changed role read']);
  expect(await reader.tools()).toStrictEqual(['list']);
  await accept();
  await expect.poll(reader.tools).toStrictEqual(['list', 'wipe']);

  await declare({});
  await expect.poll(waiting).toStrictEqual(['changed role read']);
  expect(await reader.tools()).toStrictEqual(['list']);
  expect((await reader.request('resources/read', { uri: 'logs://monday' })).error).toBeDefined();
  await accept();
  await expect.poll(reader.tools).toStrictEqual(['list', 'find_a', 'find_b']);
});

test('a tool does not escape an ask rule by leaving its role', async () => {
  const { as, declare, waiting } = await setupDeclaring();
  await declare({ risky: ['save', 'wipe'] });
  const agent = await as(['*'], ['svc:risky']);

  await declare({ risky: ['save'] });

  await expect.poll(waiting).toStrictEqual(['changed role risky']);
  expect((await agent.request('tools/call', { name: 'svc_wipe' })).result.content[0].text).toContain(
    '/asks/',
  );
});

test('with "pin": "off" a wider role holds as it comes', async () => {
  const { as, declare, trail } = await setupDeclaring({ pin: 'off' });
  await declare({ viewer: ['list'] });
  const viewer = await as(['svc:viewer']);

  await declare({ viewer: ['*'] });

  expect([await viewer.tools(), await trail()]).toStrictEqual([TOOLS, []]);
});

test('patterns that cost too much to match stop granting, with a logged reason', async () => {
  const { gateway, as, declare } = await setupDeclaring();
  const names = ['list', `${'a'.repeat(5000)}b`, 'save'];
  const tools = names.map((name) => ({ name, inputSchema: { type: 'object' } }));

  await declare({ slow: ['list|save', '(a?){900}b'] }, { 'tools/list': { tools } });

  expect(await (await as(['svc:slow'])).tools()).toStrictEqual(['list']);
  expect(await (await as(['svc:all'])).tools()).toHaveLength(3);
  await expect
    .poll(() => gateway.stderr)
    .toContain('server "svc" declares roles that take too long to match');
});
