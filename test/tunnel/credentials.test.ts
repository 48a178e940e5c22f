import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { add, remove } from '../../src/cli/commands/servers.js';
import { importServers } from '../../src/cli/commands/servers-import.js';
import * as tunnels from '../../src/features/tunnel/commands.js';
import {
  fixture,
  setupClockedGateway,
  setupFolder,
  setupGateway,
  setupInProcessGateway,
} from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { readDataFolder } from '../harness/leaks.js';
import { createClient } from '../harness/mcp.js';
import { readTrail } from '../harness/owner.js';
import { select } from '../harness/store.js';
import { dial, runTask } from './credentials-setup.js';

const EMPTY = { config: { mcpServers: {} } };
const HOUR_MS = 3_600_000;

const create = async (gateway, name = 'laptop') => (await runTask(gateway, tunnels.create, name)).stdout;
const rotate = async (gateway, options = {}) =>
  (await runTask(gateway, tunnels.rotate, 'laptop', options)).stdout;
const list = async (gateway) => JSON.parse((await runTask(gateway, tunnels.list, '', { json: true })).stdout);
const tryToken = async (gateway, token) => (await dial(gateway, token, { registers: false })).status;

function query(gateway, sql: string) {
  return select(gateway, sql).map((row) => Object.values(row)[0]);
}

test('the command line follows a tunnel from its creation to its revocation', async () => {
  const gateway = await setupGateway(EMPTY);
  const created = await gateway.run('tunnels', 'create', 'laptop');
  expect(created.stdout).toMatch(/^gth_tunnel_[\w-]{43}\n$/);
  expect(created.stderr).toContain(`gatehouse connect --url ${gateway.origin} --`);
  const token = created.stdout.trim();
  const service = await dial(gateway, token);
  await expect.poll(() => list(gateway)).toMatchObject([{ id: 'laptop', state: 'online', tools: 1 }]);

  // Its record still says "ready".
  await gateway.stop('SIGKILL');
  await service.closed;
  expect((await gateway.run('tunnels', 'list')).stdout).toMatch(/laptop +offline +1 .*not running/);

  await gateway.start();
  const again = await dial(gateway, token);
  expect((await gateway.run('tunnels', 'revoke', 'laptop')).stdout).toBe('Revoked tunnel laptop.\n');
  expect(await again.closed).toBe(4001);
  expect(await tryToken(gateway, token)).toBe(401);
  expect(await list(gateway)).toStrictEqual([]);
  expect(readTrail(gateway).filter(({ kind }) => kind !== 'pin')).toMatchObject([
    { kind: 'grant', outcome: 'tunnel created', server: 'laptop', detail: 'via command line' },
    { kind: 'revocation', outcome: 'tunnel revoked', server: 'laptop' },
  ]);
});

test('a tunnel token is of use only for opening the tunnel', async () => {
  const gateway = await setupInProcessGateway(EMPTY);
  const token = await create(gateway);
  expect((await dial(gateway, token)).status).toBe(101);

  expect((await createClient(gateway, token).request('tools/list')).status).toBe(401);
  const page = await send(gateway, '/dashboard/tunnels', { headers: { authorization: `Bearer ${token}` } });
  expect(page.text).not.toContain('laptop');
  expect(await tryToken(gateway, await gateway.createToken())).toBe(401);
  expect([readDataFolder(gateway), gateway.stdout, gateway.stderr].join()).not.toContain(token.slice(11));
});

test('an old token lasts until the new one registers, or a day, or not at all with --now', async () => {
  const gateway = await setupClockedGateway(EMPTY);
  const first = await create(gateway);
  const second = await rotate(gateway);
  // An upgrade alone ends nothing, and nor does the old token's own registration.
  expect(await tryToken(gateway, second)).toBe(101);
  expect((await dial(gateway, first)).status).toBe(101);
  expect((await list(gateway))[0].oldTokensEndAt).not.toBeNull();
  expect((await dial(gateway, second)).status).toBe(101);
  await expect.poll(async () => (await list(gateway))[0].oldTokensEndAt).toBeNull();
  expect(await tryToken(gateway, first)).toBe(401);

  const third = await rotate(gateway);
  gateway.clock.advance(23 * HOUR_MS);
  const fourth = await rotate(gateway);
  expect(await tryToken(gateway, second)).toBe(101);
  gateway.clock.advance(2 * HOUR_MS);
  expect(await tryToken(gateway, second)).toBe(401);

  const service = await dial(gateway, third);
  const fifth = await rotate(gateway, { now: true });
  expect(await service.closed).toBe(4001);
  expect([await tryToken(gateway, third), await tryToken(gateway, fourth)]).toStrictEqual([401, 401]);
  expect(await tryToken(gateway, fifth)).toBe(101);
  expect(readTrail(gateway, 'grant').filter(({ outcome }) => outcome === 'tunnel rotated')).toHaveLength(4);
});

test.for([
  ['without an entry', {}],
  ['with an entry', { laptop: { type: 'tunnel', ask: ['note'] } }],
] as const)('a later tunnel of the same name inherits nothing, %s', async ([, mcpServers]) => {
  const gateway = await setupInProcessGateway({ config: { mcpServers } });
  await dial(gateway, await create(gateway));
  await expect.poll(() => list(gateway)).toMatchObject([{ tools: 1 }]);
  const narrow = createClient(gateway, await gateway.createToken(['laptop:all']));
  const wide = createClient(gateway, await gateway.createToken());
  await narrow.call('laptop_note');
  expect(query(gateway, 'select "tool" from "asks"')).toHaveLength(Object.keys(mcpServers).length);
  await expect.poll(() => query(gateway, 'select "tool" from "pins"')).toStrictEqual(['note']);

  expect((await runTask(gateway, tunnels.revoke, 'laptop')).stdout).toContain('rules from 1 grant');
  expect(query(gateway, 'select "tool" from "asks" union select "tool" from "pins"')).toStrictEqual([]);
  const token = await create(gateway);
  await expect.poll(wide.listNames).toStrictEqual([]);
  await dial(gateway, token, { tool: 'other' });
  await expect.poll(wide.listNames).toStrictEqual(['laptop_other']);
  expect(await narrow.listNames()).toStrictEqual([]);
});

test('a new tunnel takes over no rule of a server that was deleted by hand', async () => {
  const folder = setupFolder({ config: { mcpServers: { laptop: fixture(), kept: fixture() } } });
  await folder.createToken(['laptop:all', 'kept:all']);
  folder.writeConfig({ mcpServers: { kept: fixture() } });
  expect((await runTask(folder, tunnels.create, 'laptop')).stderr).toContain(
    'rules for "laptop" from 1 grant',
  );
  expect(JSON.parse(query(folder, 'select "rules" from "grants"')[0] as string)).toMatchObject([
    { server: 'kept' },
  ]);
});

test('a bad or taken name is refused with the fix', async () => {
  const mcpServers = {
    files: fixture(),
    off: fixture({}, { disabled: true }),
    faulty: { type: 'tunnel', ask: 7 },
    archived: { type: 'tunnel', disabled: true },
  };
  const folder = setupFolder({ config: { mcpServers } });
  await create(folder, 'archived');
  await folder.createToken(['files:all', 'archived:all']);
  for (const name of ['', 'Laptop', 'a_b', '-a', 'a/b', 'é', 'a\n', 'a'.repeat(65)])
    await expect(create(folder, name), name).rejects.toMatchObject({
      exitCode: 2,
      message: expect.stringContaining('lower-case'),
    });
  await expect(create(folder, 'default')).rejects.toThrow('serve -- COMMAND');
  await expect(create(folder, 'files')).rejects.toThrow('gatehouse servers remove files');
  await expect(create(folder, 'off')).rejects.toThrow('not a tunnel');
  await expect(create(folder, 'faulty')).rejects.toThrow('Mend it first');
  await expect(create(folder, 'archived')).rejects.toThrow('Rotate its token');
  await expect(runTask(folder, tunnels.revoke, 'files')).rejects.toThrow('no tunnel "files"');
  await expect(rotate(folder)).rejects.toThrow('no tunnel "laptop"');
  expect(JSON.parse(query(folder, 'select "rules" from "grants"')[0] as string)).toHaveLength(2);
  expect(await list(folder)).toMatchObject([{ id: 'archived', state: 'disabled' }]);
});

test("the commands that edit the config neither take a tunnel's name nor strip its safeguards", async () => {
  const folder = setupFolder({ config: { mcpServers: { nas: { type: 'tunnel', ask: ['*'] } } } });
  const addAs = (name) => runTask(folder, add, name, { operands: [], commandLine: ['node'] });
  await addAs('early');
  expect(existsSync(folder.dataDir)).toBe(false);
  for (const name of ['laptop', 'nas', 'early-2']) await create(folder, name);
  const readConfig = () => readFileSync(join(folder.dir, 'gatehouse.json'), 'utf8');
  const before = readConfig();

  await expect(addAs('laptop')).rejects.toThrow('already a tunnel');
  for (const name of ['laptop', 'nas'])
    await expect(runTask(folder, remove, name)).rejects.toThrow(`gatehouse tunnels revoke ${name}`);
  const file = join(folder.dir, 'other.json');
  writeFileSync(file, JSON.stringify({ mcpServers: { laptop: fixture(), early: fixture() } }));
  const { stdout } = await runTask(folder, importServers, file);
  expect(stdout).toMatch(/has the name "laptop".*has the name "early-2".*Imported 0/s);
  expect(readConfig()).toBe(before);

  expect((await runTask(folder, tunnels.revoke, 'nas')).stdout).toContain('still has an entry');
  await runTask(folder, remove, 'nas');
  expect(readConfig()).not.toContain('nas');
});
