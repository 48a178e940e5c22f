// The token endpoint exchanges authorization codes and refresh tokens, and the revocation endpoint revokes tokens.

import { fitsSetup } from '../../access/grants/grant.js';
import {
  revokeGrant,
  revokeGrantIn,
  revokeIfTokenless,
  selectGrants,
} from '../../access/grants/grant-store.js';
import { digest } from '../../platform/secrets.js';
import type { Services } from '../services.js';
import { CODE_SECONDS, hashCode } from './authorization-code.js';
import { checkResources } from './authorization-request.js';
import { authenticateClient } from './client-authentication.js';
import type { AuthenticatedClient } from './clients.js';
import { findParam, OAuthError, requireParam } from './errors.js';
import { refresh, requireActiveUser } from './refresh.js';
import { extendRefreshToken } from './refresh-expiry.js';
import { findUnsentAnswer, saveUnsentAnswer, type TokenAnswer } from './unsent-answers.js';

/** Answers a token request. Its `resource` and `scope` go no further, because the grant has fixed both. */
export async function answerTokenRequest(
  services: Services,
  form: URLSearchParams,
  authorization: string | undefined,
): Promise<TokenAnswer> {
  const grantType = requireParam(form, 'grant_type');
  if (grantType !== 'authorization_code' && grantType !== 'refresh_token') {
    throw new OAuthError(
      'unsupported_grant_type',
      'The grant_type must be authorization_code or refresh_token.',
    );
  }
  const client = await authenticateClient(services, form, authorization);
  checkResources(form, services.site);
  return grantType === 'refresh_token'
    ? refresh(services, client, requireParam(form, 'refresh_token'))
    : exchangeCode(services, client, form);
}

function exchangeCode(
  services: Services,
  client: AuthenticatedClient,
  form: URLSearchParams,
): Promise<TokenAnswer> {
  const { store, setup, clock, output } = services;
  const code = requireParam(form, 'code');
  const verifier = requireParam(form, 'code_verifier');
  // An S256 challenge is the verifier's digest.
  const codeHash = hashCode(code, digest(verifier));

  return store.withLock(`code:${codeHash}`, async () => {
    const grant = await selectGrants(store.db).where('codeHash', '=', codeHash).executeTakeFirst();
    if (grant?.clientId !== client.id || grant.endedAt !== null || !fitsSetup(grant, setup))
      throw invalidCode();
    requireActiveUser(grant);
    const redirectURI = findParam(form, 'redirect_uri') ?? grant.redirectUri;
    const request = { grantID: grant.id, requestHash: codeHash };
    if (grant.redeemedAt !== null) {
      const mayRepeat =
        redirectURI === grant.redirectUri && clock.now() < grant.createdAt + CODE_SECONDS * 1000;
      const unsent = mayRepeat && (await findUnsentAnswer(services, request));
      if (unsent) return saveUnsentAnswer(store.db, services, request, unsent);
      // A second use means that someone else has the code (RFC 6749, 4.1.2).
      await revokeGrant(store, grant.id, 'token reused', clock.now());
      output.warn(`grant ${grant.id} was ended, because its authorization code was used twice`);
      throw new OAuthError('invalid_grant', 'The code was used before. Sign in again.');
    }
    if (redirectURI === null || redirectURI !== grant.redirectUri) {
      throw new OAuthError(
        'invalid_grant',
        'The redirect_uri differs from the one that the code was sent to.',
      );
    }
    const betterAuth = await services.loadBetterAuth();
    const bounds = await store.readTimeBounds();
    return store.db.transaction().execute(async (db) => {
      const { numUpdatedRows } = await db
        .updateTable('grants')
        .set({ redeemedAt: clock.now() })
        .where('id', '=', grant.id)
        .where('endedAt', 'is', null)
        .executeTakeFirstOrThrow();
      if (numUpdatedRows === 0n) throw invalidCode();
      const tokens = await betterAuth.issueTokens(db, client, {
        grant_type: 'authorization_code',
        code,
        code_verifier: verifier,
        redirect_uri: redirectURI,
      });
      await extendRefreshToken(db, services, tokens, bounds);
      return saveUnsentAnswer(db, services, request, tokens);
    });
  });
}

function invalidCode(): OAuthError {
  return new OAuthError(
    'invalid_grant',
    'The code is unknown, has expired, was revoked or has another code_verifier. Sign in again.',
  );
}

/**
 * Revokes a token (RFC 7009). A refresh token revokes its whole grant. A token that is unknown, or another client's,
 * changes nothing.
 */
export async function revokeToken(
  services: Services,
  form: URLSearchParams,
  authorization: string | undefined,
): Promise<void> {
  const { store, clock } = services;
  const client = await authenticateClient(services, form, authorization);
  const token = digest(requireParam(form, 'token'));
  await store.transact(async (change) => {
    const accessToken = await change.db
      .deleteFrom('oauthAccessToken')
      .where('token', '=', token)
      .where('clientId', '=', client.id)
      .returning('referenceId')
      .executeTakeFirst();
    if (accessToken) await revokeIfTokenless(change, accessToken.referenceId, 'signed out', clock.now());
    const refreshToken = await change.db
      .selectFrom('oauthRefreshToken')
      .select('referenceId')
      .where('token', '=', token)
      .where('clientId', '=', client.id)
      .executeTakeFirst();
    if (refreshToken) await revokeGrantIn(change, refreshToken.referenceId, 'signed out', clock.now());
  });
}
