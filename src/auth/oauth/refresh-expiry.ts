// This module corrects the expiry of refresh tokens that were issued while the clock was wrong.

import { DAY_MS } from '../../platform/clock.js';
import { digest } from '../../platform/secrets.js';
import type { Database, TimeBounds } from '../../store/store.js';
import type { Tokens } from '../better-auth/api.js';
import type { Services } from '../services.js';

/**
 * A refresh token that was issued while the clock is behind would expire when the clock is corrected, and end its
 * grant. So its life counts from the latest time that may be right.
 */
export async function extendRefreshToken(
  db: Database,
  { config, clock }: Services,
  { refresh_token: token }: Tokens,
  { latest }: TimeBounds,
): Promise<void> {
  if (token === undefined || latest <= clock.now()) return;
  await db
    .updateTable('oauthRefreshToken')
    .set({ expiresAt: new Date(latest + config.limits.refreshTokenDays * DAY_MS).toISOString() })
    .where('token', '=', digest(token))
    .execute();
}

/** Takes back the extra life of refresh tokens that were dated by a clock that has turned out to be ahead. */
export async function shortenRefreshTokens(
  { store, config }: Services,
  { latest }: TimeBounds,
): Promise<void> {
  const longest = latest + config.limits.refreshTokenDays * DAY_MS;
  await store.db
    .updateTable('oauthRefreshToken')
    .set({ expiresAt: new Date(longest).toISOString() })
    .where('expiresAt', '>', new Date(longest + DAY_MS).toISOString())
    .execute();
}
