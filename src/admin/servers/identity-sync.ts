// A command may run before any gateway has seen the latest config, so it first records the config's changes itself.
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../config/config.js';
import { isTOML } from '../../config/file/config-file.js';
import { fingerprintFile, POLL_MS, STABLE_MS } from '../../config/file/watcher.js';
import { systemClock } from '../../platform/clock.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { openKeyring } from '../../store/keyring.js';
import { listIdentities, TUNNEL } from '../../store/server-identities.js';
import { findSetting } from '../../store/settings.js';
import type { Database, Store } from '../../store/store.js';
import { syncIdentities } from './identities.js';

/**
 * Records the renames and removals that no gateway has applied yet, so that what a command stores under a name
 * is for the server that has the name now. A command with another config or secret than the gateway's cannot tell.
 */
export async function syncServers(store: Store, config: Config, output: Output): Promise<void> {
  const { db } = store;
  if (!config.targets || (await findSetting(db, 'serversSource')) !== config.targets.source) return;
  if (await wasReadHalfWay(db, config)) return;
  const secret = process.env.GATEHOUSE_SECRET;
  const keyring = await openKeyring({ db, dataDir: config.dataDir, secret }).catch((error) => {
    if (!(error instanceof OperatorError)) throw error;
  });
  if (!keyring) return;
  for (const line of await syncIdentities({ store, keyring, clock: systemClock }, config)) output.warn(line);
}

/** A TOML file that is cut short still parses, so a server counts as gone from it only once the file is stable. */
async function wasReadHalfWay(db: Database, { path, servers, files }: Config): Promise<boolean> {
  if (!isTOML(path)) return false;
  const lacksServer = (await listIdentities(db)).some(
    ({ name, fingerprint, hasVanished }) =>
      !hasVanished && fingerprint !== TUNNEL && !servers.some((server) => server.name === name),
  );
  if (!lacksServer) return false;
  const age = systemClock.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0);
  for (let stableMs = Math.max(age, 0); fingerprintFile(path) === files.get(path); stableMs += POLL_MS) {
    if (stableMs >= STABLE_MS) return false;
    await sleep(POLL_MS);
  }
  return true;
}
