import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import which from 'which';
import { findFreePort, makeEnvironment, readStat } from './start-process.js';

const DEBIAN = '/usr/lib/postgresql';
const START_MS = 60_000;

/** The folder of PostgreSQL's programs, which Debian keeps off the PATH. Undefined if it is not installed. */
export function findPostgres() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  const initdb = [
    ...versions.map((version) => join(DEBIAN, version, 'bin/initdb')).filter(existsSync),
    which.sync('initdb', { nothrow: true }),
  ][0];
  return initdb ? dirname(initdb) : undefined;
}

/** Starts a server of its own on loopback, with PostgreSQL's default settings. */
export async function startPostgres(scope) {
  const folder = scope.makeFolder();
  const data = join(folder, 'data');
  const options = { cwd: data, env: makeEnvironment(folder), ...findUnprivilegedUser() };
  chmodSync(folder, 0o755);
  mkdirSync(data, 0o700);
  if (options.uid) chownSync(data, options.uid, options.gid);
  const settings = ['--auth=trust', '--username=postgres', '--encoding=UTF8', '--no-locale', '--no-sync'];
  execFileSync(join(findPostgres(), 'initdb'), [...settings, data], options);
  const port = await findFreePort();
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  let server;

  async function query(text) {
    const client = new pg.Client(url).on('error', () => {});
    await client.connect();
    return (await client.query(text).finally(() => client.end())).rows;
  }

  async function start() {
    const args = ['-D', data, '-h', '127.0.0.1', '-p', port, '-k', ''];
    server = spawn(join(findPostgres(), 'postgres'), args, { ...options, stdio: 'ignore' });
    for (const until = performance.now() + START_MS; ; await sleep(20)) {
      try {
        return void (await query('select'));
      } catch (error) {
        if (server.exitCode !== null || performance.now() > until) throw error;
      }
    }
  }

  /** SIGINT is its fast shutdown, and SIGQUIT as good as a crash. */
  async function stop(signal = 'SIGINT') {
    if (server.kill(signal)) await once(server, 'exit');
  }

  scope.defer(stop);
  await start();
  return {
    url,
    query,
    start,
    stop,
    /** Of all its processes, those that have ended included. */
    readCPUMicroseconds() {
      const children = readFileSync(`/proc/${server.pid}/task/${server.pid}/children`, 'utf8').match(/\d+/g);
      const { own, reaped } = readStat(server.pid);
      return children.reduce((sum, pid) => sum + readStat(pid).own, own + reaped);
    },
  };
}

/** PostgreSQL refuses to run as root. */
function findUnprivilegedUser() {
  if (process.getuid() !== 0) return {};
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'])));
  return { uid, gid };
}
