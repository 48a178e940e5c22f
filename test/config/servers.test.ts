import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadEntry, setupFolder } from './setup-folder.js';

test('a stdio server needs only a command', () => {
  const { dir, server } = loadEntry({ command: 'notes-mcp', env: null });

  expect(server).toStrictEqual({
    kind: 'stdio',
    name: 'notes',
    prefix: 'notes',
    command: 'notes-mcp',
    args: [],
    env: {},
    cwd: dir,
    cwdIsExplicit: false,
    sandbox: undefined,
    timeoutMs: 300_000,
    startupTimeoutMs: 120_000,
    isolation: 'shared',
    idleStopMs: undefined,
    hide: [],
    only: undefined,
    ask: [],
    policy: [],
    pin: 'keep',
    entryDigest: expect.any(String),
    identity: false,
    roles: new Map(),
    itemRoles: new Map(),
    overrides: new Map(),
    secrets: [],
    ownSecrets: [],
  });
});

test("it keeps an entry's own globs and roles as written", () => {
  const entry = { command: 'x', prefix: '', cwd: '~/notes', hide: ['drop_*'], roles: { read: ['get_*'] } };

  const { home, server } = loadEntry(entry);

  expect(server).toMatchObject({ ...entry, cwd: join(home, 'notes'), roles: new Map([['read', ['get_*']]]) });
});

test('it reads the atc daemon, which lends no owner reach unless told to', () => {
  const principals = { 'claude.ai': 'phone' };

  const { dir, server } = loadEntry({ type: 'atc', socket: 'atc.sock', principals, ownerReach: true });

  expect(server).toMatchObject({
    kind: 'atc',
    socket: join(dir, 'atc.sock'),
    principals: new Map([['claude.ai', 'phone']]),
    ownerReach: true,
  });
  expect(loadEntry({ type: 'atc' }).server).toMatchObject({ socket: undefined, ownerReach: false });
});

test.each([
  ['${A}/${env:A}', 'one/one'],
  ['${EMPTY}', ''],
  ['${EMPTY:-two} ${UNSET:-http://a:1} ${A:-two}', 'two http://a:1 one'],
  ['${UNSET:-${dataDir}/x}', '/data/x'],
  ['${NESTED}', '${A} $&'],
  ['$${A} $A ${1} ${file%.md}', '${A} $A ${1} ${file%.md}'],
])('it expands %s to "%s"', (arg, expanded) => {
  const env = { A: 'one', EMPTY: '', NESTED: '${A} $&', GATEHOUSE_DATA_DIR: '/data' };

  expect(loadEntry({ command: 'x', args: [arg] }, env).server).toMatchObject({ args: [expanded] });
});

test.each([
  [{ command: null }, ': has no "command"'],
  [{ args: '-y notes' }, '.args: must be a list'],
  [{ args: [3.1] }, '.args[0]: must be text in quotes'],
  [{ args: ['a\0'] }, '.args[0]: holds a NUL character'],
  [{ env: { KEY: '${UNSET}' } }, '.env.KEY: the variable UNSET is not set'],
  [{ args: ['${input:api-key}'] }, '.args[0]: the variable GATEHOUSE_INPUT_API_KEY is not set'],
  [{ args: ['${command:pick}'] }, '.args[0]: only an editor can fill in'],
  [{ envFile: '/no/such.env' }, '.envFile: /no/such.env does not exist'],
  [{ disabled: 'true' }, '.disabled: must be true or false'],
  [{ timeoutMs: 2 ** 31 }, '.timeoutMs: must be a whole number from 1 to 2147483647'],
  [{ type: 'stido' }, '.type: must be "stdio", "http", "sse", "atc", "openapi" or "tunnel"'],
  [{ roles: { all: ['a'] } }, '.roles.all: always means everything'],
  [{ only: ['a'], includeTools: ['b'] }, '.includeTools: "only" also lists the allowed tools'],
  [{ hdie: ['a'] }, '.hdie: unknown key; did you mean "hide"?'],
  [{ Disable: true }, '.Disable: unknown key; did you mean "disabled"?'],
  [{ exclude_tools: ['a'] }, '.exclude_tools: unknown key; did you mean "excludeTools"?'],
  [{ url: 'https://example.com/mcp' }, ': has both "command" and "url"'],
  [{ type: 'streamable-http' }, ': has no "url"'],
  [{ type: 'ws' }, '.type: this release does not support ws servers'],
  [{ type: 'openapi' }, ': has no "spec"'],
  [{ type: 'tunnel', isolation: 'grant' }, '.isolation: a service has one connection for all grants'],
  [{ type: 'atc', ask: ['@write'] }, '.ask[0]: the only word after "@" is "@writes"'],
  [{ pin: 'held' }, '.pin: must be "keep" or "warn" or "hold" or "off"'],
  [{ type: 'atc', isolation: 'grant' }, '.isolation: there is only one atc daemon'],
])('the fault %j takes down that server alone', (fault, message) => {
  const mcpServers = { bad: { command: 'x', ...fault }, good: { command: 'x' } };
  const { path, load } = setupFolder({ 'gatehouse.json': { mcpServers } });

  expect(load().servers).toMatchObject([
    { kind: 'broken', name: 'bad', cause: expect.stringContaining(`${path}: mcpServers.bad${message}`) },
    { kind: 'stdio', name: 'good' },
  ]);
});

test('a disabled server may be incomplete', () => {
  expect(loadEntry({ disabled: true, args: ['${UNSET}'] }).server).toMatchObject({ kind: 'disabled' });
});

test('it only warns of keys whose loss allows nothing more', () => {
  const { config, server } = loadEntry({
    command: 'x',
    arg: [],
    pin: 'warn',
    identity: false,
    ask: [],
    trust: true,
  });

  expect(server).toMatchObject({ kind: 'stdio' });
  expect(config.warnings).toStrictEqual([
    expect.stringContaining('notes.arg: unknown key, ignored; did you mean "args"?'),
  ]);
});

test.each([
  [
    { env: { A: 'long-enough', DB_PASSWORD: 'tiger', DEBUG: '1', KEY_FILE: '/etc/a.pem' } },
    ['long-enough', 'tiger'],
  ],
  [{ env: { A: '/k9XbQ2mZr8Lw0Tn5Yc7Vd1Hs3' } }, ['/k9XbQ2mZr8Lw0Tn5Yc7Vd1Hs3']],
  [{ args: ['--id=${LICENSE}', '--org=${ORG}', '${HOME}/notes', '${dataDir}'] }, ['from-outside']],
  [{ args: ['--api-key', 'first', '--token=a b&c', '--no-auth', 'plain'] }, ['first', 'a b&c']],
  [{ args: ['postgres://me:hunter2@db/x', 'https://a.test/?a=1&key=abcd&b=2'] }, ['hunter2', 'abcd']],
  [{ args: ['--header', 'Authorization: Bearer abc.def', '{"apiKey":"inner"}'] }, ['abc.def', 'inner']],
  [{ args: ['-y', '@scope/server-name', 'ghp_0123456789abcdef'] }, ['ghp_0123456789abcdef']],
])('it finds the secrets in %j', (entry, secrets) => {
  const { server } = loadEntry({ command: 'x', ...entry }, { LICENSE: 'from-outside', ORG: 'acme-corp' });

  expect(server).toHaveProperty('secrets', secrets);
});
