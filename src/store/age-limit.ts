// This module decides which rows of a growing table are past their retention period.
import { type Expression, type SqlBool, sql } from 'kysely';
import { findSetting, saveSetting } from './settings.js';
import type { Database, TimeBounds } from './store.js';

const CHECKPOINTS_PER_PERIOD = 20;

interface Retention {
  readonly key: 'trailCheckpoints' | 'webhookCheckpoints';
  readonly idColumn: string;
  readonly timeColumn: string;
  readonly lastID: number;
  readonly keepMs: number;
}

/**
 * Builds the condition that a row is past its retention. Its own time may come from a wrong clock, so checkpoints say
 * roughly when each id was really written: a row dated in the past stays, and one dated in the future still goes.
 */
export async function findAgeLimit(
  db: Database,
  { key, idColumn, timeColumn, lastID, keepMs }: Retention,
  { earliest, latest }: TimeBounds,
): Promise<Expression<SqlBool>> {
  const before = earliest - keepMs;
  const saved = ((await findSetting(db, key)) ?? []).filter(({ at }) => at <= latest);
  const old = saved.findLast(({ at }) => at < before);
  const young = saved.filter(({ at }) => at >= before);
  if (latest >= (saved.at(-1)?.at ?? -Infinity) + keepMs / CHECKPOINTS_PER_PERIOD) {
    young.push({ id: lastID, at: latest });
    await saveSetting(db, key, old ? [old, ...young] : young);
  }
  const [id, time] = [sql.ref(idColumn), sql.ref(timeColumn)];
  return sql<SqlBool>`(${id} <= ${young[0]?.id ?? lastID}
    and (${time} < ${Math.floor(before)} or ${id} <= ${old?.id ?? 0}))`;
}
