// The call path's queries on held calls.
import { createHmac } from 'node:crypto';
import { type Selectable, sql } from 'kysely';
import { type Grant, quotaKeyOf } from '../../access/grants/grant.js';
import { canonicalize } from '../../mcp/canonical-json.js';
import type { RawJSON } from '../../mcp/raw-json.js';
import { HOLDER_SHARE, SMALL_BYTES } from '../../platform/byte-budget.js';
import { createID, createSecret } from '../../platform/secrets.js';
import type { Keyring } from '../../store/keyring.js';
import type { Database } from '../../store/store.js';
import type { Tables } from '../../store/tables.js';
import type { CatalogEntry } from '../catalog/entries.js';
import { HOLD_MS, toStoredName } from './decisions.js';

/** The row leaves out the arguments, which a waiting call would otherwise keep in memory a second time. */
export type HeldCallRow = Omit<Selectable<Tables['asks']>, 'shown' | 'rule' | 'proposal'>;

const COLUMNS = [
  'id',
  'userId',
  'grantId',
  'server',
  'tool',
  'binding',
  'target',
  'extras',
  'state',
  'challenge',
  'round',
  'createdAt',
  'expiresAt',
] as const;

/** Sealed text takes four characters for three bytes. */
const SEALED_RATIO = 4 / 3;
/** What a held call counts at least, so that a limit on bytes also limits their number. */
const MIN_BYTES = 16 * 1024;

/** A held call that has ended stays this long, so that its page can say how it ended. */
const KEPT_MS = 24 * 3_600_000;

/** Whose call it is, and where it would go. */
export interface CallScope {
  readonly grant: Grant;
  readonly entry: CatalogEntry;
  /** It comes from `digestTarget`. */
  readonly target: string;
}

/** The hash is keyed, so that the store gives no way to guess a secret argument. */
export function bindCall(keyring: Keyring, { grant, entry, target }: CallScope, args: RawJSON): string {
  const call = JSON.stringify([grant.id, target, toStoredName(entry), canonicalize(args)]);
  return createHmac('sha256', keyring.key('ask-binding')).update(call).digest('base64url');
}

export function findHeldCall(db: Database, id: string): Promise<HeldCallRow | undefined> {
  return db.selectFrom('asks').select(COLUMNS).where('id', '=', id).executeTakeFirst();
}

/** Finds the held call that this one repeats: one that waits, is approved, or was denied without its caller hearing. */
export function findOpenHeldCall(
  db: Database,
  { grant, entry, target }: CallScope,
  binding: string,
  now: number,
): Promise<HeldCallRow | undefined> {
  return db
    .selectFrom('asks')
    .select(COLUMNS)
    .where('grantId', '=', grant.id)
    .where('binding', '=', binding)
    .where('server', '=', entry.server)
    .where('target', '=', target)
    .where('expiresAt', '>', now)
    .where('state', '!=', 'used')
    .where('round', '=', 0)
    .executeTakeFirst();
}

type NewHeldCall = Omit<Tables['asks'], 'id' | 'state' | 'challenge' | 'round' | 'createdAt' | 'expiresAt'>;

/** Refuses a call past its grant's `maxHeldCalls`, or past the `maxHeldBytes` that all open ones share. */
export function createHeldCall(
  db: Database,
  { shown, rule, proposal, ...values }: NewHeldCall,
  { now, maxHeldCalls, maxHeldBytes }: { now: number; maxHeldCalls: number; maxHeldBytes: number },
): Promise<HeldCallRow | 'too many' | 'no room'> {
  return db.transaction().execute(async (transaction) => {
    const open = await selectOpen(transaction, now)
      .select(['grantId', 'asks.userId', 'state', sql<number>`octet_length("shown")`.as('length')])
      .execute();
    const waiting = open.filter(({ grantId, state }) => grantId === values.grantId && state === 'waiting');
    if (waiting.length >= maxHeldCalls) return 'too many';
    if (!hasRoom(open, { ...values, length: shown.length }, maxHeldBytes)) return 'no room';
    await dropEndedArguments(transaction, now, maxHeldBytes);
    const held: HeldCallRow = {
      ...values,
      id: createID(8),
      state: 'waiting',
      challenge: null,
      round: 0,
      createdAt: now,
      expiresAt: now + HOLD_MS,
    };
    await transaction
      .insertInto('asks')
      .values({ ...held, shown, rule, proposal })
      .execute();
    return held;
  });
}

function selectOpen(db: Database, now: number) {
  return db
    .selectFrom('asks')
    .innerJoin('grants', 'grants.id', 'asks.grantId')
    .where('state', 'in', ['waiting', 'approved'])
    .where('asks.expiresAt', '>', now)
    .where('grants.endedAt', 'is', null);
}

type Sized = Pick<HeldCallRow, 'grantId' | 'userId'> & { readonly length: number };

/** A small call needs room only in its own share, so that nobody else can crowd it out. */
function hasRoom(open: readonly Sized[], next: Sized, maxHeldBytes: number): boolean {
  const share = ({ grantId, userId }: Sized): string => quotaKeyOf({ id: grantId, userID: userId });
  const bytes = ({ length }: Sized): number => Math.max(length / SEALED_RATIO, MIN_BYTES);
  const fits = (asks: readonly Sized[], limit: number): boolean =>
    asks.length === 0 || asks.reduce((sum, held) => sum + bytes(held), bytes(next)) <= limit;
  const own = open.filter((held) => share(held) === share(next));
  return fits(own, maxHeldBytes * HOLDER_SHARE) && (bytes(next) <= SMALL_BYTES || fits(open, maxHeldBytes));
}

/** Held calls that have ended keep their arguments for their pages only while those take little room. */
async function dropEndedArguments(db: Database, now: number, maxHeldBytes: number): Promise<void> {
  const open = selectOpen(db, now).select('asks.id');
  const { length } = await db
    .selectFrom('asks')
    .select(sql<number | null>`sum(octet_length("shown"))`.as('length'))
    .where('id', 'not in', open)
    .executeTakeFirstOrThrow();
  if (Number(length) / SEALED_RATIO > maxHeldBytes)
    await db.updateTable('asks').set({ shown: '', proposal: null }).where('id', 'not in', open).execute();
}

/** Returns true for exactly one of any number of racing callers, in any process. */
export async function spendApproval(db: Database, id: string, now: number): Promise<boolean> {
  const update = db.updateTable('asks').set({ state: 'used' }).where('id', '=', id);
  const { numUpdatedRows } = await update
    .where('state', '=', 'approved')
    .where('expiresAt', '>', now)
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0n;
}

/** Takes one step of a decided call, once: a round of its input, or the report of its denial. */
export async function claimRound(db: Database, id: string, round: number): Promise<boolean> {
  const update = db.updateTable('asks').set({ round }).where('id', '=', id).where('round', '<', round);
  return (await update.executeTakeFirstOrThrow()).numUpdatedRows > 0n;
}

/** Finds the newest held call of a grant that has not been let through. */
export function findUnsentHeldCall(db: Database, grantID: string): Promise<{ id: string } | undefined> {
  const unsent = db.selectFrom('asks').where('grantId', '=', grantID).where('state', '!=', 'used');
  return unsent.select('id').orderBy('expiresAt', 'desc').executeTakeFirst();
}

export async function issueChallenge(db: Database, held: HeldCallRow): Promise<string> {
  const challenge = held.challenge ?? createSecret();
  await db.updateTable('asks').set({ challenge }).where('id', '=', held.id).execute();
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

export async function pruneHeldCalls(db: Database, now: number): Promise<void> {
  await db
    .deleteFrom('asks')
    .where('expiresAt', '<', now - KEPT_MS)
    .execute();
  await db.deleteFrom('allowances').where('expiresAt', '<', now).execute();
}
