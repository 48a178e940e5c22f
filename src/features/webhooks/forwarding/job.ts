// A forwarding job says where the gateway itself delivers a URL's events, and under which grant.
import { type Grant, toGrant } from '../../../access/grants/grant.js';
import { findGrant } from '../../../access/grants/grant-store.js';
import { formatRule, type Profiles } from '../../../access/grants/rules.js';
import { findUser } from '../../../access/users/user-store.js';
import type { Database } from '../../../store/store.js';
import { OWNER_ID } from '../../../store/tables.js';
import type { LocalTarget } from './local-deliverer.js';
import { coversForwarding, expandGrant, PROXY_TOOL } from './permission.js';

/** What the gateway's own forwarder has been asked to do for one URL. */
export interface ForwardingJob {
  readonly userID: string;
  readonly channelID: string;
  readonly grantID: string;
  readonly target: LocalTarget;
  /** The grant's rules and each of its ceilings, as they were when they allowed the call that started the job. */
  readonly basis: readonly (readonly string[])[];
}

export async function readBasis(
  db: Database,
  grantID: string,
  profiles: Profiles,
): Promise<ForwardingJob['basis']> {
  const row = await findGrant(db, grantID);
  if (!row) return [];
  const { rules, ceilings } = expandGrant(toGrant(row), profiles);
  return [rules, ...ceilings].filter((list) => list.length > 0).map((list) => list.map(formatRule));
}

/** A role from the config may have allowed the call, so a list that has lost no rule is still enough. */
export function stillAllows({ basis }: ForwardingJob, { rules }: Grant): boolean {
  const now = rules.map(formatRule);
  return (
    coversForwarding(rules, [PROXY_TOOL]) || basis.some((list) => list.every((rule) => now.includes(rule)))
  );
}

/** The ports of the gateway's machine are the operator's, whatever a member's ceiling says. */
export async function mayUseGatewayPorts(db: Database, userID: string): Promise<boolean> {
  return userID === OWNER_ID || (await findUser(db, userID))?.level === 'admin';
}
