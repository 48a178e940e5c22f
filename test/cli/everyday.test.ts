import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as grants from '../../src/cli/commands/grants.js';
import * as servers from '../../src/cli/commands/servers.js';
import * as tokens from '../../src/cli/commands/tokens.js';
import { fixture, MAIN, setupFolder, setupInProcessGateway } from '../harness/gateway.js';
import { createClient, statusOf } from '../harness/mcp.js';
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
