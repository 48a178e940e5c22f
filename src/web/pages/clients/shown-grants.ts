// This module adds to a stored grant what the pages show of it, such as its title and the tools that it reaches.

import { explainAutomaticAskRules, listWrittenAskRules } from '../../../access/grants/ask-rules.js';
import { type Ceilings, type GrantRow, toGrant, toPathRule } from '../../../access/grants/grant.js';
import type { Rule } from '../../../access/grants/rules.js';
import { type ListedAllowance, listAllowances } from '../../../admin/allowances.js';
import {
  findVisibleGrant,
  type GrantWithCeilings,
  listTryOutGrants,
  listVisibleGrants,
} from '../../../admin/grant-listings.js';
import type { SessionUser } from '../../../auth/login/sessions.js';
import type { ServerSummary } from '../../../gateway/catalog/server-catalog.js';
import type { Restricted } from '../../../gateway/policy/verdict.js';
import { findCutRules, findReach } from '../../access-summary.js';
import { abridge } from '../../components/abridge.js';
import type { PageContext } from '../../context.js';
import { listOfferedServers } from '../../shown-servers.js';
import type { Terms } from './terms.js';

export interface ShownGrant extends GrantRow {
  /** The title is its label, or else its client's name. */
  readonly title: string;
  readonly terms: Terms;
  /** This says why its calls to servers that its ask rules do not name are held, if they are. */
  readonly automaticAsks: string | undefined;
  readonly allowances: readonly ListedAllowance[];
  /** These are the ceilings of its user. */
  readonly ceilings: Ceilings;
  /** This is what its rules cover now, within those ceilings. */
  readonly reach: readonly ServerSummary[];
  readonly restrictions: Restricted;
  /** The ceilings take something away from these of its rules. */
  readonly cutRules: readonly Rule[];
  /** A grant is inactive if it was given for another public URL or command line. */
  readonly isActive: boolean;
}

export interface GrantList {
  readonly grants: readonly ShownGrant[];
  readonly isNewest: boolean;
  /** The `before` of the next page, if there is one. */
  readonly olderThan: string | undefined;
}

/** One page, newest first. `before` names a place and not a grant, so it outlasts a revocation. */
export async function listShownGrants(
  context: PageContext,
  session: SessionUser,
  query: { kind?: 'agent'; before: string | undefined },
): Promise<GrantList> {
  const { rows, ...position } = await listVisibleGrants(context.services, session, query);
  const offered = new Map(
    [...new Set(rows.map(({ ceilings }) => ceilings))].map((ceilings) => [
      ceilings,
      listOfferedServers(context.catalog, JSON.parse(ceilings)),
    ]),
  );
  const allowances = await listAllowances(
    context.services,
    rows.map(({ id }) => id),
  );
  return {
    ...position,
    grants: rows.map((row) => toShown(context, row, offered.get(row.ceilings) ?? [], allowances)),
  };
}

/** The try-out form is no client, so its grants are shown only for their allowances. */
export async function listShownTryOuts(context: PageContext, session: SessionUser): Promise<ShownGrant[]> {
  const rows = await listTryOutGrants(context.services, session);
  const allowances = await listAllowances(
    context.services,
    rows.map(({ id }) => id),
  );
  return rows
    .map((row) => toShown(context, row, [], allowances))
    .filter((grant) => grant.allowances.length > 0);
}

export async function findShownGrant(
  context: PageContext,
  session: SessionUser,
  id: string,
): Promise<ShownGrant | undefined> {
  const row = await findVisibleGrant(context.services, session, id);
  if (!row) return undefined;
  const servers = listOfferedServers(context.catalog, JSON.parse(row.ceilings));
  return toShown(context, row, servers, await listAllowances(context.services, [id]));
}

function toShown(
  { services, catalog }: PageContext,
  grant: GrantWithCeilings,
  servers: readonly ServerSummary[],
  allowances: readonly ListedAllowance[],
): ShownGrant {
  const terms = toTerms(grant);
  const ceilings: Ceilings = JSON.parse(grant.ceilings);
  return {
    ...grant,
    title: abridge(grant.label ?? grant.name, 64),
    terms,
    automaticAsks: explainAutomaticAskRules(JSON.parse(grant.askRules)),
    allowances: allowances.filter((allowance) => allowance.grant === grant.id),
    ceilings,
    reach: findReach(
      terms.rules,
      grant.path ? findReach([toPathRule(grant.path, catalog.profiles)], servers) : servers,
    ),
    restrictions: toGrant(grant),
    cutRules: ceilings.length > 0 ? findCutRules(terms.rules, ceilings, catalog.describe()) : [],
    isActive: services.grantScope.includes(grant),
  };
}

export function toTerms(grant: GrantRow): Terms {
  return {
    rules: JSON.parse(grant.rules),
    askRules: listWrittenAskRules(JSON.parse(grant.askRules)),
    callsPerMinute: grant.callsPerMinute,
    search: grant.search === 1,
  };
}
