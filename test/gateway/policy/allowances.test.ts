import { expect, test } from 'vitest';
import * as allowances from '../../../src/cli/commands/allowances.js';
import * as asks from '../../../src/cli/commands/asks.js';
import * as grants from '../../../src/cli/commands/grants.js';
import { createFolder } from '../../harness/gateway.js';
import { readTrail, signInOwner } from '../../harness/owner.js';
import { select } from '../../harness/store.js';
import { runCommand } from '../identities/setup-servers.js';
import { idIn, setupPolicy, tool } from './setup-policy.js';

const HELD = 'approval_required';
const TOOLS = [
  tool('run', 'command', 'cwd'),
  tool('save', 'path', 'content', ['password', { writeOnly: true }]),
  tool('fetch', 'url'),
];

async function setup(entry: object = { ask: ['*'] }) {
  const { gateway, client, fx } = await setupPolicy(TOOLS, entry);
  /** Has a call held, approves it with these options, and spends that approval. */
  async function allow(name, args, options: object = { always: true }) {
    const printed = await runCommand(gateway, asks.approve, options, idIn(await client.callText(name, args)));
    expect(await client.attempt(name, args)).toBe('ran');
    return printed;
  }
  const list = async () => JSON.parse(await runCommand(gateway, allowances.list, { json: true }));
  return { gateway, client, fx, allow, list };
}

test('approving one command for an hour approves no other command', async () => {
  const { gateway, client, allow } = await setup();

  expect(await allow('fx_run', { command: '/usr/bin/uptime' }, { hour: true })).toContain(
    'for an hour: "command" is "/usr/bin/uptime"',
  );

  expect(await client.attempt('fx_run', { command: '/usr/bin/uptime' })).toBe('ran');
  for (const args of [
    { command: '/usr/bin/id' },
    { command: '/usr/bin/uptime -p' },
    { command: '/usr/bin/uptime', cwd: '/' },
    {},
  ])
    expect(await client.attempt('fx_run', args), JSON.stringify(args)).toBe(HELD);
  gateway.clock.advance(3_660_000);
  expect(await client.attempt('fx_run', { command: '/usr/bin/uptime' })).toBe(HELD);
});

test('a standing allowance covers that folder or host, for that grant, with the other arguments fixed', async () => {
  const { gateway, client, allow, list } = await setup();
  const folder = createFolder();
  const args = { path: `${folder}/notes/a.md`, content: 'text', password: 'hunter2' };
  await allow('fx_save', args);
  await allow('fx_fetch', { url: 'https://example.com/a' });
  gateway.clock.advance(7_200_000);

  expect(await client.attempt('fx_save', { ...args, path: `${folder}/notes/b.md` })).toBe('ran');
  expect(await client.attempt('fx_fetch', { url: 'https://example.com/b' })).toBe('ran');
  for (const change of [
    { path: `${folder}/notes/../a.md` },
    { content: 'other' },
    { password: 'other' },
    { Path: '/a' },
  ])
    expect(await client.attempt('fx_save', { ...args, ...change }), JSON.stringify(change)).toBe(HELD);
  expect(await client.attempt('fx_fetch', { url: 'https://example.org/a' })).toBe(HELD);
  expect(await (await gateway.addClient({ allow: ['*'] })).attempt('fx_save', args)).toBe(HELD);

  const [, saving] = await list();
  expect(saving.terms).toStrictEqual([
    `"path" under "${folder}/notes"`,
    '"content" is "text"',
    '"password" is "‹redacted›"',
  ]);
  expect(readTrail(gateway, 'call').map(({ detail }) => detail)).toContain(
    `the server's "ask", allowance ${saving.id}`,
  );
  expect(JSON.stringify([select(gateway, 'select * from "allowances"'), readTrail(gateway)])).not.toContain(
    'hunter2',
  );
});

test('an allowance can be adjusted, and a faulty change decides nothing', async () => {
  const { gateway, client, allow } = await setup();
  const args = { command: 'git log', cwd: '/a' };
  const id = idIn(await client.callText('fx_run', args));
  const approve = async (options) => runCommand(gateway, asks.approve, options, id);
  await expect(approve({ always: true, when: '{"cwd":{"under":"a"}}' })).rejects.toThrow('absolute folder');
  await expect(approve({ always: true, when: '{"dir":"any"}' })).rejects.toThrow('no argument "dir"');
  await expect(approve({ anyArguments: true })).rejects.toThrow('--hour or --always');

  await allow('fx_run', args, { always: true, when: '{"command":{"runs":"git log"},"cwd":"any"}' });

  expect(await client.attempt('fx_run', { command: 'git log -1' })).toBe('ran');
  expect(await client.attempt('fx_run', { command: 'git log; ls' })).toBe(HELD);
});

test("an allowance lifts no deny, and ends when its server's target changes", async () => {
  const policy = [{ tool: 'run', when: { command: { glob: 'rm *' } }, then: 'deny' }];
  const { gateway, client, fx, allow, list } = await setup({ policy, ask: ['*'] });
  await allow('fx_run', { command: 'ls' }, { always: true, anyArguments: true });
  expect(await client.attempt('fx_run', { command: 'id' })).toBe('ran');
  expect(await client.attempt('fx_run', { command: 'rm a' })).toBe('denied');

  await gateway.save({ fx: fx({ policy, ask: ['*'], env: { OTHER: '1' } }) });

  await expect.poll(list).toStrictEqual([]);
  expect(await client.attempt('fx_run', { command: 'ls' })).toBe(HELD);
});

test('allowances are listed with their grant, outlast an edit of it, and can be ended', async () => {
  const { gateway, client, allow } = await setup();
  const owner = await signInOwner(gateway);
  await allow('fx_run', { command: 'ls' });
  await allow('fx_run', { command: 'id' }, { hour: true });
  await runCommand(gateway, grants.edit, { label: 'mine', ask: false }, (await gateway.listGrants())[0].id);

  const [{ allowances: listed }] = await gateway.listGrants();
  const [standing, hourly] = [true, false].map((isStanding) =>
    listed.find(({ expiresAt }) => !expiresAt === isStanding),
  );
  expect((await owner.get('/dashboard/clients')).text).toContain(`/dashboard/allowances/${standing.id}/end`);

  await owner.post(`/dashboard/allowances/${standing.id}/end`);
  expect(await client.attempt('fx_run', { command: 'ls' })).toBe(HELD);
  expect(await client.attempt('fx_run', { command: 'id' })).toBe('ran');
  await runCommand(gateway, allowances.end, {}, hourly.id);
  expect(await client.attempt('fx_run', { command: 'id' })).toBe(HELD);
  expect(readTrail(gateway, 'revocation').map(({ outcome }) => outcome)).toStrictEqual([
    'allowance ended',
    'allowance ended',
  ]);
});

test("the try-out's allowances are listed under Clients, and can be ended there", async () => {
  const { gateway, list } = await setup();
  const owner = await signInOwner(gateway);
  const tried = await owner.post('/dashboard/servers/try', { server: 'fx', tool: 'run', arguments: '{}' });
  await owner.post(`/asks/${idIn(tried.text)}`, { decision: 'always' });
  const [{ id }] = await list();

  expect((await owner.get('/dashboard/clients')).text).toMatch(
    new RegExp(`try-out.*allowances/${id}/end`, 's'),
  );
  await owner.post(`/dashboard/allowances/${id}/end`);
  expect((await owner.get('/dashboard/clients')).text).not.toContain('try-out');
});
