// The commands that add servers put the keys that an entry has written out into the store.
import { basename } from 'node:path';
import type { Config } from '../../config/config.js';
import type { KnownSecrets } from '../../config/edit/written-keys.js';
import { isClientFile } from '../../config/paths.js';
import { systemClock } from '../../platform/clock.js';
import { OperatorError } from '../../platform/operator-error.js';
import { openKeyring } from '../../store/keyring.js';
import { openStore } from '../../store/open-store.js';
import type { Store } from '../../store/store.js';
import { readStoredSecrets } from '../../store/stored-secrets.js';
import { COMMAND_LINE } from '../context.js';
import { withStoreIfAny } from '../installation.js';
import { setSecrets } from '../secrets.js';

/** A client that shares the config could not read a reference to a secret. */
export function mayMoveKeys({ path }: Config): boolean {
  return !isClientFile(path) && basename(path) !== '.mcp.json';
}

/** Without the store's key it finds no stored secret, and `storeKeys` then says what is wrong. */
export async function listKnownSecrets(config: Config): Promise<KnownSecrets> {
  const read = (store: Store) => readStoredSecrets(store.db, () => openOwnKeyring(config, store));
  const stored = await withStoreIfAny(config, read).catch((error) => {
    if (!(error instanceof OperatorError)) throw error;
  });
  return new Map([
    ...[...config.secretUses.keys()].map((name) => [name, undefined] as const),
    ...[...(stored ?? [])].map(([name, { value }]) => [name, value] as const),
    ...[...config.secretCommands.keys()].map((name) => [name, undefined] as const),
  ]);
}

/** Creates the store if there is none yet, but only for a key. */
export async function storeKeys(config: Config, keys: ReadonlyMap<string, string>): Promise<void> {
  if (keys.size === 0) return;
  const store = await openStore(config.dataDir, systemClock, config.databaseUrl);
  const context = { store, config, clock: systemClock, actor: COMMAND_LINE };
  await setSecrets({ ...context, openKeyring: () => openOwnKeyring(config, store) }, keys).finally(() =>
    store.close(),
  );
}

function openOwnKeyring({ dataDir }: Config, { db }: Store) {
  return openKeyring({ db, dataDir, secret: process.env.GATEHOUSE_SECRET });
}
