// The sweep deletes expired tokens, sessions and clients, and revokes the grants that have run out.
import type { ExpressionBuilder } from 'kysely';
import { revokeGrantIn, revokeIfTokenless } from '../access/grants/grant-store.js';
import { DAY_MS } from '../platform/clock.js';
import { inSlices } from '../store/maintenance.js';
import type { Change, TimeBounds } from '../store/store.js';
import type { Tables } from '../store/tables.js';
import { CLOCK_SKEW_MS } from '../store/time-bounds.js';
import { dropAbandonedLocalGrants } from './local-grants.js';
import { DASHBOARD_SESSION_MS } from './login/sessions.js';
import { pruneUnapprovedClients } from './oauth/clients.js';
import { shortenRefreshTokens } from './oauth/refresh-expiry.js';
import type { Services } from './services.js';

const UNAPPROVED_CLIENT_MS = DAY_MS;

/** This is longer than an authorization code lasts. */
const UNREDEEMED_MS = 15 * 60_000;

/** Revoking this many grants takes a few milliseconds. */
const ROWS_PER_SLICE = 8;

/** Every check tests expiry itself, so this only keeps the store and the listings tidy. */
export async function sweep(services: Services, signal?: AbortSignal): Promise<void> {
  const { store, clock, config } = services;
  const { db } = store;
  const bounds = await store.readTimeBounds();
  const { earliest } = bounds;
  await dropAbandonedLocalGrants({ store, clock, dataDir: config.dataDir });
  for (const table of ['signIns', 'loginLinks', 'ownerSessions', 'resourceLinks'] as const) {
    await db.deleteFrom(table).where('expiresAt', '<', earliest).execute();
  }
  for (const table of ['session', 'verification'] as const) {
    await db.deleteFrom(table).where('expiresAt', '<', new Date(earliest).toISOString()).execute();
  }
  const forgetAnswers = db.updateTable('rotations').set({ answer: null }).where('answer', 'is not', null);
  await forgetAnswers.where('rotatedAt', '<', clock.now() - config.refreshReuseSeconds * 1000).execute();
  await forgetAnswers.where('rotatedAt', '>', clock.now() + CLOCK_SKEW_MS).execute();
  await pruneUnapprovedClients(db, {
    before: earliest - UNAPPROVED_CLIENT_MS,
    keep: config.limits.unapprovedClients,
  });
  await expirePostdated(services, bounds);
  for (const slice of [dropExpiredTokens, endExpiredGrants]) {
    await inSlices(signal, () => store.transact((change) => slice(change, earliest, clock.now())));
  }
}

/** What was issued while the clock was ahead would otherwise work until the date that it showed. */
async function expirePostdated(services: Services, bounds: TimeBounds): Promise<void> {
  const { store, config } = services;
  const limit = bounds.latest + DAY_MS;
  for (const table of ['signIns', 'loginLinks', 'allowances', 'asks'] as const)
    await store.db.deleteFrom(table).where('expiresAt', '>', limit).execute();
  await store.db
    .deleteFrom('ownerSessions')
    .where('expiresAt', '>', limit + DASHBOARD_SESSION_MS)
    .execute();
  await store.db
    .updateTable('oauthAccessToken')
    .set({ expiresAt: new Date(0).toISOString() })
    .where('expiresAt', '>', new Date(limit + config.limits.accessTokenSeconds * 1000).toISOString())
    .execute();
  await shortenRefreshTokens(services, bounds);
}

/** A grant ends with its last token, so only those that lose one need a look. */
async function dropExpiredTokens(change: Change, before: number, now: number): Promise<boolean> {
  const { db } = change;
  let isMoreLeft = false;
  for (const table of ['oauthAccessToken', 'oauthRefreshToken'] as const) {
    const expired = db.selectFrom(table).select('id').where('expiresAt', '<', new Date(before).toISOString());
    const dropped = await db
      .deleteFrom(table)
      .where('id', 'in', expired.limit(ROWS_PER_SLICE))
      .returning('referenceId')
      .execute();
    for (const { referenceId } of dropped) await revokeIfTokenless(change, referenceId, 'expired', now);
    isMoreLeft ||= dropped.length === ROWS_PER_SLICE;
  }
  return isMoreLeft;
}

async function endExpiredGrants(change: Change, before: number, now: number): Promise<boolean> {
  const live = change.db.selectFrom('grants').select('id').where('endedAt', 'is', null).limit(ROWS_PER_SLICE);
  const expired = await live.where('expiresAt', '<', before).execute();
  const hasNo =
    (table: 'oauthAccessToken' | 'oauthRefreshToken') => (eb: ExpressionBuilder<Tables, 'grants'>) =>
      eb.not(eb.exists(eb.selectFrom(table).select('referenceId').whereRef('referenceId', '=', 'grants.id')));
  const unredeemed = await live
    .where('kind', '=', 'oauth')
    .where('redeemedAt', 'is', null)
    .where('createdAt', '<', before - UNREDEEMED_MS)
    .where(hasNo('oauthAccessToken'))
    .where(hasNo('oauthRefreshToken'))
    .execute();
  for (const { id } of [...expired, ...unredeemed]) await revokeGrantIn(change, id, 'expired', now);
  return Math.max(expired.length, unredeemed.length) === ROWS_PER_SLICE;
}
