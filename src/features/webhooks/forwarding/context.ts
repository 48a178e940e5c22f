import type { Clock } from '../../../platform/clock.js';
import type { Output } from '../../../platform/output.js';
import type { Store } from '../../../store/store.js';
import type { Inbox } from '../inbox.js';
import type { Attendance } from './attendance.js';
import type { Leases } from './leases.js';

export interface ForwardingContext {
  readonly store: Store;
  readonly inbox: Inbox;
  readonly leases: Leases;
  /** Undefined unless there may be other replicas. */
  readonly attendance: Attendance | undefined;
  readonly clock: Clock;
  readonly output: Output;
}
