// A refresh token is replaced at each use. This module rotates it, and tells a client's innocent repeat from theft.

import { fitsSetup, type GrantRow } from '../../access/grants/grant.js';
import { findGrant, revokeGrant } from '../../access/grants/grant-store.js';
import { explainSuspension } from '../../access/users/suspension.js';
import type { Level } from '../../access/users/user.js';
import { recordFolded } from '../../audit/folding.js';
import { digest } from '../../platform/secrets.js';
import { quote } from '../../platform/text.js';
import type { Database } from '../../store/store.js';
import type { Suspension, Tables } from '../../store/tables.js';
import type { Tokens } from '../better-auth/api.js';
import type { Services } from '../services.js';
import type { AuthenticatedClient } from './clients.js';
import { OAuthError } from './errors.js';
import { extendRefreshToken } from './refresh-expiry.js';
import {
  findUnsentAnswer,
  openAnswer,
  saveUnsentAnswer,
  sealAnswer,
  type TokenAnswer,
  type TokenRequest,
  toAnswer,
} from './unsent-answers.js';

interface RefreshRequest extends TokenRequest {
  /** The id of the refresh token's row. */
  readonly refreshID: string;
  readonly now: number;
  readonly uptime: number;
}

type Rotation = Pick<Tables['rotations'], 'rotatedAt' | 'uptime' | 'answer'>;

/**
 * Rotates a refresh token, one at a time for each grant. A rotated token never reaches better-auth, which
 * would answer it by wiping the tokens of every installation that shares the client's id.
 */
export async function refresh(
  services: Services,
  client: AuthenticatedClient,
  token: string,
): Promise<TokenAnswer> {
  const { store, setup, clock } = services;
  const { db } = store;
  const row = await db
    .selectFrom('oauthRefreshToken')
    .selectAll()
    .where('token', '=', digest(token))
    .executeTakeFirst();
  if (row?.clientId !== client.id || Date.parse(row.expiresAt) <= clock.now()) throw invalidToken();

  return store.withLock(`refresh:${row.referenceId}`, async () => {
    const grant = await findGrant(db, row.referenceId);
    if (!grant || grant.endedAt !== null || !fitsSetup(grant, setup)) throw invalidToken();
    requireActiveUser(grant);
    const bounds = await store.readTimeBounds();
    const request = {
      grantID: grant.id,
      requestHash: row.token,
      refreshID: row.id,
      now: clock.now(),
      uptime: bounds.uptime,
    };

    const rotation = await db
      .selectFrom('rotations')
      .selectAll()
      .where('refreshId', '=', row.id)
      .executeTakeFirst();
    if (rotation) return answerRepeat(services, grant, request, rotation);

    const betterAuth = await services.loadBetterAuth();
    return db.transaction().execute(async (transaction) => {
      // A revocation may have come first.
      const unspent = await transaction
        .selectFrom('oauthRefreshToken')
        .select('id')
        .where('id', '=', row.id)
        .where('revoked', 'is', null)
        .executeTakeFirst();
      if (!unspent) throw invalidToken();
      const form = { grant_type: 'refresh_token', refresh_token: token };
      const tokens = await betterAuth.issueTokens(transaction, client, form);
      await extendRefreshToken(transaction, services, tokens, bounds);
      return saveRotation(transaction, services, request, tokens);
    });
  });
}

/** A token that was rotated before gets the same answer again, if that never left or the reuse window is open. */
async function answerRepeat(
  services: Services,
  grant: GrantRow,
  request: RefreshRequest,
  rotation: Rotation,
): Promise<TokenAnswer> {
  const { store, config } = services;
  const unsent = await findUnsentAnswer(services, request);
  if (unsent) return store.db.transaction().execute((db) => saveRotation(db, services, request, unsent));
  const verdict = classifyReuse(rotation, request, config.refreshReuseSeconds * 1000);
  const tokens = verdict === 'repeat' && rotation.answer && openAnswer(services, rotation.answer);
  if (tokens) return toAnswer(services, request, tokens);
  if (verdict === 'reuse') await reportReuse(services, grant);
  throw new OAuthError(
    'invalid_grant',
    'The refresh token was already replaced by a newer one. Sign in again.',
  );
}

/**
 * The wall clock may have stepped, and the uptime leaves out sleep and downtime. So a repeat is answered only if both
 * put it within the window, and it counts as theft only if the uptime puts it outside.
 */
function classifyReuse(
  rotation: Rotation,
  { now, uptime }: RefreshRequest,
  windowMs: number,
): 'repeat' | 'unsure' | 'reuse' {
  const isRecent = rotation.rotatedAt > now - windowMs;
  // A restart can set the uptime back a little. A rotation that is older than the column has none.
  const isRecentByUptime =
    rotation.uptime === null ? isRecent : Math.abs(uptime - rotation.uptime) < windowMs;
  if (!isRecentByUptime) return 'reuse';
  return isRecent ? 'repeat' : 'unsure';
}

async function saveRotation(
  db: Database,
  services: Services,
  request: RefreshRequest,
  tokens: Tokens,
): Promise<TokenAnswer> {
  const answer = sealAnswer(services, tokens);
  // A client that is several rotations behind gets the newest pair, which is the one that will go on working.
  await db
    .updateTable('rotations')
    .set({ answer })
    .where('grantId', '=', request.grantID)
    .where('rotatedAt', '>', request.now - services.config.refreshReuseSeconds * 1000)
    .where('answer', 'is not', null)
    .execute();
  const values = { rotatedAt: services.clock.now(), uptime: request.uptime, answer };
  await db
    .insertInto('rotations')
    .values({ refreshId: request.refreshID, grantId: request.grantID, ...values })
    .onConflict((conflict) => conflict.column('refreshId').doUpdateSet(values))
    .execute();
  return saveUnsentAnswer(db, services, request, tokens);
}

/** Refuses a suspended user and a viewer. The grant is kept, so it works again once they are neither. */
export function requireActiveUser(grant: {
  userId: string;
  level: Level;
  suspension: Suspension | null;
}): void {
  const { userId, level, suspension } = grant;
  if (suspension) {
    // Clients discard their tokens on `invalid_grant`, which an outage of the provider must not cause.
    const error = suspension === 'unconfirmed' ? 'temporarily_unavailable' : 'invalid_grant';
    throw new OAuthError(error, explainSuspension(userId, suspension));
  }
  if (level === 'viewer')
    throw new OAuthError('invalid_grant', 'The user is now a viewer, and a viewer gets no token.');
}

async function reportReuse({ store, config, clock, output }: Services, grant: GrantRow): Promise<void> {
  const what = `an old refresh token of grant ${grant.id} (${quote(grant.name)}) was used again`;
  if (config.refreshReuse === 'refuse') {
    const entry = {
      at: clock.now(),
      kind: 'sign-in',
      outcome: 'refused',
      userId: grant.userId,
      grantId: grant.id,
      client: grant.name,
      detail: 'an old refresh token was used again',
    } as const;
    await store.db.transaction().execute((db) => recordFolded(db, [entry]));
    output.warn(`${what}, and was refused`);
    return;
  }
  await revokeGrant(store, grant.id, 'token reused', clock.now());
  output.warn(
    `${what}, so the grant was ended. If that client does this innocently, set "refreshReuse": "refuse".`,
  );
}

function invalidToken(): OAuthError {
  return new OAuthError(
    'invalid_grant',
    'The refresh token is unknown, has expired or was revoked. Sign in again.',
  );
}
