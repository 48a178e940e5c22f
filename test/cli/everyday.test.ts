import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import * as grants from '../../src/cli/commands/grants.js';
import * as servers from '../../src/cli/commands/servers.js';
import { importServers } from '../../src/cli/commands/servers-import.js';
import * as tokens from '../../src/cli/commands/tokens.js';
import { createProgram } from '../../src/cli/program.js';
import { listUserFiles } from '../../src/config/clients/files.js';
import * as tunnels from '../../src/features/tunnel/commands.js';
import {
  fixture,
  MAIN,
  setupClockedGateway,
  setupFolder,
  setupInProcessGateway,
} from '../harness/gateway.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { select } from '../harness/store.js';
import { runTask } from '../tunnel/credentials-setup.js';

const readConfig = ({ dir }) => readFileSync(join(dir, 'gatehouse.json'), 'utf8');
const listed = async (gateway, task, subject?) =>
  JSON.parse((await runTask(gateway, task, subject, { json: true })).stdout);

test('tools and call work without a gateway, and the call is audited', async () => {
  const folder = setupFolder({
    config: { mcpServers: { fx: fixture({ tools: ['echo'] }), other: fixture() } },
  });
  expect(JSON.parse((await folder.run('tools', 'fx', '--json')).stdout)).toMatchObject([{ name: 'fx_echo' }]);
  const called = await folder.run('call', 'fx_echo', '--args', '{\n"text":"one\\ntwo"}');
  expect([called.code, called.stdout]).toStrictEqual([0, 'one\ntwo\n']);
  expect((await folder.run('audit')).stdout).toMatch(/command line.*echo/);
});

test('call obeys the policy, and waits for an approval', async () => {
  const policy = [{ tool: 'echo', then: 'deny' }];
  const gateway = await setupInProcessGateway({
    config: { mcpServers: { fx: fixture({}, { policy, ask: ['write'] }) } },
  });
  expect(await gateway.run('call', 'fx_echo')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('denied:'),
  });

  const held = gateway.run('call', 'fx_write');
  await expect.poll(() => gateway.list('asks')).toHaveLength(1);
  expect(gateway.received('tools/call')).toStrictEqual([]);
  await gateway.run('asks', 'approve', (await gateway.list('asks'))[0].id);
  expect(await held).toMatchObject({ code: 0, stdout: 'written\n' });
  expect(gateway.received('tools/call')).toHaveLength(1);
});

test('servers logs and restart reach the running gateway', async () => {
  const gateway = await setupInProcessGateway({
    config: { mcpServers: { fx: fixture({}, { env: { API_KEY: 'hunter2-hunter2' } }) } },
  });
  const client = createClient(gateway, await gateway.createToken());
  await client.call('fx_scribble', { stderr: 'key hunter2-hunter2 refused\n' });
  await expect.poll(() => gateway.stderr).toContain('refused');
  expect((await gateway.run('servers', 'logs', 'fx')).stdout).toMatch(/^key (?!hunter)\S+ refused\n$/);

  const { pid } = JSON.parse(await client.callText('fx_about'));
  expect((await gateway.run('servers', 'restart', 'fx')).stdout).toContain('Restarted "fx".');
  expect(JSON.parse(await client.callText('fx_about')).pid).not.toStrictEqual(pid);
  expect((await gateway.run('servers', 'restart', 'xf')).stderr).toContain('does not run a server "xf"');
});

test('servers restart waits for a server that has just been enabled', async () => {
  const gateway = await setupClockedGateway({
    config: { mcpServers: { fx: fixture({}, { disabled: true }) } },
  });
  await runTask(gateway, servers.enable, 'fx');
  const restarted = runTask(gateway, servers.restart, 'fx').catch((error) => ({ stdout: error.message }));
  await expect
    .poll(() => JSON.stringify(select(gateway, 'select * from events')))
    .toContain('server-replied');
  await expect.poll(() => gateway.stdout).toContain('what this save may loosen');
  gateway.clock.advance(5000);

  expect((await restarted).stdout).toContain('Restarted "fx".');
});

test('servers restart does not take a server that is still starting for one that failed', async () => {
  const gateway = await setupInProcessGateway({
    config: { mcpServers: { fx: fixture({ waitFor: 'never' }) } },
  });
  expect((await runTask(gateway, servers.restart, 'fx')).stdout).toBe(
    'Restarted "fx". It is still starting.',
  );
});

test("servers rename follows into the rules of this gateway's stdio clients", async () => {
  const folder = setupFolder({ config: { mcpServers: { fx: fixture(), fx2: fixture() } } });
  const [desktop] = listUserFiles(folder.env, process.platform);
  const entry = (config, ...rules) => ({
    command: 'gatehouse',
    args: ['stdio', '--config', config, '--allow', ...rules],
  });
  const own = join(folder.dir, 'gatehouse.json');
  const other = entry('/other.json', 'fx:all');
  mkdirSync(dirname(desktop), { recursive: true });
  writeFileSync(
    desktop,
    JSON.stringify({ mcpServers: { own: entry(own, 'fx2:all', 'fx:read', 'fx/write'), other } }),
  );

  expect((await folder.run('servers', 'rename', 'fx', 'notes')).stdout).toContain(desktop);

  expect(JSON.parse(readFileSync(desktop, 'utf8')).mcpServers).toStrictEqual({
    own: entry(own, 'fx2:all', 'notes:read', 'notes/write'),
    other,
  });
});

test("neither a tunnel nor an imported server can take a profile's name", async () => {
  const folder = setupFolder({ config: { profiles: { work: { allow: ['*'] } } } });
  const file = join(folder.dir, 'theirs.json');
  writeFileSync(file, JSON.stringify({ mcpServers: { work: { command: 'a' }, notes: { command: 'b' } } }));

  await expect(runTask(folder, tunnels.create, 'work')).rejects.toThrow('there is a profile "work"');
  expect(await listed(folder, importServers, file)).toMatchObject([
    { name: 'work', file, imported: false, summary: expect.stringContaining('a profile has the name') },
    { name: 'notes', servedAs: 'notes', imported: true },
  ]);
  expect(Object.keys(JSON.parse(readConfig(folder)).mcpServers)).toStrictEqual(['notes']);
});

test('every command that creates or lists has --json', () => {
  const runs = /^(setup|serve|stdio|connect|forward|completion|servers auth|restore|migrate-store)$/;
  const changes =
    / (remove|revoke|end|uninstall|edit|rename|enable|disable|restart|refresh|accept|approve|deny|unlink|set-\w+)$/;
  const listLacking = (parent, path = '') =>
    parent.commands.flatMap((command) => {
      const name = path + command.name();
      if (command.commands.length > 0) return listLacking(command, `${name} `);
      return command.options.some(({ long }) => long === '--json') ? [] : name;
    });
  const lacking = listLacking(createProgram(() => async () => {}));
  expect(lacking.filter((name) => !runs.test(name) && !changes.test(name))).toStrictEqual([]);
});

test('a disabled server keeps its entry, and is as before once enabled', async () => {
  const folder = setupFolder();
  const text = '{\n  "mcpServers": {\n    // Mine.\n    "fx": {\n      "command": "node"\n    }\n  }\n}\n';
  writeFileSync(join(folder.dir, 'gatehouse.json'), text);
  await runTask(folder, servers.disable, 'fx');
  expect(await listed(folder, servers.list)).toMatchObject([{ id: 'fx', state: 'disabled' }]);
  await runTask(folder, servers.enable, 'fx');
  expect(await listed(folder, servers.list)).toMatchObject([{ id: 'fx', type: 'stdio', state: 'stopped' }]);
  expect(readConfig(folder)).toBe(text);
});

test("servers add --replace keeps a server's restrictions and grants, and its keys stay with their host", async () => {
  const fx = { command: 'old', args: ['v1'], env: { MODE: 'a' }, hide: ['wipe'] };
  const remote = { url: 'https://one.test/mcp', headers: { authorization: 'Bearer abcdef' } };
  const folder = setupFolder({ config: { mcpServers: { fx, remote } } });
  await folder.createToken(['fx:read']);
  expect((await folder.run('servers', 'add', 'fx', '--replace', '--env', 'LEVEL=2', '--', 'new')).code).toBe(
    0,
  );
  const moved = await folder.run('servers', 'add', 'remote', 'https://two.test/mcp', '--replace');
  expect(moved.stderr).toContain('on the same origin');

  expect(JSON.parse(readConfig(folder)).mcpServers).toStrictEqual({
    fx: { command: 'new', env: { MODE: 'a', LEVEL: '2' }, hide: ['wipe'] },
    remote,
  });
  expect(await listed(folder, grants.list)).toMatchObject([{ rules: ['fx:read'] }]);
});

test('a rotated token ends at once, and its successor has the same grant', async () => {
  const gateway = await setupInProcessGateway();
  const old = await gateway.createToken(['fx:read'], 'ci');
  const [{ id }] = await listed(gateway, tokens.list);
  expect(await statusOf(gateway, old)).toBe(200);
  const { token } = await listed(gateway, tokens.rotate, 'ci');

  expect([await statusOf(gateway, old), await statusOf(gateway, token)]).toStrictEqual([401, 200]);
  expect(await listed(gateway, tokens.list)).toMatchObject([{ id, name: 'ci', rules: ['fx:read'] }]);
});

test('grants edit adds and removes rules, and refuses to remove one that is not there', async () => {
  const folder = setupFolder({ config: { mcpServers: { fx: fixture() } } });
  await folder.createToken(['fx:read', 'fx/write']);
  const [{ id }] = await listed(folder, grants.list);
  await runTask(folder, grants.edit, id, { add: ['fx/big', 'fx:read'], remove: ['fx/write'] });
  await expect(runTask(folder, grants.edit, id, { add: ['*'], remove: ['fx/echo'] })).rejects.toThrow(
    'has no rule',
  );
  expect(await listed(folder, grants.list)).toMatchObject([{ rules: ['fx:read', 'fx/big'] }]);
});

test('doctor leaves no grant in the audit trail', async () => {
  const gateway = await setupInProcessGateway({ config: {} });
  expect((await gateway.run('doctor')).stdout).toContain("an event stream's first bytes arrived");
  expect((await gateway.run('audit', '--json')).stdout).not.toContain('doctor');
});

test('bash completes commands and options', () => {
  const script = `gatehouse() { "$NODE" "$MAIN" "$@"; }; source <(gatehouse completion bash)
    try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _gatehouse; echo "\${COMPREPLY[*]}"; }
    try gatehouse servers re; try gatehouse tokens create ci --ex`;
  const env = { PATH: process.env.PATH, NODE: process.execPath, MAIN };
  expect(execFileSync('bash', ['--norc', '-c', script], { env, encoding: 'utf8' })).toBe(
    'rename restart remove\n--expires\n',
  );
});
