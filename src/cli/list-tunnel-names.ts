import { existsSync } from 'node:fs';
import type { Config } from '../config/config.js';
import { systemClock } from '../platform/clock.js';
import { openStore } from '../store/open-store.js';
import { listTunnels } from '../tunnel/tunnel-store.js';

/** For the commands that edit the config, which must not bring a data folder into being. */
export async function listTunnelNames({ dataDir }: Config): Promise<ReadonlySet<string>> {
  if (!existsSync(dataDir)) return new Set();
  const store = await openStore(dataDir, systemClock);
  try {
    return new Set((await listTunnels(store.db)).map(({ name }) => name));
  } finally {
    await store.close();
  }
}
