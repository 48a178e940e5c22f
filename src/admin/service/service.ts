// This module installs and removes the user's service, which keeps one gateway running.
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { createServer } from 'node:net';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../config/config.js';
import type { Environment } from '../../config/paths.js';
import { makeFolder } from '../../platform/folders.js';
import { codeOf, messageOf, OperatorError } from '../../platform/operator-error.js';
import { isServed, wasServed } from '../../store/data-folder.js';
import { findLocalReplica } from '../../store/presence.js';
import { findServing, withStoreIfAny } from '../installation.js';
import { offerFormerStores } from '../moved-config.js';
import { defineService } from './definition.js';
import { createLaunchd } from './launchd.js';
import type { ServiceManager } from './manager.js';
import { createSystemd } from './systemd.js';

const START_MS = 60_000;
/** launchd may take a moment to start the process. */
const SPAWN_MS = 1000;
const PROBE_MS = 1000;
const POLL_MS = 100;
const LOG_LINES = 3;

export async function findServiceManager(env: Environment): Promise<ServiceManager> {
  const manager = process.platform === 'darwin' ? createLaunchd(env) : createSystemd(env);
  await manager.probe().catch((error) => {
    throw new OperatorError(
      `there is no service manager for this user (${messageOf(error)}). A service needs systemd or launchd, and ` +
        'a real login, which su and sudo do not give. Without one, keep "gatehouse serve" running yourself.',
    );
  });
  return manager;
}

/** Returns once the gateway serves. A service that already runs as it should is left alone, unless `restart` is set. */
export async function installService(
  config: Config,
  env: Environment,
  { restart = false } = {},
): Promise<{ file: string; notes: string[] }> {
  const manager = await findServiceManager(env);
  const isRunning = await manager.isRunning();
  await requireInstallable(config, manager, isRunning);
  const definition = defineService(config, env);
  const offers = wasServed(config.dataDir) ? [] : offerFormerStores(config);
  const before = manager.files.map(tryRead);
  const texts = manager.render(definition);
  try {
    if (restart || !isRunning || texts.some((text, index) => text !== before[index])) {
      writeFiles(manager, texts);
      await manager.start();
    }
    await waitUntilServing(config, manager.isRunning);
  } catch (error) {
    const log = (await manager.readLog().catch(() => '')).split('\n');
    const causes = log.filter((line) => line.startsWith('gatehouse: ')).slice(-LOG_LINES);
    if (before[0] === undefined) await removeService(manager).catch(() => {});
    throw new OperatorError(
      [
        `the service did not start: ${messageOf(error)}`,
        ...new Set(causes.map((line) => line.replace('gatehouse: ', 'its log says: '))),
        `See "${manager.logCommand}", or run "gatehouse serve" to watch it start.`,
      ].join('\n'),
    );
  }
  const saved = `Its copy of ${definition.referenced.join(', ')} is in ${manager.files.at(-1)}. After a change, run "gatehouse service install".`;
  return {
    file: manager.file,
    notes: [...offers, ...(definition.referenced.length > 0 ? [saved] : []), ...manager.listAdvice()],
  };
}

/** Returns false if there was no service. The config and the data stay. */
export async function uninstallService(env: Environment): Promise<boolean> {
  const manager = await findServiceManager(env);
  if (!existsSync(manager.file)) return false;
  await removeService(manager);
  return true;
}

/** Waits until a gateway on this machine takes calls for the config. */
async function waitUntilServing(config: Config, isAlive: () => Promise<boolean>): Promise<void> {
  const start = performance.now();
  while (performance.now() - start < START_MS) {
    const serving = isServed(config.dataDir) ? await withStoreIfAny(config, findServing) : undefined;
    if (serving && (await isReady(findLocalReplica(config.dataDir) ?? serving.listening))) return;
    if (performance.now() - start > SPAWN_MS && !(await isAlive()))
      throw new OperatorError('the gateway ended as it started.');
    await sleep(POLL_MS);
  }
  throw new OperatorError(`the gateway was not ready after ${START_MS / 1000} s.`);
}

async function requireInstallable(
  config: Config,
  manager: ServiceManager,
  isRunning: boolean,
): Promise<void> {
  if (!existsSync(config.path))
    throw new OperatorError(
      `there is no config at ${config.path}. Make one with "gatehouse setup" or "gatehouse servers add".`,
      2,
    );
  if (config.serveFault) throw new OperatorError(config.serveFault, 2);
  if (tryRead(manager.file)?.includes(manager.quote(config.path)) === false)
    throw new OperatorError(
      `the service in ${manager.file} is for another config. To replace it, run "gatehouse service uninstall" first.`,
    );
  if (isRunning) return;
  if (isServed(config.dataDir))
    throw new OperatorError('a "gatehouse serve" is already running on this config. Stop it, and try again.');
  await requireFreePort(config);
}

async function requireFreePort({ host, port, path }: Config): Promise<void> {
  const server = createServer().listen(port, host);
  await once(server, 'listening').catch((error) => {
    const cause = codeOf(error) === 'EADDRINUSE' ? 'it is in use' : messageOf(error);
    throw new OperatorError(
      `cannot listen on port ${port}: ${cause}. Free it, or set another "port" in ${path}.`,
    );
  });
  await once(server.close(), 'close');
}

function isReady(listening: string): Promise<boolean> {
  return new Promise((resolve) => {
    get(`${listening}/readyz`, { agent: false, signal: AbortSignal.timeout(PROBE_MS) }, (response) =>
      resolve(response.resume().statusCode === 200),
    ).on('error', () => resolve(false));
  });
}

function writeFiles({ files }: ServiceManager, texts: readonly string[]): void {
  for (const [index, file] of files.entries()) {
    makeFolder(dirname(file), 0o700);
    writeFileSync(file, texts[index] ?? '', { mode: 0o600 });
  }
}

async function removeService(manager: ServiceManager): Promise<void> {
  try {
    await manager.stop();
  } finally {
    for (const file of manager.files) rmSync(file, { force: true });
  }
}

function tryRead(file: string): string | undefined {
  return existsSync(file) ? readFileSync(file, 'utf8') : undefined;
}
