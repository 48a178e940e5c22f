import { authorizationCodeRequest, createAuthorizationURL } from '@better-auth/core/oauth2';
import { askProvider, type JSONObject, type ProviderContext, UntrustedAnswer } from './ask-provider.js';
import { type Discovery, discover } from './discover.js';
import { lacksClaims, type Person, readPerson } from './person.js';
import { verifyIDToken } from './verify-id-token.js';

/** What ties the provider's answer to the browser that asked for it. */
export interface Binding {
  readonly state: string;
  readonly nonce: string;
  readonly verifier: string;
}

// better-auth builds the requests and we send them. Its generic-oauth plugin would dial whatever discovery
// names, past the address guard, and would do so inside the transaction that it is lent.

/** Where to send the browser. Throws a ProviderFault. */
export async function buildSignInURL(
  context: ProviderContext,
  redirectURI: string,
  { state, nonce, verifier }: Binding,
): Promise<string> {
  const { clientId, scopes } = context.sso;
  const discovery = await discover(context);
  // Some providers refuse a scope that they do not know, and others send no groups without this one.
  const groups = discovery.scopes_supported?.includes('groups') ? ['groups'] : [];
  const url = await createAuthorizationURL({
    id: 'sso',
    options: { clientId },
    authorizationEndpoint: discovery.authorization_endpoint,
    redirectURI,
    scopes: [...(scopes ?? ['openid', 'email', 'profile', ...groups])],
    state,
    nonce,
    codeVerifier: verifier,
  });
  return url.href;
}

/** Who the code stands for. The provider's tokens are used here and never kept. Throws a ProviderFault. */
export async function redeemCode(
  context: ProviderContext,
  redirectURI: string,
  { nonce, verifier }: Binding,
  { code, iss }: { readonly code: string; readonly iss: string | undefined },
): Promise<Person> {
  const { sso } = context;
  const discovery = await discover(context);
  // RFC 9207.
  if (iss === undefined ? discovery.authorization_response_iss_parameter_supported : iss !== sso.issuer)
    throw new UntrustedAnswer('the way back does not name the configured issuer ("iss")');

  const tokens = await requestTokens(context, discovery, { code, verifier, redirectURI });
  const claims = await verifyIDToken(context, discovery, tokens.id_token, nonce);
  if (!lacksClaims(sso, claims) || !discovery.userinfo_endpoint) return readPerson(sso, claims);

  // A failure here ends the sign-in, since going on would take the person out of all their groups.
  if (typeof tokens.access_token !== 'string' || !/^[\x21-\x7e]+$/.test(tokens.access_token))
    throw new UntrustedAnswer('the provider sent no usable access token');
  const userinfo = await askProvider(context, 'the userinfo', discovery.userinfo_endpoint, {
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
  return askProvider(context, 'the tokens', discovery.token_endpoint, {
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
