// This module reads and writes the grants table. Every write also adds its entry to the audit trail.
import type { Insertable } from 'kysely';
import { recordEvent } from '../../audit/entries.js';
import { OperatorError } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';
import type { Change, Database, Store } from '../../store/store.js';
import type { Tables } from '../../store/tables.js';
import { confirmAskRules, listWrittenAskRules } from './ask-rules.js';
import type { GrantRow } from './grant.js';
import { formatRule, type Rule } from './rules.js';

export type RevocationReason =
  | 'revoked'
  | 'replaced'
  | 'signed out'
  | 'client removed'
  | 'user removed'
  | 'user refused'
  | 'token reused'
  | 'expired';

/** Lists the grants that have not ended, oldest first. */
export function listGrants(db: Database): Promise<GrantRow[]> {
  return db.selectFrom('grants').selectAll().where('endedAt', 'is', null).orderBy('createdAt').execute();
}

/** Selects grants with their users' level, ceilings and suspension. */
export function selectGrants(db: Database) {
  return db
    .selectFrom('grants')
    .innerJoin('user', 'user.id', 'grants.userId')
    .selectAll('grants')
    .select(['user.level', 'user.ceilings', 'user.suspension']);
}

export function findGrant(db: Database, id: string) {
  return selectGrants(db).where('grants.id', '=', id).executeTakeFirst();
}

/**
 * Refuses a viewer and a user who is gone. It locks their row for the rest of the transaction, so a removal either
 * comes first and is seen, or comes after and finds what this one has made.
 */
export async function requireGrantee(db: Database, userID: string): Promise<void> {
  const user = await db
    .updateTable('user')
    .set((eb) => ({ level: eb.ref('level') }))
    .where('id', '=', userID)
    .where('removedAt', 'is', null)
    .returning('level')
    .executeTakeFirst();
  if (!user) throw new OperatorError(`there is no user ${quote(userID)}.`);
  if (user.level === 'viewer')
    throw new OperatorError(
      `${quote(userID)} is a viewer, and a viewer gets no grant or token. An admin can make them a member.`,
    );
}

/** Call it in a transaction, so that every grant has its entry in the audit trail. */
export async function insertGrant(db: Database, values: Insertable<Tables['grants']>): Promise<void> {
  await requireGrantee(db, values.userId);
  const grant = await db.insertInto('grants').values(values).returningAll().executeTakeFirstOrThrow();
  await auditTerms(db, grant, 'created', grant.createdAt);
}

export interface GrantEdit {
  readonly label?: string | null;
  readonly rules?: readonly Rule[];
  readonly askRules?: readonly Rule[];
  readonly verifyOnDevice?: boolean;
  readonly callsPerMinute?: number | null;
  readonly search?: boolean;
}

/** The edit holds from the grant's next request on, and its open streams are told. Returns false if it has ended. */
export async function updateGrant(
  { db, publish }: Change,
  id: string,
  edit: GrantEdit,
  now: number,
): Promise<boolean> {
  const { label, rules, verifyOnDevice, callsPerMinute, search } = edit;
  const before = (rules ?? edit.askRules) && (await findGrant(db, id));
  // An edit of either list ends the automatic ask rules that stood in for rules on a vanished server.
  const askRules = edit.askRules ?? (before && listWrittenAskRules(JSON.parse(before.askRules)));
  const grant = await db
    .updateTable('grants')
    .set({
      id,
      label,
      callsPerMinute,
      rules: rules && JSON.stringify(rules),
      askRules: askRules && JSON.stringify(confirmAskRules(askRules)),
      verifyOnDevice: verifyOnDevice === undefined ? undefined : Number(verifyOnDevice),
      search: search === undefined ? undefined : Number(search),
    })
    .where('id', '=', id)
    .where('endedAt', 'is', null)
    .returningAll()
    .executeTakeFirst();
  if (grant) await auditTerms(db, grant, 'edited', now);
  // A new ask rule must hold what it names. The dashboard saves the unchanged ones with every edit.
  const known = (JSON.parse(before?.askRules ?? '[]') as Rule[]).map(formatRule);
  if (edit.askRules?.some((rule) => !known.includes(formatRule(rule))))
    await db.deleteFrom('allowances').where('grantId', '=', id).execute();
  if (grant) await publish('grant-edited', id);
  return grant !== undefined;
}

function auditTerms(db: Database, grant: GrantRow, outcome: string, now: number): Promise<void> {
  const list = (rules: string): string => (JSON.parse(rules) as Rule[]).map(formatRule).join(' ');
  const detail = [
    `allow ${list(grant.rules) || 'nothing'}`,
    list(grant.askRules) && `ask ${list(grant.askRules)}`,
    grant.verifyOnDevice && 'device verification',
    grant.callsPerMinute && `${grant.callsPerMinute} calls a minute`,
    grant.search && 'search mode',
  ];
  const { userId, id: grantId, name: client } = grant;
  return recordEvent(db, now, {
    kind: 'grant',
    outcome,
    userId,
    grantId,
    client,
    detail: detail.filter(Boolean).join('; '),
  });
}

/** Revokes a grant, its tokens and its open streams. Returns false if it had already ended. */
export function revokeGrant(
  store: Store,
  id: string,
  endReason: RevocationReason,
  now: number,
): Promise<boolean> {
  return store.transact((change) => revokeGrantIn(change, id, endReason, now));
}

/** Revokes a grant as a part of a larger change. Returns false if it had already ended. */
export async function revokeGrantIn(
  { db, publish }: Change,
  id: string,
  endReason: RevocationReason,
  now: number,
): Promise<boolean> {
  const grant = await db
    .updateTable('grants')
    .set({ endedAt: now, endReason, tokenHash: null })
    .where('id', '=', id)
    .where('endedAt', 'is', null)
    .returning(['userId', 'name'])
    .executeTakeFirst();
  await db.deleteFrom('oauthAccessToken').where('referenceId', '=', id).execute();
  await db.deleteFrom('oauthRefreshToken').where('referenceId', '=', id).execute();
  await db.deleteFrom('unsentAnswers').where('grantId', '=', id).execute();
  if (!grant) return false;
  await recordEvent(db, now, {
    kind: 'revocation',
    outcome: endReason,
    userId: grant.userId,
    grantId: id,
    client: grant.name,
  });
  await publish('grant-ended', id);
  return true;
}

/** Revokes an OAuth grant if its last token is gone. */
export async function revokeIfTokenless(
  change: Change,
  id: string,
  endReason: RevocationReason,
  now: number,
): Promise<void> {
  for (const table of ['oauthRefreshToken', 'oauthAccessToken'] as const) {
    const tokens = change.db.selectFrom(table).select('referenceId').where('referenceId', '=', id);
    if (await tokens.limit(1).executeTakeFirst()) return;
  }
  await revokeGrantIn(change, id, endReason, now);
}

/** Binds the agent tokens that were made while nothing was served to what is served now. */
export async function adoptUnboundGrants(db: Database, commandLine: string): Promise<void> {
  await db.updateTable('grants').set({ commandLine }).where('commandLine', 'is', null).execute();
}

export async function hasGrants(db: Database): Promise<boolean> {
  const live = db.selectFrom('grants').select('id').where('endedAt', 'is', null);
  return (await live.orderBy('createdAt').limit(1).executeTakeFirst()) !== undefined;
}
