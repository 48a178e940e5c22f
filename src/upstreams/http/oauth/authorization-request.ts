// The first half of a sign-in to a remote server, which registers a client and builds the link for the browser.
import type { HTTPServerConfig, UpstreamOAuthConfig } from '../../../config/config.js';
import { needsConsentPrompt } from '../../../platform/offline-access.js';
import { createSecret, digest } from '../../../platform/secrets.js';
import { OWNER_ID } from '../../../store/tables.js';
import type { OAuthContext } from './context.js';
import { type DiscoveryRequest, discover } from './discovery.js';
import { registerClient } from './dynamic-registration.js';
import { createOAuthFetch } from './oauth-fetch.js';
import type { Registration, ServerMetadata } from './registration.js';
import {
  BROWSER_STATE,
  COMMAND_STATE,
  type LinkingUser,
  OWNERS_COMMAND,
  saveWaitingSignIn,
} from './waiting-sign-ins.js';

export interface SignInRequest extends DiscoveryRequest {
  readonly server: HTTPServerConfig;
  readonly redirectURI: string;
  /** Who links, if the server has an account for each user. The default is the owner, through a command. */
  readonly linker?: LinkingUser | undefined;
}

/** Finds the authorization server, becomes its client, and returns the link that a person opens. */
export async function startSignIn(
  context: OAuthContext,
  request: SignInRequest,
): Promise<{ link: string; state: string }> {
  const { server, oauth, redirectURI } = request;
  const { headers } = server;
  const linker =
    server.account === 'user' ? (request.linker ?? { userID: OWNER_ID, browser: OWNERS_COMMAND }) : undefined;
  const found = await discover(context, request, linker?.userID);
  const { metadata } = found;
  const endpoint = metadata.authorization_endpoint;
  if (!endpoint) {
    throw new Error(
      'its authorization server names no sign-in page. Give that as the server\'s "oauth.authorizationUrl", or set "oauth.grantType" to "client_credentials"',
    );
  }
  const codeVerifier = createCodeVerifier(metadata, oauth);
  const scopes = chooseScopes(found, oauth);
  const scope = scopes.join(' ') || undefined;
  const client = oauth.clientId
    ? { client_id: oauth.clientId, client_secret: oauth.clientSecret }
    : await registerClient(
        createOAuthFetch({ ...found, headers }, context.clock),
        metadata,
        redirectURI,
        scope,
      );

  if (codeVerifier && !metadata.code_challenge_methods_supported && !client.client_secret) {
    context.output.warn(
      `warning: the authorization server of "${server.name}" does not say that it checks PKCE, and the client has no secret. If it does not check, a stolen code is usable.`,
    );
  }

  const state = chooseStatePrefix(linker) + createSecret();
  const params = {
    response_type: 'code',
    client_id: client.client_id,
    redirect_uri: redirectURI,
    state,
    code_challenge: codeVerifier && digest(codeVerifier),
    code_challenge_method: codeVerifier && 'S256',
    scope,
    resource: found.resource,
    // Google, and those who follow it, have this in place of the scope. Others must ignore it (RFC 6749, 3.1).
    access_type: scopes.includes('offline_access') ? undefined : 'offline',
    prompt: needsConsentPrompt(endpoint, scopes) ? 'consent' : undefined,
    ...oauth.authorizationParams,
  };
  const link = new URL(endpoint);
  for (const [name, value] of Object.entries(params)) if (value) link.searchParams.set(name, value);
  const registration = { ...found, client };
  await saveWaitingSignIn(context, state, { registration, headers, redirectURI, codeVerifier, linker });
  return { link: link.href, state };
}

function chooseStatePrefix(linker: LinkingUser | undefined): string {
  if (!linker) return '';
  return linker.browser === OWNERS_COMMAND ? COMMAND_STATE : BROWSER_STATE;
}

/** Entra, Cognito and Salesforce check PKCE and list no methods, so only a list that lacks S256 is a refusal. */
function createCodeVerifier(metadata: ServerMetadata, oauth: UpstreamOAuthConfig): string | undefined {
  if (oauth.pkce === false) return undefined;
  if (metadata.code_challenge_methods_supported?.includes('S256') === false) {
    throw new Error(
      'its authorization server does not offer PKCE with S256, which keeps a stolen code from being used. To sign in without it, set the server\'s "oauth.pkce" to false',
    );
  }
  return createSecret();
}

function chooseScopes(
  { scopes = [], metadata }: Omit<Registration, 'client'>,
  { authorizationParams }: UpstreamOAuthConfig,
): readonly string[] {
  const exact = authorizationParams?.scope;
  if (exact !== undefined) return exact.match(/\S+/g) ?? [];
  // Nobody is there to sign a gateway in again every hour. Alone, though, it would replace the default scopes.
  const isOffered = scopes.length > 0 && metadata.scopes_supported?.includes('offline_access');
  return isOffered ? [...new Set([...scopes, 'offline_access'])] : scopes;
}
