// The parts and limits that the gateway's functions are given.

import type { Grant } from '../access/grants/grant.js';
import type { AuditTrail } from '../audit/audit-trail.js';
import type { ByteBudget } from '../platform/byte-budget.js';
import type { Clock } from '../platform/clock.js';
import type { Notify } from '../platform/notifier.js';
import type { Output } from '../platform/output.js';
import type { Keyring, Sealer } from '../store/keyring.js';
import type { Store } from '../store/store.js';
import type { CallRouter } from './call-router.js';
import type { CallTracer } from './call-tracer.js';
import type { Catalog } from './catalog/catalog.js';
import type { TaskWatcher } from './task-watcher.js';

export interface GatewayContext {
  readonly catalog: Catalog;
  readonly store: Store;
  readonly router: CallRouter;
  readonly keyring: Keyring;
  /** It seals `requestState`. */
  readonly sealer: Sealer;
  readonly auditTrail: AuditTrail;
  readonly taskWatcher: TaskWatcher;
  readonly tracer: CallTracer | undefined;
  /** How much of a call's arguments and result the audit trail keeps; 0 for none. */
  readonly bodyBytes: number;
  readonly maxRounds: number;
  readonly maxHeldCalls: number;
  readonly maxMemberChanges: number;
  /** This limits the arguments of all held calls together. */
  readonly maxHeldBytes: number;
  /** This budget covers the requests of calls that wait in a legacy server for their client's answer. */
  readonly parkedCalls: ByteBudget;
  /** This budget covers the subscriptions to resources. */
  readonly subscriptions: ByteBudget;
  /** Where held calls are approved. Undefined for a gateway that serves no pages. */
  readonly pagesOrigin: string | undefined;
  /** Throws a Refusal for a call past its grant's rate. */
  checkRate(grant: Grant): void;
  readonly notify: Notify;
  readonly clock: Clock;
  readonly output: Output;
}
