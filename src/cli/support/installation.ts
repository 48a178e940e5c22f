// This module opens the gateway's store for a command, which runs outside the gateway's process.
import type { Config } from '../../config/config.js';
import { type Clock, systemClock } from '../../platform/clock.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { explainStorageFault } from '../../store/data-folder.js';
import { describeDatabase, explainDatabaseFault, isDatabaseFault } from '../../store/database-url.js';
import { openStore } from '../../store/open-store.js';
import { countServes } from '../../store/presence.js';
import { findSetting, type Serving } from '../../store/settings.js';
import type { Store } from '../../store/store.js';
import { syncServers } from '../sync-servers.js';

/** A store, as a command sees it from outside the gateway's process. */
export interface Installation {
  readonly store: Store;
  readonly clock: Clock;
  /** What the latest `serve` recorded. */
  readonly serving: Serving | undefined;
  readonly isRunning: boolean;
  /** How many run. Only PostgreSQL allows more than one. */
  readonly serves: number;
}

export async function withInstallation<T>(
  config: Config,
  output: Output,
  task: (installation: Installation) => Promise<T>,
): Promise<T> {
  const { dataDir, databaseUrl } = config;
  const store = await openStore(dataDir, systemClock, databaseUrl);
  try {
    const serving = await findSetting(store.db, 'serving');
    if (!serving) {
      output.warn(
        `warning: no "gatehouse serve" has ever used ${databaseUrl ? describeDatabase(databaseUrl) : `the data folder ${dataDir}`}. ` +
          `If yours is elsewhere, give the same ${databaseUrl ? 'GATEHOUSE_DATABASE_URL' : '--config or --data-dir'} as it has.`,
      );
    }
    await syncServers(store, config, output);
    const serves = await countServes(store, dataDir);
    return await task({ store, clock: systemClock, serving, isRunning: serves > 0, serves });
  } catch (error) {
    if (databaseUrl && isDatabaseFault(error)) throw explainDatabaseFault(error, databaseUrl);
    const isStorage =
      !(error instanceof OperatorError) && error instanceof Error && error.name === 'SqliteError';
    throw isStorage ? explainStorageFault(error, dataDir) : error;
  } finally {
    await store.close();
  }
}
