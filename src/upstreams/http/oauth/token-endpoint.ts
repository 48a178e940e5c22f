// The requests to an authorization server's token endpoint. This module is loaded on demand.
import {
  exchangeAuthorization,
  OAuthError,
  type OAuthTokens,
  refreshAuthorization,
} from '@modelcontextprotocol/client';
import type { HTTPServerConfig } from '../../../config/config.js';
import { AddressRefused } from '../../../platform/address-guard.js';
import type { Clock } from '../../../platform/clock.js';
import { FetchFailed } from '../../../platform/guarded-fetch.js';
import { quote } from '../../../platform/text.js';
import { createOAuthFetch } from './oauth-fetch.js';
import type { Registration, Tokens } from './registration.js';
import type { WaitingSignIn } from './waiting-sign-ins.js';

type RefreshAnswer =
  { readonly kind: 'renewed'; readonly tokens: Tokens } | { readonly kind: 'dead'; readonly error: string };

/** Refusals that no later try would change. The last two are not in RFC 6749, but servers send them. */
const FINAL_ERRORS = [
  'invalid_grant',
  'invalid_client',
  'unauthorized_client',
  'invalid_token',
  'bad_refresh_token',
];

const RENEW_AHEAD_MS = 60_000;

/** Rejects if the authorization server gave no verdict on the token. */
export async function refreshTokens(
  config: HTTPServerConfig,
  registration: Registration,
  refreshToken: string,
  clock: Clock,
): Promise<RefreshAnswer> {
  const { metadata, client, resource } = registration;
  const { oauth, headers } = config;
  // A secret that was rotated in the config holds without a new sign-in.
  const secret = oauth && oauth.clientId === client.client_id ? oauth.clientSecret : undefined;
  try {
    const answer = await refreshAuthorization(metadata.issuer, {
      metadata,
      clientInformation: { ...client, client_secret: secret ?? client.client_secret },
      refreshToken,
      resource,
      fetchFn: createOAuthFetch({ ...registration, headers }, clock),
    });
    return { kind: 'renewed', tokens: readTokens(answer, clock.now()) };
  } catch (error) {
    if (error instanceof OAuthError && FINAL_ERRORS.includes(error.code)) {
      return { kind: 'dead', error: error.code };
    }
    throw new Error(`the sign-in could not be renewed: ${describeFault(error)}`);
  }
}

export async function exchangeCode(
  { registration, headers, codeVerifier, redirectURI }: WaitingSignIn,
  { code, iss }: { readonly code: string; readonly iss: string | undefined },
  clock: Clock,
): Promise<Tokens> {
  const { metadata, client, resource } = registration;
  try {
    const answer = await exchangeAuthorization(metadata.issuer, {
      metadata,
      clientInformation: client,
      authorizationCode: code,
      iss,
      codeVerifier,
      redirectUri: redirectURI,
      resource,
      fetchFn: createOAuthFetch({ ...registration, headers }, clock),
    });
    return readTokens(answer, clock.now());
  } catch (error) {
    const isBadClient = error instanceof OAuthError && error.code === 'invalid_client';
    const fix = isBadClient ? '. Check "clientId" and "clientSecret" under the server\'s "oauth"' : '';
    throw new Error(`the code could not be exchanged: ${describeFault(error)}${fix}`);
  }
}

class UnusableToken extends Error {}

function readTokens(answer: OAuthTokens, now: number): Tokens {
  if (!/^[\x21-\x7e]+$/.test(answer.access_token)) {
    throw new UnusableToken('the access token cannot be sent in a header');
  }
  if (answer.token_type.toLowerCase() === 'dpop') {
    throw new UnusableToken('the access token needs DPoP, which Gatehouse does not support');
  }
  const ms = (answer.expires_in ?? 0) * 1000;
  const lifetime = { renewAt: now + ms - Math.min(RENEW_AHEAD_MS, ms / 2), expiresAt: now + ms };
  return {
    access: answer.access_token,
    refresh: answer.refresh_token,
    lifetime: ms > 0 ? lifetime : undefined,
  };
}

/** This never quotes the answer, since some servers repeat the token in it, and logs and clients see this. */
function describeFault(error: unknown): string {
  if (error instanceof FetchFailed || error instanceof AddressRefused || error instanceof UnusableToken) {
    return error.message;
  }
  return error instanceof OAuthError
    ? `the authorization server answered ${quote(error.code, 40)}`
    : "the authorization server's answer was not understood";
}
