// The default data folder depends on the config's path. This module finds the folder that a config had before a move.
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Config } from '../config/config.js';
import { nameDataDir } from '../config/paths.js';
import { DATABASE_FILE } from '../store/data-folder.js';
import { findServedConfig } from '../store/sqlite/served-config.js';

/** Offers each data folder whose config is gone, and had a server of the same name as this one has. */
export function offerFormerStores(config: Config): string[] {
  const root = dirname(config.dataDir);
  if (config.databaseUrl || basename(config.dataDir) !== nameDataDir(config.path) || !existsSync(root))
    return [];
  return readdirSync(root).flatMap((name) => {
    const folder = join(root, name);
    const former = findServedConfig(join(folder, DATABASE_FILE));
    if (!former || existsSync(former.path)) return [];
    if (!config.servers.some((server) => former.servers.includes(server.name))) return [];
    return [
      `if this config was at ${former.path}, its grants and secrets are still in their old folder. ` +
        `To use them, add "dataDir": ${JSON.stringify(folder)} to it, and restart the gateway.`,
    ];
  });
}
