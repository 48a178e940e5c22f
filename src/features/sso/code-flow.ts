// This module is the gateway's side of OpenID Connect's authorization code flow.
import {
  authorizationCodeRequest,
  createAuthorizationURL,
  refreshAccessTokenRequest,
} from '../../auth/better-auth/openid-requests.js';
import { REFRESH_MS } from './confirmations.js';
import { type Discovery, discover } from './discovery.js';
import { verifyIDToken } from './id-token.js';
import { lacksClaims, type Person, readPerson } from './person.js';
import {
  fetchFromProvider,
  type JSONObject,
  type ProviderContext,
  UntrustedAnswer,
} from './provider-client.js';

/** These secrets tie the provider's answer to the browser that asked for it. */
export interface Binding {
  readonly state: string;
  readonly nonce: string;
  readonly verifier: string;
}

const ENTRA = /^(login\.microsoftonline\.(com|us)|sts\.windows\.net|.+\.ciamlogin\.com)$/;

/** Builds the URL to send the browser to. Throws a ProviderFault. */
export async function buildSignInURL(
  context: ProviderContext,
  redirectURI: string,
  { state, nonce, verifier }: Binding,
  hasConsented: boolean,
): Promise<string> {
  const { clientId, issuer } = context.sso;
  const discovery = await discover(context);
  // Some providers refuse a scope that they do not know, and others send no groups or refresh token without these.
  const offered = ['groups', 'offline_access'].filter((scope) => discovery.scopes_supported?.includes(scope));
  const scopes = [...(context.sso.scopes ?? ['openid', 'email', 'profile', ...offered])];
  // Google has a parameter in place of the scope. OpenID Connect wants consent with either, but Entra needs none,
  // and would turn away everyone in a tenant where only admins may consent.
  const isGoogle = issuer === 'https://accounts.google.com';
  const needsConsent =
    isGoogle || (scopes.includes('offline_access') && !ENTRA.test(new URL(issuer).hostname));
  const url = await createAuthorizationURL({
    id: 'sso',
    options: { clientId },
    authorizationEndpoint: discovery.authorization_endpoint,
    redirectURI,
    scopes,
    ...(isGoogle && { accessType: 'offline' }),
    ...(needsConsent && !hasConsented && { prompt: 'consent' }),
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

  // A failure here ends the sign-in, since going on would take the person out of all their groups.
  if (typeof tokens.access_token !== 'string' || !/^[\x21-\x7e]+$/.test(tokens.access_token))
    throw new UntrustedAnswer('the provider sent no usable access token');
  const userinfo = await fetchFromProvider(context, 'the userinfo', discovery.userinfo_endpoint, {
    headers: { authorization: `Bearer ${tokens.access_token}` },
  });
  if (userinfo.sub !== claims.sub) throw new UntrustedAnswer('the userinfo is about another subject ("sub")');
  return readPerson(sso, claims, userinfo);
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
