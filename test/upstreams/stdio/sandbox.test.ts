// Real servers under bubblewrap. The gateway's config, data folder and working folder are all in its home.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { findSandbox } from '../../../src/upstreams/stdio/sandbox/probe.js';
import { publishThrough, startService } from '../../client/start-service.js';
import {
  createFolder,
  isAlive,
  MAIN,
  ROOT,
  setupGateway,
  setupInProcessGateway,
} from '../../harness/gateway.js';
import { createClient } from '../../harness/mcp.js';
import { buildAuthorization, reachConsent, register } from '../../harness/oauth.js';
import { signInOwner } from '../../harness/owner.js';
import { HAS_SANDBOX, listSandboxUsers, scriptServer } from '../../harness/sandbox.js';

const official = (name: string, args: string[], entry = {}) => ({
  command: join(ROOT, `node_modules/.bin/mcp-server-${name}`),
  args,
  ...entry,
});

async function connectTo(gateway) {
  const client = createClient(gateway, await gateway.createToken());
  const run = (code: string, server = 'script') => client.callText(`${server}_run`, { code });
  return {
    client,
    run,
    read: (path: string, server?: string) => run(`fs.readFileSync('${path}', 'utf8')`, server),
    write: (path: string, server?: string) => run(`fs.writeFileSync('${path}', 'new') ?? 'ok'`, server),
    dial: (target: string | number, server?: string) =>
      run(
        `new Promise((ok, fail) => net.connect(${JSON.stringify(target)}, () => ok('ok')).on('error', fail))`,
        server,
      ),
  };
}

function createFiles(files: Record<string, string>, uid?: number): string {
  const folder = createFolder();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(join(folder, name, '..'), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  if (uid) execFileSync('chown', ['-R', String(uid), folder]);
  return folder;
}

async function listenAt(path: string): Promise<string> {
  const server = createServer((socket) => socket.destroy()).listen(path);
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  chmodSync(path, 0o777);
  return path;
}

function saveByRename(path: string, text: string): void {
  writeFileSync(`${path}.draft`, text, { mode: 0o666 });
  renameSync(`${path}.draft`, path);
}

describe.each(listSandboxUsers())('as $name', ({ uid }) => {
  async function setup(mcpServers: object, env = {}) {
    const gateway = await setupGateway({ config: { mcpServers }, env, uid });
    await gateway.settled();
    return { gateway, configPath: join(gateway.dir, 'gatehouse.json'), ...(await connectTo(gateway)) };
  }

  test("by default a server reaches every file but the gateway's, and not its process", async () => {
    const keys = createFiles({ 'other.env': 'KEY=of-another-server' }, uid);
    const { gateway, configPath, run, read, write, dial } = await setup(
      { script: scriptServer(), other: scriptServer({ envFile: join(keys, 'other.env'), idleStopMs: 1 }) },
      { OTHER_KEY: 'in-the-environment' },
    );
    writeFileSync(join(gateway.dataDir, 'later.backup'), 'backup');

    for (const name of ['secret.key', 'gatehouse.db', 'later.backup'])
      expect(await read(join(gateway.dataDir, name))).toBe('ENOENT');
    expect(await write(join(gateway.dataDir, 'gatehouse.db-journal'))).toBe('EROFS');
    expect(await read(join(keys, 'other.env'))).toBe('EACCES');
    expect([await read(configPath), await write(configPath)]).toStrictEqual(['EACCES', 'EACCES']);
    expect(await run(`fs.unlinkSync('${configPath}')`)).toBe('EBUSY');
    // The user's config does not exist, and the next command in another folder would read it.
    const userFolder = join(gateway.dir, '.config/gatehouse');
    await run(`fs.mkdirSync('${userFolder}', { recursive: true })`);
    expect(await write(join(userFolder, 'gatehouse.json'))).toBe('EROFS');
    expect(await run(`fs.renameSync('${gateway.dir}/.config', '${gateway.dir}/moved')`)).toBe('EBUSY');
    expect(await run(`fs.renameSync('${gateway.dir}', '${gateway.dir}-moved')`)).toBe('EBUSY');
    expect(await run(`cp.spawnSync('umount', ['${configPath}']).status`)).not.toBe('0');
    expect(await run(`fs.accessSync('${MAIN}', fs.constants.W_OK)`)).toMatch(/EROFS|EACCES/);
    expect(await read(`/proc/${gateway.pid}/environ`)).toBe('ENOENT');
    expect(await run(`cp.execSync('cat /proc/*/environ; true')`)).not.toContain('in-the-environment');

    expect(await write('beside-the-config')).toBe('ok');
    expect(await run(`fs.renameSync('beside-the-config', '${keys}/moved')`)).toBe('undefined');
    expect(readFileSync(join(keys, 'moved'), 'utf8')).toBe('new');
    expect(await dial(gateway.port)).toBe('ok');
  });

  test('a config that an editor replaces, and an env file that it adds, are hidden from running servers', async () => {
    const servers = {
      script: scriptServer(),
      strict: scriptServer({ sandbox: { write: ['.'] } }),
    };
    const { gateway, configPath, run, read } = await setup(servers);
    const listPIDs = async () => [await run('reportPID()'), await run('reportPID()', 'strict')];
    const pids = await listPIDs();
    const envFile = join(gateway.dir, 'late.env');
    writeFileSync(envFile, 'KEY=late');

    for (const extra of [{}, { late: { command: 'true', envFile } }]) {
      saveByRename(configPath, JSON.stringify({ mcpServers: { ...servers, ...extra } }));
      for (const server of ['script', 'strict']) expect(await read(configPath, server)).toBe('EACCES');
    }

    for (const server of ['script', 'strict']) await expect.poll(() => read(envFile, server)).toBe('EACCES');
    expect(await listPIDs()).toStrictEqual(pids);
  });

  test('a strict sandbox holds only what its entry names', async () => {
    const files = {
      'named/a': 'a',
      'listed/b': 'b',
      'listed/named/c': 'c',
      'named/denied': 'd',
      'bin/e': 'e',
    };
    const folder = createFiles({ ...files, 'private/f': 'f' }, uid);
    const at = (name: string) => join(folder, name);
    const sockets = await Promise.all(['named.sock', 'listed/inner.sock'].map((name) => listenAt(at(name))));
    symlinkSync(at('private'), at('named/planted'));
    const { gateway, configPath, run, read, write, dial } = await setup({
      script: scriptServer({
        args: [
          `--root=${at('named')}`,
          at('listed/named'),
          at('named/planted'),
          '/',
          '~',
          '${dataDir}/secret.key',
        ],
        env: { PATH: `${at('bin')}:/usr/bin:/bin`, SOCKET: sockets[0] },
        sandbox: { read: [at('listed')], denyRead: [at('named/denied')] },
      }),
      online: scriptServer({ sandbox: { network: true, write: [at('listed')] } }),
    });

    expect([await read(at('named/a')), await write(at('named/new'))]).toStrictEqual(['a', 'ok']);
    expect(readFileSync(at('named/new'), 'utf8')).toBe('new');
    expect([await read(at('listed/b')), await write(at('listed/named/c'))]).toStrictEqual(['b', 'EROFS']);
    expect(await read(at('named/denied'))).toBe('EACCES');
    const key = join(gateway.dataDir, 'secret.key');
    for (const path of [at('private/f'), at('named/planted/f'), at('bin/e'), configPath, key, '/etc/shadow'])
      expect(await read(path), path).toBe('ENOENT');
    expect(await run("fs.accessSync('/usr/bin', fs.constants.W_OK)")).toMatch(/EROFS|EACCES/);
    for (const target of [...sockets, gateway.port]) expect(await dial(target)).toMatch(/^E[A-Z]+$/);
    expect(await dial(gateway.port, 'online')).toBe('ok');
    expect(await run(`process.kill(${gateway.pid}, 0)`)).toBe('ESRCH');

    const own = at('listed/own.sock');
    await run(`new Promise((ok) => net.createServer().listen('${own}', ok))`, 'online');
    const late = await listenAt(at('listed/late.sock'));
    for (const server of ['script', 'online'])
      await expect.poll(() => dial(late, server)).toMatch(/^E[A-Z]+$/);
    expect(await dial(own, 'online')).toBe('ok');

    const note = `${await run('process.env.HOME')}/note`;
    expect([await write(note), await write('/tmp/note')]).toStrictEqual(['ok', 'ok']);
    for (const path of [note, '/tmp/note']) expect(await read(path, 'online')).toBe('ENOENT');
    expect(readFileSync(note, 'utf8')).toBe('new');
  });

  test('the official servers work in both sandboxes, and their files stay where they were', async () => {
    const old = '{"type":"entity","name":"old","entityType":"t","observations":[]}';
    const folder = createFiles({ 'memory.jsonl': old, 'notes/a': 'a' }, uid);
    const { gateway, configPath, client } = await setup({
      memory: official('memory', [], { env: { MEMORY_FILE_PATH: '${dataDir}/memory.jsonl' } }),
      kept: official('memory', [], {
        env: { MEMORY_FILE_PATH: join(folder, 'memory.jsonl') },
        sandbox: true,
      }),
      home: official('filesystem', ['${HOME}']),
      notes: official('filesystem', [join(folder, 'notes')], { sandbox: true }),
      everything: official('everything', ['stdio'], { sandbox: true }),
    });

    for (const name of ['first', 'second'])
      for (const server of ['memory', 'kept'])
        await client.call(`${server}_create_entities`, {
          entities: [{ name, entityType: 't', observations: [] }],
        });
    await client.call('notes_write_file', { path: join(folder, 'notes/a'), content: 'changed' });

    const stored = (parent: string) => () => readFileSync(join(parent, 'memory.jsonl'), 'utf8');
    await expect.poll(stored(gateway.dataDir)).toMatch(/first.*second/s);
    await expect.poll(stored(folder)).toMatch(/old.*first.*second/s);
    expect(readFileSync(join(folder, 'notes/a'), 'utf8')).toBe('changed');
    expect(await client.callText('home_read_text_file', { path: configPath })).toContain('EACCES');
    expect(await client.callText('everything_echo', { message: 'hi' })).toContain('hi');
  });

  test.each(['SIGTERM', 'SIGKILL'])('%s of the gateway leaves no process behind', async (signal) => {
    const { gateway, run } = await setup({ script: scriptServer(), strict: scriptServer({ sandbox: true }) });
    const daemon = "reportPID(cp.spawn('sleep', ['600'], { detached: true, stdio: 'ignore' }).pid)";
    const pids = [Number(await run(daemon)), Number(await run(daemon, 'strict'))];
    expect(pids.map(isAlive)).toStrictEqual([true, true]);

    await gateway.stop(signal);

    await expect.poll(() => pids.map(isAlive)).toStrictEqual([false, false]);
  });
});

describe.runIf(HAS_SANDBOX)('with bubblewrap', () => {
  test('status, doctor, consent and the dashboard say how each server is confined', async () => {
    const launchers = createFiles({ sudo: '#!/bin/sh\nexec "$@"\n' });
    chmodSync(join(launchers, 'sudo'), 0o755);
    const { command, args } = scriptServer();
    const mcpServers = {
      script: scriptServer(),
      strict: scriptServer({ sandbox: true }),
      raised: { command: join(launchers, 'sudo'), args: [command, ...args] },
    };
    const gateway = await setupInProcessGateway({ config: { mcpServers } });
    await expect.poll(() => gateway.stdout).toContain('3 of 3 servers ready');

    const owner = await signInOwner(gateway);
    const texts = [
      (await gateway.run('doctor')).stdout,
      await (await reachConsent(gateway, buildAuthorization(await register(gateway)).url)).page(),
      (await owner.get('/dashboard/servers')).text,
    ];

    expect((await gateway.run('status')).stdout).toMatch(
      /strict sandbox: strict\n.*default sandbox.*: script\nNot confined.*: raised\n/,
    );
    for (const text of texts)
      for (const phrase of [/Default sandbox/, /Strict sandbox.*no network/, /Not confined: sudo/])
        expect(text).toMatch(phrase);
    expect(await (await connectTo(gateway)).read('gatehouse.json', 'raised')).toContain('mcpServers');
  });

  test("other gateways' data is hidden before any of it exists", async () => {
    const gateway = await setupInProcessGateway({ config: { mcpServers: { script: scriptServer() } } });
    const { run, write } = await connectTo(gateway);
    const dataRoot = join(gateway.dir, '.local/share/gatehouse');

    await run(`fs.mkdirSync('${dataRoot}', { recursive: true })`);

    expect(await write(join(dataRoot, 'service.env'))).toBe('EROFS');
  });

  test('the probe passes although a long migration holds up the event loop', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'setInterval', 'clearInterval'] });
    onTestFinished(() => void vi.useRealTimers());
    const probing = findSandbox(process.env);

    // After such a stall, each timer fires once, before any pipe is read.
    vi.runOnlyPendingTimers();

    expect(await probing).toHaveProperty('backend');
  });

  test("a data folder that is also the home hides only the gateway's files", async () => {
    const folder = createFiles({ 'notes.txt': 'notes' });
    const config = { mcpServers: { script: scriptServer() } };
    const gateway = await setupInProcessGateway({
      config,
      env: { GATEHOUSE_DATA_DIR: folder, HOME: folder },
    });
    const { read } = await connectTo(gateway);

    writeFileSync(join(folder, 'format-1.backup'), 'snapshot');

    expect(await read(join(folder, 'notes.txt'))).toBe('notes');
    expect(await read(join(folder, 'secret.key'))).toBe('EACCES');
    await expect.poll(() => read(join(folder, 'format-1.backup'))).toBe('EACCES');
  });

  test('a server keeps the files that it had in the data folder, however its entry names them', async () => {
    const dataDir = createFiles({ 'old.txt': 'old', 'a.db': 'a', 'b.json': 'b', 'token.json': 't' });
    const at = (name: string) => join(dataDir, name);
    const mcpServers = {
      script: scriptServer({ args: ['${dataDir}'] }),
      strict: scriptServer({ args: ['${dataDir}'], sandbox: true }),
      inline: scriptServer({
        args: ['sqlite:///${dataDir}/a.db?mode=rwc', '{"path":"${dataDir}/b.json"}'],
        env: { API_TOKEN: '${dataDir}/token.json' },
      }),
    };
    const gateway = await setupInProcessGateway({
      config: { mcpServers },
      env: { GATEHOUSE_DATA_DIR: dataDir },
    });
    const { read, write } = await connectTo(gateway);

    for (const server of ['script', 'strict']) {
      expect.soft(await read(at('old.txt'), server)).toBe('old');
      expect(await read(at('secret.key'), server)).toMatch(/EACCES|ENOENT/);
    }
    for (const name of ['a.db', 'b.json', 'token.json'])
      expect.soft(await read(at(name), 'inline')).toHaveLength(1);
    expect(await write(at('new.txt'))).toBe('ok');
    expect(readFileSync(at('new.txt'), 'utf8')).toBe('new');
  });

  test('a named folder that was taken for a file is there at the next start', async () => {
    const config = { mcpServers: { script: scriptServer({ args: ['${dataDir}/vectors.lance'] }) } };
    const gateway = await setupGateway({ config });
    const file = join(gateway.dataDir, 'vectors.lance/part');
    const { run, read, write } = await connectTo(gateway);
    await run(`fs.mkdirSync('${gateway.dataDir}/vectors.lance')`);
    await write(file);

    await gateway.stop();
    await gateway.start();

    expect(await read(file)).toBe('new');
    expect(readFileSync(file, 'utf8')).toBe('new');
  });

  test("a server's home follows a rename, and goes when the server is removed", async () => {
    const entry = scriptServer({ sandbox: true });
    const gateway = await setupInProcessGateway({ config: { mcpServers: { script: entry } } });
    const { run, read, write } = await connectTo(gateway);
    const note = `${await run('process.env.HOME')}/note`;
    await write(note);

    await gateway.run('servers', 'rename', 'script', 'second');
    await expect.poll(() => read(note, 'second')).toBe('new');
    gateway.writeConfig({
      mcpServers: { third: entry, script: scriptServer({ args: ['other'], sandbox: true }) },
    });
    await expect.poll(() => read(note, 'third')).toBe('new');
    await expect.poll(() => read(note)).toBe('ENOENT');

    await gateway.run('servers', 'remove', 'third');
    await expect.poll(() => existsSync(note)).toBe(false);
  });

  test("a launcher that no sandbox can hold does not start with the gateway's files, or for a strict sandbox", async () => {
    const command = join(createFiles({ podman: '#!/bin/sh\nexec "$@"\n' }), 'podman');
    chmodSync(command, 0o755);
    const args = [process.execPath, ...scriptServer().args];
    const mcpServers = {
      given: { command, args: [...args, '--volume=${HOME}:/data'] },
      asks: { command, args, sandbox: true },
      plain: { command, args },
    };
    const gateway = await setupInProcessGateway({ config: { mcpServers } });

    await expect.poll(() => gateway.stdout).toMatch(/servers? ready/);
    expect(gateway.stdout).toMatch(/"given" is not ready: .*contains the config.*podman.*"sandbox": false/);
    expect(gateway.stdout).toMatch(/"asks" is not ready: .*podman cannot work/);
    expect(gateway.stdout).toContain('1 of 3 servers ready');
  });

  test('a server that is given the place of a missing config cannot create it', async () => {
    const { command, args } = scriptServer({ args: ['.'] });
    const gateway = await setupGateway({ config: null, args: ['--', command, ...args] });
    const client = createClient(gateway, await gateway.createToken());
    const run = (code: string) => client.callText('run', { code });

    expect(await run("fs.writeFileSync('gatehouse.json', '{}')")).toBe('EROFS');
    expect(await run("fs.writeFileSync('draft', '{}'), fs.renameSync('draft', 'gatehouse.json')")).toBe(
      'EBUSY',
    );

    await gateway.stop();
    expect(existsSync(join(gateway.dir, 'gatehouse.json'))).toBe(false);
  });

  test('a server that outlives its stdin gets SIGTERM and time to tidy up', async () => {
    const gateway = await setupInProcessGateway({ config: { mcpServers: { script: scriptServer() } } });
    const tidy = "() => setTimeout(() => process.exit(fs.writeFileSync('tidied', 'yes')), 50)";
    await (await connectTo(gateway)).run(`setInterval(() => {}, 1000), process.on('SIGTERM', ${tidy})`);

    await gateway.stop();

    expect(readFileSync(join(gateway.dir, 'tidied'), 'utf8')).toBe('yes');
  });

  test('connect confines its server as its flags say', async () => {
    const folder = createFiles({ 'listed/a': 'a', 'private/b': 'b' });
    const gateway = await setupInProcessGateway({ config: { mcpServers: {} } });
    const { command, args } = scriptServer();
    const flags = ['--sandbox-read', join(folder, 'listed')];
    await publishThrough(gateway, 'script', [MAIN, 'connect', ...flags, '--', command, ...args]);
    const { read, write } = await connectTo(gateway);

    expect(await read(join(folder, 'listed/a'))).toBe('a');
    expect(await write(join(folder, 'listed/a'))).toBe('EROFS');
    expect(await read(join(folder, 'private/b'))).toBe('ENOENT');
  });
});

describe.runIf(process.platform === 'linux')('without a sandbox', () => {
  async function setupWithPrograms(programs: Record<string, string>, mcpServers: object) {
    const PATH = createFiles(programs);
    for (const name of Object.keys(programs)) chmodSync(join(PATH, name), 0o755);
    const gateway = await setupInProcessGateway({ config: { mcpServers }, env: { PATH } });
    await expect.poll(() => gateway.stdout).toMatch(/servers? ready/);
    return { gateway, ...(await connectTo(gateway)) };
  }

  test("a server that asks for one, or that is given the gateway's files, does not start", async () => {
    const { gateway, read } = await setupWithPrograms(
      {},
      {
        asks: scriptServer({ sandbox: true }),
        given: scriptServer({ args: ['~'] }),
        data: scriptServer({ cwd: '${dataDir}' }),
        script: scriptServer({ args: ['~'], sandbox: false }),
        plain: scriptServer({ args: ['${dataDir}/memory.jsonl'] }),
      },
    );

    expect(gateway.stdout).toContain('2 of 5 servers ready');
    expect(gateway.stdout).toMatch(/"asks" is not ready: it asks for a sandbox.*apt install bubblewrap/);
    expect(gateway.stdout).toMatch(
      /"given" is not ready: .*contains the config.*bubblewrap.*"sandbox": false/,
    );
    expect(gateway.stdout).toMatch(/"data" is not ready: .*contains the key/);
    expect(await read('gatehouse.json')).toContain('mcpServers');
  });

  test("connect does not start a server that is given a gateway's files", async () => {
    const HOME = createFiles({ '.local/share/gatehouse/notes/secret.key': 'key' });
    const { command, args } = scriptServer({ args: [HOME] });
    const gateway = await setupInProcessGateway({ config: { mcpServers: {} } });
    const GATEHOUSE_TOKEN = (await gateway.run('tunnels', 'create', 'script')).stdout.trim();
    const env = { HOME, PATH: HOME, GATEHOUSE_URL: gateway.url, GATEHOUSE_TOKEN };

    const service = startService([MAIN, 'connect', '--', command, ...args], env);

    expect(await service.exited).toBe(1);
    expect(service.stderr).toMatch(/contains a gateway's files.*secret\.key.*add --no-sandbox/);
  });

  test('a bubblewrap that hides nothing is not trusted', async () => {
    const bwrap = '#!/bin/sh\nshift 3\necho \'{"child-pid":\'$$\'}\' >&5\nexec "$@"\n';

    const { gateway } = await setupWithPrograms({ bwrap }, { asks: scriptServer({ sandbox: true }) });

    expect(gateway.stdout).toMatch(/"asks" is not ready: .*it did not hide a file/);
  });

  test('a registry package runs in a folder of its own, unless it has a relative argument', async () => {
    const { command, args } = scriptServer();
    const { gateway, run } = await setupWithPrograms(
      { npx: `#!/bin/sh\nexec '${command}' '${args[0]}'\n` },
      {
        script: { command: 'npx', args: ['-y', 'notes-mcp'] },
        relative: { command: 'npx', args: ['-y', 'notes-mcp', './notes'] },
      },
    );

    expect(await run('process.cwd()')).toContain(join(gateway.dataDir, 'sandboxes/script-'));
    expect(await run('process.cwd()', 'relative')).toBe(gateway.dir);
  });
});
