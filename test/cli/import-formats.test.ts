// The files of opencode, Zed, Windsurf and Claude Desktop's MSIX package, imported and served as they are.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listUserFiles } from '../../src/config/clients/files.js';
import { readImportCandidates } from '../../src/config/clients/import-candidates.js';
import { loadConfig } from '../../src/config/loader.js';
import { setupFolder as setupFiles } from '../config/setup-folder.js';
import { setupFolder } from '../harness/gateway.js';

const env = { TOKEN: 't0ken' };
const DB = { type: 'local', command: ['db'] };

const OPENCODE = `{
  "$schema": "https://opencode.ai/config.json",
  "server": { "port": 4096 },
  "lsp": { "go": { "command": ["gopls"] } },
  "permission": { "bash": "ask", "db_drop": "deny", "db_write*": "ask" },
  "tools": { "db_wipe": false, "web_*": true },
  "mcp": {
    // A comment.
    "db": { "type": "local", "command": ["db-mcp", "--key={env:TOKEN}"], "environment": { "MODE": "{file:mode.txt}" }, "timeout": 500 },
    "servers": { "type": "remote", "url": "https://web.example.com/mcp", "headers": { "X-Key": "{env:TOKEN}" }, "oauth": false },
    "old": { "type": "local", "command": ["old"], "enabled": false },
  },
}`;
const OPENCODE_SERVERS = [
  {
    ...{ name: 'db', command: 'db-mcp', args: ['--key=t0ken'], env: { MODE: 'dev' }, timeoutMs: 500 },
    ...{ hide: ['wipe', 'drop'], ask: ['write*'] },
  },
  { name: 'servers', url: 'https://web.example.com/mcp', headers: { 'x-key': 't0ken' }, oauth: false },
  { name: 'old', kind: 'disabled' },
];

const OPENCODE_2 = {
  permissions: [{ action: 'db_drop', resource: '*', effect: 'deny' }],
  mcp: {
    timeout: { startup: 1 },
    servers: {
      db: { ...DB, timeout: { startup: 45_000, execution: 600_000 } },
      old: { ...DB, disabled: true },
    },
  },
};
const OPENCODE_2_SERVERS = [
  { name: 'db', command: 'db', startupTimeoutMs: 45_000, timeoutMs: 600_000, hide: ['drop'] },
  { name: 'old', kind: 'disabled' },
];

const ZED = {
  audio: { 'experimental.rodio_audio': true },
  agent_servers: { other: { command: 'agent', args: ['acp'] } },
  agent: {
    default_profile: 'careful',
    profiles: { careful: { context_servers: { db: { tools: { wipe: false, get: true } } } } },
    tool_permissions: {
      tools: {
        'mcp:db:drop': { default: 'deny' },
        'mcp:db:write': { default: 'confirm' },
        'mcp:db:get': { default: 'allow' },
      },
    },
  },
  context_servers: {
    db: { source: 'custom', command: 'db-mcp', args: ['-v'], env: { MODE: 'dev' } },
    nested: { command: { path: 'old-mcp', args: ['-v'], env: { MODE: 'dev' } }, settings: {} },
    web: { url: 'https://web.example.com/mcp' },
    old: { enabled: false, command: 'old' },
  },
};
const ZED_SERVERS = [
  { name: 'db', command: 'db-mcp', args: ['-v'], hide: ['drop', 'wipe'], ask: ['write'] },
  { name: 'nested', command: 'old-mcp', args: ['-v'], env: { MODE: 'dev' } },
  { name: 'web', kind: 'http' },
  { name: 'old', kind: 'disabled' },
];

const WINDSURF = {
  mcpServers: {
    web: {
      serverUrl: 'https://web.example.com/mcp',
      headers: { 'X-Key': '${env:TOKEN}' },
      disabledTools: ['wipe'],
    },
    old: { command: 'old', disabled: true },
  },
};
const WINDSURF_SERVERS = [
  { name: 'web', headers: { 'x-key': 't0ken' }, hide: ['wipe'] },
  { name: 'old', kind: 'disabled' },
];

/** Imports from a home with these files. */
async function importFrom(files: Record<string, unknown>) {
  const { dir: home } = setupFiles(files);
  const folder = setupFolder({
    config: {},
    env: { ...env, HOME: home, XDG_CONFIG_HOME: join(home, '.config') },
  });
  const { stdout } = await folder.run('servers', 'import');
  const load = (config: string) =>
    loadConfig({ flags: { config }, env: folder.env, cwd: folder.dir, mayBeMissing: true });
  return { stdout, home, load, run: folder.run };
}

test.each([
  ['.config/opencode/opencode.jsonc', OPENCODE, OPENCODE_SERVERS],
  ['.config/opencode/opencode.json', OPENCODE_2, OPENCODE_2_SERVERS],
  ['.config/zed/settings.json', ZED, ZED_SERVERS],
  ['.codeium/windsurf/mcp_config.json', WINDSURF, WINDSURF_SERVERS],
])('%s means the same imported and served as it is', async (name, content, servers) => {
  const { home, load, stdout } = await importFrom({ [name]: content, '.config/opencode/mode.txt': 'dev\n' });

  expect(load('gatehouse.json')).toMatchObject({ servers, warnings: [] });
  expect(load(join(home, name))).toMatchObject({ servers, warnings: [] });
  expect(stdout).not.toContain('not read');
});

test.each([
  [
    { '*': 'deny', 'db_*': 'allow', db_drop: 'deny' },
    { hide: ['drop'], only: undefined },
  ],
  [
    { 'db_*': 'deny', 'db_get*': 'allow', db_put: 'ask' },
    { hide: [], only: ['get*', 'put'], ask: ['put'] },
  ],
  [
    { db_drop: 'deny', 'db*': 'allow', dbx_get: 'deny' },
    { hide: [], ask: [] },
  ],
  [{ db_query: { '*': 'allow', 'DROP*': 'deny' } }, { hide: [], ask: ['query'] }],
  ['ask', { ask: ['*'] }],
])("opencode's last matching rule decides, in %j", (permission, terms) => {
  const { load } = setupFiles({ 'opencode.json': { permission, mcp: { db: DB } } });

  expect(load({ flags: { config: 'opencode.json' } }).servers).toMatchObject([terms]);
});

test.each([
  [{ agent: { plan: { tools: { db_drop: false, db_get: true } } } }, '', ['drop']],
  [{ agent: { plan: { permission: { '*': 'deny', 'db_put*': 'ask' } } } }, '', ['put*']],
  [{ agents: { plan: { permissions: [{ action: 'db_*', resource: '*', effect: 'deny' }] } } }, '', ['*']],
  [{}, '---\ntools:\n  "db_drop": false\n  db_get: true\n  "*": false\n---\ndb_put: a word', ['drop']],
  [{}, '---\r\npermissions:\r\n  - { action: db_drop, resource: "**", effect: deny }\r\n---', ['drop']],
])('what one opencode agent may not call needs approval, in %j %j', (settings, markdown, ask) => {
  const { load } = setupFiles({
    'opencode.json': { ...settings, mcp: { db: DB } },
    '.opencode/agents/team/review.md': markdown,
  });

  expect(load({ flags: { config: 'opencode.json' } }).servers).toMatchObject([{ hide: [], ask }]);
});

test("a Zed profile that lists its servers' tools allows only those", () => {
  const write = { enable_all_context_servers: false, context_servers: { db: { tools: { get: true } } } };
  const settings = { agent: { profiles: { write } }, context_servers: { db: { command: 'db' } } };
  const { load, dir } = setupFiles({ '.zed/settings.json': settings });

  expect(load({ flags: { config: '.zed/settings.json' } }).servers).toMatchObject([
    { only: ['get'], cwd: dir },
  ]);
});

test("a Zed permission that is misspelt, or whose server's accents are decomposed, still restricts", () => {
  const name = 'café'.normalize('NFD');
  const agent = { tool_permissions: { tools: { [`mcp:${name}:drop`]: { default: 'Deny' } } } };
  const { load } = setupFiles({ 'settings.json': { agent, context_servers: { [name]: { command: 'db' } } } });

  expect(load({ flags: { config: 'settings.json' } }).servers).toMatchObject([{ hide: ['drop'] }]);
});

test("a project's file restricts the servers of the user's, and the other way round", async () => {
  const { dir: home } = setupFiles({
    '.config/opencode/opencode.json': { mcp: { a: DB }, tools: { b_drop: false } },
  });
  const { dir } = setupFiles({ 'opencode.json': { mcp: { a: { enabled: false }, b: DB } } });
  const { env } = setupFolder({ env: { HOME: home, XDG_CONFIG_HOME: join(home, '.config') } });
  const options = { isUserFile: true, destination: dir, env, cwd: dir };

  const [a] = readImportCandidates(join(home, '.config/opencode/opencode.json'), options);
  const { servers } = loadConfig({ flags: { config: 'opencode.json' }, env, cwd: dir });

  expect(a.entry.get('disabled')).toBe(true);
  expect(servers[1]).toMatchObject({ name: 'b', hide: ['drop'] });
});

test("it finds the file of Claude Desktop's MSIX package", () => {
  const file = 'Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json';
  const { dir } = setupFiles({ [file]: {} });

  expect(listUserFiles({ HOME: '/me', LOCALAPPDATA: dir }, 'win32')).toContain(join(dir, file));
});

test('whatever looks like a server and was not read is named, without its values', async () => {
  const theirs = { 'amp.mcpServers': { db: { command: 'db', args: ['hush'] } } };
  const { home, run, load, stdout } = await importFrom({
    '.config/zed/settings.json': {
      context_servers: { pg: { source: 'extension', settings: { url: 'hush' } } },
    },
    'nested.json': { mcpServers: { a: { command: 'a' } }, ...theirs },
    'bare.json': { db: { type: 'http', url: 'https://hush.example.com' } },
  });

  const nested = await run('servers', 'import', join(home, 'nested.json'));
  const bare = await run('servers', 'import', join(home, 'bare.json'));

  expect(stdout).toContain('context_servers.pg: was not read, because only a Zed extension can start it');
  expect(nested.stdout).toMatch(
    /\["amp.mcpServers"\].db: looks like a server, but was not read.*"a": imported/s,
  );
  expect(bare.stdout).toContain('db: looks like a server');
  expect(stdout + nested.stdout + bare.stdout).not.toContain('hush');
  expect(load(join(home, 'nested.json')).warnings).toEqual([expect.stringContaining('looks like a server')]);
});

test("another program's own keys are no typing mistakes", () => {
  const codex =
    'profile = "fast"\n[notice]\nhide_full_access_warning = true\n[mcp_servers.a]\ncommand = "a"\n';
  const { load } = setupFiles({ '.codex/config.toml': codex, 'copy.toml': codex });

  for (const config of ['.codex/config.toml', 'copy.toml'])
    expect(load({ flags: { config } }).warnings).toStrictEqual([]);
});

test("no server is added to opencode's file in a form that opencode refuses", async () => {
  const { dir } = setupFiles({ 'opencode.json': { mcp: { db: DB } } });

  const { code, stderr } = await setupFolder().run(
    '--config',
    join(dir, 'opencode.json'),
    'servers',
    'add',
    'x',
    '--',
    'x',
  );

  expect([code, stderr]).toEqual([1, expect.stringContaining("is opencode's")]);
});
