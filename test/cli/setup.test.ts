import { once } from 'node:events';
import { chmodSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { parse } from 'jsonc-parser';
import { expect, onTestFinished, test } from 'vitest';
import { listUserFiles } from '../../src/config/clients/files.js';
import { FIXTURE, setupFolder, setupInProcessGateway } from '../harness/gateway.js';
import { startStdio } from './stdio-setup.js';

const KEY = 'sk-live-0123456789abcdefghijklmn';
const WORKING = { command: process.execPath, args: [FIXTURE, '{}'] };
const KEYED = { ...WORKING, env: { API_KEY: KEY } };

const CURSOR = `{
  // My servers
  "mcpServers": {
    "notes": {
      // The key is the team's
      ${JSON.stringify(KEYED).slice(1, -1)}
    },
    "broken": { "command": "no-such-program" },
    "git": { "command": "git-mcp", "args": ["--repository", "."] },
    "off": { "command": "off-mcp", "disabled": true }
  }
}
`;

const CODEX = `# My settings
model = "one"

[mcp_servers.plain]
command = ${JSON.stringify(WORKING.command)} # pinned
args = ${JSON.stringify(WORKING.args)}
`;

function write(path: string, content: string | Buffer | object): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(
    path,
    typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
  );
  return path;
}

const read = (path: string) => readFileSync(path, 'utf8');

function writeClients({ dir, env }) {
  const [desktop] = listUserFiles(env, process.platform);
  const utf16 = Buffer.from(`\ufeff${JSON.stringify({ mcpServers: { notes: KEYED } }, null, 2)}`, 'utf16le');
  const files = {
    desktop: write(desktop, utf16),
    cursor: write(join(dir, '.cursor/mcp.json'), CURSOR),
    codex: write(join(dir, '.codex/config.toml'), CODEX),
    project: write(join(dir, '.mcp.json'), { mcpServers: { shared: WORKING } }),
  };
  return { ...files, readAll: () => Object.values(files).map((file) => readFileSync(file)) };
}

test('setup moves the servers that work, once, and --undo gives back every byte', async () => {
  const gateway = await setupInProcessGateway({ config: {} });
  const { desktop, cursor, codex, project, readAll } = writeClients(gateway);
  const unparsable = write(join(gateway.dir, '.gemini/settings.json'), '{');
  const original = readAll();

  const first = await gateway.run('setup', '--yes');

  expect(first.code, first.stderr).toBe(1);
  expect(first.stdout).toContain(`Skipped ${unparsable}`);
  expect(first.stdout).toMatch(/"broken" does not work behind the gateway.*no-such-program/);
  expect(first.stdout).toContain(`${gateway.origin}/dashboard/sign-in`);
  expect(parse(read(cursor)).mcpServers).toEqual({
    ...parse(CURSOR).mcpServers,
    notes: undefined,
    gatehouse: { url: gateway.url },
  });
  expect(read(cursor)).toContain('// My servers');
  expect(read(codex)).toBe(
    `# My settings\nmodel = "one"\n\n[mcp_servers.gatehouse]\nurl = "${gateway.url}"\n`,
  );
  expect(read(project)).toContain('shared');
  const config = read(join(gateway.dir, 'gatehouse.json'));
  expect(Object.keys(parse(config).mcpServers)).toStrictEqual(['notes', 'broken', 'plain']);
  expect(config + read(cursor) + first.stdout).not.toContain(KEY);
  const backup = /Its earlier file is (.*)/.exec(first.stdout)[1];
  expect([readFileSync(backup), statSync(backup).mode & 0o777]).toStrictEqual([original[0], 0o600]);

  const { args } = JSON.parse(readFileSync(desktop, 'utf16le').slice(1)).mcpServers.gatehouse;
  expect(args.slice(-2)).toStrictEqual(['--allow', 'notes:all']);
  const stdio = startStdio(gateway, { args: [...args.slice(2), 'removed:all'] });
  const names = await stdio.listNames();
  expect(new Set(names.map((name) => name.split('_')[0]))).toStrictEqual(new Set(['notes']));

  const switched = readAll();
  await gateway.run('setup', '--yes');
  expect([readAll(), read(join(gateway.dir, 'gatehouse.json'))]).toStrictEqual([switched, config]);

  expect(await gateway.run('setup', '--undo')).toMatchObject({ code: 0 });
  expect(readAll()).toStrictEqual(original);
});

test('setup --undo keeps the edits that were made since', async () => {
  const folder = setupFolder({ config: { port: 0 } });
  const { cursor, codex } = writeClients(folder);
  const { code, stdout, stderr } = await folder.run('setup', '--yes', '--no-service');
  expect(code, stdout + stderr).toBe(0);
  write(cursor, read(cursor).replace('"broken"', '"later": { "command": "later-mcp" },\n    "broken"'));
  write(codex, read(codex).replace('"one"', '"two"'));

  await folder.run('setup', '--undo');

  expect(parse(read(cursor)).mcpServers).toEqual({
    ...parse(CURSOR).mcpServers,
    later: { command: 'later-mcp' },
  });
  expect(read(cursor)).toContain("// The key is the team's");
  expect(read(codex)).toBe(CODEX.replace('"one"', '"two"'));
});

test('setup keeps a server in its client if moving it would lift a restriction or cut the client off', async () => {
  const gateway = await setupInProcessGateway({ config: { mcpServers: { fx: WORKING } } });
  const [desktop] = listUserFiles(gateway.env, process.platform);
  const files = [
    write(desktop, {
      mcpServers: {
        fx: WORKING,
        gatehouse: { command: 'gatehouse', args: ['stdio', '--config', '/other.json'] },
      },
    }),
    write(join(gateway.dir, '.codeium/windsurf/mcp_config.json'), {
      mcpServers: { fx: WORKING, gatehouse: { serverUrl: `${gateway.url}/work` } },
    }),
    write(join(dirname(desktop), '../Code/User/mcp.json'), {
      servers: { fx: { ...WORKING, sandboxEnabled: true } },
    }),
    write(
      join(gateway.dir, '.codex/config.toml'),
      `${CODEX.replace('plain', 'fx')}enabled_tools = ["echo"]\n`,
    ),
    write(join(gateway.dir, '.gemini/settings.json'), {
      mcp: { allowed: ['fx'] },
      mcpServers: { fx: WORKING },
    }),
    write(join(gateway.dir, '.cursor/mcp.json'), {
      mcpServers: { fx: WORKING, gatehouse: { disabled: true } },
    }),
  ];
  const before = files.map(read);

  const { stdout } = await gateway.run('setup', '--yes');

  expect(stdout).toContain('would keep the client from using "gatehouse"');
  expect(stdout).toContain('has an entry "gatehouse" that is switched off');
  expect(files.map(read)).toStrictEqual(before);
  expect(stdout).toContain('its sandbox in this file was not copied');
  expect(read(join(gateway.dir, 'gatehouse.json'))).not.toContain('/mcp/work');
});

test.each([
  ['--dry-run', ['--dry-run'], 0, '"db" of /shop: to be imported; no longer limited to that project'],
  [
    "with a project's file as its config",
    ['--yes', '--no-service', '--config', '.mcp.json'],
    2,
    'written out',
  ],
  ['with no terminal and no --yes', ['--no-service'], 2, 'Add --yes'],
  ['with no service manager', ['--yes'], 1, 'add --no-service'],
])('setup %s writes nothing', async (_, flags, code, message) => {
  const folder = setupFolder({ env: { PATH: '/nonexistent' } });
  const { readAll } = writeClients(folder);
  write(join(folder.dir, '.claude.json'), { projects: { '/shop': { mcpServers: { db: WORKING } } } });
  const look = () => [readdirSync(folder.dir, { recursive: true }), readAll()];
  const before = look();

  const result = await folder.run('setup', ...flags);

  expect([result.code, result.stdout + result.stderr]).toStrictEqual([
    code,
    expect.stringContaining(message),
  ]);
  expect(look()).toStrictEqual(before);
});

test.each([
  ['a taken port', (port) => ({ port }), /in use.*The clients are as they were/s],
  [
    'a failed certificate',
    () => ({ port: 0, publicUrl: 'https://localhost', tls: { port: 0, cert: 'no.pem', key: 'no.key' } }),
    /could not be loaded.*no\.pem.*The clients are as they were/s,
  ],
])('%s leaves the clients as they were', async (_, buildConfig, message) => {
  const other = createServer().listen(0, '127.0.0.1');
  await once(other, 'listening');
  onTestFinished(() => void other.close());
  const folder = setupFolder({ config: buildConfig(other.address().port) });
  const { readAll } = writeClients(folder);
  const before = readAll();

  const { code, stderr } = await folder.run('setup', '--yes', '--no-service');

  expect([code, stderr]).toStrictEqual([1, expect.stringMatching(message)]);
  expect(readAll()).toStrictEqual(before);
});

test.skipIf(process.getuid() === 0)('setup skips a file that it cannot write', async () => {
  const folder = setupFolder();
  const { codex } = writeClients(folder);
  chmodSync(codex, 0o400);

  const { stdout } = await folder.run('setup', '--dry-run');

  expect(stdout).toContain(`Skipped ${codex}: it cannot be written`);
});
