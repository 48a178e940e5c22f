import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SecretResolver } from '../../src/app/secrets/secret-resolver.js';
import { loadConfig } from '../../src/config/loader.js';
import { systemClock } from '../../src/platform/clock.js';
import { setupFolder } from '../harness/gateway.js';
import { readDataFolder } from '../harness/leaks.js';
import { createReplicaEnv, POSTGRES_URL } from '../harness/postgres.js';
import { select } from '../harness/store.js';
import { KEY, pipeInto, storeSecrets } from './setup-secrets.js';

const config = { mcpServers: { notes: { command: 'node', env: { A: '${secret:A}' } } } };

/** The servers as a gateway would start them. */
async function resolveServers({ dir, env }, flags = {}): Promise<Record<string, Record<string, unknown>>> {
  const loaded = loadConfig({ flags, env, cwd: dir });
  const resolver = new SecretResolver({ config: loaded, env, clock: systemClock });
  const { servers } = await resolver.resolve(loaded, 'wait').finally(() => resolver.stop());
  return Object.fromEntries(servers.map((server) => [server.name, server]));
}

test.for([
  ['echo', `${KEY}\n`, KEY],
  ['a file of several lines', ' one line\n"another" \n\n', ' one line\n"another" \n'],
  ['PowerShell', Buffer.from(`\ufeff${KEY}\r\n`, 'utf16le'), KEY],
])('a value from %s is stored without its last line end', async ([, input, value]) => {
  const folder = setupFolder({ config });

  await pipeInto(folder, input, 'secrets', 'set', 'A');

  expect((await resolveServers(folder)).notes.env).toEqual({ A: value });
});

test('a secret is listed and audited by name, and is nowhere in the clear', async () => {
  const folder = setupFolder({ config: { ...config, notify: '${secret:URL}' } });

  const set = await pipeInto(folder, KEY, 'secrets', 'set', 'A');

  expect(set.stdout).toBe('Stored the secret A, which is used by mcpServers.notes.env.A.\n');
  expect(await folder.list('secrets')).toEqual([
    {
      id: 'A',
      name: 'A',
      state: 'stored',
      updatedAt: expect.any(String),
      usedBy: ['mcpServers.notes.env.A'],
    },
    { id: 'URL', name: 'URL', state: 'missing', updatedAt: null, usedBy: ['notify'] },
  ]);
  expect(select(folder, 'select outcome, name from "auditEntries"')).toEqual([
    { outcome: 'secret set', name: 'A' },
  ]);
  expect(set.stderr + readDataFolder(folder)).not.toContain(KEY);
});

test('storing a short secret says that results are not masked', async () => {
  const { stderr } = await pipeInto(setupFolder({ config }), 'postgres', 'secrets', 'set', 'A');

  expect(stderr).toContain('shorter than 16 characters');
});

test.for([
  ['an empty value', ['A'], '\n', 'is empty'],
  ['a value that is too long', ['A'], 'x'.repeat(70_000), 'over 64 KiB'],
  ['a value as an argument', ['A', KEY], '', 'history'],
  ['a value in the name', [`A=${KEY}`], '', 'no name for a secret'],
] as const)('it refuses %s, and keeps the stored one', async ([, args, input, problem]) => {
  const folder = setupFolder({ config });
  await storeSecrets(folder, { A: 'earlier' });

  const { code, stderr } = await pipeInto(folder, input, 'secrets', 'set', ...args);

  expect([code, stderr]).toEqual([2, expect.stringContaining(problem)]);
  expect(stderr).not.toContain(KEY);
  expect((await resolveServers(folder)).notes.env).toEqual({ A: 'earlier' });
});

test('a value that only serve needs stops serve and check, and no other command', async () => {
  const folder = setupFolder({ config: { notify: '${NTFY_URL}', port: '${PORT}' } });

  const ran = await Promise.all([
    folder.run('serve', '--port', '0'),
    folder.run('check'),
    folder.run('tokens', 'list'),
  ]);

  expect(ran.map(({ code }) => code)).toEqual([2, 2, 0]);
  expect(ran[0].stderr).toContain('notify: the variable NTFY_URL is not set');
});

test.skipIf(process.env.GATEHOUSE_TEST_STORE)('a restored backup has the secrets', async () => {
  const [old, fresh] = [setupFolder({ config }), setupFolder()];
  await storeSecrets(old, { A: KEY });

  await old.run('backup', join(fresh.dir, 'saved'));
  await fresh.run('restore', 'saved');

  expect((await resolveServers(fresh)).notes.env).toEqual({ A: KEY });
});

test.skipIf(process.env.GATEHOUSE_TEST_STORE)(
  'a restore brings back no secret that was replaced or removed since',
  async () => {
    const env = { A: '${secret:A}', B: '${secret:B:-gone}', C: '${secret:C}' };
    const folder = setupFolder({ config: { mcpServers: { notes: { command: 'node', env } } } });
    await storeSecrets(folder, { A: 'leaked', B: 'leaked', C: 'kept' });
    await folder.run('backup', 'saved');
    await storeSecrets(folder, { A: 'newer' });
    await folder.run('secrets', 'remove', 'B');

    const { stdout } = await folder.run('restore', 'saved');

    expect((await resolveServers(folder)).notes.env).toEqual({ A: 'newer', B: 'gone', C: 'kept' });
    expect(stdout).toContain('2 changed secrets');
  },
);

test.skipIf(!POSTGRES_URL || process.env.GATEHOUSE_TEST_STORE)(
  'the secrets move to PostgreSQL with the store',
  async () => {
    const folder = setupFolder({ config });
    const url = createReplicaEnv().GATEHOUSE_DATABASE_URL;
    await storeSecrets(folder, { A: KEY });

    await folder.run('migrate-store', '--to', url);

    const moved = await resolveServers({ ...folder, env: { ...folder.env, GATEHOUSE_DATABASE_URL: url } });
    expect(moved.notes.env).toEqual({ A: KEY });
  },
);

test('a secret whose key was lost says how to set it again', async () => {
  const folder = setupFolder({ config: { ...config, notify: '${secret:A}' } });
  await storeSecrets(folder, { A: KEY });
  rmSync(join(folder.dataDir, 'secret.key'));

  const { stderr } = await folder.run('serve', '--port', '0', '--new-secret');

  expect(stderr).toMatch(/notify: .*key that is lost; run "gatehouse secrets set A"/);
  expect((await resolveServers(folder)).notes.cause).toContain(
    'key that is lost; run "gatehouse secrets set A"',
  );
  expect(await folder.list('secrets')).toMatchObject([{ state: 'unreadable' }]);
  expect((await pipeInto(folder, KEY, 'secrets', 'set', 'A')).code).toBe(0);
});

test('check shows no secret, wherever the config refers to it', async () => {
  const policy = [{ tool: '*', when: { path: { under: '/srv/${secret:A}' } }, then: 'deny' }];
  const mcpServers = {
    notes: { command: 'node', policy, sandbox: { read: ['/srv/${secret:A}'] } },
    tracker: { url: 'https://tracker.example/mcp', oauth: { clientId: '${file:id}' } },
  };
  const sso = {
    issuer: 'https://id.example',
    clientId: '${secret:A}',
    clientSecret: 'x',
    allow: { domains: ['example.com'] },
  };
  const folder = setupFolder({ config: { mcpServers, sso } });
  writeFileSync(join(folder.dir, 'id'), `id"${KEY}`);
  await storeSecrets(folder, { A: KEY });

  for (const { code, stdout } of await Promise.all([folder.run('check'), folder.run('check', '--json')])) {
    expect([code, stdout]).toEqual([0, expect.not.stringContaining(KEY)]);
    expect(stdout).toMatch(/"read":\s*\[\s*"\/srv\/\*\*\*"/);
  }
});

const WRITTEN = {
  github: {
    command: 'node',
    env: { GITHUB_TOKEN: 'ghp_0123456789abcdefghij', MAX_TOKENS: '4096', OTHER_KEY: '${HOME}' },
  },
  db: {
    command: 'node',
    args: ['postgres://postgres:postgres@db/postgres', '--api-key', KEY, '--auth', 'oauth'],
  },
  tracker: {
    url: 'https://tracker.example/mcp?team=7&key=abcd1234',
    headers: { Authorization: `Bearer ${KEY}`, 'X-Org': 'acme' },
  },
};

test('import moves written-out keys into the store, and the servers get the same values', async () => {
  const folder = setupFolder({ config: {} });
  await storeSecrets(folder, { GITHUB_TOKEN: 'another' });
  writeFileSync(join(folder.dir, 'theirs.json'), JSON.stringify({ mcpServers: WRITTEN }));

  const { stdout } = await folder.run('servers', 'import', 'theirs.json');

  expect(stdout).toMatch(
    /Moved 5 keys into the secret store in .*: GITHUB_TOKEN_2, DB_PASSWORD, DB_API_KEY, /,
  );
  expect(JSON.parse(readFileSync(join(folder.dir, 'gatehouse.json'), 'utf8')).mcpServers).toMatchObject({
    github: { command: 'node', env: { ...WRITTEN.github.env, GITHUB_TOKEN: '${secret:GITHUB_TOKEN_2}' } },
    db: {
      command: 'node',
      args: [
        'postgres://postgres:${secret:DB_PASSWORD}@db/postgres',
        '--api-key',
        '${secret:DB_API_KEY}',
        '--auth',
        'oauth',
      ],
    },
    tracker: {
      url: 'https://tracker.example/mcp?team=7&key=${secret:TRACKER_KEY}',
      headers: { Authorization: 'Bearer ${secret:TRACKER_AUTHORIZATION}', 'X-Org': 'acme' },
    },
  });
  const pick = (servers) =>
    Object.values<Record<string, unknown>>(servers).map(({ env, args, url, headers }) => ({
      env,
      args,
      url,
      headers,
    }));
  expect(pick(await resolveServers(folder))).toEqual(
    pick(await resolveServers(folder, { config: 'theirs.json' })),
  );
  expect((await folder.run('servers', 'import', 'theirs.json')).stdout).toContain('Imported 0 servers');
});

test('add moves a key into the store, and creates no store for a server without one', async () => {
  const folder = setupFolder({ config: {} });

  await folder.run('servers', 'add', 'plain', '--env', 'MODE=fast', '--', 'node');
  expect(existsSync(join(folder.dataDir, 'gatehouse.db'))).toBe(false);
  const { stdout } = await folder.run('servers', 'add', 'search', '--env', `API_KEY=${KEY}`, '--', 'node');

  expect(stdout).toMatch(/Moved 1 key into the secret store in .*: SEARCH_API_KEY\./);
  expect(readFileSync(join(folder.dir, 'gatehouse.json'), 'utf8')).not.toContain(KEY);
  expect((await resolveServers(folder)).search.env).toEqual({ API_KEY: KEY });
});
