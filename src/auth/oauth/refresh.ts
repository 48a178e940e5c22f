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
  toAnswer,
} from './unsent-answers.js';

/**
 * Rotates a refresh token, one at a time for each grant. A rotated token never reaches better-auth, which
 * would answer it by wiping the tokens of every installation that shares the client's id.
 */
export async function refresh(
  context: Services,
  client: AuthenticatedClient,
  token: string,
): Promise<TokenAnswer> {
  const { store, setup, clock, config } = context;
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
    const request = { grantID: grant.id, requestHash: row.token };
    const bounds = await store.readTimeBounds();
    const moment = { now: clock.now(), uptime: bounds.uptime };
    const windowMs = config.refreshReuseSeconds * 1000;

    async function saveRotation(
      transaction: Database,
      refreshId: string,
      tokens: Tokens,
    ): Promise<TokenAnswer> {
      const answer = sealAnswer(context, tokens);
      // A racer that is several rotations behind gets the newest pair, which is the one that will go on working.
      await transaction
        .updateTable('rotations')
        .set({ answer })
        .where('grantId', '=', request.grantID)
        .where('rotatedAt', '>', moment.now - windowMs)
        .where('answer', 'is not', null)
        .execute();
      const values = { rotatedAt: clock.now(), uptime: moment.uptime, answer };
      await transaction
        .insertInto('rotations')
        .values({ refreshId, grantId: request.grantID, ...values })
        .onConflict((conflict) => conflict.column('refreshId').doUpdateSet(values))
        .execute();
      return saveUnsentAnswer(transaction, context, request, tokens);
    }

    const rotation = await db
      .selectFrom('rotations')
      .selectAll()
      .where('refreshId', '=', row.id)
      .executeTakeFirst();
    if (rotation) {
      const unsent = await findUnsentAnswer(context, request);
      if (unsent) return db.transaction().execute((transaction) => saveRotation(transaction, row.id, unsent));
      const verdict = classifyReuse(rotation, moment, windowMs);
      const tokens = verdict === 'repeat' && rotation.answer && openAnswer(context, rotation.answer);
      if (tokens) return toAnswer(context, request, tokens);
      if (verdict === 'reuse') await reportReuse(context, grant);
      throw new OAuthError(
        'invalid_grant',
        'The refresh token was already replaced by a newer one. Sign in again.',
      );
    }

    const provider = await context.loadBetterAuth();
    return db.transaction().execute(async (transaction) => {
      // Finds no row if a revocation came first. It also mends a rotation that an earlier release left half done.
      const { numUpdatedRows } = await transaction
        .updateTable('oauthRefreshToken')
        .set({ revoked: null, rotatedAt: null })
        .where('id', '=', row.id)
        .executeTakeFirstOrThrow();
      if (numUpdatedRows === 0n) throw invalidToken();
      const form = { grant_type: 'refresh_token', refresh_token: token };
      const tokens = await provider.issueTokens(transaction, client, form);
      await extendRefreshToken(transaction, context, tokens, bounds);
      return saveRotation(transaction, row.id, tokens);
    });
  });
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

/** A moment by both clocks. */
interface Moment {
  readonly now: number;
  readonly uptime: number;
}

/**
 * Whether a refresh token was rotated within the reuse window. The wall clock may have stepped, and the uptime
 * leaves out sleep and downtime, so a repeat is answered only if both say so, and is theft only if the uptime does.
 */
function classifyReuse(
  rotation: Pick<Tables['rotations'], 'rotatedAt' | 'uptime'>,
  { now, uptime }: Moment,
  windowMs: number,
): 'repeat' | 'unsure' | 'reuse' {
  const isRecent = rotation.rotatedAt > now - windowMs;
  // A restart can set the uptime back a little. Rotations from an earlier release have none.
  const isRecentByUptime =
    rotation.uptime === null ? isRecent : Math.abs(uptime - rotation.uptime) < windowMs;
  if (!isRecentByUptime) return 'reuse';
  return isRecent ? 'repeat' : 'unsure';
}
