// What the parts of forwarding run on.
import type { Clock } from '../../../platform/clock.js';
import type { Output } from '../../../platform/output.js';
import type { Store } from '../../../store/store.js';
import type { Inbox } from '../inbox/inbox.js';
import type { ForwarderPresence } from './forwarder-presence.js';
import type { Leases } from './leases.js';

export interface ForwardingContext {
  readonly store: Store;
  readonly inbox: Inbox;
  readonly leases: Leases;
  readonly presence: ForwarderPresence;
  readonly clock: Clock;
  readonly output: Output;
  /** Each running forwarder has one, which checks its grant again. */
  readonly permissionChecks: Set<() => unknown>;
  /** Names the rule of the inbox's `ask` or `policy` that may hold or deny a call of this tool. */
  findRestriction(tool: string): string | undefined;
}
