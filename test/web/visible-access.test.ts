import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { setupAuth } from '../auth/setup-auth.js';
import { startWebServer } from '../harness/browser.js';
import { fillForm, wordsOf } from '../harness/forms.js';
import { fixture, setupInProcessGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { buildAuthorization, reachConsent, register } from '../harness/oauth.js';
import { manage } from '../users/setup-team.js';
import { signInAs } from './levels/setup-world.js';

async function setup(config) {
  const gateway = await setupAuth(config);
  const owner = await signInAs(gateway, 'owner');
  const read = async (path) => wordsOf((await owner.get(`/dashboard/${path}`)).text);
  return { gateway, owner, read, team: manage(gateway) };
}

test('no page shows as access what a ceiling takes away', async () => {
  const { owner, read, team } = await setup({ mcpServers: { files: fixture(), memory: fixture() } });
  await team.add('bob', { level: 'member' });
  await team.setCeiling('bob', 'memory:all');
  await team.token('bob');
  await team.setGroupCeiling('everyone', 'files:read');

  expect(await read('users')).toContain('bob member Can use no tools now.');
  expect(await read('users/bob')).toMatch(/takes away some or all of memory:all.*ceiling covers no tools/);
  expect(await read('clients')).toContain(
    'Can use no tools now. The user’s ceiling allows less than “Everything”',
  );

  const { text } = await owner.get('/dashboard/users/bob');
  const form = fillForm(text, 'name="level"', { 'server:files': 'files:all' });
  await owner.post('/dashboard/users/bob', Object.fromEntries(form));
  expect((await team.list('users')).at(-1).ceiling).toStrictEqual(['files:all', 'memory:all']);
  for (const path of ['users', 'users/bob', 'clients'])
    expect(await read(path), path).toMatch(/bob.*Can use files \(1 tool, read-only\)\./);
});

test('a grant and a server say what they can do, what asks first and how they are confined', async () => {
  const policy = [
    { tool: 'move', then: 'deny' },
    { tool: 'scribble', when: { text: { equals: 'x' } }, then: 'ask' },
  ];
  const tools = ['echo', 'write', 'move', 'scribble'];
  const { read, team } = await setup({
    mcpServers: { fx: fixture({ tools }, { ask: ['write'], policy, sandbox: false }) },
  });
  await team.token('owner', { allow: ['fx/echo', 'fx/write'], ask: ['fx/echo'] });

  expect(await read('clients')).toContain(
    'Can use fx (2 tools, 1 of which can make changes). Every tool asks first. Not confined: fx.',
  );
  for (const path of ['servers', 'servers?server=fx']) {
    expect(await read(path)).toContain(
      'Has 4 tools, 3 of which can make changes. Asks first for write. Its policy checks the arguments of scribble. Its policy denies move. Not confined',
    );
  }
});

test("consent shows each server's command or host, and no secret", async () => {
  const { origin } = await startWebServer((_request, response) => response.writeHead(404).end());
  const args = ['/srv/notes', '--token', 'masked-flag', `${origin}/masked-path`, 'masked0123456789abc'];
  const { gateway, team } = await setup({
    mcpServers: { local: { command: 'no-such-command', args }, remote: { url: `${origin}/masked?a=masked` } },
  });
  const { host } = new URL(origin);
  const consent = await reachConsent(gateway, buildAuthorization(await register(gateway)).url);
  const words = wordsOf(await consent.page());

  expect(words).toContain(`Runs no-such-command /srv/notes --token *** ${host} ***`);
  expect(words).toContain(`Connects to ${host} `);
  expect(words).not.toContain('masked');
  await team.add('bob', { level: 'member' });
  await team.setCeiling('bob', '*');
  const { text } = await (await signInAs(gateway, 'bob')).get('/dashboard/agents/new');
  expect(wordsOf(text)).toContain('local offline Runs on the gateway’s machine');
});

test('an admin disables and enables a server on its page', async () => {
  const gateway = await setupInProcessGateway();
  const owner = await signInAs(gateway, 'owner');
  const { listNames } = createClient(gateway, await gateway.createToken(['fx:read']));
  const readPage = async () => (await owner.get('/dashboard/servers?server=fx')).text;
  expect(await readPage()).toContain('action="/dashboard/servers/disable"');

  await owner.post('/dashboard/servers/disable', { server: 'fx' });
  await expect.poll(listNames).toStrictEqual([]);
  expect(await readPage()).toContain('action="/dashboard/servers/enable"');
  await owner.post('/dashboard/servers/enable', { server: 'fx' });
  expect(readFileSync(join(gateway.dir, 'gatehouse.json'), 'utf8')).not.toContain('disabled');
});

test('the Users page lists every user once, fifty to a page', async () => {
  const { owner, read } = await setup({ mcpServers: {} });
  for (let index = 10; index < 61; index++)
    await owner.post('/dashboard/users', { name: `a${index}`, groups: index % 2 ? 'odd' : '' });

  const [first, second] = [await read('users'), await read('users?page=2')];
  expect(first).toMatch(/52 users owner admin .* a58 member .* Page 1 of 2.* odd 25 users/);
  expect(second.match(/\w+(?= member Can| member in)/g)).toStrictEqual(['a59', 'a60']);
});
