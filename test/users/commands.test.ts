import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import SQLite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { digest } from '../../src/platform/secrets.js';
import { listMigrations } from '../../src/store/migrations.js';
import { fixture, ROOT, setupFolder, setupInProcessGateway } from '../harness/gateway.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { dial } from '../tunnel/credentials-setup.js';
import { manage } from './setup-team.js';

const config = { mcpServers: { fx: fixture() } };

test("the real commands manage a user's ceiling and explain its effect", async () => {
  const gateway = await setupInProcessGateway();
  const team = manage(gateway);

  const added = await gateway.run('users', 'add', 'alice', '--ceiling', 'fx:read', '--group', 'eng', 'ops');
  expect(added.stdout).toMatch(/alice is a member, and can reach fx:read\.\n.*login --user alice/);
  const created = await gateway.run('tokens', 'create', 'ci', '--user', 'alice', '--allow', '*');
  expect(created.stderr).toContain('ceiling of alice, which bounds them to fx:read');
  const client = createClient(gateway, created.stdout.trim());
  expect(await client.listNames()).toStrictEqual(['fx_echo']);
  expect((await gateway.run('users', 'set-ceiling', 'alice', 'fx/write', 'fx/raw')).stdout).toContain(
    'That bounds 1 grant',
  );
  expect(await client.listNames()).toStrictEqual(['fx_write', 'fx_raw']);

  expect((await gateway.run('users', 'set-ceiling', 'alice', 'fx_echo')).stderr).toContain(
    'For that tool, write "fx/echo"',
  );

  expect((await team.command('grants.list')).stdout).toMatch(/alice +"ci".*\(bounded by a ceiling\)/);
  expect((await team.command('users.list')).stdout).toMatch(/alice +member +- +eng, ops +fx\/write fx\/raw/);
  expect(await team.list('groups')).toMatchObject([
    { users: ['owner', 'alice'] },
    { id: 'eng', users: ['alice'] },
    { id: 'ops' },
  ]);
  expect(
    (await team.command('tokens.create', 'two', { user: 'alice', allow: ['fx/raw'] })).stderr,
  ).not.toContain('ceiling');
  await team.setGroups('alice', 'ops', 'eng', 'everyone');
  expect(await team.trail({ kind: 'config', name: 'alice', user: 'owner' })).toMatchObject([
    { outcome: 'user added', detail: 'member; ceiling fx:read; groups eng, ops; via command line' },
    { outcome: 'user edited' },
  ]);
  expect(new Set((await team.trail({ user: 'alice' })).map(({ user }) => user))).toStrictEqual(
    new Set(['alice']),
  );
});

test.each([
  ['removing', (team) => team.remove('ravi')],
  ['demoting', (team) => team.setLevel('ravi', 'member')],
])('%s an admin ends only the tunnel tokens that they were shown', async (_how, dismiss) => {
  const gateway = await setupInProcessGateway({ config: {} });
  const team = manage(gateway);
  const tokenIn = ({ text }) => /gth_tunnel_[\w-]+/.exec(text)[0];
  for (const name of ['eve', 'ravi']) await team.add(name, { level: 'admin' });
  const [eve, ravi] = [await team.signIn('eve'), await team.signIn('ravi')];
  const other = tokenIn(await eve.post('/dashboard/tunnels', { name: 'office' }));
  await eve.post('/dashboard/tunnels', { name: 'lab' });
  const token = tokenIn(await ravi.post('/dashboard/tunnels/lab/rotate', { now: 'on' }));
  const service = await dial(gateway, token);

  const { stderr } = await dismiss(team);

  expect((await dial(gateway, token)).status).toBe(401);
  expect(await service.closed).toBe(4001);
  expect(stderr).toContain('tunnels rotate lab');
  expect((await dial(gateway, other)).status).toBe(101);
  await expect
    .poll(() => gateway.list('tunnels'))
    .toMatchObject([{ id: 'lab', cause: expect.stringContaining('it has no token') }, { id: 'office' }]);
  const next = tokenIn(await eve.post('/dashboard/tunnels/lab/rotate'));
  expect((await dial(gateway, next)).status).toBe(101);
});

test('bad input is refused with its fix before anything changes', async () => {
  const team = manage(setupFolder({ config }));
  await team.add('alice', { ceiling: ['fx:read'] });
  const before = await team.list('users');

  for (const [attempt, advice] of [
    ...['', 'Bob', 'a/b', 'a:b', '-a', 'bob\n', 'a'.repeat(65)].map((name) => [
      () => team.add(name),
      'lower-case',
    ]),
    [() => team.add('alice'), 'already a user'],
    [() => team.add('bob', { level: 'root' }), 'There are: admin, member, viewer'],
    [() => team.add('bob', { ceiling: ['xf:read'] }), 'no known server'],
    [() => team.add('bob', { group: [' '] }), "a group's name"],
    [() => team.add('alice', { restore: true }), 'none to restore'],
    [() => team.setLevel('owner', 'member'), 'always an admin'],
    [() => team.remove('owner'), 'cannot be removed'],
    [() => team.remove('bob'), 'users list'],
    [() => team.setGroupCeiling('', '*'), "a group's name"],
    [() => team.command('users.setCeiling', 'alice', { operands: [] }), 'give rules or --none.'],
    [() => team.command('users.setCeiling', 'alice', { operands: ['*'], none: true }), 'not both'],
    [() => team.list('devices', { user: 'bob' }), 'no user "bob"'],
    [() => team.trail({ user: 'bob' }), 'never been a user'],
  ] as const)
    await expect(attempt(), advice).rejects.toThrow(advice);

  expect(await team.list('users')).toStrictEqual(before);
});

test('each user has their own token names and their own limit', async () => {
  const gateway = await setupInProcessGateway({ config: { limits: { agentTokensPerUser: 1 } } });
  const team = manage(gateway);
  await team.add('alice');
  const [hers, owners] = [
    await team.token('alice', { name: 'ci' }),
    await team.token('owner', { name: 'ci' }),
  ];
  await expect(team.token('alice')).rejects.toThrow('limits.agentTokensPerUser');

  await team.command('tokens.revoke', 'ci');
  await expect(team.command('tokens.revoke', 'ci')).rejects.toThrow('add --user alice');
  expect([await statusOf(gateway, hers), await statusOf(gateway, owners)]).toStrictEqual([200, 401]);

  await team.command('tokens.revoke', 'ci', { user: 'alice' });
  expect(await statusOf(gateway, hers)).toBe(401);
  await expect(team.token('alice', { name: 'ci' })).rejects.toThrow('never reused');
});

test("a data folder of format 10 takes users without losing its owner's token", async () => {
  const { dataDir } = setupFolder();
  mkdirSync(dataDir);
  const token = 'gth_agent_from-before-users';
  const old = new SQLite(join(dataDir, 'gatehouse.db'));
  for (const file of listMigrations().slice(0, 10)) old.exec(readFileSync(join(ROOT, 'db', file), 'utf8'));
  old
    .prepare(
      `insert into grants (id, "userId", kind, name, rules, "tokenHash", "createdAt") values ('g1', 'owner', 'agent', 'ci', ?, ?, 1)`,
    )
    .run('[{"kind":"everything"}]', digest(token));
  old.exec('pragma user_version = 10').close();

  const gateway = await setupInProcessGateway({
    config: { mcpServers: { fx: fixture({}, { identity: true }) } },
    env: { GATEHOUSE_DATA_DIR: dataDir, GATEHOUSE_DATABASE_URL: undefined },
  });

  const team = manage(gateway);
  expect(await createClient(gateway, token).callText('fx_write')).toBe('written');
  expect(gateway.received('tools/call')[0].params._meta).toMatchObject({
    'hub/principal': 'sa:ci',
    'hub/roles': ['all'],
  });
  expect(await team.list('users')).toMatchObject([{ id: 'owner', level: 'admin', reach: 'everything' }]);
  await expect(team.token('owner', { name: 'ci' })).rejects.toThrow('never reused');
  await team.add('alice');
  expect(await statusOf(gateway, await team.token('alice', { name: 'ci' }))).toBe(200);
});

test('a sign-in link that is made on the command line is audited', async () => {
  const team = manage(await setupInProcessGateway({ config: {} }));
  await team.add('alice');

  await team.command('.login', '', { user: 'alice' });

  expect(await team.trail({ kind: 'sign-in' })).toMatchObject([{ outcome: 'link made' }]);
});
