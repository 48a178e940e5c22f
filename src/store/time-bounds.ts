// This module bounds the present time, so that a wrong clock cannot cause data to be deleted early.
import { type Clock, DAY_MS } from '../platform/clock.js';
import { type ClockHistory, findSetting, saveSetting } from './settings.js';
import type { Database, TimeBounds } from './store.js';

/** How far the clocks of replicas may differ. A stored time that is further ahead comes from a wrong clock. */
export const CLOCK_SKEW_MS = 60_000;

/** Drift and quick restarts add up to this much before they count as a step. */
const STEP_MS = 5 * 60_000;

/** The uptime is saved no more often than this. */
const SAVE_MS = 30_000;

/**
 * Nothing tells a clock that jumped from a gateway that was off. So the time from before each step is kept
 * running beside the new one, until the gateway has run on the new one for long enough to believe it.
 */
export function trackTimeBounds(db: Database, clock: Clock): () => Promise<TimeBounds> {
  const openedAt = clock.monotonic();
  /** The store's uptime minus this process's monotonic clock. */
  let anchor: number | undefined;

  function update(saved: ClockHistory): ClockHistory {
    const monotonic = clock.monotonic();
    anchor = Math.max(anchor ?? saved.uptime - openedAt, saved.uptime - monotonic);
    const uptime = Math.round(anchor + monotonic);
    const history = { ...saved, uptime, earlier: saved.earlier.filter(({ until }) => until > uptime) };
    const offset = clock.now() - uptime;
    return Math.abs(offset - saved.offset) < STEP_MS ? history : addStep(history, offset);
  }

  return () =>
    db.transaction().execute(async (transaction) => {
      const saved = await findSetting(transaction, 'clockHistory');
      const history = update(saved ?? (await startHistory(transaction, clock)));
      const { uptime, offset, earlier } = history;
      if (offset !== saved?.offset || uptime - saved.uptime >= SAVE_MS)
        await saveSetting(transaction, 'clockHistory', history);
      const times = [clock.now(), uptime + offset, ...earlier.map((other) => uptime + other.offset)];
      return { earliest: Math.min(...times), latest: Math.max(...times), uptime };
    });
}

/** Commands may have written before any gateway ran, and the clock may have changed since. */
async function startHistory(db: Database, clock: Clock): Promise<ClockHistory> {
  const first = await db.selectFrom('auditEntries').select('at').orderBy('id').limit(1).executeTakeFirst();
  return { uptime: 0, offset: first?.at ?? clock.now(), earlier: [] };
}

function addStep({ uptime, offset: from, earlier }: ClockHistory, offset: number): ClockHistory {
  const trusted = earlier[0]?.offset ?? from;
  const distance = Math.abs(offset - trusted);
  const until = uptime + findWait(Math.min(distance, Math.abs(offset - from)));
  // A step back towards the trusted time is a correction, which shortens the wait that the wrong step began.
  const limit = distance < Math.abs(from - trusted) ? uptime + findWait(distance) : Infinity;
  // Replicas whose clocks differ take turns at this, and must not make the list grow.
  const isFrom = (other: { offset: number }): boolean => Math.abs(other.offset - from) < STEP_MS;
  const all = earlier.some(isFrom) ? earlier : [...earlier, { offset: from, until }];
  return {
    uptime,
    offset,
    earlier: all.map((other) => ({
      ...other,
      until: isFrom(other) ? Math.max(other.until, until) : Math.min(other.until, limit),
    })),
  };
}

/** A night's sleep is believed after a day of uptime, and a missing year after a month. */
function findWait(stepMs: number): number {
  return Math.min(Math.max(stepMs / 10, DAY_MS), 30 * DAY_MS);
}
