import { expect, test } from 'vitest';
import { setupGateway } from '../../../harness/gateway.js';
import { readDataFolder } from '../../../harness/leaks.js';
import { createClient } from '../../../harness/mcp.js';
import { startRemoteServer } from '../../../harness/remote-server.js';
import { execute, select } from '../../../harness/store.js';
import { browse } from '../oauth/oidc-issuer.js';
import { startAuthCommand } from '../oauth/setup-sign-in.js';
import { LINK_TOOL, linkIn, setupAccounts, UNLINK_PATH } from './setup-accounts.js';

const SIGN_IN_REQUIRED = /^sign_in_required: .*\/dashboard\/accounts\/link\?for=/;

async function setupTwo(options?) {
  const setup = await setupAccounts(options);
  const alice = await setup.addUser('alice');
  const bob = await setup.addUser('bob', { era: 'modern' });
  await alice.browser.link('ada');
  await bob.browser.link('babbage');
  return { ...setup, alice, bob };
}

test('concurrent calls of two users each ride their own account, with one refresh for each', async () => {
  const { alice, bob, issuer, gateway } = await setupTwo();
  const callAll = () =>
    Promise.all(Array.from({ length: 20 }, (_, n) => (n % 2 ? bob : alice).client.callText('notes_whoami')));
  const expected = Array.from({ length: 20 }, (_, n) => (n % 2 ? 'babbage' : 'ada'));

  expect(await callAll()).toStrictEqual(expected);
  await issuer.revoke('access');
  expect(await callAll()).toStrictEqual(expected);

  expect(issuer.issued.access.map(({ accountId }) => accountId).sort()).toStrictEqual([
    'ada',
    'ada',
    'babbage',
    'babbage',
  ]);
  for (const { jti } of [...issuer.issued.access, ...issuer.issued.refresh])
    expect(readDataFolder(gateway) + gateway.stderr).not.toContain(jti);
});

test('what one account lists, says or suffers reaches no other user', async () => {
  const { alice, bob, remote, gateway, addUser } = await setupTwo();
  expect(await alice.client.listNames()).toStrictEqual(['notes_whoami', 'notes_of_ada']);
  expect(await bob.client.listNames()).toStrictEqual(['notes_whoami', 'notes_of_babbage']);
  expect((await bob.client.call('notes_of_ada')).error.code).toBe(-32602);

  expect((await alice.client.initialize()).result.instructions).toContain('You are ada.');

  const carol = await addUser('carol');
  expect(await carol.client.listNames()).toStrictEqual([LINK_TOOL]);
  // A name that another user has is answered like one that nobody has.
  expect(await carol.client.callText('notes_of_ada')).toMatch(SIGN_IN_REQUIRED);
  expect(await carol.client.callText('notes_of_nobody')).toMatch(SIGN_IN_REQUIRED);
  let pages = '';
  for (const path of ['servers?server=notes', 'waiting', 'activity', 'accounts', 'agents/new'])
    pages += (await carol.browser.get(`/dashboard/${path}`)).text;
  expect(pages).toContain('gatehouse_link');
  const stored = JSON.stringify(select(gateway, 'select "listing" from "upstreams"'));
  expect((await carol.client.initialize()).text + pages + stored).not.toMatch(/babbage|You are ada/);

  remote.failing.add('ada');
  expect(await alice.client.callText('notes_whoami')).toMatch(/^unavailable: /);
  await carol.browser.link('ada');
  expect(await carol.client.callText('notes_whoami')).toMatch(/^unavailable: /);
  expect(await bob.client.callText('notes_whoami')).toBe('babbage');
  expect(select(gateway, 'select "state", "cause" from "upstreams"')).toEqual([
    { state: 'idle', cause: null },
  ]);
  remote.failing.clear();
  expect(await carol.client.callText('notes_whoami')).toBe('ada');
});

test("prompts, resources and parked calls stay with their user's account", async () => {
  const { remote, addUser } = await setupAccounts({ entry: { pin: 'off' } });
  for (const label of ['ada', 'babbage', 'curie'])
    remote.backends[label] = await startRemoteServer({ label });
  const options = { era: 'modern', capabilities: { elicitation: {} } };
  const [alice, bob] = [await addUser('alice', options), await addUser('bob', options)];
  const greet = ({ client }) =>
    client.request('prompts/get', { name: 'notes_greet', arguments: { who: 'me' } });
  const read = async ({ client }, uri) =>
    (await client.request('resources/read', { uri })).result?.contents[0].text;
  await alice.browser.link('ada');
  expect(await read(alice, 'note://shared')).toBe('ada');
  expect(await read(bob, 'note://shared')).toBeUndefined();
  expect((await greet(bob)).error.message).toMatch(SIGN_IN_REQUIRED);
  await bob.browser.link('babbage');

  for (const [user, own, other] of [
    [alice, 'ada', 'babbage'],
    [bob, 'babbage', 'ada'],
  ] as const) {
    expect((await greet(user)).text).toContain(`${own} greets me`);
    for (const uri of ['note://shared', `${own}://items/1`]) expect(await read(user, uri)).toBe(own);
    for (const uri of [`note://${other}`, `${other}://items/1`])
      expect(await read(user, uri)).toBeUndefined();
    for (const list of ['resources/list', 'resources/templates/list'])
      expect((await user.client.request(list)).text).not.toContain(other);
    const completing = {
      ref: { type: 'ref/prompt', name: 'notes_greet' },
      argument: { name: 'who', value: '' },
    };
    expect((await user.client.request('completion/complete', completing)).text).toContain(`${own} greet`);
  }

  const uri = 'note://shared';
  const [hers, his] = await Promise.all(
    [alice, bob].map(({ client }) => client.listen({ resourceSubscriptions: [uri] })),
  );
  const countUpdates = (stream) => stream.methods().filter((method) => method?.endsWith('/updated')).length;
  async function touchUntilTold({ client }, stream) {
    const before = countUpdates(stream);
    await expect
      .poll(async () => (await client.call('notes_touch', { uri })) && countUpdates(stream))
      .toBeGreaterThan(before);
  }
  await touchUntilTold(alice, hers);
  expect(countUpdates(his)).toBe(0);
  await touchUntilTold(bob, his);

  const requestedSchema = { type: 'object', properties: {} };
  const question = { method: 'elicitation/create', params: { message: 'Sure?', requestedSchema } };
  const call = { name: 'notes_ask', arguments: { question } };
  async function park() {
    const { requestState, inputRequests } = (await alice.client.request('tools/call', call)).result;
    const inputResponses = { [Object.keys(inputRequests)[0]]: { action: 'accept', content: {} } };
    return { ...call, requestState, inputResponses };
  }
  const retry = await park();
  expect((await bob.client.request('tools/call', retry)).error.code).toBe(-32602);
  expect((await alice.client.request('tools/call', retry)).result.content[0].text).toContain('accept');

  // What one account began does not go on under the next, but a subscription moves to it.
  const stale = await park();
  await alice.browser.link('curie');
  expect((await alice.client.request('tools/call', stale)).result.isError).toBe(true);
  expect(remote.backends.curie.received('tools/call')).toStrictEqual([]);
  await touchUntilTold(alice, hers);
});

test("a credential that is moved into another user's row serves nobody", async () => {
  const { alice, gateway, team, remote } = await setupTwo();
  const owner = createClient(gateway, await team.token('owner'));
  execute(gateway, `delete from "upstreamCredentials" where "userId" = 'alice'`);

  for (const [name, client] of [
    ['alice', alice.client],
    ['owner', owner],
  ]) {
    execute(gateway, `update "upstreamCredentials" set "userId" = '${name}'`);
    expect(await client.callText('notes_whoami')).toMatch(SIGN_IN_REQUIRED);
  }
  expect(remote.calls).toStrictEqual([]);
});

test("a change to a linked account holds for that user's next call alone", async () => {
  const { alice, bob, gateway, team } = await setupTwo();
  expect(await alice.client.callText('notes_whoami')).toBe('ada');
  await alice.browser.link('lovelace');
  expect(await alice.client.callText('notes_whoami')).toBe('lovelace');

  await alice.browser.post(UNLINK_PATH);
  expect(await alice.client.callText('notes_whoami')).toMatch(SIGN_IN_REQUIRED);
  expect(await alice.client.listNames()).toStrictEqual([LINK_TOOL]);
  expect(await bob.client.callText('notes_whoami')).toBe('babbage');
  expect((await team.trail()).filter(({ outcome }) => /linked/.test(outcome))).toHaveLength(4);

  // No news is published of this one, as if a replica had yet to hear of it.
  execute(gateway, 'delete from "upstreamCredentials"');
  expect(await bob.client.callText('notes_whoami')).toMatch(SIGN_IN_REQUIRED);

  await alice.browser.link('ada');
  await bob.browser.link('babbage');
  const linked = () => select(gateway, 'select "userId" from "upstreamCredentials"');
  await team.remove('bob');
  expect(linked()).toEqual([{ userId: 'alice' }]);
  await team.command('servers.remove', 'notes');
  expect(linked()).toEqual([]);
});

test('a forwarded link links nothing, at either step', async () => {
  const { addUser, signIn, gateway } = await setupAccounts();
  const alice = await addUser('alice');
  const bob = await addUser('bob');
  const link = linkIn(await alice.client.callText(LINK_TOOL));

  expect((await alice.browser.get(link)).text).toContain('Link your');
  expect((await bob.browser.get(link)).status).toBe(403);
  expect((await fetch(link, { redirect: 'manual' })).headers.get('location')).toContain('/dashboard/sign-in');
  expect((await alice.browser.get(link.slice(0, -2))).status).toBe(400);
  expect(
    (await bob.browser.post('/dashboard/accounts/link', { server: 'notes', user: 'alice' })).status,
  ).toBe(403);

  const stranger = { get: async (url) => ({ text: await (await fetch(url)).text() }) };
  for (const other of [bob.browser, await signIn('alice'), stranger]) {
    const returnTo = await alice.browser.begin('babbage');
    expect((await other.get(returnTo)).text).toContain('begun in another browser');
    expect((await alice.browser.get(returnTo)).text).toContain('This sign-in is over');
  }
  expect(select(gateway, 'select * from "upstreamCredentials"')).toEqual([]);
});

test('a linked account gives no more than ceilings, rules and levels allow', async () => {
  const { addUser, team, gateway } = await setupAccounts();
  const narrow = await addUser('narrow', {
    ceiling: ['notes/who*'],
    allow: ['notes/whoami', 'notes/of_ada'],
  });
  expect((await narrow.browser.get('/dashboard/agents/new')).text).toContain('server:notes');
  expect(await narrow.client.listNames()).toStrictEqual([LINK_TOOL]);
  await narrow.browser.link('ada');
  expect(await narrow.client.listNames()).toStrictEqual(['notes_whoami']);

  const outside = await addUser('outside');
  await team.setCeiling('outside');
  expect(await outside.client.listNames()).toStrictEqual([]);
  expect((await outside.client.call('notes_whoami')).error.code).toBe(-32602);
  expect((await outside.browser.get('/dashboard/accounts')).text).toContain('None of the servers');
  expect((await outside.browser.post('/dashboard/accounts/link', { server: 'notes' })).status).toBe(404);

  await team.setLevel('narrow', 'viewer');
  expect((await narrow.browser.post('/dashboard/accounts/link', { server: 'notes' })).status).toBe(403);
  expect((await narrow.browser.post(UNLINK_PATH)).status).toBe(403);
  expect(select(gateway, 'select "userId" from "upstreamCredentials"')).toEqual([{ userId: 'narrow' }]);
});

test('a tool that only a later account has waits to be accepted', async () => {
  const { addUser, gateway } = await setupAccounts({ entry: { pin: 'hold' } });
  const [alice, bob] = [await addUser('alice'), await addUser('bob')];
  await alice.browser.link('ada');
  expect(await alice.client.listNames()).toStrictEqual(['notes_whoami', 'notes_of_ada']);
  await bob.browser.link('babbage');

  expect(await bob.client.listNames()).toStrictEqual(['notes_whoami']);
  expect((await gateway.run('pins', 'accept', 'notes')).stdout).toContain('of_babbage');

  await expect.poll(bob.client.listNames).toStrictEqual(['notes_whoami', 'notes_of_babbage']);
  expect(await alice.client.listNames()).toStrictEqual(['notes_whoami', 'notes_of_ada']);
});

test('the owner alone can link or use their own account', async () => {
  const { gateway, config, addUser, team, signIn } = await setupAccounts({
    entry: { account: 'shared' },
    start: setupGateway,
  });
  const owner = createClient(gateway, await team.token('owner'));
  const alice = await addUser('alice');
  const setAccount = (account) =>
    gateway.writeConfig({ mcpServers: { notes: { ...config.mcpServers.notes, account } } });
  async function runAuth(who, finish) {
    const { link, done } = await startAuthCommand(gateway, 'notes');
    await finish(await browse(link, { who, stopAt: '/callback/upstream' }));
    expect((await done).code).toBe(0);
  }
  await runAuth('ada', (wayBack) => fetch(wayBack));
  await expect.poll(() => alice.client.callText('notes_whoami')).toBe('ada');

  setAccount('user');
  await expect.poll(alice.client.listNames).toStrictEqual([LINK_TOOL]);
  expect(await alice.client.callText('notes_whoami')).toMatch(SIGN_IN_REQUIRED);
  expect(await owner.callText('notes_whoami')).toBe('ada');
  await runAuth('boss', async (wayBack) => {
    // Only the owner's browser finishes the command's link.
    expect([(await fetch(wayBack)).status, (await alice.browser.get(wayBack)).status]).toStrictEqual([
      403, 403,
    ]);
    expect(await owner.callText('notes_whoami')).toBe('ada');
    await (await signIn('owner')).get(wayBack);
  });
  expect(await owner.callText('notes_whoami')).toBe('boss');
  expect(await alice.client.callText('notes_whoami')).toMatch(SIGN_IN_REQUIRED);

  setAccount('shared');
  await expect.poll(() => gateway.stderr).toMatch(/(servers auth notes.*){2}/s);
  expect((await alice.client.call('notes_whoami')).error.code).toBe(-32602);
});
