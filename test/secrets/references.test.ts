import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { digestTarget } from '../../src/gateway/approvals/approval-target.js';
import { createKeyring } from '../../src/store/keyring.js';
import { loadEntry, setupFolder } from '../config/setup-folder.js';
import { createFolder, setupClockedGateway, setupInProcessGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { POSTGRES_URL } from '../harness/postgres.js';
import { setupCluster } from '../replicas/setup-cluster.js';
import { about, storeSecrets, withEnv } from './setup-secrets.js';

const TWO_SERVERS = { mcpServers: { user: withEnv({ A: '${secret:A}' }), other: withEnv({}) } };

async function connect(gateway) {
  const client = createClient(gateway, await gateway.createToken(), { era: 'modern' });
  return { client, readA: async (server = 'user') => (await about(client, server))?.env.A };
}

test("a file's text is read without its last line end, from a path that may have variables", () => {
  const env = {
    A: '${file:keys/a}',
    B: '${file:${KEYS}/a}',
    C: '${file:none:-default}',
    D: '${file:0:3}${file%.md}',
  };
  const folder = setupFolder({
    'keys/a': 'one\ntwo\r\n',
    'gatehouse.json': { mcpServers: { notes: { command: 'x', env } } },
  });

  const { servers, files } = folder.load({ env: { KEYS: join(folder.dir, 'keys') } });

  expect(servers[0]).toHaveProperty('env', { A: 'one\ntwo', B: 'one\ntwo', C: 'default', D: env.D });
  expect([...files.keys()]).toContain(join(folder.dir, 'keys/a'));
});

test.for([
  ['${file:none}', 'none does not exist'],
  ['${file:.}', 'is not a regular file'],
  ['${secret:a/b}', 'names no secret'],
])('%s breaks its own entry, with the cause', ([A, cause]) => {
  expect(loadEntry({ command: 'x', env: { A } }).server).toMatchObject({
    kind: 'broken',
    cause: expect.stringContaining(cause),
  });
});

test('secrets fill settings, notify and sso, which other commands read without them', () => {
  const sso = {
    issuer: '${secret:URL}',
    clientId: 'id',
    clientSecret: '${secret:KEY}',
    allow: { domains: ['example.com'] },
  };
  const config = setupFolder({
    'gatehouse.json': { port: '${secret:PORT}', notify: '${secret:URL}', sso },
  }).load();
  const values = { PORT: '99', URL: 'https://example.com/a', KEY: 'key' };

  const filled = config.withSecrets((name) => ({ kind: 'found', value: values[name] }));

  expect(config).toMatchObject({ port: 8414, serveFault: undefined, ssoFault: undefined });
  expect(filled).toMatchObject({
    port: 99,
    notify: values.URL,
    sso: { issuer: values.URL, clientSecret: 'key' },
  });
});

function keepsTarget(entry: object, values: readonly string[]): boolean {
  const { config } = loadEntry(entry);
  const [before, after] = values.map((value) =>
    digestTarget(
      createKeyring('x'),
      config.withSecrets(() => ({ kind: 'found', value })).servers[0] as never,
    ),
  );
  return before === after;
}

const GENERATED = ['f3a9c1d27be04c58a6d1', '0b7e44c9a1d2f6e83c57'];

test.each([
  [{ command: 'x', env: { PGPASSWORD: '${secret:A}' } }, ['first "key"', 'second key']],
  [{ command: 'x', args: ['${secret:A}'] }, GENERATED],
  [{ url: 'https://example.com/mcp?key=${secret:A}' }, GENERATED],
])('a new key is the same target for an approval: %j', (entry, values) => {
  expect(keepsTarget(entry, values)).toBe(true);
});

test.each([
  [
    { command: 'x', env: { DB_SECRET: '${secret:A}' } },
    ['postgres://staging/db', 'postgres://production/db'],
  ],
  [{ command: 'x', env: { DB: '${secret:A}' } }, ['staging', 'production']],
  [{ command: 'x', env: { PGHOST: '${secret:A}' } }, GENERATED],
  [{ command: 'x', args: ['${secret:A}'] }, GENERATED.map((id) => `${id}.example:5432`)],
  [{ url: 'https://${secret:A}.example/mcp' }, GENERATED],
  [{ type: 'openapi', spec: 'https://${secret:A}.example/api.json' }, GENERATED],
])('a new address is another target for an approval: %j', (entry, values) => {
  expect(keepsTarget(entry, values)).toBe(false);
});

test('a secret that is set, changed or removed affects only the server that uses it', async () => {
  const gateway = await setupInProcessGateway({ config: TWO_SERVERS });
  const { client, readA } = await connect(gateway);
  await expect.poll(() => gateway.stdout).toMatch(/"user" is not ready: .*run "gatehouse secrets set A"/);
  const { pid } = await about(client, 'other');

  await storeSecrets(gateway, { A: 'first' });
  await expect.poll(readA).toBe('first');
  // A faulty save must not keep a leaked key in use.
  writeFileSync(join(gateway.dir, 'gatehouse.json'), '{');
  await expect.poll(() => gateway.stdout).toContain('was not applied');
  await storeSecrets({ ...gateway, dir: createFolder() }, { A: 'second' });
  await expect.poll(readA).toBe('second');
  gateway.writeConfig(TWO_SERVERS);
  await gateway.run('secrets', 'remove', 'A');
  await expect
    .poll(() => gateway.stdout)
    .toMatch(/reload: server "user" is not started: .*the secret A is not set/);

  expect([await readA(), (await about(client, 'other')).pid]).toEqual([undefined, pid]);
});

test('a changed file restarts the server that reads it', async () => {
  const file = join(createFolder(), 'key');
  writeFileSync(file, 'first\n');
  const gateway = await setupClockedGateway({
    config: { mcpServers: { user: withEnv({ A: `\${file:${file}}` }) } },
  });
  const { readA } = await connect(gateway);
  await expect.poll(readA).toBe('first');

  writeFileSync(file, 'second\n');

  await expect.poll(() => gateway.clock.advance(1000) ?? readA()).toBe('second');
});

test('a command runs once for all its users, again when refreshed, and alone if it fails', async () => {
  const counter = join(createFolder(), 'runs');
  const script = `fs.appendFileSync(process.argv[1], 'x'); console.log('run', fs.statSync(process.argv[1]).size, process.env.GATEHOUSE_SECRET)`;
  const secrets = {
    A: { command: [process.execPath, '-e', script, counter] },
    LOCKED: {
      command: [
        process.execPath,
        '-e',
        'console.log("half"); console.error("vault is locked"); process.exit(3)',
      ],
    },
  };
  const mcpServers = {
    user: withEnv({ A: '${secret:A}', B: '${secret:A}' }),
    locked: withEnv({ A: '${secret:LOCKED:-default}' }),
  };
  const gateway = await setupInProcessGateway({
    config: { secrets, mcpServers },
    env: { GATEHOUSE_SECRET: 's'.repeat(32) },
  });
  const { readA } = await connect(gateway);
  await expect.poll(readA).toBe('run 1 undefined');
  await expect
    .poll(() => gateway.stdout)
    .toMatch(/"locked" is not .*exited with code 3, and said "vault is locked"/);

  await gateway.run('secrets', 'refresh', 'A');

  await expect.poll(readA).toBe('run 2 undefined');
  expect([readFileSync(counter, 'utf8'), gateway.stdout.includes('half')]).toEqual(['xx', false]);
});

test('a command that waits for a person holds up only its own server', async () => {
  const unlocked = join(createFolder(), 'unlocked');
  const script =
    'setInterval(() => fs.existsSync(process.argv[1]) && (console.log("late") ?? process.exit()), 20)';
  const secrets = { A: { command: [process.execPath, '-e', script, unlocked] } };
  const gateway = await setupInProcessGateway({ config: { secrets, ...TWO_SERVERS } });
  const { client, readA } = await connect(gateway);
  await expect.poll(() => about(client, 'other')).toBeDefined();

  writeFileSync(unlocked, '');

  await expect.poll(readA).toBe('late');
});

test.skipIf(!POSTGRES_URL)('a changed secret reaches every replica', async () => {
  const { replicas } = await setupCluster({ mcpServers: { user: TWO_SERVERS.mcpServers.user } }, { size: 2 });
  const token = await replicas[0].createToken();
  const readAll = () =>
    Promise.all(
      replicas.map(
        async (replica) => (await about(createClient(replica, token, { era: 'modern' }), 'user'))?.env.A,
      ),
    );

  for (const A of ['first', 'second']) {
    await storeSecrets(replicas[0], { A });
    await expect.poll(readAll).toEqual([A, A]);
  }
});
