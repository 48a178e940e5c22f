// The first half of a sign-in to a remote server, which registers a client and builds the link for the browser.
import {
  type AuthorizationServerMetadata,
  type OAuthClientInformationMixed,
  RegistrationRejectedError,
  registerClient,
  startAuthorization,
} from '@modelcontextprotocol/client';
import type { HTTPServerConfig, UpstreamOAuthConfig } from '../../../config/config.js';
import type { Fetch } from '../../../platform/guarded-fetch.js';
import { isLoopbackHost } from '../../../platform/loopback.js';
import { createSecret } from '../../../platform/secrets.js';
import { quote } from '../../../platform/text.js';
import { OWNER_ID } from '../../../store/tables.js';
import type { OAuthContext } from './context.js';
import { findEarlierRegistration } from './credential-store.js';
import { discover } from './discovery.js';
import { createOAuthFetch } from './oauth-fetch.js';
import {
  BROWSER_STATE,
  COMMAND_STATE,
  type LinkingUser,
  OWNERS_COMMAND,
  saveWaitingSignIn,
} from './waiting-sign-ins.js';

export interface SignInRequest {
  readonly server: HTTPServerConfig;
  readonly oauth: UpstreamOAuthConfig;
  readonly redirectURI: string;
  readonly trustedOrigins: readonly string[];
  /** Who links, if the server has an account for each user. The default is the owner, through a command. */
  readonly linker?: LinkingUser | undefined;
}

/** Finds the authorization server, becomes its client, and returns the link that a person opens. */
export async function startSignIn(
  context: OAuthContext,
  request: SignInRequest,
): Promise<{ link: string; state: string }> {
  const { server, oauth, redirectURI, trustedOrigins } = request;
  const { name, url, headers } = server;
  const target = { url, headers, trustedOrigins };
  const { metadata, resource, scopes } = await discover(target, context.clock);
  const scope = chooseScope(oauth.scopes, scopes, metadata);
  const client = oauth.clientId
    ? await requireConfiguredClient(context, request, oauth.clientId, metadata)
    : await register(metadata, redirectURI, scope, createOAuthFetch(target, context.clock));

  const linker =
    server.account === 'user' ? (request.linker ?? { userID: OWNER_ID, browser: OWNERS_COMMAND }) : undefined;
  const state = chooseStatePrefix(linker) + createSecret();
  const { authorizationUrl, codeVerifier } = await startAuthorization(metadata.issuer, {
    metadata,
    clientInformation: client,
    redirectUrl: redirectURI,
    scope,
    state,
    resource,
  });
  const registration = { server: name, url, resource, metadata, client, trustedOrigins };
  await saveWaitingSignIn(context, state, { registration, headers, redirectURI, codeVerifier, linker });
  return { link: authorizationUrl.href, state };
}

function chooseStatePrefix(linker: LinkingUser | undefined): string {
  if (!linker) return '';
  return linker.browser === OWNERS_COMMAND ? COMMAND_STATE : BROWSER_STATE;
}

function chooseScope(
  configured: readonly string[] | undefined,
  wanted: readonly string[],
  metadata: AuthorizationServerMetadata,
): string | undefined {
  const scopes = new Set(configured ?? wanted);
  // Nobody is there to sign a gateway in again every hour. Alone, though, it would replace the default scopes.
  if (scopes.size > 0 && metadata.scopes_supported?.includes('offline_access')) scopes.add('offline_access');
  return [...scopes].join(' ') || undefined;
}

/** A client belongs to one issuer. A server that names a new one must not thereby obtain the client's secret. */
async function requireConfiguredClient(
  context: OAuthContext,
  { server, oauth, trustedOrigins }: SignInRequest,
  clientID: string,
  { issuer }: AuthorizationServerMetadata,
): Promise<OAuthClientInformationMixed> {
  const earlier = await findEarlierRegistration(context, server);
  const { origin } = new URL(issuer);
  const hasMoved = earlier?.client.client_id === clientID && earlier.metadata.issuer !== issuer;
  if (hasMoved && !trustedOrigins.includes(origin)) {
    throw new Error(
      `it now names the authorization server ${quote(issuer, 200)}, but its "clientId" was used with ` +
        `${quote(earlier.metadata.issuer, 200)}. If the client is valid at the new one, add --trust ${origin}`,
    );
  }
  return { client_id: clientID, client_secret: oauth.clientSecret };
}

/** Registers anew for each sign-in, since a registration that the server has dropped would fail only in the browser. */
async function register(
  metadata: AuthorizationServerMetadata,
  redirectURI: string,
  scope: string | undefined,
  fetchFn: Fetch,
): Promise<OAuthClientInformationMixed> {
  const byHand = `Register a client there with the redirect URI ${redirectURI}, and give its "clientId" and any "clientSecret" under the server's "oauth"`;
  if (!metadata.registration_endpoint) {
    throw new Error(`its authorization server does not let clients register themselves. ${byHand}`);
  }
  const offered = metadata.token_endpoint_auth_methods_supported ?? ['client_secret_basic'];
  const clientMetadata = {
    client_name: 'Gatehouse',
    redirect_uris: [redirectURI],
    application_type: isLoopbackHost(new URL(redirectURI).hostname) ? 'native' : 'web',
    response_types: ['code'],
    grant_types: ['authorization_code', 'refresh_token'].filter(
      (type) => metadata.grant_types_supported?.includes(type) ?? true,
    ),
    token_endpoint_auth_method: ['none', 'client_secret_post', 'client_secret_basic'].find((method) =>
      offered.includes(method),
    ),
  };
  try {
    return await registerClient(metadata.issuer, { metadata, clientMetadata, scope, fetchFn });
  } catch (error) {
    if (!(error instanceof RegistrationRejectedError)) throw error;
    throw new Error(
      `its authorization server refused the registration (HTTP ${error.status}, ${quote(error.body, 300)}). ${byHand}`,
    );
  }
}
