import { expect, test } from 'vitest';
import { setupDeclaring, TOOLS } from '../gateway/setup-declaring.js';
import { ABLE, ACCEPT, askTool, connect, FORM, setupFullInProcess } from '../harness/full.js';
import { fixture, setupInProcessGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { manage } from './setup-team.js';

const ROLES = { viewer: { tools: ['list'], resources: ['notes://final/*'] }, editor: ['save'] };

async function setupService() {
  const { gateway, declare } = await setupDeclaring();
  await declare(ROLES);
  const team = manage(gateway);
  const as = async (user, options?) => createClient(gateway, await team.token(user, options));
  return { gateway, team, as };
}

/** The tools that a client is shown, once it is certain that they are also those that it can call. */
async function reachOf(client) {
  const listed = (await client.listNames()).map((name) => name.replace('svc_', ''));
  const called = [];
  for (const tool of TOOLS) if ((await client.call(`svc_${tool}`)).result) called.push(tool);
  expect(called).toStrictEqual(listed);
  return listed;
}

test('a member reaches only what their grant and their current ceilings all cover', async () => {
  const { team, as } = await setupService();
  await team.add('alice');
  const [alice, narrow, owner] = [
    await as('alice'),
    await as('alice', { allow: ['svc/save'] }),
    await as('owner'),
  ];
  // The same rules as alice's, so this is the list that a cache could hand her.
  expect(await reachOf(owner)).toStrictEqual(TOOLS);
  expect(await reachOf(alice)).toStrictEqual([]);

  await team.setGroupCeiling('everyone', 'svc:viewer');
  expect(await reachOf(alice)).toStrictEqual(['list']);
  await team.setGroupCeiling('editors', 'svc:editor', 'svc/wipe');
  expect(await reachOf(alice)).toStrictEqual(['list']);
  await team.setGroups('alice', 'editors', 'no ceiling');
  expect(await reachOf(alice)).toStrictEqual(['list', 'save', 'wipe']);
  await team.setCeiling('alice', 'svc:read', 'svc/save');
  expect(await reachOf(alice)).toStrictEqual(['list', 'save']);
  expect(await reachOf(narrow)).toStrictEqual(['save']);
  await team.setGroupCeiling('editors');
  expect(await reachOf(alice)).toStrictEqual(['list']);

  await team.setLevel('alice', 'admin');
  expect(await reachOf(alice)).toStrictEqual(['list', 'find_a', 'find_b', 'save']);
  await team.setCeiling('alice');
  expect(await reachOf(alice)).toStrictEqual(TOOLS);
  await team.setLevel('alice', 'viewer');
  expect(await reachOf(alice)).toStrictEqual([]);
  expect(await reachOf(owner)).toStrictEqual(TOOLS);
});

test('a ceiling bounds prompts and resources, even those read through a template', async () => {
  const { team, as } = await setupService();
  await team.add('alice', { ceiling: ['svc:viewer'] });
  const alice = await as('alice');
  const mayRead = async (uri) => 'got' in ((await alice.request('resources/read', { uri })).result ?? {});

  expect((await alice.request('prompts/list')).result.prompts).toStrictEqual([]);
  expect((await alice.request('prompts/get', { name: 'svc_draft' })).error.code).toBe(-32602);
  expect((await alice.request('resources/list')).result.resources).toMatchObject([
    { uri: 'notes://final/1' },
  ]);
  for (const uri of ['notes://final/1', 'notes://final/2']) expect(await mayRead(uri), uri).toBe(true);
  for (const uri of ['notes://drafts/1', 'notes://drafts/2', 'logs://monday'])
    expect(await mayRead(uri), uri).toBe(false);
});

test("a service is told only the caller's roles that their ceilings cover", async () => {
  const { team, as } = await setupService();
  await team.add('alice', { ceiling: ['svc:viewer'] });
  await team.add('bob', { ceiling: ['svc/list'] });
  await team.add('carol', { ceiling: ['*'] });
  async function told(user, name, allow) {
    const { _meta } = (await (await as(user, { name, allow })).call('svc_list')).result.got;
    return [_meta['hub/principal'], ..._meta['hub/roles']];
  }

  expect(await told('owner', 'ci', ['*'])).toStrictEqual(['sa:ci', 'all']);
  expect(await told('alice', 'ci', ['*'])).toStrictEqual(['sa:alice/ci', 'viewer']);
  expect(await told('alice', 'two', ['svc:viewer', 'svc:editor'])).toStrictEqual(['sa:alice/two', 'viewer']);
  expect(await told('bob', 'ci', ['svc:viewer'])).toStrictEqual(['sa:bob/ci']);
  expect(await told('carol', 'ci', ['svc:viewer', 'svc:editor'])).toStrictEqual([
    'sa:carol/ci',
    'viewer',
    'editor',
  ]);
  await expect(team.token('owner', { name: 'alice/ci' })).rejects.toThrow("a token's name has");
});

test('search mode finds, explains and calls only within the ceiling', async () => {
  const { team, as } = await setupService();
  await team.add('alice', { ceiling: ['svc:viewer'] });
  const alice = await as('alice', { allow: ['svc:all', 'svc/wipe'], search: true });
  const owner = await as('owner', { search: true });

  expect(await owner.callText('search_tools', { query: 'wipe' })).toContain('svc_wipe');
  expect(await alice.callText('search_tools', { query: 'wipe' })).not.toContain('svc_wipe');
  expect((await alice.call('call_tool', { name: 'svc_list' })).result.got).toBeDefined();
  expect((await alice.call('call_tool', { name: 'svc_wipe' })).result?.got).toBeUndefined();
  const explained = await alice.callText('how_it_works');
  expect(explained).toMatch(/has a ceiling.*You may use 1 tool,.*Your roles: viewer\./s);
  expect(explained).not.toMatch(/wipe|editor/);
  expect(await owner.callText('how_it_works')).not.toContain('ceiling');

  await team.setCeiling('alice');
  expect(await alice.callText('how_it_works')).not.toContain('svc');
});

test('a lowered ceiling reaches open streams, subscriptions, instructions and a parked call', async () => {
  const { gateway, connect: connectAs, received } = await setupFullInProcess('stdio legacy');
  const team = manage(gateway);
  await team.setGroupCeiling('everyone', 'full:all');
  await team.add('alice');
  const token = await team.token('alice');
  const [legacy, modern] = [await connectAs('legacy', ABLE, token), await connectAs('modern', ABLE, token)];
  // A shared server's question reaches nobody once a second user has used it.
  const { requestState, inputRequests } = (await modern.request('tools/call', askTool(FORM))).result;
  const owner = await connectAs('legacy');
  const uri = 'note://shared';
  const [stream, ownersStream] = [await legacy.listen(), await owner.listen()];
  for (const client of [legacy, owner]) await client.request('resources/subscribe', { uri });
  const instructions = async () =>
    (await (await connect(gateway, token, 'legacy')).initialize()).result.instructions;
  expect(await instructions()).toContain('How to use full');

  await team.setGroupCeiling('everyone', 'full/none');

  const inputResponses = { [Object.keys(inputRequests)[0]]: ACCEPT };
  const retried = await modern.request('tools/call', { ...askTool(FORM), requestState, inputResponses });
  expect(retried.error.code).toBe(-32602);
  expect(JSON.stringify(received())).not.toContain('Ada');
  expect(await instructions()).toBeUndefined();
  await expect.poll(stream.methods).toContain('notifications/resources/list_changed');
  expect(stream.methods()).toContain('notifications/tools/list_changed');
  await owner.call('full_touch', { uri });
  await expect.poll(ownersStream.methods).toStrictEqual(['notifications/resources/updated']);
  expect(stream.methods()).not.toContain('notifications/resources/updated');
});

test("a group's ceiling reaches the stream of each of its members", async () => {
  const { team, as } = await setupService();
  await team.setGroupCeiling('eng', 'svc:all');
  await team.add('ada', { group: ['eng'] });
  await team.add('bob', { group: ['eng'] });
  await team.add('cy', { group: ['eng'], ceiling: ['svc:editor'] });
  const clients = [await as('ada'), await as('bob'), await as('bob'), await as('cy')];
  const streams = await Promise.all(clients.map((client) => client.listen()));

  const { stdout } = await team.setGroupCeiling('eng', 'svc:viewer');

  expect(stdout).toMatch(
    /ada .*\nThat bounds 1 grant .*\nbob .*\nThat bounds 2 grants .*\ncy .*\nThat bounds 1 /,
  );
  for (const { methods } of streams) await expect.poll(methods).toContain('notifications/tools/list_changed');
  const lists = await Promise.all(clients.map((client) => client.listNames()));
  expect(lists).toEqual([['svc_list'], ['svc_list'], ['svc_list'], []]);
});

test("the owner's approval of a member's call holds only within their ceiling", async () => {
  const gateway = await setupInProcessGateway();
  const team = manage(gateway);
  await team.add('alice', { ceiling: ['fx:all'] });
  const alice = createClient(gateway, await team.token('alice', { name: 'ci', ask: ['*'] }));
  async function holdAndApprove() {
    expect(await alice.callText('fx_write')).toMatch(/^approval_required/);
    const [ask] = await team.list('asks');
    expect(ask.user).toBe('alice');
    expect((await team.command('asks.approve', ask.id)).stdout).toContain('"ci" of alice calls "write"');
  }

  await holdAndApprove();
  expect(await alice.callText('fx_write')).toBe('written');
  await holdAndApprove();
  await team.setCeiling('alice', 'fx:read');

  expect((await alice.call('fx_write')).error.code).toBe(-32602);
  expect(gateway.received('tools/call')).toHaveLength(1);
  const [decision] = await team.trail({ user: 'alice', kind: 'decision' });
  expect(decision.detail).toContain('by owner on the command line');
});

test('a removed server leaves every ceiling without widening any', async () => {
  const gateway = await setupInProcessGateway({
    config: { mcpServers: { fx: fixture(), old: fixture({}, { disabled: true }) } },
  });
  const team = manage(gateway);
  await team.setGroupCeiling('everyone', 'old:all');
  await team.add('ada', { level: 'admin', ceiling: ['old:all'] });
  await team.add('bob', { ceiling: ['old:all', 'fx:read'] });

  await team.command('servers.remove', 'old');

  expect(await team.list('users')).toMatchObject([
    { id: 'owner', ceilings: [] },
    { id: 'ada', ceiling: [], ceilings: [[]] },
    { id: 'bob', ceiling: ['fx:read'], ceilings: [['fx:read'], []] },
  ]);
  expect(await team.list('groups')).toMatchObject([{ id: 'everyone', ceiling: [] }]);
  for (const user of ['ada', 'bob'])
    expect(await createClient(gateway, await team.token(user)).listNames()).toStrictEqual([]);
});

test("a service cannot widen a role that a user's or a group's ceiling names", async () => {
  const { gateway, declare, waiting } = await setupDeclaring();
  await declare({ viewer: ['list'], editor: ['save'] });
  const team = manage(gateway);
  await team.setGroupCeiling('editors', 'svc:editor');
  await team.add('alice', { ceiling: ['svc:viewer'] });
  const alice = createClient(gateway, await team.token('alice'));

  await declare({ viewer: ['list', 'wipe'], editor: ['save', 'wipe'] });

  await expect.poll(waiting).toHaveLength(2);
  expect(await reachOf(alice)).toStrictEqual(['list']);
});
