import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/loader.js';
import { fullFixture } from '../harness/full.js';
import { createFolder, fixture, setupClockedGateway, setupFolder } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { buildAuthorization, reachConsent, refresh, register, signIn } from '../harness/oauth.js';

const tool = (name, readOnlyHint) => ({
  name,
  inputSchema: { type: 'object' },
  annotations: { readOnlyHint },
});
const TOOLS = [tool('look', true), tool('write', false), tool('erase', false)];
const SERVERS = {
  files: fixture({ record: 'files', tools: TOOLS }),
  tracker: fixture({ record: 'tracker', tools: TOOLS }),
};
const WORK = { allow: ['tracker:all', 'files:read'], ask: ['tracker/erase'] };
const WORK_TOOLS = ['files_look', 'tracker_look', 'tracker_write', 'tracker_erase'];

async function setup(profiles: object = { work: WORK }, rest = {}) {
  const gateway = await setupClockedGateway({ config: { mcpServers: SERVERS, profiles, ...rest } });
  const connect = async (rules, path = '/mcp') =>
    createClient(gateway, await gateway.createToken(rules), { path });
  /** Polls while the clock passes the time for which a save has to rest. */
  const eventually = (read) =>
    expect.poll(async () => {
      await gateway.clock.advance(1000);
      return read();
    });
  return { gateway, connect, eventually };
}

async function verdictOf(client, name, args = {}) {
  const { result, error } = await client.call(name, args);
  if (error) return 'unknown';
  return /^(denied|approval_required):/.exec(result.content[0].text)?.[1] ?? 'sent';
}

test('@NAME covers what its profile does, and follows it as it changes', async () => {
  const { gateway, connect, eventually } = await setup();
  const client = await connect(['@work']);
  expect(await client.listNames()).toEqual(WORK_TOOLS);
  expect(await verdictOf(client, 'files_write')).toBe('unknown');
  const stream = await client.listen();

  gateway.writeConfig({ mcpServers: SERVERS, profiles: { work: { allow: ['files/write'] } } });
  await eventually(client.listNames).toEqual(['files_write']);
  await expect.poll(stream.methods).toContain('notifications/tools/list_changed');
  expect(await verdictOf(client, 'files_write')).toBe('sent');
  expect(await verdictOf(client, 'tracker_look')).toBe('unknown');
});

test("a profile's new ask rule holds calls, and changes no list", async () => {
  const { gateway, connect, eventually } = await setup();
  const client = await connect(['@work']);
  expect(await verdictOf(client, 'tracker_write')).toBe('sent');
  const stream = await client.listen();

  gateway.writeConfig({ mcpServers: SERVERS, profiles: { work: { ...WORK, ask: ['@writes'] } } });
  await eventually(() => gateway.stdout).toContain('profile "work" was saved');
  expect(await verdictOf(client, 'tracker_write')).toBe('approval_required');
  expect(await verdictOf(client, 'tracker_look')).toBe('sent');
  expect(stream.methods()).toEqual([]);
});

test('*:ROLE and profiles work in grants and in ceilings', async () => {
  const { gateway, connect } = await setup();
  expect(await (await connect(['*:read'])).listNames()).toEqual(['files_look', 'tracker_look']);
  await gateway.run('users', 'add', 'ada', '--ceiling', '@work');
  const { stdout } = await gateway.run('tokens', 'create', 'bot', '--user', 'ada', '--allow', '*');
  const client = createClient(gateway, stdout.trim());
  expect(await client.listNames()).toEqual(WORK_TOOLS);
  expect(await verdictOf(client, 'tracker_erase')).toBe('approval_required');
  await expect(gateway.createToken(['@wrok'])).rejects.toThrow('names no known profile. There are: work');
  await expect(gateway.createToken(['*:raed'])).rejects.toThrow('names no known role');
});

test("the strictest verdict of the server and of the grant's profiles wins", async () => {
  const drafts = { tool: 'files/write', when: { path: { glob: 'drafts/*' } }, then: 'allow' };
  const mcpServers = { ...SERVERS, tracker: { ...SERVERS.tracker, ask: ['write'] } };
  const profiles = {
    careful: { allow: ['*'], ask: ['@writes'], policy: [drafts, { tool: 'tracker/write', then: 'allow' }] },
    strict: { allow: [], policy: [{ tool: '*/erase', then: 'deny' }] },
  };
  const { gateway, connect } = await setup(profiles, { mcpServers });
  const client = await connect(['@careful', '@strict']);

  expect(await verdictOf(client, 'files_write', { path: 'drafts/a' })).toBe('sent');
  expect(await verdictOf(client, 'files_write', { path: 'b' })).toBe('approval_required');
  expect(await verdictOf(client, 'tracker_write')).toBe('approval_required');
  expect(await client.callText('files_erase')).toMatch(
    /^denied: .*rule 1 for "erase" of the profile "strict"/,
  );
  expect(gateway.received('tools/call', 'files')).toHaveLength(1);
  expect(await verdictOf(await connect(['*']), 'files_erase')).toBe('sent');
});

test.each([
  ['removed', {}],
  ['faulty', { work: { ...WORK, aks: [] } }],
])('a %s profile covers nothing, and denies the calls that it may have restricted', async (_, profiles) => {
  const { gateway, connect, eventually } = await setup();
  const [alone, wider] = [await connect(['@work']), await connect(['@work', 'tracker:all'])];
  const atPath = await connect(['*'], '/mcp/work');

  gateway.writeConfig({ mcpServers: SERVERS, profiles });
  await eventually(alone.listNames).toEqual([]);
  expect(await atPath.listNames()).toEqual([]);
  expect(await wider.callText('tracker_erase')).toMatch(/^denied: .*"work", which is removed or faulty/);
  expect(gateway.received('tools/call', 'tracker')).toEqual([]);
});

test("a profile's restriction still applies to a server that was renamed by hand", async () => {
  const { gateway, connect } = await setup({ work: { allow: ['*:all'], ask: ['old/erase'] }, files: WORK });
  expect(await verdictOf(await connect(['@work']), 'tracker_erase')).toBe('approval_required');
  expect(gateway.stderr).toContain('profile "work" restricts "old/erase", which names no server');
  expect(gateway.stderr).toContain(`profile "files" has a server's name`);
  expect(await (await connect(['@files'])).listNames()).toEqual([]);
});

test.each([
  [
    'gatehouse.json',
    `{ "mcpServers": { "a": { "command": "a" }, "b": { "command": "b" } }, "profiles": { "work": {
      "allow": ["a:all", /* why */ "b:read"],
      "policy": [{ "tool": "a/x", "then": "deny" }, { "tool": "b/x", "when": { "n": { "max": 1 } }, "then": "ask" }] } } }`,
  ],
  [
    'gatehouse.toml',
    `[mcp_servers.a]\ncommand = "a"\n[mcp_servers.b]\ncommand = "b"\n[profiles.work]\nallow = ['a:all', "b:read"] # why
[[profiles.work.policy]]\ntool = "a/x"\nthen = "deny"\n[[profiles.work.policy]]\ntool = "b/x"\nwhen = { n = { max = 1 } }\nthen = "ask"\n`,
  ],
])('renaming and removing a server edit the profiles of %s', async (file, text) => {
  const { dir, env, run } = setupFolder({ env: { GATEHOUSE_CONFIG: file } });
  writeFileSync(join(dir, file), text);
  const read = () => loadConfig({ flags: {}, env, cwd: dir }).profiles.get('work');

  expect(await run('servers', 'rename', 'a', 'c')).toMatchObject({ code: 0 });
  expect(read()).toMatchObject({ allow: ['c:all', 'b:read'], policy: [{ tool: 'c/x' }, { tool: 'b/x' }] });
  expect(readFileSync(join(dir, file), 'utf8')).toContain('why');
  expect(await run('servers', 'remove', 'c')).toMatchObject({ code: 0 });
  expect(read()).toMatchObject({ allow: ['b:read'], policy: [{ tool: 'b/x' }] });
  expect((await run('servers', 'rename', 'b', 'work')).stderr).toContain('there is a profile "work"');
});

test.each([
  [
    'config.toml',
    '[mcp_servers.a]\ncommand = "a"\n[profiles.fast]\nmodel = "m"\napproval_policy = "never"\n',
  ],
  [
    'zed.json',
    '{ "context_servers": { "a": { "command": "a" } }, "profiles": { "talk": { "settings": {} } } }',
  ],
])("a client's own profiles in %s are not read", (file, text) => {
  const cwd = createFolder();
  writeFileSync(join(cwd, file), text);
  const config = loadConfig({ flags: { config: file }, env: { HOME: cwd }, cwd });
  expect([config.profiles.size, config.warnings]).toEqual([0, []]);
});

test('a path narrows a grant and never widens it', async () => {
  const { gateway, connect } = await setup();
  const atWork = await connect(['*'], '/mcp/work');
  expect(await atWork.listNames()).toEqual(WORK_TOOLS);
  expect(await verdictOf(atWork, 'files_write')).toBe('unknown');
  expect(await verdictOf(atWork, 'tracker_erase')).toBe('approval_required');
  expect(await (await connect(['files:all'], '/mcp/work')).listNames()).toEqual(['files_look']);
  expect(await (await connect(['files:all'], '/mcp/tracker')).listNames()).toEqual([]);
  expect(await (await connect(['*'], '/mcp/nothing')).listNames()).toEqual([]);

  const atFiles = await connect(['*'], '/mcp/files/');
  expect(await atFiles.listNames()).toEqual(['look', 'write', 'erase']);
  expect(await verdictOf(atFiles, 'write')).toBe('sent');
  expect(await verdictOf(atFiles, 'tracker_write')).toBe('unknown');
  expect(gateway.received('tools/call', 'files')).toMatchObject([{ params: { name: 'write' } }]);
  expect(gateway.received('tools/call', 'tracker')).toEqual([]);
});

test("clients without a session do not hear or end each other's subscriptions at another path", async () => {
  const { gateway } = await setup(
    { work: { allow: ['full/touch'] } },
    { mcpServers: { full: fullFixture() } },
  );
  const token = await gateway.createToken();
  const [whole, atWork] = ['/mcp', '/mcp/work'].map((path) => createClient(gateway, token, { path }));
  const [own, other] = [await whole.listen(), await atWork.listen()];
  const resource = { uri: 'note://full' };
  await whole.request('resources/subscribe', resource);

  expect((await atWork.request('resources/subscribe', resource)).error).toBeDefined();
  await atWork.request('resources/unsubscribe', resource);
  await whole.call('full_touch', resource);

  await expect.poll(own.methods).toContain('notifications/resources/updated');
  expect(other.methods()).not.toContain('notifications/resources/updated');
});

test('without a token, a path that does not exist looks like one that does', async () => {
  const { gateway } = await setup();
  for (const path of ['/mcp/work', '/mcp/files', '/mcp/no%20such']) {
    const { status, headers } = await send(gateway, path, { method: 'POST' });
    const metadata = `/.well-known/oauth-protected-resource${path}`;
    expect([status, headers['www-authenticate']]).toEqual([
      401,
      `Bearer resource_metadata="${gateway.origin}${metadata}", scope="mcp"`,
    ]);
    expect((await send(gateway, metadata)).json.resource).toBe(gateway.origin + path);
  }
});

test('a sign-in at a path gives a token for that path only', async () => {
  const { gateway } = await setup();
  const signedIn = await signIn(gateway, { params: { resource: `${gateway.url}/work` } });
  const token = (await refresh(gateway, signedIn, { resource: gateway.url })).json.access_token;
  expect(await createClient(gateway, token, { path: '/mcp/work' }).listNames()).toEqual(WORK_TOOLS);
  for (const path of ['/mcp', '/', '/mcp/tracker']) expect(await statusOf(gateway, token, path)).toBe(401);

  const whole = await signIn(gateway);
  expect(await statusOf(gateway, whole.access_token, '/mcp/tracker')).toBe(200);
});

test('consent offers each profile, and at a path only that part', async () => {
  const { gateway } = await setup({ work: WORK, notes: { allow: ['files:all'] } });
  const client = await register(gateway);
  const open = (path) =>
    reachConsent(gateway, buildAuthorization(client, { resource: gateway.url + path }).url);
  const offers = async (path) =>
    [
      ...(await (await open(path)).page()).matchAll(
        /name="(?:access|server:\w+)" value="(\*|@\w+|\w+:all)"( checked)?/g,
      ),
    ].map(([, value, checked = '']) => value + checked);

  expect(await offers('')).toEqual(['*', '@work', '@notes', 'files:all', 'tracker:all']);
  expect(await offers('/notes')).toEqual(['@notes checked', 'files:all']);
  expect(await offers('/tracker')).toEqual(['tracker:all']);
  expect(await (await open('/nothing')).page()).toContain(
    'No profile or server that you may use has that name',
  );
  const outside = await (await open('/tracker')).submit({ decision: 'approve', 'server:files': 'files:all' });
  expect(outside.status).toBe(400);

  await signIn(gateway, { choices: { access: '@work' } });
  await signIn(gateway, { params: { resource: `${gateway.url}/tracker` } });
  expect(await gateway.list('grants')).toMatchObject([
    { rules: ['@work'], path: null },
    { rules: ['tracker:all'], path: 'tracker' },
  ]);
});

test('a sign-in replaces and inherits from grants of the same path only', async () => {
  const { gateway } = await setup();
  const client = await register(gateway);
  const at = (name) => ({ client, params: { resource: `${gateway.url}/${name}` } });
  const first = await signIn(gateway, at('work'));
  const [{ id }] = await gateway.list('grants');
  await gateway.run('grants', 'edit', id, '--ask', 'tracker/write');
  const choices = { access: '*', replace: id };

  const other = await signIn(gateway, { ...at('tracker'), choices });
  expect(await statusOf(gateway, first.access_token, '/mcp/work')).toBe(200);
  expect(await verdictOf(createClient(gateway, other.access_token, { path: '/mcp/tracker' }), 'write')).toBe(
    'sent',
  );

  const second = await signIn(gateway, { ...at('work'), choices });
  expect(await statusOf(gateway, first.access_token, '/mcp/work')).toBe(401);
  const renewed = createClient(gateway, second.access_token, { path: '/mcp/work' });
  expect(await verdictOf(renewed, 'tracker_write')).toBe('approval_required');
});

test("consent does not fill in a last choice without its profile's restrictions", async () => {
  const { gateway } = await setup();
  const { client } = await signIn(gateway);
  const [{ id }] = await gateway.list('grants');
  await gateway.run('grants', 'edit', id, '--add', '@work');

  const page = await (await reachConsent(gateway, buildAuthorization(client).url)).page();
  expect(page).toContain('value="@work" checked');
  expect(page).not.toContain('value="*" checked');
});

test("removing a server that does not exist leaves the grants for a profile's URL alone", async () => {
  const { gateway } = await setup();
  await signIn(gateway, { params: { resource: `${gateway.url}/work` } });
  expect((await gateway.run('servers', 'remove', 'work')).stderr).toContain('has no server "work"');
  expect(await gateway.list('grants')).toMatchObject([{ rules: ['@work'] }]);
});
