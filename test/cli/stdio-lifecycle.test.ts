import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  fixture,
  isAlive,
  MAIN,
  setupClockedGateway,
  setupFolder,
  setupGateway,
} from '../harness/gateway.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { startStdio } from './stdio-setup.js';

const config = { mcpServers: { fx: fixture() } };
const serverPID = async (client) => JSON.parse(await client.callText('fx_about')).pid;

test('it has a listed grant with the rules given, which a revocation ends', async () => {
  const gateway = await setupGateway({ config: { ...config, limits: { agentTokensPerUser: 1 } } });
  const stdio = startStdio(gateway, { args: ['--allow', 'fx:read', 'fx/hold'] });
  expect(await stdio.listNames()).toEqual(['fx_echo', 'fx_hold']);
  const held = stdio.call('fx_hold', { key: 'a' });
  await gateway.createToken(['*'], 'stdio');

  const [grant] = await gateway.list('grants');
  await gateway.run('grants', 'revoke', grant.id);

  expect(grant).toMatchObject({ kind: 'local', name: 'stdio', rules: ['fx:read', 'fx/hold'], active: true });
  expect((await held).error.message).toContain('revoked');
  expect(await stdio.exited).toBe(1);
  await expect.poll(() => stdio.stderr()).toContain(`grant ${grant.id} was revoked`);
});

test('neither a grant nor a secret is left behind, even by kill -9', async () => {
  const folder = setupFolder({ config });
  const [killed, other] = [startStdio(folder), startStdio(folder)];
  await Promise.all([killed.listNames(), other.listNames()]);
  killed.child.kill('SIGKILL');
  await killed.exited;

  expect(await folder.list('grants')).toHaveLength(1);
  expect(readFileSync(join(folder.dataDir, 'gatehouse.db-wal'), 'latin1')).not.toContain('gth_local_');
  other.child.stdin.end();
  expect(await other.exited).toBe(0);
  expect(readdirSync(join(folder.dataDir, 'stdio'))).toEqual([]);
});

test("a run's ask rules and call limit hold for the next run, until they are lifted", async () => {
  const folder = setupFolder({ config });
  const edit = async (...options) => {
    const [{ id }] = await folder.list('grants');
    return (await folder.run('grants', 'edit', id, ...options)).stderr;
  };
  const first = startStdio(folder);
  await first.listNames();
  await edit('--ask', 'fx/write', '--calls-per-minute', '30');
  first.child.kill('SIGKILL');
  await first.exited;

  const second = startStdio(folder);
  expect(await second.callText('fx_write')).toMatch(/^approval_required:/);
  expect(await folder.list('grants')).toMatchObject([{ ask: ['fx/write'], callsPerMinute: 30 }]);
  expect(await edit('--no-ask', '--allow', 'fx/echo')).toContain('these rules last for this run');
  second.child.stdin.end();
  await second.exited;

  expect(await startStdio(folder).callText('fx_write')).toBe('written');
  expect(await folder.list('grants')).toMatchObject([{ ask: [], callsPerMinute: 30 }]);
});

test('it runs the servers itself only while no gateway does', async () => {
  const args = ['--public-url', 'https://mcp.example.com', '--host', '0.0.0.0'];
  const gateway = await setupGateway({ config, args });
  const remote = () => createClient(gateway, token);
  const token = await gateway.createToken();
  const stdio = startStdio(gateway);
  await stdio.request('initialize', { protocolVersion: '2025-11-25', capabilities: {} });
  expect(await serverPID(stdio)).toBe(await serverPID(remote()));

  await gateway.stop();
  const { stdout: recorded } = await gateway.run('status', '--json');
  gateway.writeConfig({ mcpServers: { ...config.mcpServers, more: fixture({ record: 'more' }) } });
  const own = await serverPID(stdio);
  expect(await stdio.callText('more_write')).toBe('written');
  expect((await gateway.run('status', '--json')).stdout).toBe(recorded);

  await gateway.start();
  await expect.poll(() => isAlive(own)).toBe(false);
  expect(await serverPID(stdio)).toBe(await serverPID(remote()));
});

test('a private gateway serves nothing but MCP for its own grant', async () => {
  const gateway = await setupClockedGateway({ config: {}, options: { grantID: 'another' } });

  expect(await statusOf(gateway, await gateway.createToken())).toBe(401);
  expect((await fetch(`${gateway.origin}/.well-known/oauth-authorization-server`)).status).toBe(404);
});

test.each(['end', 'SIGTERM'])('no server outlives %s, not even a stubborn one', async (how) => {
  const stdio = startStdio(setupFolder({ config: { mcpServers: { fx: fixture({ stubborn: true }) } } }));
  const pids = [await serverPID(stdio), Number(await stdio.callText('fx_spawn'))];

  if (how === 'end') stdio.child.stdin.end();
  else stdio.child.kill(how);

  expect(await stdio.exited).toBe(0);
  await expect.poll(() => pids.filter(isAlive)).toEqual([]);
});

test('a config that lists this very command does not start it again', async () => {
  const gatehouse = { command: process.execPath, args: [MAIN, 'stdio'], sandbox: false };
  const stdio = startStdio(
    setupFolder({ config: { mcpServers: { fx: fixture({ tools: ['echo'] }), gatehouse } } }),
  );

  expect(await stdio.listNames()).toEqual(['fx_echo']);
  await expect.poll(stdio.stderr).toContain('a gateway cannot be one of its own servers');
});

test('it says on stderr why it cannot start', async () => {
  const stdio = startStdio(setupFolder());

  expect(await stdio.exited).toBe(2);
  await expect.poll(() => stdio.stderr()).toContain('give --config an absolute path');
  expect(stdio.messages).toEqual([]);
});
