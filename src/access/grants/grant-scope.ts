// A grant scope says which of the stored grants a running gateway honours. Each run mode has its own.

import type { Database } from '../../store/store.js';
import type { GrantRow, Setup } from './grant.js';
import { fitsSetup } from './grant.js';
import { adoptUnboundGrants } from './grant-store.js';

export interface GrantScope {
  includes(grant: Pick<GrantRow, 'id' | 'kind' | 'audience' | 'commandLine'>): boolean;
  /** Binds the grants that were made while no gateway ran. A scope that takes in no further grants lacks it. */
  adoptUnbound?(): Promise<unknown>;
  /** The columns that select the approvals which this gateway may void. */
  readonly approvals: { readonly grantId?: string };
}

export function scopeToSetup(db: Database, setup: Setup): GrantScope {
  return {
    includes: (grant) => fitsSetup(grant, setup),
    adoptUnbound: () => adoptUnboundGrants(db, setup.commandLine),
    approvals: {},
  };
}

/** A private gateway reads the config with its client's variables, so it speaks only for that client's grant. */
export function scopeToGrant(grantID: string): GrantScope {
  return { includes: ({ id }) => id === grantID, approvals: { grantId: grantID } };
}
