import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const START_MS = 60_000;
const STOP_MS = 20_000;
/** /proc counts CPU time in hundredths of a second on every platform that Node runs on. */
const MICROSECONDS_PER_TICK = 10_000;

export const findProgram = (name) => fileURLToPath(new URL(`../programs/${name}`, import.meta.url));

/** A scratch HOME and no telemetry, for whatever the benchmark runs. */
export const makeEnvironment = (folder) => ({ PATH: process.env.PATH, HOME: folder, DO_NOT_TRACK: '1' });

export async function findFreePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** The CPU time of a process, and of the children that it has waited for, in microseconds. */
export function readStat(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  const sum = (at) => (Number(fields[at]) + Number(fields[at + 1])) * MICROSECONDS_PER_TICK;
  return { own: sum(11), reaped: sum(13) };
}

/** The RSS of a process and all its descendants. Pages that they share count once for each. */
function sumResidentMegabytes(pid) {
  const own = (/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) * 1024;
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
  return children.reduce((sum, child) => sum + sumResidentMegabytes(child), own / 1e6);
}

/** Starts a measured process and waits until it listens. Its stderr goes to the file `log` in its folder. */
export async function startProcess(scope, { name, folder, port, command = process.execPath, args, env }) {
  const logPath = join(folder, 'log');
  const log = openSync(logPath, 'a');
  const startedAt = performance.now();
  const child = spawn(command, args, {
    cwd: folder,
    env: { ...makeEnvironment(folder), ...env },
    stdio: ['pipe', 'pipe', log],
  });
  closeSync(log);
  const exited = once(child, 'exit');
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();

  async function stop() {
    const timer = setTimeout(() => child.kill('SIGKILL'), STOP_MS);
    child.kill();
    await exited;
    clearTimeout(timer);
  }
  scope.defer(stop);

  while (!(await isListening(port))) {
    if (child.exitCode !== null || child.signalCode !== null || performance.now() - startedAt > START_MS)
      throw new Error(`${name} did not start:\n${readFileSync(logPath, 'utf8').slice(-2000)}`);
    await sleep(5);
  }

  const readProc = (file) => readFileSync(`/proc/${child.pid}/${file}`, 'utf8');
  const readMegabytes = (key) => (new RegExp(`${key}:\\s+(\\d+)`).exec(readProc('status'))[1] * 1024) / 1e6;
  return {
    name,
    folder,
    port,
    origin: `http://127.0.0.1:${port}`,
    logPath,
    startedAt,
    stop,
    /** User and system time of all its threads, and none of its children's. */
    readCPUMicroseconds: () => readStat(child.pid).own,
    readResidentMegabytes: () => readMegabytes('VmRSS'),
    readTreeMegabytes: () => sumResidentMegabytes(child.pid),
    readPeakMegabytes: () => readMegabytes('VmHWM'),
    resetPeak: () => writeFileSync(`/proc/${child.pid}/clear_refs`, '5'),
    /** The first group of the next line of its stdout that matches. */
    async read(pattern) {
      for (let line = await lines.next(); !line.done; line = await lines.next()) {
        const found = pattern.exec(line.value);
        if (found) return found[1];
      }
      throw new Error(`${name} ended before it printed ${pattern}`);
    },
  };
}

/** Starts a file of bench/programs that takes its port as the first argument. */
export async function startProgram(scope, name, file, ...args) {
  const port = await findFreePort();
  const folder = scope.makeFolder();
  return startProcess(scope, { name, folder, port, args: [findProgram(file), port, ...args] });
}

async function isListening(port) {
  const socket = connect(port, '127.0.0.1');
  try {
    await once(socket, 'connect');
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}
