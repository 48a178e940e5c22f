import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { systemClock } from '../../src/platform/clock.js';
import { findRealPID } from '../fixtures/process-id.js';
import { createTestClock } from './clock.js';
import { MAIN, runCommand } from './commands.js';
import { placeEmptyStore } from './empty-store.js';
import { findDatabaseUrl } from './postgres.js';
import { createToken } from './token.js';

export { MAIN };
export const ROOT = fileURLToPath(new URL('../../', import.meta.url));
export const FIXTURE = join(ROOT, 'test/fixtures/stdio-server.js');

export function createFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'gatehouse-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/** A config entry for the fixture server. It records what reaches it in `<record>.jsonl`, beside the config. */
export function fixture(options = {}, entry = {}) {
  return {
    command: process.execPath,
    args: [FIXTURE, JSON.stringify({ record: 'fixture', ...options })],
    ...entry,
  };
}

/** A folder with a config and a scratch HOME, in which commands run. */
export function setupFolder({ config, env: extraEnv }: { config?: object; env?: object } = {}) {
  const dir = createFolder();
  const dataDir = join(dir, 'data');
  const given: Record<string, string> = { GATEHOUSE_DATA_DIR: dataDir, ...extraEnv };
  const url = given.GATEHOUSE_DATABASE_URL ?? findDatabaseUrl(given.GATEHOUSE_DATA_DIR);
  const store = url ? { GATEHOUSE_DATABASE_URL: url } : {};
  const env = { PATH: process.env.PATH, HOME: dir, GATEHOUSE_DATA_DIR: dataDir, ...store, ...extraEnv };
  const writeConfig = (value) => writeFileSync(join(dir, 'gatehouse.json'), JSON.stringify(value));
  if (config) writeConfig(config);

  const run = (...args) => runCommand(args, dir, env);

  async function succeed(...args) {
    const { code, stdout, stderr } = await run(...args);
    expect(code, stderr).toBe(0);
    return stdout.trim();
  }

  let tokens = 0;
  return {
    dir,
    dataDir,
    env,
    writeConfig,
    run,
    list: async (noun) => JSON.parse(await succeed(noun, 'list', '--json')),
    createToken: (rules = ['*'], name = `agent-${++tokens}`) => createToken({ dir, env }, rules, name),
    /** The messages that have reached a fixture server, with this method if one is given. */
    received(method?, record = 'fixture') {
      const path = join(dir, `${record}.jsonl`);
      const lines = existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : [];
      return lines
        .map((raw) => ({ ...JSON.parse(raw), raw }))
        .filter((line) => !method || line.method === method);
    },
  };
}

const DEFAULT_CONFIG = { mcpServers: { fx: fixture() } };

/** The real process on a free port. It is stopped when the test ends. */
export async function setupGateway({
  config = DEFAULT_CONFIG as object,
  env = {},
  args = [] as string[],
  uid = undefined as number | undefined,
} = {}) {
  const folder = setupFolder({ config, env });
  if (uid) execFileSync('chown', ['-R', String(uid), folder.dir]);
  const gateway = {
    ...folder,
    ...addressOf(0),
    stdout: '',
    stderr: '',
    pid: 0,
    stop: async (_signal = 'SIGTERM'): Promise<number | null> => null,
    /** Starts it, on the same port as before. */
    async start(startArgs = args) {
      const argv = [MAIN, 'serve', '--port', String(gateway.port), ...startArgs];
      const child = spawn(process.execPath, argv, { cwd: folder.dir, env: folder.env, uid, gid: uid });
      const closed = once(child, 'close').then(([code]) => code);
      Object.assign(gateway, { stdout: '', stderr: '', pid: child.pid });
      child.stdout
        .setEncoding('utf8')
        .on('data', (text) => Object.assign(gateway, { stdout: gateway.stdout + text }));
      child.stderr
        .setEncoding('utf8')
        .on('data', (text) => Object.assign(gateway, { stderr: gateway.stderr + text }));
      gateway.stop = (signal = 'SIGTERM') => {
        child.kill(signal as NodeJS.Signals);
        return closed;
      };
      // The start-up message is several writes, and this is its last line.
      await expect
        .poll(() => child.exitCode !== null || gateway.stdout.includes('claude mcp add'), { interval: 10 })
        .toBe(true);
      const port = /listening on http:\S+:(\d+)/.exec(gateway.stdout)?.[1];
      if (!port) throw new Error(`the gateway did not start: ${gateway.stderr}`);
      Object.assign(gateway, addressOf(Number(port), gateway.stdout));
    },
    /** Waits until every server has started or failed. */
    settled: () => expect.poll(() => gateway.stdout).toMatch(/servers? ready/),
  };
  onTestFinished(async () => void (await gateway.stop()));
  await gateway.start();
  return gateway;
}

/** The same gateway inside the test's process, on real sockets and files, for a tenth of the CPU. */
export async function setupInProcessGateway({
  config = DEFAULT_CONFIG as object,
  env = {},
  options = {},
} = {}) {
  const [{ loadConfig }, { createOutput }, { startGateway }, { startPrivateGateway }] = await Promise.all([
    import('../../src/config/loader.js'),
    import('../../src/platform/output.js'),
    import('../../src/app/serve.js'),
    import('../../src/app/private-gateway.js'),
  ]);
  const folder = setupFolder({ config, env });
  if (!('GATEHOUSE_DATABASE_URL' in folder.env)) await placeEmptyStore(folder.env.GATEHOUSE_DATA_DIR);
  const sink = (name) => ({ write: (text) => Object.assign(gateway, { [name]: gateway[name] + text }) });
  const gateway = {
    ...folder,
    ...addressOf(0),
    stdout: '',
    stderr: '',
    stop: async () => {},
    /** Starts it, on the same port as before. */
    async start() {
      Object.assign(gateway, { stdout: '', stderr: '' });
      const { port, stop } = await ('grantID' in options ? startPrivateGateway : startGateway)({
        config: loadConfig({ flags: { port: String(gateway.port) }, env: folder.env, cwd: folder.dir }),
        env: folder.env,
        clock: systemClock,
        output: createOutput({ stdout: sink('stdout'), stderr: sink('stderr') }),
        ...options,
      });
      onTestFinished(stop);
      Object.assign(gateway, addressOf(port, gateway.stdout), { stop });
    },
  };
  await gateway.start();
  return gateway;
}

/** The in-process gateway, with a clock that the test can move. */
export async function setupClockedGateway(setup: Parameters<typeof setupInProcessGateway>[0] = {}) {
  const clock = createTestClock();
  const gateway = await setupInProcessGateway({ ...setup, options: { clock, ...setup.options } });
  return Object.assign(gateway, { clock });
}

function addressOf(port, stdout = '') {
  const origin = `http://localhost:${port}`;
  return { port, origin, url: `${origin}/mcp`, publicURL: /serving (https:\S+)\/mcp/.exec(stdout)?.[1] };
}

export function isAlive(reported) {
  const pid = findRealPID(reported);
  try {
    process.kill(pid, 0);
    // Where nothing reaps orphans, an ended process lingers as a zombie.
    return !existsSync(`/proc/${pid}/stat`) || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
