// The chores that keep the store within its limits. Each runs once a minute.

import { indexTrail } from '../audit/block-index.js';
import { pruneTotals, totalCalls } from '../audit/call-totals.js';
import { pruneTrail } from '../audit/pruning.js';
import type { Services } from '../auth/services.js';
import { sweep } from '../auth/sweep.js';
import type { Config } from '../config/config.js';
import { pruneHeldCalls } from '../gateway/approvals/held-calls.js';
import { DAY_MS } from '../platform/clock.js';
import { messageOf } from '../platform/operator-error.js';
import { startUpkeep, type Upkeep } from '../platform/upkeep.js';
import { KEEP_COPIES_DAYS, pruneCopies } from '../store/backup/old-copies.js';
import type { TimeBounds } from '../store/store.js';

/** Deletes expired tokens and sign-ins, and old copies of the store. */
export function startSweeping(services: Services): Upkeep {
  const { config, store, clock, output } = services;
  const upkeep = startUpkeep(
    clock,
    async (signal) => {
      await sweep(services, signal);
      for (const path of await pruneCopies(store, config.dataDir))
        output.warn(`deleted ${path}, a copy of the store that was over ${KEEP_COPIES_DAYS} days old`);
    },
    (error) => output.warn(`tidying the store failed: ${messageOf(error)}`),
  );
  upkeep.runNow();
  return upkeep;
}

/** Prunes the audit trail and the held calls, and keeps the totals and the index that the dashboard reads. */
export function startMaintainingHistory(config: Config, services: Services): Upkeep {
  const { store } = services;
  const upkeep = startHistoryUpkeep(services, async (signal) => {
    const bounds = await store.readTimeBounds();
    await totalCalls(store.db, bounds.earliest, signal);
    await pruneHistory(config, services, bounds, signal);
    await indexTrail(store.db, signal);
  });
  upkeep.runNow();
  return upkeep;
}

/** Prunes the same history from the second minute on, and leaves the totals and the index to `serve`. */
export function startPruningHistory(config: Config, services: Services): Upkeep {
  return startHistoryUpkeep(services, async (signal) =>
    pruneHistory(config, services, await services.store.readTimeBounds(), signal),
  );
}

function startHistoryUpkeep(
  { clock, output }: Services,
  chore: (signal: AbortSignal) => Promise<void>,
): Upkeep {
  return startUpkeep(clock, chore, (error) =>
    output.warn(`pruning the audit trail failed: ${messageOf(error)}`),
  );
}

async function pruneHistory(
  { limits }: Config,
  { store, clock }: Services,
  bounds: TimeBounds,
  signal: AbortSignal,
): Promise<void> {
  const { earliest } = bounds;
  const keepMs = limits.auditDays * DAY_MS;
  await pruneHeldCalls(store.db, earliest);
  await pruneTotals(store.db, earliest, earliest - keepMs);
  await pruneTrail(store.db, { keepMs, keep: limits.auditEntries, bounds, now: clock.now() }, signal);
}
