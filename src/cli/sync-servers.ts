import { existsSync } from 'node:fs';
import type { Config } from '../config/config.js';
import { systemClock } from '../platform/clock.js';
import { OperatorError } from '../platform/operator-error.js';
import type { Output } from '../platform/output.js';
import { syncIdentities } from '../server/identities/sync-identities.js';
import { openKeyring } from '../store/keyring.js';
import { openStore } from '../store/open-store.js';
import { findSetting } from '../store/settings.js';
import type { Store } from '../store/store.js';

/**
 * Records the renames and removals that no gateway has applied yet, so that what a command stores under a name
 * is for the server that has the name now. A command with another config or secret than the gateway's cannot tell.
 */
export async function syncServers(store: Store, config: Config, output: Output): Promise<void> {
  const { db } = store;
  if (!config.targets || (await findSetting(db, 'serversSource')) !== config.targets.source) return;
  const secret = process.env.GATEHOUSE_SECRET;
  const keyring = await openKeyring({ db, dataDir: config.dataDir, secret }).catch((error) => {
    if (!(error instanceof OperatorError)) throw error;
  });
  if (!keyring) return;
  for (const line of await syncIdentities({ store, keyring, clock: systemClock }, config)) output.warn(line);
}

/** Without it, an entry that was deleted by hand and one that is added under its name would pass for an edit. */
export async function syncBeforeAdding(config: Config, output: Output): Promise<void> {
  const { dataDir, databaseUrl } = config;
  if (!databaseUrl && !existsSync(dataDir)) return;
  const store = await openStore(dataDir, systemClock, databaseUrl);
  await syncServers(store, config, output).finally(() => store.close());
}
