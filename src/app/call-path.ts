// Puts the call path together, and keeps the audit trail and the approvals that it stores within their limits.

import { AuditTrail, type OnWritten } from '../audit/audit-trail.js';
import { indexTrail } from '../audit/block-index.js';
import { pruneTotals, totalCalls } from '../audit/call-totals.js';
import { pruneTrail } from '../audit/pruning.js';
import type { Services } from '../auth/services.js';
import type { RemoteCallClient } from '../cluster/gateway/remote-call-client.js';
import type { Config } from '../config/config.js';
import { pruneHeldCalls } from '../gateway/approvals/held-calls.js';
import { createRateCheck } from '../gateway/call-rate-limit.js';
import type { Catalog } from '../gateway/catalog/catalog.js';
import { createGateway, type Gateway } from '../gateway/gateway.js';
import { ByteBudget } from '../platform/byte-budget.js';
import type { Notify } from '../platform/notifier.js';
import { messageOf } from '../platform/operator-error.js';
import { startUpkeep } from '../platform/upkeep.js';

const DAY_MS = 86_400_000;
const SUBSCRIPTION_BYTES = 64 * 1024 * 1024;

/** Puts the call path together, and keeps what it stores within its limits. */
export function startCallPath(
  config: Config,
  services: Services,
  catalog: Catalog,
  notify: Notify,
  carrier: RemoteCallClient | undefined,
  onWritten: OnWritten | undefined,
): { gateway: Gateway; stop(): Promise<void> } {
  const { store, keyring, site, setup, clock, output } = services;
  const { limits } = config;
  const gateway = createGateway({
    catalog,
    store,
    replicas: services.replicas,
    carrier,
    keyring,
    sealer: keyring.sealer('request-state'),
    auditTrail: new AuditTrail(store, clock, output, onWritten),
    bodyBytes: config.audit.bodies ? limits.auditBodyBytes : 0,
    maxRounds: limits.inputRounds,
    maxHeldCalls: limits.waitingAsksPerGrant,
    maxMemberChanges: limits.memberChangesPerDay,
    maxHeldBytes: limits.requestBytesInFlight,
    parkedCalls: new ByteBudget(limits.requestBytesInFlight),
    subscriptions: new ByteBudget(SUBSCRIPTION_BYTES),
    pagesOrigin: setup.onlyGrantID === undefined ? site.origin : undefined,
    checkRate: createRateCheck(clock, services.replicas),
    notify,
    clock,
    output,
  });

  const isServe = setup.onlyGrantID === undefined;
  async function tend(signal: AbortSignal): Promise<void> {
    const bounds = await store.readTimeBounds();
    const { earliest } = bounds;
    const keepMs = limits.auditDays * DAY_MS;
    if (isServe) await totalCalls(store.db, earliest, signal);
    await pruneHeldCalls(store.db, earliest);
    await pruneTotals(store.db, earliest, earliest - keepMs);
    await pruneTrail(store.db, { keepMs, keep: limits.auditEntries, bounds, now: clock.now() }, signal);
    if (isServe) await indexTrail(store.db, signal);
  }

  const upkeep = startUpkeep(clock, tend, (error) =>
    output.warn(`pruning the audit trail failed: ${messageOf(error)}`),
  );
  if (isServe) upkeep.runNow();
  return { gateway, stop: upkeep.stop };
}
