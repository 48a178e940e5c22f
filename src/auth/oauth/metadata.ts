// This module builds the discovery documents, and the challenge that leads a client to them.
import type { Site } from '../../http/site.js';

/** The scopes are coarse on purpose. What a client may use is in its grant, where an edit holds at once. */
export const SCOPES: readonly string[] = ['mcp', 'offline_access'];

export const AUTH_METHODS = ['none', 'client_secret_post', 'client_secret_basic'] as const;

export const GRANT_TYPES: readonly string[] = ['authorization_code', 'refresh_token'];

export const RESOURCE_METADATA_PATH = '/.well-known/oauth-protected-resource';

/** Builds the metadata of RFC 8414. better-auth's own advertises endpoints and methods that we do not expose. */
export function buildServerMetadata({ origin }: Site, takesDocuments: boolean): object {
  return {
    issuer: origin,
    authorization_endpoint: `${origin}/oauth2/authorize`,
    token_endpoint: `${origin}/oauth2/token`,
    registration_endpoint: `${origin}/oauth2/register`,
    revocation_endpoint: `${origin}/oauth2/revoke`,
    scopes_supported: SCOPES,
    response_types_supported: ['code'],
    response_modes_supported: ['query'],
    grant_types_supported: GRANT_TYPES,
    token_endpoint_auth_methods_supported: AUTH_METHODS,
    revocation_endpoint_auth_methods_supported: AUTH_METHODS,
    code_challenge_methods_supported: ['S256'],
    authorization_response_iss_parameter_supported: true,
    ...(takesDocuments && { client_id_metadata_document_supported: true }),
  };
}

/** Builds the metadata of RFC 9728 for the MCP URL with this path. */
export function buildResourceMetadata(site: Site, host: string | undefined, mcpPath: string): object {
  return {
    resource: site.originFor(host) + resourceSuffix(mcpPath),
    authorization_servers: [site.origin],
    scopes_supported: ['mcp'],
    bearer_methods_supported: ['header'],
    resource_name: 'Gatehouse',
  };
}

export function buildChallenge(
  site: Site,
  host: string | undefined,
  mcpPath: string,
  hadToken: boolean,
): string {
  const metadata = site.originFor(host) + RESOURCE_METADATA_PATH + resourceSuffix(mcpPath);
  return `Bearer ${hadToken ? 'error="invalid_token", ' : ''}resource_metadata="${metadata}", scope="mcp"`;
}

function resourceSuffix(mcpPath: string): string {
  return mcpPath === '/' ? '' : mcpPath;
}
