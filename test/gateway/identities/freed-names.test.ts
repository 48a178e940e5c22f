import { expect, test } from 'vitest';
import * as grants from '../../../src/cli/commands/grants.js';
import { edit } from '../../../src/cli/commands/grants.js';
import { add } from '../../../src/cli/commands/servers.js';
import * as tunnels from '../../../src/features/tunnel/commands.js';
import { signInOwner } from '../../harness/owner.js';
import { execute } from '../../harness/store.js';
import { manage } from '../../users/setup-team.js';
import { program, runCommand, setupServers } from './setup-servers.js';

test('another program under a freed name inherits no rule, ceiling or pin', async () => {
  const gateway = await setupServers({ db: program('old') });
  const team = manage(gateway);
  await team.add('ada');
  await team.setCeiling('ada', 'db:all');
  const client = await gateway.addClient({ allow: ['db:all'] });
  const member = await gateway.addClient({ allow: ['*'], user: 'ada' });
  const owner = await gateway.addClient({ allow: ['*'] });
  expect(await member.attempt('db_write')).toBe('ran');

  await gateway.save({});
  await gateway.save({ db: { ...program('new'), args: [program('new').args[0], '{}'], pin: 'hold' } });

  expect(await owner.attempt('db_about')).toBe('ran');
  expect(await client.listNames()).toStrictEqual([]);
  expect(await member.listNames()).toStrictEqual([]);
});

test('an entry that is put back has its rules again, also after it was faulty or disabled', async () => {
  const gateway = await setupServers({ db: program('db') });
  const client = await gateway.addClient({ allow: ['db:all'], ask: ['db/write'] });

  await gateway.save({ other: program('other') });
  await gateway.save({ db: { command: 7 } });
  await gateway.save({ db: program('db', { disabled: true }) });
  await gateway.restart(() => gateway.writeConfig({ mcpServers: { db: program('db') } }));

  expect(await client.attempt('db_echo')).toBe('ran');
  expect(await client.attempt('db_write')).toBe('approval_required');
  expect((await gateway.listGrants())[0]).toMatchObject({ ask: ['db/write'], askedAbout: [] });
});

test('an ask rule for a vanished server covers each new one until it is edited', async () => {
  const gateway = await setupServers({ db: program('db'), kept: program('kept') });
  const client = await gateway.addClient({ allow: ['*'], ask: ['db/write'] });
  const other = await gateway.addClient({ allow: ['*'] });

  await gateway.save({ kept: program('kept'), store: program('db', { env: { A: '1' } }) });
  await gateway.save({ kept: program('kept'), store: program('db'), db: program('new') });
  await runCommand(gateway, tunnels.create, {}, 'nas');

  for (const tool of ['store_write', 'store_echo', 'db_echo'])
    expect(await client.attempt(tool), tool).toBe('approval_required');
  expect(await client.attempt('kept_write')).toBe('ran');
  expect(await other.attempt('store_write')).toBe('ran');
  const [{ id, askedAbout }] = await gateway.listGrants();
  expect(askedAbout).toStrictEqual(['store', 'db', 'nas']);
  const owner = await signInOwner(gateway);
  for (const shown of [
    await runCommand(gateway, grants.list),
    (await owner.get('/dashboard/agents')).text,
    (await owner.get(`/dashboard/clients/${id}`)).text,
  ])
    expect(shown).toMatch(/db.* is gone.*store.*nas/);

  expect(await runCommand(gateway, edit, { ask: ['store/write'] }, id)).toContain('no longer');
  await gateway.save({ store: program('db'), later: program('later') });
  expect(await client.attempt('store_write')).toBe('approval_required');
  for (const tool of ['store_echo', 'later_write']) expect(await client.attempt(tool), tool).toBe('ran');
});

test('a save that could be either of two renames carries only restrictions', async () => {
  const gateway = await setupServers({ db: program('db') });
  const wide = await gateway.addClient({ allow: ['*'], ask: ['db/write'] });
  const narrow = await gateway.addClient({ allow: ['db:all'] });

  await gateway.save({ a: program('db'), b: program('db') });

  for (const tool of ['a_write', 'b_write']) expect(await wide.attempt(tool)).toBe('approval_required');
  expect(await narrow.listNames()).toStrictEqual([]);
});

test('while the gateway is stopped, commands tell a freed name from its new holder', async () => {
  const gateway = await setupServers({ db: program('old'), notes: program('old notes') });
  const early = await gateway.addClient({ allow: ['db:all', 'notes:all'] });
  await gateway.save({ notes: program('old notes') });
  let late = early;

  await gateway.restart(async () => {
    gateway.writeConfig({ mcpServers: { db: program('new') } });
    const { command, args } = program('new notes');
    await runCommand(gateway, add, { operands: [], commandLine: [command, ...args] }, 'notes');
    late = await gateway.addClient({ allow: ['db:read', 'notes:read'] });
  });

  expect(await early.listNames()).toStrictEqual([]);
  expect(await late.listNames()).toStrictEqual(['db_echo', 'notes_echo']);
});

test('a rule that was made before any server was configured applies to the first of that name', async () => {
  const gateway = await setupServers({});
  const client = await gateway.addClient({ allow: ['db:all'], ask: ['db/write'] });

  await gateway.save({ db: program('db') });

  expect(await client.attempt('db_echo')).toBe('ran');
  expect(await client.attempt('db_write')).toBe('approval_required');
});

test("an entry that takes a tunnel's name gets none of its rules", async () => {
  const gateway = await setupServers({});
  await runCommand(gateway, tunnels.create, {}, 'nas');
  const client = await gateway.addClient({ allow: ['nas:all'] });
  const owner = await gateway.addClient({ allow: ['*'] });

  await gateway.restart(() => gateway.writeConfig({ mcpServers: { nas: program('local') } }));
  expect(await owner.attempt('nas_write')).toBe('ran');
  expect(await client.attempt('nas_write')).toBe('unknown');

  await runCommand(gateway, tunnels.revoke, {}, 'nas');
  await expect.poll(() => owner.attempt('nas_write')).toBe('ran');
  expect(await client.attempt('nas_write')).toBe('unknown');
});

test('the inbox inherits nothing from a server of your own that it replaces in one save', async () => {
  const gateway = await setupServers({ webhooks: program('own') });
  const client = await gateway.addClient({ allow: ['webhooks:all'] });

  await gateway.save({}, { webhooks: {} });

  expect(await client.listNames()).toStrictEqual([]);
});

test('"serve -- COMMAND" in between changes nothing for the servers of the config', async () => {
  const gateway = await setupServers({ db: program('db') });
  const client = await gateway.addClient({ allow: ['db:all'], ask: ['db/write'] });
  const { command, args } = program('alone');

  await gateway.restart(undefined, [command, ...args]);
  await gateway.restart(() => gateway.writeConfig({ mcpServers: { db: program('edited') } }));

  expect(await client.attempt('db_echo')).toBe('ran');
});

test('data with no record of identities keeps its restrictions', async () => {
  const gateway = await setupServers({ db: program('db'), kept: program('kept') });
  const narrow = await gateway.addClient({ allow: ['db:all', 'kept:read'] });
  const wide = await gateway.addClient({ allow: ['*'], ask: ['db/write'] });
  await wide.listNames();

  await gateway.restart(() => {
    eraseIdentities(gateway);
    gateway.writeConfig({ mcpServers: { store: program('db'), kept: program('kept') } });
  });
  expect(await wide.attempt('store_write')).toBe('approval_required');
  expect(await wide.attempt('kept_write')).toBe('ran');

  await gateway.save({ db: program('new'), kept: program('kept') });
  expect(await wide.attempt('db_echo')).toBe('approval_required');
  expect(await narrow.listNames()).toStrictEqual(['kept_echo']);
});

test('on such data, an ask rule whose server went before the upgrade covers every server', async () => {
  const gateway = await setupServers({ db: program('db') });
  const client = await gateway.addClient({ allow: ['*'], ask: ['db/write'] });

  await gateway.restart(() => {
    eraseIdentities(gateway);
    execute(gateway, `update "upstreams" set "name" = 'store'`);
    gateway.writeConfig({ mcpServers: { store: program('db') } });
  });

  expect(await client.attempt('store_write')).toBe('approval_required');
});

test('a form from before a server came cannot lift the asking about it', async () => {
  const gateway = await setupServers({ db: program('db') });
  const client = await gateway.addClient({ allow: ['*'], ask: ['db/write'] });
  const owner = await signInOwner(gateway);
  const path = `/dashboard/clients/${(await gateway.listGrants())[0].id}`;
  const open = async () => /name="version" value="([^"]+)"/.exec((await owner.get(path)).text)?.[1];
  const form = { access: '*', ask: 'db/write', label: 'Mine' };
  const version = await open();

  await gateway.save({ store: program('new') });

  expect((await owner.post(path, { ...form, version })).status).toBe(409);
  expect(await client.attempt('store_echo')).toBe('approval_required');
  await owner.post(path, { ...form, version: await open() });
  expect(await client.attempt('store_echo', { other: 1 })).toBe('ran');
});

function eraseIdentities(gateway) {
  execute(gateway, 'delete from "serverIdentities"');
  execute(gateway, `delete from "settings" where "key" = 'serversSource'`);
}
