// Gives the call path its limits and the parts that it runs on.

import { AuditTrail, type OnWritten } from '../audit/audit-trail.js';
import { createRateCheck } from '../gateway/call-rate-limit.js';
import { createGateway, type Gateway } from '../gateway/gateway.js';
import { TaskWatcher } from '../gateway/task-watcher.js';
import { ByteBudget } from '../platform/byte-budget.js';
import type { Notify } from '../platform/notifier.js';
import type { Foundation } from './life-cycle.js';
import type { StartedServers } from './servers/servers.js';

const SUBSCRIPTION_BYTES = 64 * 1024 * 1024;

/** `notify` tells the owner of held calls. */
export function createCallPath(
  { config, services, deployment, features }: Foundation,
  servers: StartedServers,
  notify: Notify,
): Gateway {
  const listeners = features.flatMap((feature) => feature.onAudited ?? []);
  const onWritten: OnWritten = (entries) => {
    for (const listener of listeners) listener(entries);
  };
  const { store, keyring, pagesOrigin, clock, output } = services;
  const { limits } = config;
  const gateway = createGateway({
    catalog: servers.catalog,
    store,
    router: deployment.callRouter,
    keyring,
    sealer: keyring.sealer('request-state'),
    auditTrail: new AuditTrail(store, clock, output, onWritten),
    taskWatcher: new TaskWatcher(clock),
    tracer: features.find((feature) => feature.tracer)?.tracer,
    bodyBytes: config.audit.bodies ? limits.auditBodyBytes : 0,
    maxRounds: limits.inputRounds,
    maxHeldCalls: limits.waitingAsksPerGrant,
    maxMemberChanges: limits.memberChangesPerDay,
    maxHeldBytes: limits.requestBytesInFlight,
    parkedCalls: new ByteBudget(limits.requestBytesInFlight),
    subscriptions: new ByteBudget(SUBSCRIPTION_BYTES),
    pagesOrigin,
    checkRate: createRateCheck(services),
    notify,
    clock,
    output,
  });
  return features.reduce((inner, feature) => feature.wrapGateway?.(inner) ?? inner, gateway);
}
