import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import SQLite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { systemClock } from '../../src/platform/clock.js';
import { openStore } from '../../src/store/open-store.js';
import { createFolder, fixture, setupClockedGateway, setupFolder, setupGateway } from '../harness/gateway.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { refresh, signIn } from '../harness/oauth.js';
import { setupProtectedServer, startAuthCommand } from '../upstreams/http/oauth/setup-sign-in.js';

const SECRET = 's'.repeat(32);

/** Every file under a folder, with its bytes. Locks hold nothing. */
function readTree(dir) {
  const paths = readdirSync(dir, { recursive: true }).map((name) => join(dir, name));
  const files = paths.filter((path) => statSync(path).isFile() && !/\.lock$|-shm$/.test(path));
  return Object.fromEntries(files.map((path) => [path, readFileSync(path, 'base64')]));
}

const createDatabase = async ({ dataDir }) => (await openStore(dataDir, systemClock)).close();

async function backUp(folder) {
  const file = join(createFolder(), 'gateway.backup');
  const done = await folder.run('backup', file);
  expect(done.code, done.stderr).toBe(0);
  return { file, ...done };
}

test('a backup taken under calls restores a working gateway at another path', async () => {
  const { issuer, config } = await setupProtectedServer();
  // With no data folder named, each config path has its own.
  const gateway = await setupGateway({ config, env: { GATEHOUSE_DATA_DIR: '' } });
  const { link, done } = await startAuthCommand(gateway, 'notes');
  await fetch(issuer.approve(link));
  expect((await done).code).toBe(0);
  const agent = await gateway.createToken();
  const oauth = await signIn(gateway, { metadata: { token_endpoint_auth_method: 'client_secret_basic' } });
  const client = createClient(gateway, agent);
  await expect.poll(client.listNames).toContain('notes_whoami');
  const who = await client.callText('notes_whoami');

  let isCalling = true;
  const calling = (async () => {
    while (isCalling) expect(await client.callText('notes_whoami')).toBe(who);
  })();
  const { file, stdout, stderr } = await backUp(gateway).finally(() => {
    isCalling = false;
  });
  await calling;
  expect([stdout, stderr]).toStrictEqual([
    expect.stringContaining('the database, the key and the config'),
    '',
  ]);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await gateway.stop();

  gateway.env.HOME = createFolder();
  const moved = join(gateway.env.HOME, 'new', 'gateway.json');
  const restored = await gateway.run('restore', file, '--config', moved);
  expect(restored.code, restored.stderr).toBe(0);
  expect(readFileSync(moved, 'utf8')).toBe(JSON.stringify(config));
  await gateway.start(['--config', moved]);

  await expect.poll(() => gateway.stdout).toContain(`data in ${gateway.env.HOME}`);
  const refreshed = await refresh(gateway, oauth);
  for (const token of [agent, oauth.access_token, refreshed.json.access_token])
    expect((await createClient(gateway, token).call('notes_whoami')).result).toMatchObject({
      content: [{ text: who }],
    });
  expect(who).not.toMatch(/sign_in_required|unavailable/);
});

test('restore loses nothing of the installation that it replaces', async () => {
  const gateway = await setupGateway({ config: {} });
  const token = await gateway.createToken(['*'], 'early');
  const { file } = await backUp(gateway);
  await gateway.run('tokens', 'revoke', 'early');

  expect(await gateway.run('restore', file)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/is running.*Stop it/),
  });
  expect(await statusOf(gateway, token)).toBe(401);

  // The revocation is left in the write-ahead log, and the config no longer loads.
  await gateway.stop('SIGKILL');
  writeFileSync(join(gateway.dir, 'gatehouse.json'), '{ broken');
  const { stdout, stderr } = await gateway.run('restore', file);
  expect(stderr).toContain('the config had been edited since the backup');
  await gateway.start();
  expect(await statusOf(gateway, token)).toBe(401);

  const kept = /replaced is in (\S+),/.exec(stdout)[1];
  expect(readFileSync(join(kept, 'gatehouse.json'), 'utf8')).toBe('{ broken');
  expect(existsSync(join(kept, 'secret.key'))).toBe(true);
  expect((await gateway.run('audit', '--kind', 'revocation', '--data-dir', kept)).stdout).toContain('early');
});

test('restore leaves alone a config that is unchanged, so its folder need not be writable', async () => {
  const folder = setupFolder({ config: {} });
  await createDatabase(folder);
  const { file } = await backUp(folder);
  // Stops any edit, as a read-only mount does and a mode does not for root.
  mkdirSync(join(folder.dir, 'gatehouse.json.lock'));

  expect(await folder.run('restore', file)).toMatchObject({ code: 0 });
});

test('restore refuses an unusable backup without changing anything', async () => {
  const folder = setupFolder({ config: {} });
  await createDatabase(folder);
  const { file } = await backUp(folder);
  const database = new SQLite(join(folder.dataDir, 'gatehouse.db'));
  database.pragma('user_version = 999');
  database.close();
  const newer = (await backUp(folder)).file;
  const good = readFileSync(file);
  const spoil = (name, bytes) => {
    writeFileSync(`${file}.${name}`, bytes);
    return `${file}.${name}`;
  };
  const before = readTree(folder.dir);

  async function expectRefusal(args, message) {
    const { code, stderr } = await folder.run('restore', ...args);
    expect(stderr).toMatch(message);
    expect(code).not.toBe(0);
  }
  await expectRefusal([spoil('flipped', good.with(5000, good[5000] ^ 1))], /is damaged/);
  await expectRefusal([spoil('short', good.subarray(0, -100))], /cut short/);
  await expectRefusal([newer], /newer release.*Upgrade/);
  await expectRefusal([file, '--config', 'other.toml'], /is JSON.*--config gatehouse.json/);
  const reader = new SQLite(join(folder.dataDir, 'gatehouse.db'));
  reader.pragma('user_version');
  await expectRefusal([file], /another program.*has .* open/).finally(() => reader.close());
  expect(readTree(folder.dir)).toStrictEqual(before);
});

test('backup and restore both say what the backup lacks', async () => {
  const old = await setupClockedGateway({
    config: { dataDir: 'data', mcpServers: {} },
    env: { GATEHOUSE_SECRET: SECRET, GATEHOUSE_DATA_DIR: '' },
  });
  writeFileSync(join(old.dataDir, 'secret.key'), 'a key that is not in use');
  writeFileSync(join(old.dir, 'fx.env'), 'A=1');
  const fx = fixture({}, { envFile: 'fx.env', env: { NOTES: '${dataDir}/notes' } });
  writeFileSync(join(old.dir, 'other.json'), JSON.stringify({ dataDir: 'data', mcpServers: { fx } }));
  old.env.GATEHOUSE_CONFIG = 'other.json';

  const { file, stdout, stderr } = await backUp(old);
  expect(stdout).toContain('the database and the config');
  expect(stderr).toMatch(/no key.*GATEHOUSE_SECRET.*\n.*fx\.env is not in the backup.*\n.*server "fx" keeps/);
  expect(readFileSync(file).includes(SECRET)).toBe(false);

  const fresh = setupFolder({ env: { GATEHOUSE_DATA_DIR: '' } });
  expect((await fresh.run('restore', file)).stderr).toContain('Set GATEHOUSE_SECRET');
  expect(readdirSync(fresh.dataDir).sort()).toStrictEqual(['gatehouse.db', 'serve.lock']);
});

test('backup destroys nothing but an earlier backup, once the new one is whole', async () => {
  const folder = setupFolder({ config: {} });
  expect((await folder.run('backup', 'copy')).stderr).toMatch(/no database.*--data-dir/);
  await createDatabase(folder);
  mkdirSync(join(folder.dir, 'copies'));
  writeFileSync(join(folder.dir, 'copies/daily'), '');
  expect((await folder.run('backup', 'copies/daily')).code).toBe(0);
  writeFileSync(join(folder.dataDir, 'gatehouse.db'), 'not a database'.repeat(100));
  const before = readTree(folder.dir);

  expect((await folder.run('backup', 'gatehouse.json')).stderr).toContain('is not a backup');
  expect((await folder.run('backup', 'copies/daily')).stderr).toContain('gatehouse.db is damaged');
  expect(readTree(folder.dir)).toStrictEqual(before);

  expect((await folder.run('restore', 'copies/daily')).code).toBe(0);
  await expect(createDatabase(folder)).resolves.toBeUndefined();
});
