// This module is the gateway's side of OpenID Connect's authorization code flow.
import {
  authorizationCodeRequest,
  createAuthorizationURL,
  refreshAccessTokenRequest,
} from '../../auth/better-auth/openid-requests.js';
import type { SSOConfig } from '../../config/sso.js';
import { isGoogle, needsConsentPrompt } from '../../platform/offline-access.js';
import { findRefusal } from './admission.js';
import { REFRESH_MS } from './confirmations.js';
import { type Discovery, discover } from './discovery.js';
import { verifyIDToken } from './id-token.js';
import { lacksClaims, type Person, readPerson } from './person.js';
import {
  fetchFromProvider,
  type JSONObject,
  type ProviderContext,
  ProviderFault,
  UntrustedAnswer,
} from './provider-client.js';

/** These secrets tie the provider's answer to the browser that asked for it. */
export interface Binding {
  readonly state: string;
  readonly nonce: string;
  readonly verifier: string;
}

/**
 * Lists the scopes to ask for, and then those to fall back on. Some providers send no groups or refresh token without
 * these two scopes, and Keycloak lists every scope of its realm but refuses those that the client was not given.
 */
export function listScopeChoices({ scopes }: SSOConfig, discovery: Discovery): (readonly string[])[] {
  if (scopes) return [scopes];
  return [['groups', 'offline_access'], ['offline_access'], ['groups'], []]
    .filter((extras) => extras.every((scope) => discovery.scopes_supported?.includes(scope)))
    .map((extras) => ['openid', 'email', 'profile', ...extras]);
}

/** Builds the URL to send the browser to. */
export async function buildSignInURL(
  { clientId }: SSOConfig,
  { authorization_endpoint: authorizationEndpoint }: Discovery,
  {
    redirectURI,
    scopes,
    hasConsented,
  }: { redirectURI: string; scopes: readonly string[]; hasConsented: boolean },
  { state, nonce, verifier }: Binding,
): Promise<string> {
  const url = await createAuthorizationURL({
    id: 'sso',
    options: { clientId },
    authorizationEndpoint,
    redirectURI,
    scopes: [...scopes],
    ...(isGoogle(authorizationEndpoint) && { accessType: 'offline' }),
    ...(needsConsentPrompt(authorizationEndpoint, scopes) && !hasConsented && { prompt: 'consent' }),
    state,
    nonce,
    codeVerifier: verifier,
  });
  return url.href;
}

/** Finds out who the code stands for, and gets the token with which to confirm them later. Throws a ProviderFault. */
export async function redeemCode(
  context: ProviderContext,
  redirectURI: string,
  { nonce, verifier }: Binding,
  { code, iss }: { readonly code: string; readonly iss: string | undefined },
): Promise<{ person: Person; refreshToken: string | undefined }> {
  const { sso } = context;
  const discovery = await discover(context);
  // RFC 9207.
  if (iss === undefined ? discovery.authorization_response_iss_parameter_supported : iss !== sso.issuer)
    throw new UntrustedAnswer('the way back does not name the configured issuer ("iss")');

  const tokens = await requestTokens(context, discovery, { code, verifier, redirectURI });
  return {
    person: await identify(context, discovery, tokens, { nonce }),
    refreshToken: findRefreshToken(tokens),
  };
}

/** A token that would expire before its first use is left out, because its expiry would look like a refusal. */
export function findRefreshToken(tokens: JSONObject): string | undefined {
  // Keycloak sends 0 for a token that does not expire.
  const seconds = Number(tokens.refresh_expires_in ?? tokens.refresh_token_expires_in) || Infinity;
  const token = tokens.refresh_token;
  return typeof token === 'string' && token !== '' && seconds * 1000 >= 2 * REFRESH_MS ? token : undefined;
}

/**
 * Finds out who the tokens stand for. A sign-in must bring its nonce. A refresh must keep its subject, and need
 * bring no ID token.
 */
export async function identify(
  context: ProviderContext,
  discovery: Discovery,
  tokens: JSONObject,
  { nonce, subject }: { nonce: string; subject?: undefined } | { nonce?: undefined; subject: string },
): Promise<Person> {
  const { sso } = context;
  const claims =
    subject !== undefined && tokens.id_token === undefined && typeof tokens.access_token === 'string'
      ? { sub: subject }
      : await verifyIDToken(context, discovery, tokens.id_token, nonce);
  if (subject !== undefined && claims.sub !== subject)
    throw new UntrustedAnswer('the ID token is about another subject ("sub")');
  if (!lacksClaims(sso, claims) || !discovery.userinfo_endpoint) return readPerson(sso, claims);

  const userinfo = await fetchUserinfo(context, discovery.userinfo_endpoint, tokens.access_token).catch(
    (error) => {
      if (error instanceof ProviderFault) return error;
      throw error;
    },
  );
  if (userinfo instanceof ProviderFault) {
    const person = readPerson(sso, claims);
    if (findRefusal(sso, person)) throw userinfo;
    // The token lets them in by itself. Groups that it lacks are unknown, so the person neither gains nor loses any.
    return { ...person, areGroupsUnknown: !person.groups, userinfoFault: userinfo.message };
  }
  if (userinfo.sub !== claims.sub) throw new UntrustedAnswer('the userinfo is about another subject ("sub")');
  return readPerson(sso, claims, userinfo);
}

async function fetchUserinfo(
  context: ProviderContext,
  endpoint: string,
  token: unknown,
): Promise<JSONObject> {
  if (typeof token !== 'string' || !/^[\x21-\x7e]+$/.test(token))
    throw new UntrustedAnswer('the provider sent no usable access token');
  return fetchFromProvider(context, 'the userinfo', endpoint, {
    headers: { authorization: `Bearer ${token}` },
  });
}

export async function requestTokens(
  context: ProviderContext,
  discovery: Discovery,
  { code, verifier, redirectURI }: Readonly<Record<'code' | 'verifier' | 'redirectURI', string>>,
): Promise<JSONObject> {
  const { sso } = context;
  const { body, headers } = await authorizationCodeRequest({
    code,
    codeVerifier: verifier,
    redirectURI,
    options: { clientId: sso.clientId, clientSecret: sso.clientSecret },
    authentication: chooseAuthentication(discovery),
  });
  return fetchFromProvider(context, 'the tokens', discovery.token_endpoint, {
    method: 'POST',
    headers,
    body,
  });
}

export async function requestRefresh(
  context: ProviderContext,
  discovery: Discovery,
  refreshToken: string,
): Promise<JSONObject> {
  const { clientId, clientSecret } = context.sso;
  const { body, headers } = await refreshAccessTokenRequest({
    refreshToken,
    options: { clientId, clientSecret },
    authentication: chooseAuthentication(discovery),
  });
  return fetchFromProvider(context, 'the refreshed tokens', discovery.token_endpoint, {
    method: 'POST',
    headers,
    body,
  });
}

/** Basic is the default of OpenID Connect, for a provider and for a client that is registered there. */
function chooseAuthentication({ token_endpoint_auth_methods_supported: methods }: Discovery) {
  return methods?.includes('client_secret_post') && !methods.includes('client_secret_basic')
    ? 'post'
    : 'basic';
}
