// The lookup of an authorization server's endpoints, in its metadata and in the server's `oauth` settings.
import { buildDiscoveryUrls } from '@modelcontextprotocol/client';
import type { UpstreamOAuthConfig } from '../../../config/config.js';
import type { Fetch } from '../../../platform/guarded-fetch.js';
import { quote } from '../../../platform/text.js';
import { isSameIssuer, isSameOrigin, mayClaimIssuer } from './issuers.js';
import { sendOAuthRequest, textOf, textsOf } from './oauth-request.js';
import type { ServerMetadata } from './registration.js';

type Published = ServerMetadata & { readonly issuer: string; readonly locatedAt: string };

/** `issuers` are those that the server leads to, best first. Endpoints that are given by hand win. */
export async function findServerMetadata(
  fetch: Fetch,
  issuers: readonly string[],
  oauth: UpstreamOAuthConfig,
): Promise<ServerMetadata | undefined> {
  const { authorizationUrl, tokenUrl, registrationUrl } = oauth;
  const isByHand = tokenUrl && (authorizationUrl || oauth.grantType === 'client_credentials');
  const lookup = findPublished(fetch, issuers, oauth);
  // With both endpoints given, metadata only adds hints, and counts only if it describes the same server.
  const published = isByHand
    ? await lookup.then(
        (found) => (found && isSameOrigin(found.token_endpoint, tokenUrl) ? found : undefined),
        () => undefined,
      )
    : await lookup;
  const token_endpoint = tokenUrl ?? published?.token_endpoint;
  if (!token_endpoint) return undefined;
  return {
    issuer: oauth.issuer,
    ...published,
    token_endpoint,
    authorization_endpoint: authorizationUrl ?? published?.authorization_endpoint,
    registration_endpoint: registrationUrl ?? published?.registration_endpoint,
    ...(isByHand && { authorization_response_iss_parameter_supported: false }),
  };
}

async function findPublished(
  fetch: Fetch,
  issuers: readonly string[],
  { issuer, authServerMetadataUrl, tokenUrl }: UpstreamOAuthConfig,
): Promise<Published | undefined> {
  if (authServerMetadataUrl) {
    const found = await fetchMetadata(fetch, [authServerMetadataUrl], issuer);
    if (!found) throw new Error('there is no OAuth metadata at its "oauth.authServerMetadataUrl"');
    return found;
  }
  if (!issuer) return findOwnMetadata(fetch, issuers);

  // A server may publish endpoints of its own under the issuer's name, which the issuer's metadata lacks.
  const named = await findFirst(fetch, issuers).catch(() => undefined);
  if (!named || !isSameIssuer(named.issuer, issuer)) return findOwnMetadata(fetch, [issuer]);
  if (tokenUrl || isSameOrigin(named.token_endpoint, issuer)) return named;
  const own = await findOwnMetadata(fetch, [issuer]).catch(() => undefined);
  if (own) return own;
  throw new Error(
    `it would have the sign-in's code and any secret sent to ${quote(named.token_endpoint, 200)}, which is not at its "oauth.issuer". If that is right, make it the server's "oauth.tokenUrl"`,
  );
}

async function findOwnMetadata(fetch: Fetch, issuers: readonly string[]): Promise<Published | undefined> {
  const found = await findFirst(fetch, issuers);
  if (!found || mayClaimIssuer(found.locatedAt, found)) return found;
  throw new Error(
    `the metadata of ${quote(found.locatedAt, 200)} names another issuer, ${quote(found.issuer, 200)}. If that is where your account is, make it the server's "oauth.issuer"`,
  );
}

async function findFirst(fetch: Fetch, issuers: readonly string[]): Promise<Published | undefined> {
  for (const issuer of new Set(issuers)) {
    const urls = buildDiscoveryUrls(issuer).map(({ url }) => url.href);
    const found = await fetchMetadata(fetch, urls, issuer);
    if (found) return found;
  }
  return undefined;
}

/** Whatever is not metadata is passed over, because many sites answer an unknown path with a page. */
async function fetchMetadata(
  fetch: Fetch,
  urls: readonly string[],
  issuer: string | undefined,
): Promise<Published | undefined> {
  let outage: Error | undefined;
  for (const url of urls) {
    const { status, isOK, fields } = await sendOAuthRequest(fetch, url);
    const { origin } = new URL(url);
    if (status >= 500)
      outage = new Error(`${origin} answered HTTP ${status} when asked for its OAuth metadata`);
    const endpoint = (key: string) =>
      (textOf(fields[key]) && URL.parse(String(fields[key]), url)?.href) || undefined;
    const token_endpoint = endpoint('token_endpoint');
    if (!isOK || !token_endpoint) continue;
    const claimed = textOf(fields.issuer) ?? issuer ?? origin;
    return {
      issuer: claimed,
      locatedAt: issuer ?? claimed,
      token_endpoint,
      authorization_endpoint: endpoint('authorization_endpoint'),
      registration_endpoint: endpoint('registration_endpoint'),
      scopes_supported: textsOf(fields.scopes_supported),
      grant_types_supported: textsOf(fields.grant_types_supported),
      code_challenge_methods_supported: textsOf(fields.code_challenge_methods_supported),
      token_endpoint_auth_methods_supported: textsOf(fields.token_endpoint_auth_methods_supported),
      authorization_response_iss_parameter_supported:
        fields.authorization_response_iss_parameter_supported === true,
    };
  }
  if (outage) throw outage;
  return undefined;
}
