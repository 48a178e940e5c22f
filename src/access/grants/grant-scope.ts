// A grant scope says which of the stored grants a running gateway honours. Each run mode has its own.

import type { Serving } from '../../store/settings.js';
import type { Database } from '../../store/store.js';
import { fitsSetup, type GrantRow } from './grant.js';
import { adoptUnboundGrants } from './grant-store.js';

type ScopeColumns = Pick<GrantRow, 'id' | 'kind' | 'audience' | 'commandLine'>;
type Served = Pick<Serving, 'origin' | 'localOrigin' | 'commandLine'>;

export interface GrantScope {
  includes(grant: ScopeColumns): boolean;
  /** Binds the grants that were made while no gateway ran. A scope that takes in no further grants lacks it. */
  adoptUnbound?(): Promise<unknown>;
  /** The columns that select the approvals which this gateway may void. */
  readonly approvals: { readonly grantId?: string };
}

/** Whether a gateway honours a grant at any of its URLs. */
export function isHonoured(
  grant: ScopeColumns,
  { origin, localOrigin = origin, commandLine }: Served,
): boolean {
  return [origin, localOrigin].some((url) => fitsSetup(grant, { audience: `${url}/mcp`, commandLine }));
}

export function scopeToServed(db: Database, served: Served): GrantScope {
  return {
    includes: (grant) => isHonoured(grant, served),
    adoptUnbound: () => adoptUnboundGrants(db, served.commandLine),
    approvals: {},
  };
}

/** A private gateway reads the config with its client's variables, so it speaks only for that client's grant. */
export function scopeToGrant(grantID: string): GrantScope {
  return { includes: ({ id }) => id === grantID, approvals: { grantId: grantID } };
}
