// This module adds to a stored grant what the pages show of it, such as its title and the cost of its tools.
import { explainAutomaticAskRules, listWrittenAskRules } from '../../../access/grants/ask-rules.js';
import { type Ceilings, fitsSetup, type GrantRow } from '../../../access/grants/grant.js';
import { confinedTo, type SessionUser } from '../../../auth/login/sessions.js';
import type { ServerSummary } from '../../../gateway/catalog/catalog.js';
import type { Database } from '../../../store/store.js';
import { abridge } from '../../components/abridge.js';
import type { Cost } from '../../components/tool-picker/cost.js';
import type { PageContext } from '../../context.js';
import { listOfferedServers } from '../../shown-servers.js';
import { costOfRules, type Terms } from './terms.js';

export interface ShownGrant extends GrantRow {
  /** The title is its label, or else its client's name. */
  readonly title: string;
  readonly terms: Terms;
  /** Why it is asked about servers that its ask rules do not name, if it is. */
  readonly automaticAsks: string | undefined;
  /** These are the ceilings of its user. */
  readonly ceilings: Ceilings;
  readonly cost: Cost;
  /** A grant is inactive if it was given for another public URL or command line. */
  readonly isActive: boolean;
}

export interface GrantList {
  readonly grants: readonly ShownGrant[];
  readonly isNewest: boolean;
  /** The `before` of the next page, if there is one. */
  readonly olderThan: string | undefined;
}

const PAGE_SIZE = 50;

/** One page, newest first. `before` names a place and not a grant, so it outlasts a revocation. */
export async function listShownGrants(
  context: PageContext,
  session: SessionUser,
  { kind, before }: { kind?: 'agent'; before: string | undefined },
): Promise<GrantList> {
  let query = selectShown(context, session);
  if (kind) query = query.where('grants.kind', '=', kind);
  const [, createdAt, id] = /^(\d{1,15})\.(.+)$/.exec(before ?? '') ?? [];
  if (id !== undefined)
    query = query.where(({ eb, refTuple, tuple }) =>
      eb(refTuple('grants.createdAt', 'grants.id'), '<', tuple(Number(createdAt), id)),
    );
  const rows = await query
    .orderBy('grants.createdAt', 'desc')
    .orderBy('grants.id', 'desc')
    .limit(PAGE_SIZE + 1)
    .execute();
  const offered = new Map(
    [...new Set(rows.map(({ ceilings }) => ceilings))].map((ceilings) => [
      ceilings,
      listOfferedServers(context.catalog, JSON.parse(ceilings)),
    ]),
  );
  const last = rows.length > PAGE_SIZE ? rows[PAGE_SIZE - 1] : undefined;
  return {
    grants: rows.slice(0, PAGE_SIZE).map((row) => toShown(context, row, offered.get(row.ceilings) ?? [])),
    isNewest: id === undefined,
    olderThan: last && `${last.createdAt}.${last.id}`,
  };
}

export async function findShownGrant(
  context: PageContext,
  session: SessionUser,
  id: string,
  db: Database,
): Promise<ShownGrant | undefined> {
  const row = await selectShown(context, session, db).where('grants.id', '=', id).executeTakeFirst();
  return row && toShown(context, row, listOfferedServers(context.catalog, JSON.parse(row.ceilings)));
}

/** The grants in force that this user may see, but for those under which the dashboard tries out tools. */
function selectShown({ services }: PageContext, session: SessionUser, db = services.store.db) {
  const userID = confinedTo(session);
  return db
    .selectFrom('grants')
    .innerJoin('user', 'user.id', 'grants.userId')
    .selectAll('grants')
    .select('user.ceilings')
    .where('endedAt', 'is', null)
    .$if(userID !== undefined, (query) => query.where('userId', '=', userID ?? ''))
    .where('kind', '!=', 'dashboard')
    .where((eb) =>
      eb(eb.fn.coalesce('expiresAt', eb.val(Number.MAX_SAFE_INTEGER)), '>', services.clock.now()),
    );
}

function toShown(
  { services }: PageContext,
  grant: GrantRow & { ceilings: string },
  servers: readonly ServerSummary[],
): ShownGrant {
  const terms = {
    rules: JSON.parse(grant.rules),
    askRules: listWrittenAskRules(JSON.parse(grant.askRules)),
    callsPerMinute: grant.callsPerMinute,
    search: grant.search === 1,
  };
  return {
    ...grant,
    title: abridge(grant.label ?? grant.name, 64),
    terms,
    automaticAsks: explainAutomaticAskRules(JSON.parse(grant.askRules)),
    ceilings: JSON.parse(grant.ceilings),
    cost: costOfRules(terms.rules, servers),
    isActive: fitsSetup(grant, services.setup),
  };
}
