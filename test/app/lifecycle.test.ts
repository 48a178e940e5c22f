import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import SQLite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { ACCEPT, askTool, FORM, setupFull, textOf } from '../harness/full.js';
import { FIXTURE, fixture, isAlive, setupFolder, setupGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient } from '../harness/mcp.js';

const EMPTY = { mcpServers: {} };

function expectRefusal({ code, stderr }, exitCode, message) {
  expect([code, stderr]).toStrictEqual([exitCode, expect.stringMatching(message)]);
  expect(stderr).not.toMatch(/\n\s+at /);
}

test('start-up prints how to connect and where its private files are', async () => {
  const gateway = await setupGateway();
  await gateway.settled();

  await expect
    .poll(() => gateway.stdout)
    .toContain(`gatehouse: serving ${gateway.url}, listening on http://127.0.0.1:${gateway.port}\n`);
  await expect.poll(() => gateway.stdout).toContain(gateway.dataDir);
  await expect
    .poll(() => gateway.stdout)
    .toContain(`claude mcp add --transport http gatehouse ${gateway.url}\n`);
  const modes = ['.', 'gatehouse.db', 'gatehouse.db-wal', 'secret.key'].map(
    (file) => statSync(join(gateway.dataDir, file)).mode & 0o777,
  );
  expect(modes).toStrictEqual([0o700, 0o600, 0o600, 0o600]);
});

test('a command after -- is served unprefixed, with its own flags left to it', async () => {
  const gateway = await setupGateway({
    config: null,
    args: ['--', process.execPath, FIXTURE, '{"tools":["echo","write"]}', '--port', 'x'],
  });
  const client = createClient(gateway, await gateway.createToken(['default:read']));
  expect(await client.listNames()).toStrictEqual(['echo']);
});

test('a server whose argument holds the config or the data folder draws a warning', async () => {
  const exposing = fixture();
  const gateway = await setupGateway({
    config: { mcpServers: { fx: { ...exposing, args: [...exposing.args, '${HOME}'] } } },
  });
  await expect.poll(() => gateway.stderr).toMatch(/warning: .*"fx"/);
});

test('SIGTERM stops everything once the calls in flight have finished', async () => {
  const gateway = await setupGateway({
    config: { mcpServers: { fx: fixture(), stubborn: fixture({ stubborn: true }) } },
  });
  const client = createClient(gateway, await gateway.createToken());
  const pids = [];
  for (const server of ['fx', 'stubborn']) {
    pids.push(
      JSON.parse(await client.callText(`${server}_about`)).pid,
      Number(await client.callText(`${server}_spawn`)),
    );
  }
  const path = join(gateway.dir, 'finish');
  const call = await client.start('tools/call', { name: 'fx_holdUntilFile', arguments: { path } });
  const stream = await client.listen();
  expect(pids.filter(isAlive)).toHaveLength(4);

  const exited = gateway.stop('SIGTERM');
  expect((await stream.done).aborted).toBeUndefined();
  writeFileSync(path, '');

  expect((await call.done).result.content[0].text).toBe('finished');
  expect(await exited).toBe(0);
  await expect.poll(() => pids.filter(isAlive)).toStrictEqual([]);
});

test('a taken port and a held data folder are each named, with the fix', async () => {
  const gateway = await setupGateway({ config: EMPTY });
  const other = setupFolder({ config: EMPTY });
  expectRefusal(
    await other.run('serve', '--port', String(gateway.port)),
    1,
    /port \d+ is already in use.*--port/,
  );
  expectRefusal(
    await gateway.run('serve', '--port', '0'),
    1,
    /already running on the data folder.*--data-dir/,
  );
});

test('a missing or broken config and an unwritable data folder are each named, with the fix', async () => {
  const folder = setupFolder();
  expectRefusal(await folder.run('serve'), 2, /no config at .*gatehouse.json.*serve -- COMMAND/);
  expectRefusal(await folder.run('serve', '--'), 2, /give a command/);
  writeFileSync(join(folder.dir, 'gatehouse.json'), '{\n  "mcpServers": {');
  expectRefusal(await folder.run('serve'), 2, /gatehouse.json:2:/);
  folder.writeConfig(EMPTY);
  expectRefusal(await folder.run('serve', '--port', 'x'), 2, /--port/);
  for (const command of [['serve', '--port', '0'], ['status']]) {
    expectRefusal(
      await folder.run(...command, '--data-dir', 'gatehouse.json/data'),
      1,
      /cannot write to the data folder.*--data-dir/,
    );
  }
  expectRefusal(
    await folder.run('status', '--data-dir', '/proc/no/data'),
    1,
    /cannot write to the data folder/,
  );
});

test('a database from a newer release, or a damaged one, is refused untouched', async () => {
  const folder = setupFolder({ config: EMPTY });
  await folder.run('status');
  const path = join(folder.dataDir, 'gatehouse.db');
  const database = new SQLite(path);
  database.pragma('user_version = 999');
  database.close();

  for (const message of [/newer release.*Upgrade/, /is damaged.*backup/]) {
    const before = readFileSync(path);
    expectRefusal(await folder.run('serve', '--port', '0'), 1, message);
    expect(readFileSync(path).equals(before)).toBe(true);
    writeFileSync(path, 'not a database'.repeat(100));
  }
});

test('a changed secret is refused until --new-secret is given', async () => {
  const gateway = await setupGateway({ env: { GATEHOUSE_SECRET: 'a'.repeat(32) } });
  const client = createClient(gateway, await gateway.createToken());
  await gateway.stop();
  gateway.env.GATEHOUSE_SECRET = undefined;

  expectRefusal(
    await gateway.run('serve', '--port', '0'),
    1,
    /different secret. Set GATEHOUSE_SECRET.*--new-secret/,
  );
  await gateway.start(['--new-secret']);
  expect(await client.callText('fx_write')).toBe('written');
});

test('a stopping gateway takes only what its calls in flight need', async () => {
  const { gateway, connect } = await setupFull('stdio legacy');
  const client = await connect('legacy');
  const call = await client.start('tools/call', askTool(FORM));
  await expect.poll(call.methods).toStrictEqual([FORM.method]);

  const exited = gateway.stop('SIGTERM');
  await expect.poll(async () => (await send(gateway, '/readyz')).status).toBe(503);
  expect((await client.call('full_echo')).status).toBe(503);
  await client.send({ jsonrpc: '2.0', id: call.messages[0].id, result: ACCEPT });

  expect(textOf(await call.done)).toContain('Ada');
  expect(await exited).toBe(0);
});
