import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/loader.js';
import { connect } from '../harness/full.js';
import { createFolder, fixture, setupFolder, setupInProcessGateway } from '../harness/gateway.js';

const SERVERS = { db: { command: 'db' }, 'my.web': { command: 'web' } };

function write(folder: string, files: Record<string, unknown>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
}

/** Imports from a project with these files and a home with those, and reads the config's restrictions back. */
async function importFrom(project: Record<string, unknown>, user = {}, config = 'gatehouse.json') {
  const home = createFolder();
  const { run, dir, env } = setupFolder({ env: { HOME: home, XDG_CONFIG_HOME: join(home, 'settings') } });
  write(dir, project);
  write(home, user);
  const result = await run('--config', config, 'servers', 'import');
  const { servers } = loadConfig({ flags: { config }, env, cwd: dir, mayBeMissing: true });
  const terms = Object.fromEntries(
    servers.map(({ name, kind, hide, ask, only }) => [
      name,
      kind === 'stdio' ? { hide, ask, ...(only && { only }) } : kind,
    ]),
  );
  return { ...result, dir, terms };
}

const FREE = { hide: [], ask: [] };

test("Claude Code's deny and ask rules hold after an import", async () => {
  const mcpServers = { db: fixture({ tools: ['about', 'echo', 'write'] }) };
  const { dir } = await importFrom({
    '.mcp.json': { mcpServers },
    '.claude/settings.json': { permissions: { deny: ['mcp__db__write'], ask: ['mcp__db__echo'] } },
  });
  const gateway = await setupInProcessGateway({ env: { GATEHOUSE_CONFIG: join(dir, 'gatehouse.json') } });
  const client = await connect(gateway, await gateway.createToken(), 'modern');

  expect(await client.listNames()).toStrictEqual(['db_about', 'db_echo']);
  expect(await client.callText('db_echo')).toMatch(/^approval_required:/);
});

test.each([
  [['Bash(rm *)', 'Read(./.env)', 'WebFetch', 'mcp__dbx', 'mcp__d__wipe'], FREE, FREE],
  [['mcp__db', 'mcp__my_web__get_*'], 'disabled', { hide: ['get_*'], ask: [] }],
  [['mcp__db__*'], 'disabled', FREE],
  [['mcp__*'], 'disabled', 'disabled'],
  [['mcp__*__wipe'], { hide: ['wipe'], ask: [] }, { hide: ['wipe'], ask: [] }],
  [['mcp__db__*_all', 'mcp__db__query(sql:DROP*)'], { hide: ['*_all'], ask: ['query'] }, FREE],
])("Claude Code's deny rules %j are kept", async (deny, db, web) => {
  const { terms } = await importFrom(
    { '.mcp.json': { mcpServers: SERVERS } },
    { '.claude/settings.json': { permissions: { deny } } },
  );

  expect(terms).toStrictEqual({ db, 'my.web': web });
});

test('an imported server takes the rules of the projects that can use it', async () => {
  const [one, two] = [createFolder(), createFolder()];
  write(one, { '.claude/settings.local.json': { permissions: { deny: ['mcp__db__wipe', 'mcp__b__x'] } } });
  const projects = { [one]: {}, [two]: { mcpServers: { b: { command: 'b' } } } };

  const { terms, stdout } = await importFrom(
    {},
    { '.claude.json': { mcpServers: { db: SERVERS.db }, projects } },
  );

  expect(terms).toStrictEqual({ db: { hide: ['wipe'], ask: [] }, b: FREE });
  expect(stdout).toContain(`with the restrictions of ${join(one, '.claude/settings.local.json')}`);
});

test.each([
  [
    "Claude Code's denied servers",
    { '.mcp.json': { mcpServers: SERVERS } },
    { '.claude/settings.json': { deniedMcpServers: [{ serverCommand: ['db'] }] } },
    { db: 'disabled', 'my.web': FREE },
  ],
  [
    "Claude Code's allowed servers",
    { '.mcp.json': { mcpServers: SERVERS } },
    { '.claude/settings.json': { allowedMcpServers: [{ serverName: 'db' }] } },
    { db: FREE, 'my.web': 'disabled' },
  ],
  [
    "Cursor's deny rules",
    { '.cursor/cli.json': { permissions: { deny: ['Shell(rm)', 'Mcp(db:wipe)', 'Mcp(*:drop_*)'] } } },
    { '.cursor/mcp.json': { mcpServers: SERVERS } },
    { db: { hide: ['wipe', 'drop_*'], ask: [] }, 'my.web': { hide: ['drop_*'], ask: [] } },
  ],
  [
    "Gemini CLI's excluded tools and disabled servers",
    {
      '.gemini/settings.json': { tools: { exclude: ['run_shell_command(rm)', 'mcp_db_wipe', 'db__x', 'y'] } },
    },
    {
      '.gemini/settings.json': { mcpServers: SERVERS },
      '.gemini/mcp-server-enablement.json': { 'my.web': { enabled: false } },
    },
    { db: { hide: ['wipe', 'x', 'y'], ask: [] }, 'my.web': 'disabled' },
  ],
  [
    "Gemini CLI's policies",
    { '.gemini/settings.json': { mcpServers: SERVERS } },
    {
      '.gemini/policies/mine.toml': `rule = [
        { mcpName = "db", toolName = ["wipe", "drop"], decision = "deny" },
        { mcpName = "db", toolName = "query", argsPattern = "DROP", decision = "deny" },
        { mcpName = "my.web", decision = "ask_user" },
        { mcpName = "*", decision = "deny", modes = ["plan"] },
        { toolName = "run_shell_command", decision = "deny" },
      ]`,
    },
    { db: { hide: ['wipe', 'drop'], ask: ['query'] }, 'my.web': { hide: [], ask: ['*'] } },
  ],
  [
    "VS Code's tools that always need approval",
    {
      '.vscode/mcp.json': { servers: SERVERS },
      '.vscode/settings.json': {
        'chat.tools.eligibleForAutoApproval': { 'db/wipe': false, runInTerminal: false, read: true },
      },
    },
    {},
    { db: { hide: [], ask: ['wipe'] }, 'my.web': FREE },
  ],
  [
    "a Codex project's restrictions of the user's server",
    { '.codex/config.toml': '[mcp_servers.db]\ndisabled_tools = ["wipe"]' },
    { '.codex/config.toml': '[mcp_servers.db]\ncommand = "db"' },
    { db: { hide: ['wipe'], ask: [] } },
  ],
])('%s are kept', async (_, project, user, expected) => {
  expect((await importFrom(project, user)).terms).toStrictEqual(expected);
});

test.each(['gatehouse.json', 'gatehouse.toml'])(
  'a server that several clients have arrives in %s with the restrictions of each',
  async (config) => {
    const { terms } = await importFrom(
      {
        '.mcp.json': { mcpServers: SERVERS },
        '.claude/settings.json': { permissions: { deny: ['mcp__db__wipe', 'mcp__my_web'] } },
        '.gemini/settings.json': { mcpServers: { db: { command: 'db', includeTools: ['get', 'wipe'] } } },
      },
      { '.cursor/mcp.json': { mcpServers: { ...SERVERS, db: { command: 'db', hide: ['drop'] } } } },
      config,
    );

    expect(terms).toStrictEqual({
      db: { hide: ['drop', 'wipe'], ask: [], only: ['get', 'wipe'] },
      'my.web': 'disabled',
    });
  },
);

test('an entry that was there changes only by gaining the denied tools', async () => {
  const { terms, dir } = await importFrom({
    'gatehouse.json':
      '{ "mcpServers": { "db": { "command": "db" /* ours */ }, "my.web": { "command": "web" } } }',
    '.mcp.json': { mcpServers: SERVERS },
    '.claude/settings.json': { permissions: { deny: ['mcp__db__wipe', 'mcp__my_web'] } },
  });

  expect(terms).toStrictEqual({ db: { hide: ['wipe'], ask: [] }, 'my.web': FREE });
  expect(readFileSync(join(dir, 'gatehouse.json'), 'utf8')).toContain('/* ours */');
});

test('servers whose rules cannot be read are not imported', async () => {
  const { terms, code, stderr } = await importFrom({
    '.mcp.json': { mcpServers: SERVERS },
    '.claude/settings.json': '{ "permissions": { "deny": ["mcp__db__wipe"',
  });

  expect({ terms, code }).toStrictEqual({ terms: {}, code: 1 });
  expect(stderr).toContain('settings.json:1:');
});

test("a client's file that is served as it is has that client's rules for its tools", () => {
  const { dir, env } = setupFolder();
  write(dir, {
    '.mcp.json': { mcpServers: SERVERS },
    '.claude/settings.json': { permissions: { deny: ['mcp__db__wipe'], ask: ['mcp__my_web'] } },
  });

  expect(loadConfig({ flags: { config: '.mcp.json' }, env, cwd: dir }).servers).toMatchObject([
    { hide: ['wipe'] },
    { ask: ['*'] },
  ]);
});

test.each([
  ['.mcp.json', '.claude/settings.json', { permissions: { deny: ['mcp__db'] } }],
  ['.mcp.json', '.claude/settings.json', { deniedMcpServers: [{ serverName: 'db' }] }],
  ['.mcp.json', '.claude/settings.json', { allowedMcpServers: [{ serverName: 'my.web' }] }],
  ['.cursor/mcp.json', '.cursor/cli.json', { permissions: { deny: ['Mcp(db:*)'] } }],
])('%s, served as it is, does not start a server that %s denies with %j', (config, file, settings) => {
  const { dir, env } = setupFolder();
  write(dir, { [config]: { mcpServers: SERVERS }, [file]: settings });

  expect(loadConfig({ flags: { config }, env, cwd: dir }).servers).toMatchObject([
    { kind: 'disabled', cause: `${join(dir, file)} denies it` },
    { kind: 'stdio' },
  ]);
});

test.each([
  ['', ['get', 'put']],
  ['enabled_tools = ["get", "wipe"]', ['get']],
])("a Codex project's list of allowed tools narrows the user's server that has %j", (own, only) => {
  const { dir, env } = setupFolder();
  write(dir, {
    'me/.codex/config.toml': `[mcp_servers.db]\ncommand = "db"\n${own}`,
    '.codex/config.toml': '[mcp_servers.db]\nenabled_tools = ["get", "put"]',
  });

  const { servers } = loadConfig({ flags: { config: 'me/.codex/config.toml' }, env, cwd: dir });

  expect(servers).toMatchObject([{ only }]);
});

test("a server whose copy in the client is only switched off is served from the client's file, with a warning", () => {
  const { dir, env } = setupFolder();
  write(dir, {
    '.mcp.json': { mcpServers: SERVERS },
    '.claude/settings.json': { disabledMcpjsonServers: ['db'] },
  });

  expect(loadConfig({ flags: { config: '.mcp.json' }, env, cwd: dir })).toMatchObject({
    servers: [{ kind: 'stdio' }, { kind: 'stdio' }],
    warnings: [expect.stringMatching(/db: is served, although .*settings.json switches/)],
  });
});

test("a project's server that was declined in Claude Code is not served from the project's file", () => {
  const { dir, env } = setupFolder();
  write(dir, { '.mcp.json': { mcpServers: SERVERS } });
  write(env.HOME, { '.claude.json': { projects: { [dir]: { disabledMcpjsonServers: ['db'] } } } });

  const { servers } = loadConfig({ flags: { config: '.mcp.json' }, env, cwd: dir });

  expect(servers.filter(({ kind }) => kind === 'disabled')).toMatchObject([
    { name: 'db', cause: expect.stringContaining('.claude.json') },
  ]);
});
