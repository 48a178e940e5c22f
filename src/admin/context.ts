// Every operation in admin/ takes one of these contexts, so the command line and the dashboard call the same function.
import type { Actor } from '../access/users/user.js';
import type { Clock } from '../platform/clock.js';
import type { Store } from '../store/store.js';
import { OWNER_ID } from '../store/tables.js';

/** A query needs only the store and the clock. */
export interface QueryContext {
  readonly store: Store;
  readonly clock: Clock;
}

/** A change also needs its actor, whom the audit trail names. */
export interface AdminContext extends QueryContext {
  readonly actor: Actor;
}

/** Whoever can run commands is the owner. */
export const COMMAND_LINE: Actor = { userID: OWNER_ID, via: 'command line' };

/** Builds the context for a change that a signed-in user makes on the dashboard. */
export function viaDashboard({ store, clock }: QueryContext, { userID }: { userID: string }): AdminContext {
  return { store, clock, actor: { userID, via: 'dashboard' } };
}
