import { existsSync } from 'node:fs';
import type { Config } from '../config/config.js';
import { listTunnels } from '../features/tunnel/tunnel-store.js';
import { systemClock } from '../platform/clock.js';
import { openStore } from '../store/open-store.js';

/** For the commands that edit the config, which must not bring a data folder into being. */
export async function listTunnelNames({ dataDir, databaseUrl }: Config): Promise<ReadonlySet<string>> {
  if (!databaseUrl && !existsSync(dataDir)) return new Set();
  const store = await openStore(dataDir, systemClock, databaseUrl);
  try {
    return new Set((await listTunnels(store.db)).map(({ name }) => name));
  } finally {
    await store.close();
  }
}
