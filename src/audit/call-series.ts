// Counts calls over time, for the activity chart.
import { setImmediate as yieldToCalls } from 'node:timers/promises';
import { sql } from 'kysely';
import { findSetting } from '../store/settings.js';
import { type Database, dialectOf } from '../store/store.js';
import { STEPS, selectSums } from './call-totals.js';
import { type AuditFilter, findFirstIDSince, findLastID } from './entries.js';
import { planSearch } from './search-plan.js';

/** The calls of one stretch of time. */
export interface CallBucket {
  readonly start: number;
  calls: number;
  errors: number;
  /** The calls that a server answered. */
  timed: number;
  totalMs: number;
  slowestMs: number;
}

export interface Period {
  readonly bucketMs: number;
  readonly buckets: number;
}

export interface CallSeries {
  /** The buckets are oldest first. The last one holds the present, and each starts at a round time. */
  readonly buckets: readonly CallBucket[];
  /** Whether more than `MOST_SEARCHED` entries had to be read, and only the newest were counted. */
  readonly isCutShort: boolean;
}

/** Reads the totals, and the entries that they do not cover yet. Tools, clients and users have no totals. */
export async function readCallSeries(
  db: Database,
  { server, name, client, user }: AuditFilter,
  { bucketMs, buckets: length }: Period,
  now: number,
): Promise<CallSeries> {
  const since = (Math.floor(now / bucketMs) - length + 1) * bucketMs;
  const buckets = Array.from({ length }, (_, index) => emptyBucket(since + index * bucketMs));
  function add(rows: readonly CallBucket[]): void {
    for (const row of rows) {
      const bucket = buckets[Math.floor((row.start - since) / bucketMs)];
      if (bucket) addTo(bucket, row);
    }
  }

  const step =
    name === undefined && client === undefined && user === undefined
      ? STEPS.find(({ stepMs, keptMs }) => bucketMs % stepMs === 0 && since >= now - keptMs)
      : undefined;
  const totals = step && (await readTotals(db, step.stepMs, server ?? '', since));
  add(totals?.rows ?? []);
  const lastID = await findLastID(db);
  const firstID = Math.min(await findFirstIDSince(db, since), await findFirstTotalledID(db, since));
  const fromID = Math.min(Math.max(firstID, (totals?.totalledID ?? 0) + 1), lastID + 1);
  const filter = { kind: 'call', server, name, client, user, since };
  const { queries, stopID } = await planSearch(db, filter, [fromID, lastID + 1], totals && Infinity);

  for (const { matches } of queries) {
    add(
      await matches
        .select([
          sql<number>`"at" / ${sql.lit(bucketMs)} * ${sql.lit(bucketMs)}`.as('start'),
          ...selectSums(),
        ])
        .groupBy('start')
        .execute(),
    );
    await yieldToCalls();
  }
  return { buckets, isCutShort: stopID !== undefined };
}

/** Unlike a search by time, the totals are not misled by entries that a wrong clock dated in the past. */
async function findFirstTotalledID(db: Database, since: number): Promise<number> {
  const { id } = await db
    .selectFrom('callTotals')
    .select((eb) => eb.fn.min<number | null>('firstId').as('id'))
    .where(
      'stepMs',
      'in',
      STEPS.map(({ stepMs }) => stepMs),
    )
    .where('server', '=', '')
    .where('start', '>=', since)
    .executeTakeFirstOrThrow();
  return id ?? Infinity;
}

/** One snapshot, so that no slice is added between the two reads and counted twice. */
function readTotals(db: Database, stepMs: number, server: string, since: number) {
  return (dialectOf(db) === 'sqlite' ? db.connection() : db.transaction().setAccessMode('read only')).execute(
    async (connection) => ({
      totalledID: (await findSetting(connection, 'totalledID')) ?? 0,
      rows: await connection
        .selectFrom('callTotals')
        .selectAll()
        .where('stepMs', '=', stepMs)
        .where('server', '=', server)
        .where('start', '>=', since)
        .execute(),
    }),
  );
}

export function sumBuckets(series: readonly CallBucket[]): CallBucket {
  const total = emptyBucket(series[0]?.start ?? 0);
  for (const bucket of series) addTo(total, bucket);
  return total;
}

function emptyBucket(start: number): CallBucket {
  return { start, calls: 0, errors: 0, timed: 0, totalMs: 0, slowestMs: 0 };
}

function addTo(bucket: CallBucket, more: Omit<CallBucket, 'start'>): void {
  bucket.calls += more.calls;
  bucket.errors += more.errors;
  bucket.timed += more.timed;
  bucket.totalMs += more.totalMs;
  bucket.slowestMs = Math.max(bucket.slowestMs, more.slowestMs);
}
