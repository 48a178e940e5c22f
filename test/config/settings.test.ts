import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { DEFAULT_LIMITS } from '../../src/config/schema/limits.js';
import { setupFolder } from './setup-folder.js';

test('with no config it gives the defaults without creating anything', () => {
  const { root, path, load } = setupFolder();

  expect(load()).toStrictEqual({
    path,
    databaseUrl: undefined,
    profiles: new Map(),
    profileFaults: [],
    tls: undefined,
    sso: undefined,
    ssoFault: undefined,
    serveFault: undefined,
    secretCommands: new Map(),
    secretUses: new Map(),
    secretValues: [],
    withSecrets: expect.any(Function),
    exists: false,
    dataDir: expect.stringContaining(join(root, 'home')),
    host: '127.0.0.1',
    port: 8414,
    metricsHost: '127.0.0.1',
    metricsPort: undefined,
    publicUrl: undefined,
    localUrl: true,
    allowedHosts: [],
    allowedOrigins: [],
    trustedProxies: [],
    logFormat: 'text',
    audit: { bodies: false },
    notify: undefined,
    refreshReuse: 'revoke',
    refreshReuseSeconds: 60,
    clientMetadataDocuments: true,
    limits: DEFAULT_LIMITS,
    servers: [],
    targets: undefined,
    commandLine: undefined,
    warnings: [],
    files: new Map([[path, 'ENOENT']]),
    reload: expect.any(Function),
  });
  expect(readdirSync(root, { recursive: true })).toStrictEqual(['project']);
});

test('a flag beats a variable, which beats the file unless it is empty', () => {
  const { load } = setupFolder({ 'gatehouse.json': { port: 1 } });

  expect(load({ flags: { port: '0' }, env: { GATEHOUSE_PORT: '2' } }).port).toBe(0);
  expect(load({ env: { GATEHOUSE_PORT: '2' } }).port).toBe(2);
  expect(load({ env: { GATEHOUSE_PORT: '' } }).port).toBe(1);
});

test('it keys the default data folder by the absolute path of the config', () => {
  const { dir, load } = setupFolder({ 'a.json': {}, 'b.json': {} });
  const dataDirOf = (config: string) => load({ flags: { config }, env: { XDG_DATA_HOME: '/data' } }).dataDir;

  expect(dirname(dataDirOf('a.json'))).toBe('/data/gatehouse');
  expect(dataDirOf('a.json')).toBe(dataDirOf(join(dir, 'a.json')));
  expect(dataDirOf('a.json')).not.toBe(dataDirOf('b.json'));
});

test('a relative data folder starts from wherever it was written', () => {
  const { dir, home, load } = setupFolder({ 'etc/g.json': { dataDir: 'state' } });
  const env = { GATEHOUSE_CONFIG: 'etc/g.json' };

  expect(load({ env }).dataDir).toBe(join(dir, 'etc/state'));
  expect(load({ env, flags: { dataDir: 'state' } }).dataDir).toBe(join(dir, 'state'));
  expect(load({ env: { ...env, GATEHOUSE_DATA_DIR: '~/state' } }).dataDir).toBe(join(home, 'state'));
});

test('a named config must exist, unless a command line stands in for it', () => {
  const { dir, load, refusal } = setupFolder();
  const flags = { config: 'gone.json' };

  expect(refusal({ flags })).toContain(`${join(dir, 'gone.json')} does not exist`);
  expect(load({ flags, commandLine: ['notes'] }).exists).toBe(false);
});

test("a command line, taken as typed, replaces only the file's servers", () => {
  const { dir, load } = setupFolder({ 'etc/g.json': { port: 9, mcpServers: { broken: {} } } });

  const config = load({ flags: { config: 'etc/g.json' }, commandLine: ['notes', '${UNSET}'] });

  expect(config.port).toBe(9);
  expect(config.servers).toMatchObject([
    { kind: 'stdio', name: 'default', prefix: '', command: 'notes', args: ['${UNSET}'], cwd: dir },
  ]);
});

test.each([
  ['https://MCP.example.com:443/', 'https://mcp.example.com'],
  ['https://mcp.example.com:8443/mcp/', 'https://mcp.example.com:8443'],
  ['https://mcp', 'https://mcp'],
  ['http://localhost:8414/mcp', 'http://localhost:8414'],
  ['http://[::1]:8414', 'http://[::1]:8414'],
])('it reads the public URL %s as %s', (publicUrl, origin) => {
  expect(setupFolder().load({ flags: { publicUrl } }).publicUrl).toBe(origin);
});

test.each([
  [{ publicUrl: 'http://mcp.example.com' }, '--public-url must start with https://'],
  [{ publicUrl: 'mcp.example.com' }, '--public-url must be a URL'],
  [{ publicUrl: 'https://example.com/gateway' }, 'with no path'],
  [{ publicUrl: 'https://me:hunter2@example.com' }, 'or password'],
  [{ port: '65536' }, '--port must be a whole number from 0 to 65535'],
  [{ port: '' }, '--port must be a whole number'],
  [{ host: 'localhost:80' }, '--host must be an IP address or a host name with no port'],
  [{ logFormat: 'xml' }, '--log-format must be "text" or "json"'],
])('it refuses the flag %j', (flags, message) => {
  expect(setupFolder().refusal({ flags })).toContain(message);
});

test('it spells addresses as requests will, from comma lists in variables', () => {
  const env = {
    GATEHOUSE_HOST: '[::]',
    GATEHOUSE_ALLOWED_HOSTS: 'Gateway:80, https://mcp.example.com/,',
    GATEHOUSE_ALLOWED_ORIGINS: 'https://App.example.com:443/,chrome-extension://abc',
    GATEHOUSE_TRUSTED_PROXIES: '10.0.0.0/8, ::1',
  };

  expect(setupFolder().load({ env })).toMatchObject({
    host: '::',
    allowedHosts: ['gateway:80', 'mcp.example.com'],
    allowedOrigins: ['https://app.example.com', 'chrome-extension://abc'],
    trustedProxies: ['10.0.0.0/8', '::1'],
  });
});

test('settings in the file take variables, of which an empty one is unset', () => {
  const { load } = setupFolder({ 'gatehouse.json': { port: '${PORT}', publicUrl: '${URL:-}' } });

  expect(load({ env: { PORT: '80' } })).toMatchObject({ port: 80, publicUrl: undefined });
});

test('it changes only the limits that the file names', () => {
  const { load } = setupFolder({ 'gatehouse.json': { limits: { accessTokenSeconds: 1 } } });

  expect(load().limits).toStrictEqual({ ...DEFAULT_LIMITS, accessTokenSeconds: 1 });
});

test.each([
  [{ allowedHosts: ['*.example.com'] }, 'allowedHosts[0]: must be one host name'],
  [{ allowedOrigins: ['*'] }, 'allowedOrigins[0]: must be one origin'],
  [{ trustedProxies: ['::1', '10.0.0.0/33'] }, 'trustedProxies[1]: must be an IP address or a range'],
  [{ refreshReuse: 'allow' }, 'refreshReuse: must be "revoke" or "refuse"'],
  [{ limits: { jsonDepth: 2001 } }, 'limits.jsonDepth: must be a whole number from 1 to 2000'],
  [{ limits: { requestBytes: 2 ** 28 + 1 } }, 'limits.requestBytes: must be a whole number'],
  [{ limits: { accessTokenSeconds: 0 } }, 'limits.accessTokenSeconds: must be a whole number from 1'],
  [{ limits: { requestByte: 1 } }, 'limits.requestByte: unknown key; did you mean "requestBytes"?'],
  [{ limit: {} }, 'limit: unknown key; did you mean "limits"?'],
  [{ hide: ['write_*'] }, 'hide: restricts nothing here'],
  [{ mcpServers: [] }, 'mcpServers: must be an object'],
  [{ mcpServers: { a: {} }, servers: { a: {} } }, 'servers.a: another section has this name too'],
])('it refuses the file %j, naming the file and the key', (file, message) => {
  const { path, refusal } = setupFolder({ 'gatehouse.json': file });

  expect(refusal()).toContain(`${path}: ${message}`);
});

test('it warns only of the unknown keys that look like misspelt settings', () => {
  const { path, load } = setupFolder({
    'gatehouse.json': { publicURL: 'x', theme: 'dark', hooks: {} },
  });

  expect(load().warnings).toStrictEqual([
    `${path}: publicURL: unknown key, ignored; did you mean "publicUrl"?`,
    `${path}: no server is configured; add one under "mcpServers"`,
  ]);
});

test('it refuses a short GATEHOUSE_SECRET', () => {
  const { refusal } = setupFolder();

  expect(refusal({ env: { GATEHOUSE_SECRET: 'x'.repeat(31) } })).toContain('32 characters or more');
});

test('it keeps GATEHOUSE_SECRET out of the config', () => {
  const { load } = setupFolder();

  expect(JSON.stringify(load({ env: { GATEHOUSE_SECRET: 'x'.repeat(32) } }))).not.toContain('x'.repeat(32));
});
