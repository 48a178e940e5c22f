import { endGrantIn, endIfTokenless } from '../grants/grant-store.js';
import { inSlices } from '../store/in-slices.js';
import type { Change } from '../store/store.js';
import { pruneUnapprovedClients } from './clients.js';
import type { AuthContext } from './context.js';
import { dropAbandonedLocalGrants } from './local-grants.js';
import { UNAPPROVED_CLIENT_MS } from './register-client.js';

/** Longer than an authorization code lasts. */
const UNREDEEMED_MS = 15 * 60_000;

/** Ending this many grants takes a few milliseconds. */
const ROWS_PER_SLICE = 8;

/** Deletes what has expired. Every check tests expiry itself, so this only keeps the store and listings tidy. */
export async function sweep({ store, clock, config }: AuthContext, signal?: AbortSignal): Promise<void> {
  const { db } = store;
  const now = clock.now();
  await dropAbandonedLocalGrants({ store, clock, dataDir: config.dataDir });
  for (const table of ['signIns', 'loginLinks', 'ownerSessions'] as const) {
    await db.deleteFrom(table).where('expiresAt', '<', now).execute();
  }
  for (const table of ['session', 'verification'] as const) {
    await db.deleteFrom(table).where('expiresAt', '<', new Date(now).toISOString()).execute();
  }
  await db
    .updateTable('rotations')
    .set({ answer: null })
    .where('answer', 'is not', null)
    .where('rotatedAt', '<', now - config.refreshReuseSeconds * 1000)
    .execute();
  await pruneUnapprovedClients(db, {
    before: now - UNAPPROVED_CLIENT_MS,
    keep: config.limits.unapprovedClients,
  });
  for (const slice of [dropExpiredTokens, endExpiredGrants]) {
    await inSlices(signal, () => store.transact((change) => slice(change, now)));
  }
}

/** A grant ends with its last token, so only those that lose one need a look. */
async function dropExpiredTokens(change: Change, now: number): Promise<boolean> {
  const { db } = change;
  let isMoreLeft = false;
  for (const table of ['oauthAccessToken', 'oauthRefreshToken'] as const) {
    const expired = db.selectFrom(table).select('id').where('expiresAt', '<', new Date(now).toISOString());
    const dropped = await db
      .deleteFrom(table)
      .where('id', 'in', expired.limit(ROWS_PER_SLICE))
      .returning('referenceId')
      .execute();
    for (const { referenceId } of dropped) await endIfTokenless(change, referenceId, 'expired', now);
    isMoreLeft ||= dropped.length === ROWS_PER_SLICE;
  }
  return isMoreLeft;
}

async function endExpiredGrants(change: Change, now: number): Promise<boolean> {
  const live = change.db.selectFrom('grants').select('id').where('endedAt', 'is', null).limit(ROWS_PER_SLICE);
  const expired = await live.where('expiresAt', '<', now).execute();
  const unredeemed = await live
    .where('kind', '=', 'oauth')
    .where('redeemedAt', 'is', null)
    .where('createdAt', '<', now - UNREDEEMED_MS)
    .where(({ not, exists, selectFrom }) =>
      not(
        exists(
          selectFrom('oauthAccessToken').select('referenceId').whereRef('referenceId', '=', 'grants.id'),
        ),
      ),
    )
    .where(({ not, exists, selectFrom }) =>
      not(
        exists(
          selectFrom('oauthRefreshToken').select('referenceId').whereRef('referenceId', '=', 'grants.id'),
        ),
      ),
    )
    .execute();
  for (const { id } of [...expired, ...unredeemed]) await endGrantIn(change, id, 'expired', now);
  return Math.max(expired.length, unredeemed.length) === ROWS_PER_SLICE;
}
