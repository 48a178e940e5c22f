import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

let migrated: Promise<Buffer> | undefined;

async function migrateInMemory() {
  const [{ default: SQLite }, { migrate }] = await Promise.all([
    import('better-sqlite3'),
    import('../../src/store/sqlite/migrate.js'),
  ]);
  const sqlite = new SQLite(':memory:');
  migrate(sqlite, sqlite.name);
  const bytes = sqlite.serialize();
  sqlite.close();
  return bytes;
}

/** Gives a new data folder a copy of a migrated database, since migrating is a third of an in-process start. */
export async function placeEmptyStore(dataDir: string) {
  if (!dataDir || existsSync(dataDir)) return;
  migrated ??= migrateInMemory();
  const bytes = await migrated;
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  writeFileSync(join(dataDir, 'gatehouse.db'), bytes, { mode: 0o600 });
}
