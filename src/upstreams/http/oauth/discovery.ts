// OAuth discovery, which leads from a server's challenge and its `oauth` settings to what a sign-in asks of whom.
import { checkResourceAllowed, extractWWWAuthenticateParams } from '@modelcontextprotocol/client';
import type { UpstreamOAuthConfig } from '../../../config/config.js';
import { requireAllowedAddresses } from '../../../platform/address-guard.js';
import type { Fetch } from '../../../platform/guarded-fetch.js';
import { isLoopbackHost } from '../../../platform/loopback.js';
import { quote } from '../../../platform/text.js';
import type { OAuthContext } from './context.js';
import { findCredentials, findEarlierRegistration } from './credential-store.js';
import { isSameIssuer } from './issuers.js';
import { buildTrust, createOAuthFetch, type OAuthTarget } from './oauth-fetch.js';
import { type OAuthAnswer, sendOAuthRequest, textsOf } from './oauth-request.js';
import type { ProtectedServer, Registration, ServerMetadata } from './registration.js';
import { findServerMetadata } from './server-metadata.js';

export interface DiscoveryRequest {
  readonly server: ProtectedServer;
  readonly oauth: UpstreamOAuthConfig;
  /** The origins that the operator gave with `--trust`. */
  readonly trustedOrigins: readonly string[];
}

/** What a server says of how it is protected. */
interface Protection {
  readonly issuers: readonly string[];
  readonly resource?: string;
  /** What the server asks for, in its challenge or else in its metadata. */
  readonly scopes?: readonly string[] | undefined;
  /** The server's status, if it neither asked for a sign-in nor described one. */
  readonly openStatus?: number | undefined;
}

/** Finds the authorization server, and checks that it is fit to use. `userID` is who links an account of their own. */
export async function discover(
  context: OAuthContext,
  request: DiscoveryRequest,
  userID?: string,
): Promise<Omit<Registration, 'client'>> {
  const { server, oauth } = request;
  const { name, url, headers } = server;
  const trustedOrigins = [...new Set([...request.trustedOrigins, ...listConfiguredOrigins(oauth)])];
  const target = { url, headers, trustedOrigins };
  const fetch = createOAuthFetch(target, context.clock);
  // A REST API describes no protection, so its settings say everything.
  const protection: Protection =
    server.kind === 'http'
      ? await findProtection(new URL(url), oauth, fetch, createOAuthFetch(target, context.clock, 0))
      : { issuers: [] };
  const metadata = await findServerMetadata(fetch, protection.issuers, oauth);
  if (!metadata) throw new Error(explainMissingMetadata(protection, oauth));
  await checkEndpoints(metadata, target);
  await checkClientStays(context, request, metadata);

  const { requiredScopes } = (await findCredentials(context, server, userID))?.registration ?? {};
  return {
    server: name,
    url,
    resource: (oauth.resource ?? protection.resource) || undefined,
    metadata,
    trustedOrigins,
    scopes: [...new Set([...(oauth.scopes ?? protection.scopes ?? []), ...(requiredScopes ?? [])])],
    requiredScopes,
    tokenParams: oauth.tokenParams,
  };
}

function listConfiguredOrigins(oauth: UpstreamOAuthConfig): string[] {
  const { issuer, authServerMetadataUrl, authorizationUrl, tokenUrl, registrationUrl } = oauth;
  return [issuer, authServerMetadataUrl, authorizationUrl, tokenUrl, registrationUrl].flatMap((url) =>
    url ? new URL(url).origin : [],
  );
}

async function findProtection(
  url: URL,
  oauth: UpstreamOAuthConfig,
  fetch: Fetch,
  fetchHeaders: Fetch,
): Promise<Protection> {
  const probed = await probe(url, fetchHeaders);
  const challenge = extractWWWAuthenticateParams(probed);
  const described = await findResourceMetadata(url, challenge.resourceMetadataUrl, fetch);
  const own = url.origin + url.pathname;
  const resources = textsOf(described?.resource) ?? [own];
  const resource = resources.find(
    (each) =>
      URL.canParse(each) && checkResourceAllowed({ requestedResource: url, configuredResource: each }),
  );
  // Otherwise this server could collect tokens that are meant for another.
  if (!resource && oauth.resource === undefined) {
    throw new Error(
      `its metadata describes another server, ${quote(resources.join(' '), 200)}. If that is the one you mean, make it the "url", or else the server's "oauth.resource"`,
    );
  }
  const issuer = textsOf(described?.authorization_servers)?.find((each) => URL.canParse(each));
  return {
    // A server of the 2025-03-26 revision has no resource metadata, and is its own authorization server.
    issuers: issuer ? [issuer, new URL(issuer).origin] : [url.origin, own],
    resource,
    scopes: challenge.scope?.match(/\S+/g) ?? textsOf(described?.scopes_supported),
    openStatus: described || probed.status === 401 ? undefined : probed.status,
  };
}

/** Asks for the tools, since some servers answer `initialize` without a token. An HTTP+SSE server takes only a GET. */
async function probe(url: URL, fetch: Fetch): Promise<Response> {
  const posted = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: '{"jsonrpc":"2.0","id":1,"method":"tools/list"}',
  });
  if (posted.status !== 404 && posted.status !== 405) return posted;
  return fetch(url, { headers: { accept: 'text/event-stream' } });
}

/** Tries the document that the challenge names, and then the well-known places (RFC 9728). */
async function findResourceMetadata(
  { origin, pathname, search }: URL,
  named: URL | undefined,
  fetch: Fetch,
): Promise<OAuthAnswer['fields'] | undefined> {
  const root = `${origin}/.well-known/oauth-protected-resource`;
  for (const url of new Set([named?.href, root + pathname.replace(/\/$/, '') + search, root])) {
    const answer = url ? await sendOAuthRequest(fetch, url) : undefined;
    if (answer?.isOK && (answer.fields.resource || answer.fields.authorization_servers)) return answer.fields;
  }
  return undefined;
}

function explainMissingMetadata({ issuers, openStatus }: Protection, oauth: UpstreamOAuthConfig): string {
  if (openStatus && !oauth.issuer)
    return `it does not ask for a sign-in (it answered HTTP ${openStatus}), and publishes no OAuth metadata`;
  const keys = oauth.grantType === 'client_credentials' ? '"tokenUrl"' : '"authorizationUrl" and "tokenUrl"';
  return `${quote(oauth.issuer ?? issuers[0] ?? '', 200)} publishes no OAuth metadata. Give its ${keys} under the server's "oauth". If the server takes a key, give it under "headers"`;
}

/** Checks both endpoints before the person signs in. The authorization link counts, since a browser opens it. */
async function checkEndpoints(metadata: ServerMetadata, target: OAuthTarget): Promise<void> {
  for (const endpoint of [metadata.authorization_endpoint, metadata.token_endpoint]) {
    if (!endpoint) continue;
    const url = new URL(endpoint);
    if (url.protocol === 'http:' && !isLoopbackHost(url.hostname)) {
      throw new Error(`its authorization server uses plain http at ${url.origin}; OAuth needs https there`);
    }
    await requireAllowedAddresses(url, buildTrust(target));
  }
}

/** A client belongs to one issuer. A server that names a new one must not thereby obtain the client's secret. */
async function checkClientStays(
  context: OAuthContext,
  { server, oauth, trustedOrigins }: DiscoveryRequest,
  { issuer = '' }: ServerMetadata,
): Promise<void> {
  if (!oauth.clientId || oauth.issuer || oauth.tokenUrl || oauth.authServerMetadataUrl) return;
  const earlier = await findEarlierRegistration(context, server);
  if (earlier?.client.client_id !== oauth.clientId || isSameIssuer(earlier.metadata.issuer, issuer)) return;
  const { origin } = new URL(issuer);
  if (trustedOrigins.includes(origin)) return;
  throw new Error(
    `it now names the authorization server ${quote(issuer, 200)}, but its "clientId" was used with ` +
      `${quote(earlier.metadata.issuer ?? earlier.metadata.token_endpoint, 200)}. If the client is valid at the ` +
      `new one, make that the server's "oauth.issuer", or add --trust ${origin}`,
  );
}
