// This module lists the grants that are in force: all of them for the command line, and a page at a time for the dashboard.

import {
  explainAutomaticAskRules,
  listAutomaticAskServers,
  listWrittenAskRules,
} from '../access/grants/ask-rules.js';
import type { GrantRow } from '../access/grants/grant.js';
import { isHonoured } from '../access/grants/grant-scope.js';
import { listGrants } from '../access/grants/grant-store.js';
import { isWiderThan } from '../access/grants/rule-comparison.js';
import { formatRule, type Rule } from '../access/grants/rules.js';
import { confinedTo, type Viewpoint } from '../access/users/levels.js';
import type { User } from '../access/users/user.js';
import { listUsers } from '../access/users/user-store.js';
import { describeDestination } from '../auth/oauth/sign-ins.js';
import { DAY_MS } from '../platform/clock.js';
import { type ListedAllowance, listAllowances } from './allowances.js';
import type { QueryContext } from './context.js';
import type { Installation } from './installation.js';

export interface ListedGrant {
  readonly id: string;
  readonly kind: GrantRow['kind'];
  readonly name: string;
  readonly user: string;
  readonly clientId: string | null;
  readonly returnsTo: string | null;
  /** NAME, if it works only at `/mcp/NAME`. */
  readonly path: string | null;
  readonly label: string | null;
  readonly rules: readonly string[];
  /** Whether its user's ceiling may cut something off those rules. */
  readonly bounded: boolean;
  readonly ask: readonly string[];
  /** The servers whose every call is held, because an ask rule names a server that vanished before they came. */
  readonly askedAbout: readonly string[];
  readonly askedBecause: string | null;
  /** Their terms are sealed, and a listing of grants needs no secret. */
  readonly allowances: readonly Omit<ListedAllowance, 'grant' | 'terms'>[];
  readonly verifyOnDevice: boolean;
  readonly callsPerMinute: number | null;
  readonly search: boolean;
  readonly lastUsedAt: string | null;
  /** This is false if the grant was given for another public URL or command line than the one last served. */
  readonly active: boolean;
  readonly createdAt: string;
  readonly expiresAt: string | null;
}

export async function describeGrants({ store, clock, serving }: Installation): Promise<ListedGrant[]> {
  const grants = (await listGrants(store.db)).filter(
    ({ expiresAt }) => (expiresAt ?? Infinity) > clock.now(),
  );
  const ceilings = new Map((await listUsers(store.db)).map((user) => [user.id, user.ceilings]));
  const allowances = await listAllowances({ store, clock, keyring: undefined });
  return grants.map((grant) => ({
    id: grant.id,
    kind: grant.kind,
    name: grant.name,
    user: grant.userId,
    clientId: grant.clientId,
    returnsTo: grant.redirectUri === null ? null : describeDestination(grant.redirectUri),
    rules: (JSON.parse(grant.rules) as Rule[]).map(formatRule),
    bounded: isWiderThan(JSON.parse(grant.rules), ceilings.get(grant.userId) ?? [[]]),
    path: grant.path,
    label: grant.label,
    ask: listWrittenAskRules(JSON.parse(grant.askRules)).map(formatRule),
    askedAbout: listAutomaticAskServers(JSON.parse(grant.askRules)),
    askedBecause: explainAutomaticAskRules(JSON.parse(grant.askRules)) ?? null,
    allowances: allowances.flatMap(({ grant: id, terms: _terms, ...rest }) => (id === grant.id ? rest : [])),
    verifyOnDevice: grant.verifyOnDevice === 1,
    callsPerMinute: grant.callsPerMinute,
    search: grant.search === 1,
    lastUsedAt: grant.lastUsedAt === null ? null : new Date(grant.lastUsedAt).toISOString(),
    active: !serving || grant.commandLine === null || isHonoured(grant, serving),
    createdAt: new Date(grant.createdAt).toISOString(),
    expiresAt: grant.expiresAt === null ? null : new Date(grant.expiresAt).toISOString(),
  }));
}

export type GrantWithCeilings = GrantRow & { readonly ceilings: string };

interface GrantsPage {
  readonly rows: readonly GrantWithCeilings[];
  readonly isNewest: boolean;
  /** The `before` of the next page, if there is one. */
  readonly olderThan: string | undefined;
}

const PAGE_SIZE = 50;

/** Lists one page, newest first. `before` names a position and not a grant, so it outlasts a revocation. */
export async function listVisibleGrants(
  context: QueryContext,
  viewpoint: Viewpoint,
  { kind, before }: { kind?: 'agent'; before: string | undefined },
): Promise<GrantsPage> {
  let query = selectVisibleGrants(context, viewpoint);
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
  const last = rows.length > PAGE_SIZE ? rows[PAGE_SIZE - 1] : undefined;
  return {
    rows: rows.slice(0, PAGE_SIZE),
    isNewest: id === undefined,
    olderThan: last && `${last.createdAt}.${last.id}`,
  };
}

export function findVisibleGrant(
  context: QueryContext,
  viewpoint: Viewpoint,
  id: string,
): Promise<GrantWithCeilings | undefined> {
  return selectVisibleGrants(context, viewpoint).where('grants.id', '=', id).executeTakeFirst();
}

export interface ExpiredToken {
  readonly name: string;
  readonly userID: string;
  readonly expiredAt: number;
}

export const EXPIRED_TOKEN_DAYS = 30;

/** Lists the agent tokens that expired lately, latest first, so that their users can see why an agent has stopped. */
export function listExpiredTokens(
  { store, clock }: QueryContext,
  viewpoint?: Viewpoint,
): Promise<ExpiredToken[]> {
  const userID = viewpoint && confinedTo(viewpoint);
  return store.db
    .selectFrom('grants')
    .select(['name', 'userId as userID', 'expiresAt as expiredAt'])
    .where('kind', '=', 'agent')
    .where('expiresAt', '<=', clock.now())
    .where('expiresAt', '>', clock.now() - EXPIRED_TOKEN_DAYS * DAY_MS)
    .where((eb) => eb('endReason', 'is', null).or('endReason', '=', 'expired'))
    .$if(userID !== undefined, (query) => query.where('userId', '=', userID ?? ''))
    .orderBy('expiresAt', 'desc')
    .limit(PAGE_SIZE)
    .$narrowType<{ expiredAt: number }>()
    .execute();
}

/** Suggests a name that the user has never given a token, such as `forwarder` or `forwarder-2`. */
export async function suggestTokenName(
  { store }: QueryContext,
  userID: string,
  stem: string,
): Promise<string> {
  const namesakes = await store.db
    .selectFrom('grants')
    .select('name')
    .where('userId', '=', userID)
    .where('kind', '=', 'agent')
    .where('name', 'like', `${stem}%`)
    .execute();
  const taken = new Set(namesakes.map(({ name }) => name));
  let name = stem;
  for (let count = 2; taken.has(name); count++) name = `${stem}-${count}`;
  return name;
}

/** Lists the grants under which the dashboard tries out tools, for the users that this one may see. */
export function listTryOutGrants(context: QueryContext, viewpoint: Viewpoint): Promise<GrantWithCeilings[]> {
  return selectVisibleGrants(context, viewpoint, '=').orderBy('userId').execute();
}

/** Counts each user's grants whose rules may be wider than their ceilings. */
export async function countBoundedGrants(
  { store }: QueryContext,
  users: readonly User[],
): Promise<Map<string, number>> {
  const grants = await store.db
    .selectFrom('grants')
    .select(['userId', 'rules'])
    .$if(users.length === 1, (query) => query.where('userId', '=', users[0]?.id ?? ''))
    .where('kind', '!=', 'dashboard')
    .where('endedAt', 'is', null)
    .execute();
  const ceilingsByUser = new Map(users.map(({ id, ceilings }) => [id, ceilings]));
  const counts = new Map<string, number>();
  for (const { userId, rules } of grants) {
    const ceilings = ceilingsByUser.get(userId);
    if (ceilings && isWiderThan(JSON.parse(rules), ceilings))
      counts.set(userId, (counts.get(userId) ?? 0) + 1);
  }
  return counts;
}

/** Selects the grants in force that this user may see: either the dashboard's own, or all others. */
function selectVisibleGrants(
  { store, clock }: QueryContext,
  viewpoint: Viewpoint,
  toDashboard: '=' | '!=' = '!=',
) {
  const userID = confinedTo(viewpoint);
  return store.db
    .selectFrom('grants')
    .innerJoin('user', 'user.id', 'grants.userId')
    .selectAll('grants')
    .select('user.ceilings')
    .where('endedAt', 'is', null)
    .$if(userID !== undefined, (query) => query.where('userId', '=', userID ?? ''))
    .where('kind', toDashboard, 'dashboard')
    .where((eb) => eb(eb.fn.coalesce('expiresAt', eb.val(Number.MAX_SAFE_INTEGER)), '>', clock.now()));
}
