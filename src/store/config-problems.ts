// Each `serve` records here what its saved config says that it is not applying, for the dashboard and `gatehouse
// status`.
import { saveSetting } from './settings.js';
import type { Database } from './store.js';

/** Each `serve` reads its own copy of the config, so each has a row: by its replica id, or by '' on SQLite. */
const PREFIX = 'configProblems:';

export function saveConfigProblems(
  db: Database,
  serveID: string,
  problems: readonly string[],
): Promise<void> {
  return saveSetting(db, `${PREFIX}${serveID}`, problems);
}

/** Lists the problems of the given `serve` processes, each once. */
export async function listConfigProblems(db: Database, serveIDs: readonly string[]): Promise<string[]> {
  if (serveIDs.length === 0) return [];
  const keys = serveIDs.map((id) => PREFIX + id);
  const rows = await db.selectFrom('settings').select('value').where('key', 'in', keys).execute();
  return [...new Set(rows.flatMap(({ value }): string[] => JSON.parse(value)))];
}

/** Drops the rows of every `serve` except the given ones. */
export async function pruneConfigProblems(db: Database, keptIDs: readonly string[]): Promise<void> {
  const kept = keptIDs.map((id) => PREFIX + id);
  await db
    .deleteFrom('settings')
    .where('key', 'like', `${PREFIX}%`)
    .$if(kept.length > 0, (query) => query.where('key', 'not in', kept))
    .execute();
}
