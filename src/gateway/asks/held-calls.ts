import { createHmac } from 'node:crypto';
import type { Selectable } from 'kysely';
import type { Grant } from '../../grants/grant.js';
import { canonicalize } from '../../mcp/canonical-json.js';
import type { RawJSON } from '../../mcp/raw-json.js';
import { createID, createSecret } from '../../platform/secrets.js';
import type { Keyring } from '../../store/keyring.js';
import type { Database } from '../../store/store.js';
import type { Tables } from '../../store/tables.js';
import type { Entry } from '../entries.js';
import { ASK_MS, toStoredName } from './ask-store.js';

export type AskRow = Selectable<Tables['asks']>;

/** An ended ask stays this long, so that its page can say how it ended. */
const KEPT_MS = 24 * 3_600_000;

/** Whose call it is, and where it would go. */
export interface CallScope {
  readonly grant: Grant;
  readonly entry: Entry;
  /** From `digestTarget`. */
  readonly target: string;
}

/** Keyed, so that the store gives no way to guess a secret argument. */
export function bindCall(keyring: Keyring, { grant, entry, target }: CallScope, args: RawJSON): string {
  const call = JSON.stringify([grant.id, target, toStoredName(entry), canonicalize(args)]);
  return createHmac('sha256', keyring.key('ask-binding')).update(call).digest('base64url');
}

export async function isAllowed(
  db: Database,
  { grant, entry, target }: CallScope,
  now: number,
): Promise<boolean> {
  const allowance = await db
    .selectFrom('allowances')
    .select('expiresAt')
    .where('grantId', '=', grant.id)
    .where('server', '=', entry.server)
    .where('tool', '=', toStoredName(entry))
    .where('target', '=', target)
    .executeTakeFirst();
  return allowance !== undefined && allowance.expiresAt > now;
}

export function findAsk(db: Database, id: string): Promise<AskRow | undefined> {
  return db.selectFrom('asks').selectAll().where('id', '=', id).executeTakeFirst();
}

/** The ask that a repeat of this call belongs to: one that waits, is approved, or was denied without its caller hearing. */
export function findOpenAsk(
  db: Database,
  { grant, entry, target }: CallScope,
  binding: string,
  now: number,
): Promise<AskRow | undefined> {
  return db
    .selectFrom('asks')
    .selectAll()
    .where('grantId', '=', grant.id)
    .where('binding', '=', binding)
    .where('server', '=', entry.server)
    .where('target', '=', target)
    .where('expiresAt', '>', now)
    .where('state', '!=', 'used')
    .where('round', '=', 0)
    .executeTakeFirst();
}

/** Undefined if the grant has `limit` waiting already. */
export function createAsk(
  db: Database,
  values: Pick<AskRow, 'userId' | 'grantId' | 'server' | 'tool' | 'binding' | 'target' | 'shown' | 'extras'>,
  { now, limit }: { now: number; limit: number },
): Promise<AskRow | undefined> {
  return db.transaction().execute(async (transaction) => {
    const waiting = await transaction
      .selectFrom('asks')
      .select('id')
      .where('grantId', '=', values.grantId)
      .where('state', '=', 'waiting')
      .where('expiresAt', '>', now)
      .execute();
    if (waiting.length >= limit) return undefined;
    const ask: AskRow = {
      ...values,
      id: createID(8),
      state: 'waiting',
      challenge: null,
      round: 0,
      createdAt: now,
      expiresAt: now + ASK_MS,
    };
    await transaction.insertInto('asks').values(ask).execute();
    return ask;
  });
}

/** True for one of any number of racing callers, in any process. */
export async function spendAsk(db: Database, id: string, now: number): Promise<boolean> {
  const update = db.updateTable('asks').set({ state: 'used' }).where('id', '=', id);
  const { numUpdatedRows } = await update
    .where('state', '=', 'approved')
    .where('expiresAt', '>', now)
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0n;
}

/** Takes one step of a decided call, once: a round of its input, or the news of its denial. */
export async function claimRound(db: Database, id: string, round: number): Promise<boolean> {
  const update = db.updateTable('asks').set({ round }).where('id', '=', id).where('round', '<', round);
  return (await update.executeTakeFirstOrThrow()).numUpdatedRows > 0n;
}

export async function issueChallenge(db: Database, ask: AskRow): Promise<string> {
  const challenge = ask.challenge ?? createSecret();
  await db.updateTable('asks').set({ challenge }).where('id', '=', ask.id).execute();
  return challenge;
}

/** A challenge takes one answer, right or wrong. */
export async function takeChallenge(db: Database, id: string, challenge: string): Promise<boolean> {
  const update = db
    .updateTable('asks')
    .set({ challenge: null })
    .where('id', '=', id)
    .where('challenge', '=', challenge);
  return (await update.executeTakeFirstOrThrow()).numUpdatedRows > 0n;
}

export async function pruneAsks(db: Database, now: number): Promise<void> {
  await db
    .deleteFrom('asks')
    .where('expiresAt', '<', now - KEPT_MS)
    .execute();
  await db.deleteFrom('allowances').where('expiresAt', '<', now).execute();
}
