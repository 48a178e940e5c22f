// This module opens the gateway's store for a command, which runs outside the gateway's process.
import { existsSync } from 'node:fs';
import type { Config } from '../config/config.js';
import { systemClock } from '../platform/clock.js';
import { OperatorError } from '../platform/operator-error.js';
import type { Output } from '../platform/output.js';
import { explainStorageFault } from '../store/data-folder.js';
import { describeDatabase, explainDatabaseFault, isDatabaseFault } from '../store/database-url.js';
import { type Keyring, openKeyring } from '../store/keyring.js';
import { openStore } from '../store/open-store.js';
import { listServes } from '../store/presence.js';
import { findSetting, type Serving } from '../store/settings.js';
import type { Store } from '../store/store.js';
import { type AdminContext, COMMAND_LINE } from './context.js';
import { offerFormerStores } from './moved-config.js';
import { syncServers } from './servers/identity-sync.js';

/** This is the context of a command: the store and the config, seen from outside the gateway's process. */
export interface Installation extends AdminContext {
  readonly config: Config;
  /** The latest `serve` recorded this. */
  readonly serving: Serving | undefined;
  readonly isRunning: boolean;
  /** How many gateways run. Only PostgreSQL allows more than one. */
  readonly serves: number;
  /** Rejects if this process has another secret than the one that the store was set up with. */
  openKeyring(): Promise<Keyring>;
}

export async function withInstallation<T>(
  config: Config,
  output: Output,
  task: (installation: Installation) => Promise<T>,
): Promise<T> {
  const { dataDir, databaseUrl } = config;
  const store = await openStore(dataDir, systemClock, databaseUrl);
  try {
    const serving = await findServing(store);
    if (!serving) {
      output.warn(
        `warning: no "gatehouse serve" has ever used ${databaseUrl ? describeDatabase(databaseUrl) : `the data folder ${dataDir}`}. ` +
          `If yours is elsewhere, give the same ${databaseUrl ? 'GATEHOUSE_DATABASE_URL' : '--config or --data-dir'} as it has.`,
      );
      for (const offer of offerFormerStores(config)) output.warn(offer);
    }
    await syncServers(store, config, output);
    const serves = (await listServes(store, dataDir)).length;
    return await task({
      store,
      clock: systemClock,
      actor: COMMAND_LINE,
      config,
      serving,
      isRunning: serves > 0,
      serves,
      openKeyring: () => openKeyring({ db: store.db, dataDir, secret: process.env.GATEHOUSE_SECRET }),
    });
  } catch (error) {
    if (databaseUrl && isDatabaseFault(error)) throw explainDatabaseFault(error, databaseUrl);
    throw error instanceof Error && error.name === 'SqliteError'
      ? explainStorageFault(error, dataDir)
      : error;
  } finally {
    await store.close();
  }
}

/** Runs the task only if a store exists, since a command that edits the config must not create a data folder. */
export async function withStoreIfAny<T>(
  { dataDir, databaseUrl }: Config,
  task: (store: Store) => Promise<T>,
): Promise<T | undefined> {
  if (!databaseUrl && !existsSync(dataDir)) return undefined;
  const store = await openStore(dataDir, systemClock, databaseUrl);
  return task(store).finally(() => store.close());
}

/** Opens the keyring only if the store has one. A new data folder is left for `serve` to bind to its own secret. */
export async function findKeyring(installation: Installation): Promise<Keyring | undefined> {
  return (await findSetting(installation.store.db, 'secretCheck')) && installation.openKeyring();
}

/** Finds what the latest `serve` recorded of itself. */
export function findServing({ db }: Store): Promise<Serving | undefined> {
  return findSetting(db, 'serving');
}

/** Says where a store's secret came from, and whether GATEHOUSE_SECRET in this shell is another one. */
export async function inspectSecret(
  dataDir: string,
  databaseUrl: string,
): Promise<{ source: 'none' | 'file' | 'variable'; differsHere: boolean }> {
  const { db, close } = await openStore(dataDir, systemClock, databaseUrl);
  try {
    const known = await findSetting(db, 'secretCheck');
    if (!known) return { source: 'none', differsHere: false };
    const source = known.source === 'file' ? 'file' : 'variable';
    const secret = process.env.GATEHOUSE_SECRET;
    try {
      if (secret) await openKeyring({ db, dataDir, secret });
      return { source, differsHere: false };
    } catch (error) {
      if (error instanceof OperatorError) return { source, differsHere: true };
      throw error;
    }
  } finally {
    await close();
  }
}
