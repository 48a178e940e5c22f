import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  createFolder,
  FIXTURE,
  fixture,
  isAlive,
  setupClockedGateway,
  setupGateway,
} from '../../harness/gateway.js';
import { createClient } from '../../harness/mcp.js';

async function setup(mcpServers, { start = setupGateway, env = {}, limits = {} } = {}) {
  const gateway = await start({ config: { mcpServers, limits }, env });
  return { gateway, client: createClient(gateway, await gateway.createToken()) };
}

const about = async (client, server = 'fx') => JSON.parse(await client.callText(`${server}_about`));

test('a child inherits only the allow-listed variables and its own', async () => {
  const login = { USER: 'ada', LOGNAME: 'ada', SHELL: '/bin/sh', TERM: 'dumb' };
  const env = {
    ...login,
    GATEHOUSE_SECRET: 's'.repeat(32),
    OTHER_KEY: 'private',
    DOCKER_HOST: 'unix:///none',
    LC_ALL: 'C',
    https_proxy: 'http://proxy.example',
  };
  const { gateway, client } = await setup({ fx: fixture({}, { env: { OWN: 'mine' } }) }, { env });
  const { PATH, HOME } = gateway.env;
  expect((await about(client)).env).toStrictEqual({
    PATH,
    HOME,
    ...login,
    LC_ALL: 'C',
    https_proxy: env.https_proxy,
    OWN: 'mine',
  });
});

test('a docker command also inherits the variables that find its daemon', async () => {
  const command = join(createFolder(), 'docker');
  symlinkSync(process.execPath, command);
  const daemon = { DOCKER_HOST: 'unix:///none', DOCKER_CONTEXT: 'colima' };
  const env = { ...daemon, DOCKER_PASSWORD: 'private' };
  const { client } = await setup({ fx: fixture({}, { command }) }, { env, start: setupClockedGateway });
  const inherited = Object.entries((await about(client)).env).filter(([name]) => name.startsWith('DOCKER_'));
  expect(Object.fromEntries(inherited)).toStrictEqual(daemon);
});

test('a legacy server that ignores the era probe, or dies of it, is served all the same', async () => {
  const { gateway, client } = await setup({
    silent: fixture({ record: 'silent', onProbe: 'ignore', tools: ['echo'] }),
    fragile: fixture({ record: 'fragile', onProbe: 'exit', tools: ['echo'] }),
  });
  expect(await client.listNames()).toStrictEqual(['silent_echo', 'fragile_echo']);
  for (const record of ['silent', 'fragile']) {
    expect(gateway.received(undefined, record).map(({ method }) => method)).toStrictEqual([
      'server/discover',
      'initialize',
      'notifications/initialized',
      'tools/list',
    ]);
  }
});

test('a modern server that answers the probe late is still taken for modern', async () => {
  const { gateway, client } = await setup(
    { fx: fixture({ era: 'modern', waitFor: 'go' }, { sandbox: false }) },
    { start: setupClockedGateway },
  );
  gateway.clock.advance(3000);
  writeFileSync(join(gateway.dir, 'go'), '');
  expect(await client.callText('fx_echo', { text: 'late' })).toBe('late');
  expect(gateway.received('initialize')).toHaveLength(1);
});

test('a server without the tools capability is never asked for tools', async () => {
  const { gateway, client } = await setup({ fx: fixture({ capabilities: {} }) });
  expect(await client.listNames()).toStrictEqual([]);
  expect(gateway.received('tools/list')).toStrictEqual([]);
});

test("a crash costs only that server's calls in flight", async () => {
  const { gateway, client } = await setup({ fx: fixture(), other: fixture({ record: 'other' }) });
  const orphan = Number(await client.callText('fx_spawn'));
  const bystander = await client.start('tools/call', { name: 'other_hold', arguments: { key: 'safe' } });

  const { result } = await client.call('fx_crash');

  expect(result).toMatchObject({
    isError: true,
    content: [{ text: expect.stringMatching(/^unavailable: .*may or may not have run/) }],
  });
  expect(await client.callText('fx_echo', { text: 'back' })).toBe('back');
  expect(gateway.received('tools/call').map(({ params }) => params.name)).toStrictEqual([
    'spawn',
    'crash',
    'echo',
  ]);
  await expect
    .poll(() => gateway.stderr)
    .toMatch(/server "fx" stopped: it exited with code 7.*out of biscuits/);
  await client.call('other_release', { key: 'safe' });
  expect((await bystander.done).result.content[0].text).toBe('safe');
  await expect.poll(() => isAlive(orphan)).toBe(false);
});

test('only a call that reports no progress times out', async () => {
  const { gateway, client } = await setup(
    { fx: fixture({}, { timeoutMs: 60_000 }) },
    { start: setupClockedGateway },
  );
  const hold = (key) =>
    client.start('tools/call', { name: 'fx_hold', arguments: { key }, _meta: { progressToken: 1 } });
  const { pid } = await about(client);
  const [silent, busy] = [await hold('silent'), await hold('busy')];

  gateway.clock.advance(40_000);
  await client.call('fx_nudge', { key: 'busy' });
  gateway.clock.advance(40_000);

  expect((await silent.done).result).toMatchObject({
    isError: true,
    content: [{ text: expect.stringMatching(/^timeout: .*timeoutMs/) }],
  });
  await client.call('fx_release', { key: 'busy' });
  expect((await busy.done).result.content[0].text).toBe('busy');
  expect(gateway.received('notifications/cancelled')).toHaveLength(1);
  gateway.clock.advance(120_000);
  expect((await about(client)).pid).toBe(pid);
});

test('a frozen child is replaced without delaying other servers', async () => {
  const servers = { fx: fixture({}, { timeoutMs: 60_000 }), other: fixture({ record: 'other' }) };
  const { gateway, client } = await setup(servers, { start: setupClockedGateway });
  const { pid } = await about(client);
  const frozen = await client.start('tools/call', { name: 'fx_freeze' });
  expect(await client.callText('other_write')).toBe('written');

  gateway.clock.advance(60_000);
  expect((await frozen.done).result.content[0].text).toMatch(/^timeout:/);
  gateway.clock.advance(60_000);

  await expect.poll(() => gateway.received('initialize')).toHaveLength(2);
  expect(isAlive(pid)).toBe(false);
  expect(await client.callText('fx_write')).toBe('written');
  await expect.poll(() => gateway.stderr).toContain('server "fx" has stopped answering');
});

test('nothing that a child writes harms the gateway or its log', async () => {
  const { gateway, client } = await setup({ fx: fixture({}, { env: { API_KEY: 'hunter2-hunter2' } }) });
  const { pid } = await about(client);
  for (const stdout of [
    'Listening with hunter2-hunter2 \u001b[31m\n\n',
    'null\n[]\n{}\n{"id":{}}\n{"jsonrpc":"2.0","id":999999,"result":{}}\n',
    '{"jsonrpc":"2.0","id":ID,"method":"no/such"}\n{"method":"notifications/progress","params":7}\n',
    `${'{"a":'.repeat(100_000)}\n`,
  ]) {
    expect(await client.callText('fx_scribble', { stdout })).toBe('done');
  }
  expect(
    await client.callText('fx_scribble', {
      stdout: 'noise\n',
      stderr: 'POST /forged 200 1ms\n',
      times: 20_000,
    }),
  ).toBe('done');

  for (const answer of [
    '"result":{"content":[}',
    '"result":7',
    '"error":"text"',
    '"result":{"resultType":"task"}',
  ]) {
    const stdout = `{"jsonrpc":"2.0","id":ID,${answer}}\n`;
    expect(await client.callText('fx_scribble', { stdout, thenAnswer: false })).toMatch(/^bad_reply: /);
  }
  expect((await about(client)).pid).toBe(pid);
  await expect
    .poll(() => gateway.stderr)
    .toContain('server "fx" wrote a line that is not MCP: Listening with [secret:API_KEY] [31m');
  expect(gateway.stderr).not.toMatch(/^POST \/forged|hunter2/m);
  expect(gateway.stderr.split('\n').length).toBeLessThan(400);
});

test('an oversized answer fails only its own call', async () => {
  const { client } = await setup({ fx: fixture() }, { limits: { upstreamMessageBytes: 100_000 } });
  const held = await client.start('tools/call', { name: 'fx_hold', arguments: { key: 'safe' } });

  expect(await client.callText('fx_big', { bytes: 3_000_000 })).toMatch(
    /^too_large: .*limits.upstreamMessageBytes/,
  );
  expect(await client.callText('fx_big', { bytes: 99_000 })).toHaveLength(99_000);
  await client.call('fx_release', { key: 'safe' });
  expect((await held.done).result.content[0].text).toBe('safe');
});

test('each broken server fails alone, with its cause printed', async () => {
  const { gateway, client } = await setup({
    good: fixture({ tools: ['echo'] }),
    missing: { command: 'no-such-command-anywhere' },
    unrunnable: { command: FIXTURE },
    nowhere: fixture({}, { cwd: '/no/such/folder' }),
    inFile: fixture({}, { cwd: FIXTURE }),
    dying: fixture({ failIf: FIXTURE }, { env: { API_KEY: 'hunter2-hunter2' } }),
    mute: fixture({ waitFor: 'never' }, { startupTimeoutMs: 300 }),
    unset: fixture({}, { env: { KEY: '${NOT_SET}' } }),
  });
  await gateway.settled();

  expect(await client.listNames()).toStrictEqual(['good_echo']);
  for (const line of [
    /1 of 8 servers ready, 1 tool$/m,
    /"inFile" is not ready: .* is a file/,
    /"missing" is not ready: the command "no-such-command-anywhere" was not found. Install it/,
    /"unrunnable" is not ready: .*chmod/,
    /"nowhere" is not ready: .*\/no\/such\/folder does not exist/,
    /"dying" is not ready: it exited with code 3.*cannot open the database with key \[secret:API_KEY\]/,
    /"mute" is not ready: .*startupTimeoutMs/,
    /"unset" is not ready: .*NOT_SET/,
  ]) {
    await expect.poll(() => gateway.stdout).toMatch(line);
  }
  expect(gateway.stdout + gateway.stderr).not.toMatch(/hunter2|\n\s+at /);
});

test('a dozen children draw no warning from Node', async () => {
  const silent = { command: 'sh', args: ['-c', 'cat >/dev/null'] };
  const mcpServers = Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`s${index}`, silent]));
  const gateway = await setupGateway({ config: { mcpServers } });
  await gateway.stop();
  expect(gateway.stderr).not.toContain('Warning');
});
