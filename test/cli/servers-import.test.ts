import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { listUserFiles } from '../../src/config/clients/files.js';
import { loadConfig } from '../../src/config/loader.js';
import * as samples from '../config/client-samples.js';
import { createFolder, MAIN, setupFolder } from '../harness/gateway.js';

function write(path: string, content: unknown): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}

const readServers = (dir: string) => JSON.parse(readFileSync(join(dir, 'gatehouse.json'), 'utf8')).mcpServers;

test('it safely imports the servers of every program, once', async () => {
  const home = createFolder();
  const { run, dir, env } = setupFolder({
    env: { HOME: home, TOKEN: 'env-secret', GATEHOUSE_CONFIG: 'gatehouse.json' },
  });
  const [desktop = ''] = listUserFiles(env, process.platform);
  const sources = [
    write(desktop, samples.CLAUDE_DESKTOP),
    write(join(home, '.claude.json'), samples.buildClaudeCodeUser('/srv/one', '/srv/two')),
    write(join(home, '.cursor/mcp.json'), samples.CURSOR),
    write(join(home, '.gemini/settings.json'), samples.GEMINI),
    write(join(home, '.codex/config.toml'), samples.CODEX),
    write(join(dir, '.mcp.json'), samples.CLAUDE_CODE_PROJECT),
    write(join(dir, '.vscode/mcp.json'), samples.VS_CODE),
    write(join(dir, '.env'), ''),
  ];
  const readSources = () => sources.map((path) => readFileSync(path, 'utf8'));
  const before = readSources();

  const first = await run('servers', 'import');
  const second = await run('servers', 'import');

  expect(first).toMatchObject({
    code: 0,
    stderr: '',
    stdout: expect.stringContaining('Imported 20 servers'),
  });
  expect(first.stdout).toContain('"db" of /srv/one: imported, renamed to "db-2"');
  expect(first.stdout).toContain('"forge": imported; needs the variable GATEHOUSE_INPUT_FORGE_TOKEN');
  expect(first.stdout).not.toContain('-secret');
  expect(second.stdout.match(/already there/g)).toHaveLength(20);
  expect(readSources()).toStrictEqual(before);
  expect(readFileSync(join(dir, 'gatehouse.json'), 'utf8')).not.toContain('env-secret');
  expect(readServers(dir)).toMatchObject({
    'db-2': { cwd: '/srv/one' },
    python: { args: ['-m', 'tools', '--key=${TOKEN}'], cwd: join(home, 'tools'), excludeTools: ['wipe'] },
    retired: { disabled: true },
    'shell-line': { env: { ROOT: '${workspaceFolder}' } },
  });
  expect(readServers(dir).db).not.toHaveProperty('cwd');
});

test.each([
  ['.mcp.json', samples.CLAUDE_CODE_PROJECT],
  ['.cursor/mcp.json', samples.CURSOR],
  ['.vscode/mcp.json', samples.VS_CODE],
  ['.gemini/settings.json', samples.GEMINI],
  ['.codex/config.toml', samples.CODEX],
])("the servers of another project's %s mean the same once imported", async (name, content) => {
  const project = createFolder();
  const file = write(join(project, name), content);
  write(join(project, '.env'), 'MODE=dev');
  const { run, dir, env } = setupFolder({
    config: {},
    env: { TOKEN: 't0ken', GATEHOUSE_INPUT_FORGE_TOKEN: 'f0rge' },
  });
  const load = (config: string) =>
    loadConfig({ flags: { config }, env, cwd: dir }).servers.map(
      ({ cwdIsExplicit, entryDigest, cause, ...server }) => server,
    );

  await run('servers', 'import', file, '--keep-keys');

  expect(load('gatehouse.json')).toStrictEqual(load(file));
});

test('it skips the servers that this gateway could not serve', async () => {
  const { run, dir } = setupFolder({ config: { publicUrl: 'https://mcp.example.com', port: 9000 } });
  const own = {
    public: { url: 'https://MCP.example.com/mcp/', headers: { Authorization: 'Bearer ${UNSET}' } },
    loopback: { httpUrl: 'http://127.0.0.1:9000', disabled: true },
    bridge: { command: 'npx', args: ['-y', 'mcp-remote', 'http://localhost:9000/mcp'] },
    installed: { command: '/usr/bin/gatehouse', args: ['--config', 'x.json', 'stdio'] },
    line: { command: 'npx -y gatehouse@latest stdio' },
    clone: { command: 'node', args: [MAIN, 'stdio'] },
  };
  const others = {
    port: { url: 'http://localhost:9001/mcp' },
    stdio: { command: 'forge-mcp', args: ['stdio'] },
    socket: { type: 'ws', url: 'wss://example.com' },
    misspelt: { command: 'x', excludedTools: ['wipe'] },
  };

  const { stdout } = await run(
    'servers',
    'import',
    write(join(dir, 'theirs.json'), { mcpServers: { ...own, ...others } }),
  );

  for (const name of Object.keys(own))
    expect(stdout).toContain(`"${name}": skipped: it points back at this gateway`);
  expect(stdout).toContain('"socket": skipped: type: this release does not support ws servers');
  expect(stdout).toContain('"misspelt": skipped: excludedTools: unknown key');
  expect(Object.keys(readServers(dir))).toStrictEqual(['port', 'stdio']);
});

test('it adds no unrestricted copy of a server that has been restricted since', async () => {
  const mcpServers = { a: { command: 'npx', args: ['a'], hide: ['drop_*'] } };
  const { run, dir } = setupFolder({ config: { mcpServers } });
  const file = write(join(dir, 'theirs.json'), {
    servers: { a: { command: 'npx a', includeTools: ['get'] } },
  });

  expect((await run('servers', 'import', file)).stdout).toContain('"a": already there; the restrictions');
  expect(readServers(dir)).toStrictEqual(mcpServers);
});

test('a second import adds no copy of a server that was edited, renamed or changed at its source', async () => {
  const { run, dir } = setupFolder({ config: {} });
  const read = (path) => readFileSync(path, 'utf8');
  const config = join(dir, 'gatehouse.json');
  const servers = { a: { command: 'a@1' }, b: { command: 'b' }, c: { command: 'c@1' } };
  const file = write(join(dir, 'theirs.json'), { mcpServers: servers });
  expect((await run('servers', 'import', file, '--dry-run')).stdout).toContain('Would import 3 servers');
  expect([read(config), existsSync(join(dir, 'data'))]).toStrictEqual(['{}', false]);
  await run('servers', 'import', file);
  const edited = read(config).replace('"a@1"', '"a@2"').replace('"b":', '"renamed":');
  write(config, edited);
  write(file, { mcpServers: { ...servers, c: { command: 'c@2' } } });

  const { stdout } = await run('servers', 'import', file);

  expect(stdout).toContain('"b": already there as "renamed"');
  expect(stdout).toContain('"c": already there as "c", but this entry has changed');
  expect(read(config)).toBe(edited);
});

test('a server of .mcp.json that was declined in Claude Code arrives disabled', async () => {
  const { run, dir } = setupFolder({ config: {} });
  write(join(dir, '.mcp.json'), {
    mcpServers: { a: { command: 'a' }, b: { command: 'b' }, c: { command: 'c' } },
  });
  write(join(dir, '.claude/settings.local.json'), { disabledMcpjsonServers: ['a'] });
  write(join(dir, '.claude.json'), { projects: { [dir]: { disabledMcpjsonServers: ['b'] } } });

  await run('servers', 'import');

  expect(Object.values(readServers(dir)).map(({ disabled }) => disabled)).toStrictEqual([
    true,
    true,
    undefined,
  ]);
});

test('a source that it cannot use fails alone', async () => {
  const { run, dir } = setupFolder();
  write(join(dir, '.cursor/mcp.json'), '{');
  write(join(dir, '.mcp.json'), { mcpServers: { a: { command: 'x' } } });

  expect(await run('servers', 'import')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('"a": imported'),
    stderr: expect.stringContaining('mcp.json:1:2: '),
  });
  expect(await run('servers', 'import', 'gatehouse.json')).toMatchObject({ code: 2 });
});

test.each([
  ['darwin', {}, '/me/Library/Application Support'],
  ['win32', { APPDATA: '/roaming' }, '/roaming'],
  ['linux', {}, '/me/.config'],
])('it knows where settings are kept on %s', (platform, env, folder) => {
  expect(listUserFiles({ HOME: '/me', CODEX_HOME: '/codex', ...env }, platform)).toEqual(
    expect.arrayContaining([
      join(folder, 'Claude/claude_desktop_config.json'),
      join(folder, 'Code/User/mcp.json'),
      '/codex/config.toml',
    ]),
  );
});
