// The entries of the audit trail: their kinds, recording an event, and listing them.
import { type Insertable, type Selectable, type SqlBool, sql } from 'kysely';
import { settleAppends } from '../store/maintenance.js';
import type { Database } from '../store/store.js';
import { OWNER_ID, type Tables } from '../store/tables.js';
import { ANY_FAILURE, OUTCOME_IS_FAILURE } from './failures.js';

export const AUDIT_KINDS = [
  'call',
  'grant',
  'revocation',
  'decision',
  'pin',
  'sandbox',
  'sign-in',
  'config',
  'pruning',
] as const;

type AuditKind = (typeof AUDIT_KINDS)[number];

/**
 * For a call, `outcome` is `ok`, `error` (the server's), `cancelled`, `input_required`, `task_started`, `held`,
 * `refused` (unknown, ungranted, malformed or over a limit), `failed` (a fault of ours), or the code of the gateway's
 * tool error, such as `timeout`.
 */
export type AuditEntry = Selectable<Tables['auditEntries']>;

export type CallEntry = Omit<AuditEntry, 'id' | 'kind' | 'count'>;

export type NewEntry = Omit<Insertable<Tables['auditEntries']>, 'id' | 'at' | 'userId'> & {
  readonly kind: AuditKind;
  readonly userId?: string;
};

/** Records something other than a call. Give it the transaction that makes the change, so that both happen or neither. */
export async function recordEvent(db: Database, at: number, entry: NewEntry): Promise<void> {
  await db
    .insertInto('auditEntries')
    .values({ userId: OWNER_ID, ...entry, at })
    .execute();
}

/** Describes a folded entry's count. There is none for an entry that stands only for itself. */
export function describeCount({ kind, count }: AuditEntry): string | undefined {
  if (kind !== 'pruning' && count === 1) return undefined;
  const number = count.toLocaleString('en-US');
  return kind === 'pruning' ? `${number} ${count === 1 ? 'entry' : 'entries'} removed` : `${number} times`;
}

export interface AuditFilter {
  readonly kind?: string | undefined;
  /** An outcome, or `ANY_FAILURE`. */
  readonly outcome?: string | undefined;
  readonly server?: string | undefined;
  readonly name?: string | undefined;
  /** A client's name or label in any letter case, or a grant's id. */
  readonly client?: string | undefined;
  readonly user?: string | undefined;
  readonly since?: number | undefined;
  readonly until?: number | undefined;
  /** The ids serve paging, and following the audit trail live. */
  readonly beforeID?: number | undefined;
  readonly afterID?: number | undefined;
}

export function selectEntries(db: Database, filter: AuditFilter) {
  const { outcome, client, user, since, until, beforeID, afterID } = filter;
  let query = db.selectFrom('auditEntries');
  for (const column of ['kind', 'server', 'name'] as const) {
    const value = filter[column];
    if (value !== undefined) query = query.where(column, '=', value);
  }
  if (outcome !== undefined) query = query.where(matchOutcome(outcome));
  if (outcome === ANY_FAILURE) query = query.where('kind', '=', 'call');
  if (client !== undefined) {
    // An entry outlives its grant, so its own columns count too.
    query = query.where((eb) =>
      eb.or([
        eb('grantId', '=', client),
        eb('grantId', 'in', selectClientGrants(db, client)),
        eb(eb.fn('lower', ['client']), 'in', listSpellings(client)),
      ]),
    );
  }
  if (user !== undefined) query = query.where('userId', '=', user);
  if (since !== undefined) query = query.where('at', '>=', since);
  if (until !== undefined) query = query.where('at', '<', until);
  if (beforeID !== undefined) query = query.where('id', '<', beforeID);
  if (afterID !== undefined) query = query.where('id', '>', afterID);
  return query;
}

export function matchOutcome(outcome: string) {
  return outcome === ANY_FAILURE ? OUTCOME_IS_FAILURE : sql<SqlBool>`"outcome" = ${outcome}`;
}

/** Selects the ids of the grants that have this name or this label. */
export function selectClientGrants(db: Database, client: string) {
  return db
    .selectFrom('grants')
    .select('grants.id')
    .where((eb) =>
      eb.or(
        (['grants.name', 'grants.label'] as const).map((column) =>
          eb(eb.fn('lower', [column]), 'in', listSpellings(client)),
        ),
      ),
    );
}

/** Lists what SQL's `lower` may make of a name. It changes only ASCII, so other letters are tried in the usual cases. */
export function listSpellings(name: string): string[] {
  const lower = name.toLowerCase();
  const capitalized = lower.replace(/(?<=^|\s)\p{L}/gu, (letter) => letter.toUpperCase());
  return [name, lower, name.toUpperCase(), capitalized].map((spelling) =>
    spelling.replace(/[A-Z]/g, (letter) => letter.toLowerCase()),
  );
}

/** Lists the entries newest first. */
export function listEntries(db: Database, filter: AuditFilter, limit: number): Promise<AuditEntry[]> {
  return selectEntries(db, filter).selectAll().orderBy('id', 'desc').limit(limit).execute();
}

/** Returns 0 if there are no entries. No entry with a lower id is still to come, so a reader can go on from here later. */
export async function findLastID(db: Database): Promise<number> {
  const last = await db.selectFrom('auditEntries').select('id').orderBy('id', 'desc').limit(1).execute();
  await settleAppends(db, 'auditEntries');
  return last[0]?.id ?? 0;
}

/** Returns 1 if there are no entries. */
export async function findFirstID(db: Database): Promise<number> {
  const first = await db.selectFrom('auditEntries').select('id').orderBy('id').limit(1).execute();
  return first[0]?.id ?? 1;
}

/**
 * Ids rise with time, so halving finds the place without an index on `at`, which every call would pay for. Entries
 * from a clock that was behind can make it land too late.
 */
export async function findFirstIDSince(db: Database, since: number): Promise<number> {
  const findFrom = (id: number) =>
    db
      .selectFrom('auditEntries')
      .select(['id', 'at'])
      .where('id', '>=', id)
      .orderBy('id')
      .limit(1)
      .executeTakeFirst();
  let low = await findFirstID(db);
  let high = (await findLastID(db)) + 1;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const entry = await findFrom(middle);
    if (entry && entry.at < since) low = entry.id + 1;
    else high = middle;
  }
  return low;
}
