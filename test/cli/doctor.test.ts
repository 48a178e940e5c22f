import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FIXTURE, fixture, isAlive, MAIN, setupFolder, setupGateway } from '../harness/gateway.js';
import { runDoctor } from './doctor-setup.js';

const failing = { command: process.execPath, args: ['-e', 'console.error("no database"); process.exit(3)'] };

const PROCESS_ID = new URL('../fixtures/process-id.js', import.meta.url);

/** Never answers, outlives its stdin, and leaves its process id in the file `pid`. */
const silent = {
  command: process.execPath,
  args: [
    '-e',
    `import('${PROCESS_ID}').then((id) => fs.writeFileSync('pid', String(id.reportPID()))); setInterval(() => {}, 1000)`,
  ],
};

const readPID = ({ dir }) => (existsSync(join(dir, 'pid')) ? Number(readFileSync(join(dir, 'pid'))) : 0);
const tool = (name, schema) => ({ name, inputSchema: { type: 'object', ...schema } });

test('with no gateway it reports how each server starts', async () => {
  const mcpServers = {
    old: fixture({ tools: ['echo', 'write'] }, { hide: ['write'] }),
    new: fixture({ era: 'modern' }),
    failing,
    off: { ...failing, disabled: true },
  };

  const { code, faults, byID, findings } = await runDoctor(setupFolder({ config: { mcpServers } }));

  expect({ code, faults }).toStrictEqual({ code: 1, faults: ['server:failing'] });
  expect(byID['server:old'].message).toMatch(/MCP 2025-11-25 \(legacy\); 1 tool, .*tools\.listChanged/);
  expect(byID['server:new'].message).toContain('MCP 2026-07-28 (modern)');
  expect(byID['server:failing'].message).toMatch(/code 3.*no database/);
  expect(byID.url.level).toBe('note');
  expect(findings.filter(({ level, fix }) => level !== 'ok' && !fix)).toStrictEqual([]);
});

test('a sound set-up passes without a key being created', async () => {
  const folder = setupFolder({ config: { mcpServers: { fx: fixture() } } });

  const { code, stdout } = await folder.run('doctor');

  expect(code).toBe(0);
  expect(stdout).toMatch(/^ok +server "fx" is ready/m);
  expect(stdout).toContain('0 faults, 0 warnings');
  expect(existsSync(join(folder.dataDir, 'secret.key'))).toBe(false);
});

test('it reports each mistake in the config once', async () => {
  const exposed = fixture({}, { cwd: '.', timeoutMS: 5 });

  const { faults, byID } = await runDoctor(setupFolder({ config: { mcpServers: { empty: {}, exposed } } }));

  expect(faults).toStrictEqual(['config:server:empty']);
  expect(byID['config:warning:1'].message).toContain('timeoutMs');
  expect(byID['config:exposure:1'].message).toContain('contains the config');
});

test('a missing config is a fault', async () => {
  expect((await runDoctor(setupFolder())).faults).toStrictEqual(['config']);
});

test('a server that never answers is given up and stopped', async () => {
  const folder = setupFolder({
    config: { mcpServers: { silent: { ...silent, startupTimeoutMs: 200, sandbox: false } } },
  });

  const { byID } = await runDoctor(folder);

  expect(byID['server:silent'].message).toContain('not ready within 200 ms');
  expect(isAlive(readPID(folder))).toBe(false);
});

test('an interrupted run leaves no lock or server behind', async () => {
  const folder = setupFolder({ config: { mcpServers: { silent } } });
  const doctor = spawn(process.execPath, [MAIN, 'doctor'], { cwd: folder.dir, env: folder.env });
  await expect.poll(() => readPID(folder)).toBeGreaterThan(0);
  const isLocked = existsSync(join(folder.dataDir, 'serve.lock'));

  doctor.kill('SIGINT');
  await once(doctor, 'close');

  expect(isLocked).toBe(false);
  await expect.poll(() => isAlive(readPID(folder))).toBe(false);
});

test("it reads a running gateway's servers without starting a second copy", async () => {
  const gateway = await setupGateway({ config: { mcpServers: { fx: fixture(), failing } } });
  await gateway.settled();

  const { faults, byID } = await runDoctor(gateway);

  expect(faults).toStrictEqual(['server:failing']);
  expect(byID['server:failing'].message).toContain('no database');
  expect(byID['server:fx'].message).toContain('MCP 2025-11-25');
  expect(byID['url:stream'].level).toBe('ok');
  expect(byID['url:trusted-proxies']).toBeUndefined();
  expect(gateway.received('initialize')).toHaveLength(1);
});

test('it names a server of the file that the running gateway does not have', async () => {
  const gateway = await setupGateway({ args: ['--', process.execPath, FIXTURE] });
  await gateway.settled();

  const { code, byID } = await runDoctor(gateway);

  expect(code).toBe(0);
  expect(byID['not-served:fx'].level).toBe('warning');
  expect(byID['server:default'].level).toBe('ok');
  expect(gateway.received()).toStrictEqual([]);
});

test('it names the client that each name or schema troubles', async () => {
  const tools = [
    tool('either', { anyOf: [{ required: ['a'] }] }),
    tool('list', { properties: { a: { type: 'array' } } }),
    tool('pointer', { properties: { a: { $ref: '#/$defs/a' } }, $defs: { a: { type: 'string' } } }),
    tool('innocent', { description: '{"$ref":"x"}', properties: { ref: { type: 'string' } } }),
    tool('odd', { properties: { 'filter[0]': { type: 'string' } } }),
    { name: 'bare' },
    { name: 'scalar', inputSchema: { type: 'string' } },
    'n'.repeat(45),
    'n'.repeat(46),
  ];
  const mcpServers = { fx: fixture({ tools }), twin: fixture({ tools: ['odd'] }, { prefix: 'fx' }) };

  const { findings } = await runDoctor(setupFolder({ config: { mcpServers } }));

  const troubles = findings
    .filter(({ names }) => names)
    .map(({ id, names, message }) => [id, names, message]);
  expect(troubles).toStrictEqual([
    ['tools:fx:root-combinator', ['either'], expect.stringContaining('ChatGPT')],
    ['tools:fx:array-items', ['list'], expect.stringContaining('VS Code')],
    ['tools:fx:repaired', ['bare'], expect.stringContaining('repaired')],
    ['tools:fx:left-out', ['scalar'], expect.stringContaining('left out')],
    ['tools:fx:long-name', [`fx_${'n'.repeat(46)}`], expect.stringMatching(/\(Claude Code [^;]*\)/)],
    ['tools:fx:ref', ['pointer'], expect.stringContaining('Cursor')],
    ['tools:fx:property-name', ['odd'], expect.stringContaining('Claude')],
    ['tools:twin:withheld', ['odd'], expect.stringContaining('server "fx" holds')],
  ]);
});

test('hundreds of troubled tools take a few lines, with the limits that their number passes', async () => {
  const folder = setupFolder({ config: { mcpServers: { fx: fixture({ toolsFile: 'tools.json' }) } } });
  const tools = Array.from({ length: 300 }, (_, index) => tool(`t${index}`, { oneOf: [{}] }));
  writeFileSync(join(folder.dir, 'tools.json'), JSON.stringify(tools));

  const { code, stdout } = await folder.run('doctor');

  expect(code).toBe(0);
  expect(stdout).toContain('and 296 more');
  expect(stdout).toMatch(/300 tools: Cursor .*VS Code .*Cowork/);
  expect(stdout).not.toContain('Gemini');
  expect(stdout.length).toBeLessThan(1500);
});
