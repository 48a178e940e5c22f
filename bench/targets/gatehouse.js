import { execFileSync } from 'node:child_process';
import { createReadStream, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { SQLITE_PACKAGE } from '../../scripts/sqlite-package.js';
import { CONNECTIONS } from '../load/rounds.js';
import { findFreePort, findProgram, makeEnvironment, startProcess } from './start-process.js';

const { default: SQLite } = await import(SQLITE_PACKAGE);

const DATA_DIR = { GATEHOUSE_DATA_DIR: 'data' };
export const MAIN = fileURLToPath(new URL('../../dist/main.js', import.meta.url));

/** Unprefixed, so that every target is sent the same calls. */
export const STDIO_ECHO = { command: process.execPath, args: [findProgram('echo-server.js')], prefix: '' };

/**
 * Writes a config, and gives what starts `serve` on it, always at one URL so that tokens outlive a restart.
 * `label` names its folder of profiles.
 */
export async function installGatehouse(
  { scope, options },
  label,
  config = { mcpServers: { echo: STDIO_ECHO } },
) {
  const folder = scope.makeFolder();
  const port = await findFreePort();
  // Each connection of a load signs in for itself, and all from one address.
  const limits = { signInsPerMinute: CONNECTIONS, ...config.limits };
  writeFileSync(join(folder, 'gatehouse.json'), JSON.stringify({ ...config, limits }));
  return {
    folder,
    start({ env, isProfiled = true } = {}) {
      const profiles = isProfiled && options.profile && join(options.profile, label);
      const profiling = profiles ? ['--cpu-prof', `--cpu-prof-dir=${profiles}`] : [];
      const args = [...profiling, MAIN, 'serve', '--port', port];
      return startProcess(scope, { name: 'Gatehouse', folder, port, args, env: { ...DATA_DIR, ...env } });
    },
    /** Runs another command to its end, and gives its stdout. */
    run: (args, env, input) =>
      execFileSync(process.execPath, [MAIN, ...args], {
        cwd: folder,
        env: { ...makeEnvironment(folder), ...DATA_DIR, ...env },
        input,
        encoding: 'utf8',
        stdio: 'pipe',
      }).trim(),
  };
}

export const startGatehouse = async (...args) => (await installGatehouse(...args)).start();

export const openDatabase = ({ folder }) =>
  new SQLite(join(folder, 'data/gatehouse.db'), { fileMustExist: true });

/** Stops it, and fails unless each call of these clients left an audit entry and a request line. */
export async function checkRecords(gateway, clients, seededEntries = 0, count = countEntries) {
  await gateway.stop();
  const calls = clients.reduce((sum, client) => sum + client.countCalls(), 0);
  const entries = count(gateway) - seededEntries;
  let lines = 0;
  for await (const chunk of createReadStream(gateway.logPath))
    for (let at = chunk.indexOf('\n'); at !== -1; at = chunk.indexOf('\n', at + 1)) lines++;
  if (entries < calls || lines < calls)
    throw new Error(`${calls} calls left only ${entries} audit entries and ${lines} log lines`);
}

function countEntries(gateway) {
  const db = openDatabase(gateway);
  const count = db.prepare(`select count(*) from "auditEntries" where "kind" = 'call'`).pluck().get();
  db.close();
  return count;
}
