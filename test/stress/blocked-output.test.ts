import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync, readFileSync, writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { Pool } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import which from 'which';
import { fixture, isAlive, MAIN, setupFolder } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { isFull, sized } from './size.js';

const config = { mcpServers: { fx: fixture({ record: undefined }) } };
const SERVE = [MAIN, 'serve', '--port', '0'];
const PATH = `/${'x'.repeat(126)}`;

/** A FIFO that is open for reading, and that nobody reads yet. */
function createFIFO(dir) {
  const path = join(dir, 'fifo');
  execFileSync('mkfifo', [path]);
  const openReader = () => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const reader = openReader();
  const writer = openSync(path, 'w');
  onTestFinished(() => closeSync(writer));
  function fill() {
    const filler = openSync(path, constants.O_WRONLY | constants.O_NONBLOCK);
    expect(() => {
      for (;;) writeSync(filler, '\n'.repeat(512));
    }).toThrow('EAGAIN');
    closeSync(filler);
  }
  return { reader, writer, openReader, fill };
}

function collect(stream) {
  let text = '';
  stream.on('data', (chunk) => (text += chunk));
  onTestFinished(() => void stream.destroy());
  return () => text;
}

function start(folder, stdio, command = process.execPath, args = SERVE) {
  const env = { ...folder.env, NODE_OPTIONS: '--max-old-space-size=64' };
  const child = spawn(command, args, { cwd: folder.dir, env, stdio });
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

async function connect(folder, readStdout) {
  await expect.poll(readStdout).toMatch(/listening on http:\S+:\d+/);
  const port = Number(/listening on http:\S+:(\d+)/.exec(readStdout())[1]);
  const origin = `http://127.0.0.1:${port}`;
  const client = createClient({ port, origin }, await folder.createToken());
  const pool = new Pool(origin, { connections: 4, pipelining: 10 });
  onTestFinished(() => pool.destroy());
  /** Has that many request lines logged, and checks that calls are still served. */
  async function load(requests) {
    for (let sent = 0; sent < requests; sent += 100) {
      const ask = async () =>
        (await pool.request({ method: 'GET', path: PATH, blocking: false })).body.dump();
      await Promise.all(Array.from({ length: 100 }, ask));
    }
    expect(await client.callText('fx_write')).toBe('written');
  }
  return load;
}

const countLogged = (text) => text.match(/^GET \/x{126} 404 \d+ms$/gm)?.length ?? 0;
const countDropped = (text) =>
  Number(/dropped (\d+) lines while stderr was blocked or closed/.exec(text)?.[1]);

test('an unread or closed stderr costs only log lines, which are counted', async () => {
  const folder = setupFolder({ config });
  const fifo = createFIFO(folder.dir);
  const gateway = start(folder, ['ignore', 'pipe', fifo.writer]);
  const load = await connect(folder, collect(gateway.stdout));
  const requests = sized(8500, 500_000);
  await load(requests);

  const first = new Socket({ fd: fifo.reader, writable: false });
  const readLog = collect(first);
  await expect.poll(() => countDropped(readLog())).toBeGreaterThan(0);
  const [logged, dropped] = [countLogged(readLog()), countDropped(readLog())];
  // The call's own line may fall on either side of the notice.
  expect([requests, requests + 1]).toContain(logged + dropped);
  expect(readLog().length).toBeLessThan(1_500_000);
  await load(100);
  await expect.poll(() => countLogged(readLog())).toBe(logged + 100);
  if (isFull)
    console.log(`${requests} requests in a heap of 64 MB: ${logged} lines kept, ${dropped} dropped`);

  // Closed, and opened again by a new reader, as when a log collector restarts.
  first.destroy();
  gateway.stdout.destroy();
  await load(100);

  const readAgain = collect(new Socket({ fd: fifo.openReader(), writable: false }));
  await load(0);
  await expect.poll(() => countDropped(readAgain())).toBeGreaterThan(0);
  gateway.kill();
  expect(await once(gateway, 'exit')).toStrictEqual([0, null]);
});

test('it starts and exits with stdout and stderr blocked from the start', async () => {
  const folder = setupFolder({ config });
  const fifo = createFIFO(folder.dir);
  onTestFinished(() => closeSync(fifo.reader));
  fifo.fill();
  const stdio = ['ignore', fifo.writer, fifo.writer];
  const gateway = start(folder, stdio);
  await expect.poll(async () => (await folder.run('status')).stdout, { interval: 1000 }).toMatch(/fx +ready/);

  expect(await once(start(folder, stdio), 'exit')).toStrictEqual([1, null]);
  gateway.kill();
  expect(await once(gateway, 'exit')).toStrictEqual([0, null]);
});

const hasScript = process.platform === 'linux' && which.sync('script', { nothrow: true });

test.runIf(hasScript)('a terminal that is stopped with Ctrl-S stops neither calls nor the exit', async () => {
  const folder = setupFolder({ config });
  const command = `echo $$ >pid; exec '${[process.execPath, ...SERVE].join("' '")}'`;
  const terminal = start(folder, 'pipe', 'script', ['-qec', command, '/dev/null']);
  const readScreen = collect(terminal.stdout);
  const load = await connect(folder, readScreen);
  const pid = Number(readFileSync(join(folder.dir, 'pid'), 'utf8'));
  onTestFinished(() => void (isAlive(pid) && process.kill(pid, 'SIGKILL')));

  terminal.stdin.write('\x13');
  await load(sized(200, 5000));
  expect(countLogged(readScreen())).toBeLessThan(200);
  process.kill(pid);
  await expect.poll(() => isAlive(pid)).toBe(false);
});
