// This module looks into a database that is not ours to migrate or change.
import { existsSync } from 'node:fs';
import { openSQLiteFile } from './driver.js';

/** Finds the path of the config that the database was last served with, and the names of its servers. */
export function findServedConfig(file: string): { path: string; servers: unknown[] } | undefined {
  if (!existsSync(file)) return undefined;
  try {
    const sqlite = openSQLiteFile(file, { readonly: true, timeout: 0 });
    const list = (query: string) => sqlite.prepare(query).pluck().all();
    try {
      const [path] = list(`select value ->> '$' ->> 0 from settings where key = 'serversSource'`);
      return typeof path === 'string'
        ? { path, servers: list('select name from serverIdentities') }
        : undefined;
    } finally {
      sqlite.close();
    }
  } catch {
    // A database that is damaged or of another format is not worth offering.
    return undefined;
  }
}
