import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadEntry, setupFolder } from './setup-folder.js';

const COMMENTED = '// Mine\r\n{ "mcpServers": { /* one */ "café": { "command": "notes", }, }, }\r\n';

test.each([
  ['UTF-8', Buffer.from(COMMENTED)],
  ['UTF-8 with a byte-order mark', Buffer.from(`\ufeff${COMMENTED}`)],
  ['UTF-16LE', Buffer.from(`\ufeff${COMMENTED}`, 'utf16le')],
  ['UTF-16BE', Buffer.from(`\ufeff${COMMENTED}`, 'utf16le').swap16()],
])('it reads comments, trailing commas and CRLF in %s', (_, bytes) => {
  expect(setupFolder({ 'gatehouse.json': bytes }).load().servers).toMatchObject([
    { name: 'café', command: 'notes' },
  ]);
});

test.each([
  [Buffer.from(COMMENTED, 'latin1'), ' is not UTF-8 text; save it as UTF-8'],
  ['{\r\n  "port": 1\r\n  "host": "::"\r\n}', ':3:3: a comma is missing'],
  ['{\n "dataDir": "C:\\Users" }', ':2:13: this string has a bad escape; write a backslash as \\\\'],
  ['{ "servers": {\n"a": {},\n"a": {} } }', ':3:1: the key "a" appears twice'],
  ['```json\n{}\n```', ' starts with a Markdown fence'],
  ['[]', ':1:1: the config must be an object'],
  ['['.repeat(100_000), ':1:1: the JSON is nested too deeply'],
])('it names the place and the fix of unreadable JSON (%#)', (content, message) => {
  const { path, refusal } = setupFolder({ 'gatehouse.json': content });

  expect(refusal()).toContain(path + message);
});

test('it names the place of broken TOML without quoting the file', () => {
  const { refusal } = setupFolder({ 'c.toml': '[mcp_servers.a.env]\nKEY = "hunter2"\nKEY = "hunter3"\n' });

  const message = refusal({ flags: { config: 'c.toml' } });

  expect(message).toContain('c.toml:3:1: ');
  expect(message).not.toContain('hunter');
});

test.each([
  ['model =\u00a0"any"', 'no-break or other special space'],
  ['model = “any”', 'curly quotes'],
])('it names the look-alike character in %s', (line, cause) => {
  expect(setupFolder({ 'c.toml': line }).refusal({ flags: { config: 'c.toml' } })).toContain(cause);
});

test('it reads TOML that has carriage returns and decomposed accents', () => {
  const toml = '[mcp_servers.a]\rurl = "https://example.com/é"\rhttp_headers = { team = "Zoë" }\r';

  const { servers } = setupFolder({ 'c.toml': toml.normalize('NFD') }).load({ flags: { config: 'c.toml' } });

  expect(servers).toMatchObject([{ url: 'https://example.com/%C3%A9', headers: { team: 'Zoë' } }]);
});

test("it keeps the file's order whatever the servers are called", () => {
  const names = ['b', '10', '__proto__', '2', 'constructor'];
  const { load } = setupFolder({
    'c.json': `{ "mcpServers": { ${names.map((name) => `"${name}": { "command": "x" }`)} } }`,
    'c.toml': names.map((name) => `[mcp_servers.${name}]\r\ncommand = "x"\r\nargs = [\r\n]\r\n`).join(''),
  });

  for (const config of ['c.json', 'c.toml']) {
    expect(load({ flags: { config } }).servers).toMatchObject(names.map((name) => ({ name, kind: 'stdio' })));
  }
});

test("it reads Codex's TOML, with its lists, time-outs and passed variables", () => {
  const toml = `model = "any"
[mcp_servers.notes]
command = "notes"
env = { MODE = "fast" }
env_vars = ["REGION", "UNSET"]
enabled_tools = ["read", "what?"]
disabled_tools = ["drop*"]
startup_timeout_sec = 1.5
tool_timeout_sec = "20"
tools.wipe.enabled = false
[mcp_servers.off]
url = "https://example.com/mcp"
enabled = false`;

  const config = setupFolder({ 'c.toml': toml }).load({ flags: { config: 'c.toml' }, env: { REGION: 'eu' } });

  expect(config.warnings).toStrictEqual([]);
  expect(config.servers).toMatchObject([
    {
      env: { REGION: 'eu', MODE: 'fast' },
      only: ['read', 'what\\?'],
      hide: ['drop\\*', 'wipe'],
      startupTimeoutMs: 1500,
      timeoutMs: 20_000,
    },
    { kind: 'disabled', name: 'off' },
  ]);
});

const VS_CODE = {
  inputs: [{ id: 'api-key' }, { id: 'region', default: 'eu' }],
  servers: {
    notes: {
      type: 'stdio',
      command: 'notes',
      args: ['${workspaceFolder}${/}docs', '${userHome}', '${input:region}'],
      envFile: '${workspaceFolder}/.env',
      env: { KEY: '${input:api-key}', PORT: 80, GONE: null },
    },
  },
};

test.each([
  ['.vscode/mcp.json', VS_CODE],
  ['.vscode/settings.json', { 'editor.tabSize': 2, mcp: VS_CODE }],
])("it reads VS Code's %s, with inputs and an env file", (config, content) => {
  const { dir, home, load } = setupFolder({
    [config]: content,
    '.env': 'A="one two"\r\nPORT=1\r\nGONE=1\r\n',
  });

  const [server] = load({ flags: { config }, env: { GATEHOUSE_INPUT_API_KEY: 'k' } }).servers;

  expect(server).toMatchObject({ args: [join(dir, 'docs'), home, 'eu'], cwd: dir });
  expect(server).toHaveProperty('env', { A: 'one two', PORT: '80', KEY: 'k' });
});

test("it reads Gemini's settings as Gemini does", () => {
  const notes = {
    command: 'x',
    env: { A: '$KEY' },
    includeTools: [],
    excludeTools: ['a\\b'],
    timeout: 30_000,
  };
  const { load } = setupFolder({
    'gatehouse.json': {
      mcp: { allowed: ['notes', 'b'], excluded: ['b'] },
      mcpServers: { notes, b: {}, c: {} },
    },
  });

  expect(load({ env: { KEY: 'k' } }).servers).toMatchObject([
    { env: { A: 'k' }, only: [], hide: ['a\\\\b'], timeoutMs: 30_000 },
    { kind: 'disabled', name: 'b' },
    { kind: 'disabled', name: 'c' },
  ]);
});

test('it reads a small timeout as seconds', () => {
  const small = loadEntry({ command: 'x', timeout: 60, autoApprove: [], transportType: 'stdio' });

  expect(small.config).toMatchObject({ servers: [{ timeoutMs: 60_000 }], warnings: [] });
});

test('it warns of a timeout that is plausible in either unit', () => {
  const unclear = loadEntry({ command: 'x', timeout: 3000 });

  expect(unclear.server).toMatchObject({ timeoutMs: 3000 });
  expect(unclear.config.warnings).toStrictEqual([expect.stringContaining('read as milliseconds')]);
});

test("it reads Copilot's local type and its list of tools", () => {
  expect(loadEntry({ type: 'local', command: 'x', tools: ['*'] }).server).toMatchObject({ only: ['*'] });
  expect(loadEntry({ type: 'local', command: 'x', tools: ['a'] }).server).toMatchObject({ only: ['a'] });
});

test('it splits a whole command line', () => {
  expect(loadEntry({ command: 'npx -y notes' }).server).toMatchObject({
    command: 'npx',
    args: ['-y', 'notes'],
  });
});

test('it does not split a path with spaces', () => {
  expect(loadEntry({ command: '/My Apps/notes' }).server).toMatchObject({
    command: '/My Apps/notes',
    args: [],
  });
});
