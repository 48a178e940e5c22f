// Deletes old audit entries, by age and by count.
import { createID } from '../platform/secrets.js';
import { findAgeLimit } from '../store/age-limit.js';
import { inSlices } from '../store/maintenance.js';
import { findSetting, saveSetting } from '../store/settings.js';
import type { Database, TimeBounds } from '../store/store.js';
import { OWNER_ID } from '../store/tables.js';
import { reindexBlocks } from './block-index.js';
import { findFirstID, findLastID, recordEvent } from './entries.js';
import { recordFolded } from './folding.js';
import { countSources, deleteEntries, IS_EVICTABLE, planEviction, SOURCE, type Source } from './sources.js';

/** Small enough that calls are not held up behind it. */
const ROWS_PER_SLICE = 1000;

/** Pruning runs every minute, and an hour of it shares a record. */
const RECORD_MS = 3_600_000;

interface Pruning {
  readonly keepMs: number;
  readonly keep: number;
  readonly bounds: TimeBounds;
  /** Dates the records. */
  readonly now: number;
}

/** Drops the entries that are too old, and then those past the count, and records how many went. */
export async function pruneTrail(db: Database, pruning: Pruning, signal?: AbortSignal): Promise<void> {
  const lastID = await findLastID(db);
  await pruneByAge(db, lastID, pruning, signal);
  // A trail that cannot be full is never counted.
  if (lastID - (await findFirstID(db)) < pruning.keep) return;
  await countSources(db, lastID, signal);
  await pruneByCount(db, lastID, pruning, signal);
}

async function pruneByAge(
  db: Database,
  lastID: number,
  { keepMs, bounds, now }: Pruning,
  signal: AbortSignal | undefined,
): Promise<void> {
  const retention = { key: 'trailCheckpoints', idColumn: 'id', timeColumn: 'at', lastID, keepMs } as const;
  const isTooOld = await findAgeLimit(db, retention, bounds);
  const oldest = db.selectFrom('auditEntries').select('id').orderBy('id').limit(ROWS_PER_SLICE);
  await inSlices(signal, () =>
    db.transaction().execute(async (transaction) => {
      const rows = await transaction
        .selectFrom('auditEntries')
        .select(['id', 'kind'])
        .where('id', 'in', oldest)
        .where(isTooOld)
        // SQLite would give the newest entry's id out again, so that entry goes only if a new record follows it.
        .where((eb) => eb.or([eb('kind', '!=', 'pruning'), eb('id', '<', lastID)]))
        .execute();
      const ids = rows.map(({ id }) => id);
      // Old records go unrecorded, or each would leave another behind for ever.
      const count = rows.filter(({ kind }) => kind !== 'pruning').length;
      const record = { kind: 'pruning', outcome: 'too old', userId: OWNER_ID, at: now, count } as const;
      if (ids.includes(lastID)) await recordEvent(transaction, now, record);
      else if (count > 0) await recordFolded(transaction, [record], RECORD_MS);
      await deleteEntries(transaction, ids, { areOldest: false });
      return ids.length > 0;
    }),
  );
}

/** Reads the audit trail once, from its oldest end, for all the sources that have too many entries. */
async function pruneByCount(
  db: Database,
  lastID: number,
  { keep, now }: Pruning,
  signal: AbortSignal | undefined,
): Promise<void> {
  const planID = createID(8);
  const plan = await db.transaction().execute(async (transaction) => {
    await transaction.deleteFrom('auditSources').where('entries', '=', 0).execute();
    await saveSetting(transaction, 'evictionPlanID', planID);
    return planEviction(
      await transaction.selectFrom('auditSources').selectAll().orderBy('fromId').execute(),
      keep,
    );
  });
  const excess = new Map(
    plan.toSorted((a, b) => a.fromId - b.fromId).map((source) => [toKey(source), source]),
  );
  let nextID = 0;
  await inSlices(signal, async () => {
    const [first] = excess.values();
    const fromID = Math.max(nextID, first?.fromId ?? lastID);
    nextID = Math.min(fromID + ROWS_PER_SLICE, lastID);
    if (fromID >= lastID) return false;
    return db.transaction().execute(async (transaction) => {
      // Another process has planned since, and both together would drop too many.
      if ((await findSetting(transaction, 'evictionPlanID')) !== planID) return false;
      await evict(transaction, [fromID, nextID], excess, now);
      return true;
    });
  });
}

/** Drops the entries in a span of ids whose sources still have an excess, and takes them off it. */
async function evict(
  db: Database,
  [fromID, endID]: [number, number],
  excess: Map<string, Source>,
  now: number,
): Promise<void> {
  const rows = await db
    .selectFrom('auditEntries')
    .select(['id', 'userId', 'grantId', SOURCE.as('source')])
    .where((eb) => eb.between('id', fromID, endID - 1))
    .where(IS_EVICTABLE)
    .orderBy('id')
    .execute();
  const evicted = rows.filter((row) => {
    const source = excess.get(toKey(row));
    if (source && --source.entries === 0) excess.delete(toKey(row));
    return source !== undefined;
  });
  const records = evicted.map(({ userId, grantId, source }) => ({
    ...({ kind: 'pruning', outcome: 'too many', at: now, userId } as const),
    detail: grantId === null ? source : `grant ${grantId}`,
  }));
  await recordFolded(db, records, RECORD_MS);
  const ids = evicted.map(({ id }) => id);
  await deleteEntries(db, ids, { areOldest: true });
  await reindexBlocks(db, ids);
}

function toKey({ userId, source }: Pick<Source, 'userId' | 'source'>): string {
  return `${userId} ${source}`;
}
