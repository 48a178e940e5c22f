// OAuth discovery, which leads from a remote server's challenge to its authorization server.
import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  discoverAuthorizationServerMetadata,
  discoverOAuthProtectedResourceMetadata,
  extractWWWAuthenticateParams,
  type OAuthProtectedResourceMetadata,
} from '@modelcontextprotocol/client';
import { AddressRefused, requireAllowedAddresses } from '../../../platform/address-guard.js';
import type { Clock } from '../../../platform/clock.js';
import { type Fetch, FetchFailed } from '../../../platform/guarded-fetch.js';
import { isLoopbackHost } from '../../../platform/loopback.js';
import { quote } from '../../../platform/text.js';
import { buildTrust, createOAuthFetch, type OAuthTarget } from './oauth-fetch.js';

interface Discovery {
  readonly metadata: AuthorizationServerMetadata;
  readonly resource: string;
  /** What the server asks for, in its challenge or else in its metadata. */
  readonly scopes: readonly string[];
}

/** Follows the server's challenge to its authorization server, and checks that this is fit to use. */
export async function discover(target: OAuthTarget, clock: Clock): Promise<Discovery> {
  const url = new URL(target.url);
  const fetchFn = createOAuthFetch(target, clock);
  const probed = await probe(url, createOAuthFetch(target, clock, 0));
  const challenge = extractWWWAuthenticateParams(probed);
  const described = await findResourceMetadata(url, challenge.resourceMetadataUrl, fetchFn);
  // Otherwise this server could collect tokens that are meant for another.
  if (
    described &&
    !checkResourceAllowed({ requestedResource: url, configuredResource: described.resource })
  ) {
    throw new Error(
      `its metadata describes another server, ${quote(described.resource, 200)}. If that is the one you mean, make it the "url"`,
    );
  }

  // A server of the 2025-03-26 revision has no resource metadata, and is its own authorization server.
  const issuer = described?.authorization_servers?.[0] ?? `${url.origin}/`;
  const metadata = await discoverAuthorizationServerMetadata(issuer, { fetchFn });
  if (!metadata) {
    throw new Error(
      described || probed.status === 401
        ? `${quote(issuer, 200)} publishes no OAuth metadata. If the server takes a key, give it under "headers"`
        : `it does not ask for a sign-in (it answered HTTP ${probed.status}), and publishes no OAuth metadata`,
    );
  }
  await checkAuthorizationServer(metadata, target);
  return {
    metadata,
    resource: described?.resource ?? url.origin + url.pathname,
    scopes: challenge.scope?.match(/\S+/g) ?? described?.scopes_supported ?? [],
  };
}

/** Asks for the tools, since some servers let a stranger as far as `initialize`. An HTTP+SSE server takes only a GET. */
async function probe(url: URL, fetchFn: Fetch): Promise<Response> {
  const posted = await fetchFn(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: '{"jsonrpc":"2.0","id":1,"method":"tools/list"}',
  });
  if (posted.status !== 404 && posted.status !== 405) return posted;
  return fetchFn(url, { headers: { accept: 'text/event-stream' } });
}

async function findResourceMetadata(
  url: URL,
  resourceMetadataUrl: URL | undefined,
  fetchFn: Fetch,
): Promise<OAuthProtectedResourceMetadata | undefined> {
  try {
    return await discoverOAuthProtectedResourceMetadata(url, { resourceMetadataUrl }, fetchFn);
  } catch (error) {
    if (error instanceof AddressRefused || error instanceof FetchFailed) throw error;
    // Where the challenge names no document, there need not be one.
    if (!resourceMetadataUrl) return undefined;
    throw new Error(
      `the resource metadata that it names at ${resourceMetadataUrl.origin} is missing or malformed`,
    );
  }
}

/** Checks both endpoints before the person signs in. The authorization link counts, since a browser opens it. */
async function checkAuthorizationServer(
  metadata: AuthorizationServerMetadata,
  target: OAuthTarget,
): Promise<void> {
  if (!metadata.code_challenge_methods_supported?.includes('S256')) {
    throw new Error('its authorization server does not advertise PKCE with S256, which MCP requires');
  }
  for (const endpoint of [metadata.authorization_endpoint, metadata.token_endpoint]) {
    const url = new URL(endpoint);
    if (url.protocol === 'http:' && !isLoopbackHost(url.hostname)) {
      throw new Error(`its authorization server uses plain http at ${url.origin}; OAuth needs https there`);
    }
    await requireAllowedAddresses(url, buildTrust(target));
  }
}
