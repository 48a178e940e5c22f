import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as samples from './client-samples.js';
import { setupFolder } from './setup-folder.js';

const env = { TOKEN: 't0ken', GATEHOUSE_INPUT_FORGE_TOKEN: 'f0rge' };

function loadSample(name: string, content: string) {
  const { dir, load } = setupFolder({ [name]: content, '.env': 'MODE=dev\n' });
  const { servers, warnings } = load({ flags: { config: name }, env });
  expect(warnings).toStrictEqual([]);
  return { dir, servers };
}

test("it reads Claude Desktop's file", () => {
  expect(loadSample('claude_desktop_config.json', samples.CLAUDE_DESKTOP).servers).toMatchObject([
    { name: 'Café notes', args: ['-y', 'notes-mcp', '/srv/Données'], env: { NOTES_KEY: 'desktop-secret' } },
    { name: 'bridge', kind: 'stdio' },
  ]);
});

test("it reads Claude Code's .mcp.json", () => {
  const { dir, servers } = loadSample('.mcp.json', samples.CLAUDE_CODE_PROJECT);

  expect(servers).toMatchObject([
    { command: './bin/build-mcp', cwd: dir },
    { url: 'https://tracker.example.com/mcp', transport: 'auto', headers: { authorization: 'Bearer t0ken' } },
    { transport: 'sse', oauth: { clientId: '1234.5678', scopes: ['rooms:read', 'rooms:write'] } },
  ]);
});

test("it reads Claude Code's .claude.json as Claude Code would in the current folder", () => {
  const { root, dir, load } = setupFolder();
  const flags = { config: join(root, '.claude.json') };
  writeFileSync(flags.config, JSON.stringify(samples.buildClaudeCodeUser(dir, `${dir}-two`)));

  expect(load({ flags, cwd: join(dir, 'src') })).toMatchObject({
    servers: [
      { name: 'search', kind: 'disabled' },
      { name: 'db', args: ['here'], cwd: dir },
    ],
    warnings: [expect.stringContaining('left out 1 server of other folders')],
  });
  expect(load({ flags, cwd: root })).toMatchObject({
    servers: [
      { name: 'search', kind: 'http' },
      { name: 'db', args: ['everywhere'] },
    ],
    warnings: [expect.stringContaining('left out 2 servers of other folders')],
  });
});

test("it reads Cursor's file", () => {
  const { dir, servers } = loadSample('.cursor/mcp.json', samples.CURSOR);

  expect(servers).toMatchObject([
    { command: 'npx', args: ['-y', 'lint-mcp'], env: { ROOT: dir, KEY: 't0ken' } },
    { oauth: { clientId: 'cursor-app', clientSecret: 't0ken', scopes: ['files'] } },
  ]);
});

test("it reads VS Code's file", () => {
  const { dir, servers } = loadSample('.vscode/mcp.json', samples.VS_CODE);

  expect(servers).toMatchObject([
    { url: 'https://forge.example.com/mcp/', headers: { authorization: 'Bearer f0rge', 'x-region': 'eu' } },
    { args: [join(dir, 'server.js')], env: { MODE: 'dev' } },
  ]);
});

test("it reads Gemini CLI's file", () => {
  const { dir, servers } = loadSample('.gemini/settings.json', samples.GEMINI);

  expect(servers).toMatchObject([
    { args: ['-m', 'tools', '--key=t0ken'], cwd: join(dir, 'tools'), timeoutMs: 15_000, hide: ['wipe'] },
    { url: 'https://maps.example.com/mcp', headers: { authorization: 'Bearer t0ken' }, only: ['route'] },
    { transport: 'auto', oauth: { clientId: 'gem', clientSecret: 'gemini-secret', scopes: ['drive.read'] } },
    { kind: 'disabled' },
  ]);
});

test("it reads Codex's file", () => {
  const { servers } = loadSample('.codex/config.toml', samples.CODEX);

  expect(servers).toMatchObject([
    { env: { TOKEN: 't0ken', DOCS_KEY: 'codex-secret' }, startupTimeoutMs: 20_000 },
    { name: 'tablero-diseño', hide: ['delete_board'], oauth: false },
    { oauth: { scopes: ['pages:read'] }, only: ['search'], ask: ['*'] },
  ]);
  expect(servers[1]).toHaveProperty('headers', {
    authorization: 'Bearer t0ken',
    'x-team': 'core',
    'x-region': 'eu',
    'x-trace': 't0ken',
  });
});

test('it composes the accents of a name while a path keeps its own', () => {
  const { servers } = loadSample('c.json', samples.CLAUDE_DESKTOP.normalize('NFD'));

  expect(servers[0]).toMatchObject({
    name: 'Café notes',
    prefix: 'Café notes',
    args: ['-y', 'notes-mcp', '/srv/Données'.normalize('NFD')],
  });
});
