import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { setupFolder } from '../harness/gateway.js';

const readServers = (...path: string[]) => JSON.parse(readFileSync(join(...path), 'utf8')).mcpServers;

test('two runs of servers add at once both reach a new config', async () => {
  const { run, dir } = setupFolder();

  const [local, remote] = await Promise.all([
    run('servers', 'add', 'local', '--env', 'A=b=c', '--env', 'B=', '--', 'node', 'serve', '--port', '1'),
    run('servers', 'add', '--header', 'Authorization: Bearer ${KEY}', 'remote', 'https://example.com/mcp'),
  ]);

  expect(local).toMatchObject({ code: 0, stderr: '' });
  expect(remote).toMatchObject({ code: 0, stderr: expect.stringContaining('needs the variable KEY') });
  expect(readServers(dir, '.config/gatehouse/gatehouse.json')).toStrictEqual({
    local: { command: 'node', args: ['serve', '--port', '1'], env: { A: 'b=c', B: '' } },
    remote: { url: 'https://example.com/mcp', headers: { Authorization: 'Bearer ${KEY}' } },
  });
});

test('a relative path still leads to the same place from a config in another folder', async () => {
  const { run, dir } = setupFolder();

  await run('--config', 'etc/new.json', 'servers', 'add', 'a', '--', 'node', './server.js');

  expect(readServers(dir, 'etc/new.json').a).toStrictEqual({
    command: 'node',
    args: ['./server.js'],
    cwd: dir,
  });
});

test.each([
  [['new'], 2, 'give either a URL or'],
  [['new', 'npx'], 2, 'put "--" before a command'],
  [['new', 'ftp://example.com'], 2, 'must be a URL that starts with https://'],
  [['new', '--env', 'hunter2', '--', 'x'], 2, '--env takes NAME=value'],
  [['*', '--', 'x'], 2, 'a rule could not name this server'],
  [['old', '--', 'x'], 1, 'already has a server "old"'],
])('servers add refuses %j without changing anything', async (args, code, message) => {
  const mcpServers = { old: { command: 'old' } };
  const { run, dir } = setupFolder({ config: { mcpServers } });

  expect(await run('servers', 'add', ...args)).toMatchObject({
    code,
    stderr: expect.stringContaining(message),
  });
  expect(readServers(dir, 'gatehouse.json')).toStrictEqual(mcpServers);
  expect(existsSync(join(dir, 'gatehouse.json.lock'))).toBe(false);
});

test('servers remove takes the entry and its rules, even after it was deleted by hand', async () => {
  const mcpServers = { a: { command: 'x' }, ab: { command: 'x' }, c: { command: 'x' } };
  const { run, dir, list, createToken } = setupFolder({ config: { mcpServers } });
  await createToken(['a:read', 'a/get_*', 'ab:all', 'c:all']);

  expect(await run('servers', 'remove', 'a')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('from 1 grant'),
  });
  expect(Object.keys(readServers(dir, 'gatehouse.json'))).toStrictEqual(['ab', 'c']);
  writeFileSync(join(dir, 'gatehouse.json'), '{}');
  expect(await run('servers', 'remove', 'c')).toMatchObject({ code: 0 });

  expect(await list('grants')).toMatchObject([{ rules: ['ab:all'] }]);
  expect(await run('servers', 'remove', 'a')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('has no server "a"'),
  });
});

test('servers remove clears up after a deleted server that only a ceiling names', async () => {
  const { run, dir } = setupFolder({ config: { mcpServers: { a: { command: 'x' } } } });
  await run('groups', 'set-ceiling', 'everyone', 'a:read');
  writeFileSync(join(dir, 'gatehouse.json'), '{}');

  expect(await run('servers', 'remove', 'a')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('from 1 ceiling'),
  });
});

test('check warns of no server only until there is a tunnel', async () => {
  const { run } = setupFolder({ config: { mcpServers: {} } });
  expect((await run('check')).stderr).toContain('no server is configured');
  await run('tunnels', 'create', 'notes');
  expect(await run('check')).toMatchObject({ code: 0, stderr: '' });
});
