// The gateway's OAuth client registration with a remote server, and the tokens that it holds there.
import type { UpstreamOAuthConfig } from '../../../config/config.js';

/** A remote MCP server or a REST API, as far as OAuth is concerned. */
export interface ProtectedServer {
  readonly kind: 'http' | 'openapi';
  readonly name: string;
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly oauth: UpstreamOAuthConfig | false;
}

/** What the gateway uses of an authorization server's metadata (RFC 8414). */
export interface ServerMetadata {
  /** This is unknown if every endpoint was given by hand. */
  readonly issuer?: string | undefined;
  /** The issuer under which the metadata was found, which may be spelt otherwise. */
  readonly locatedAt?: string | undefined;
  readonly authorization_endpoint?: string | undefined;
  readonly token_endpoint: string;
  readonly registration_endpoint?: string | undefined;
  readonly scopes_supported?: readonly string[] | undefined;
  readonly grant_types_supported?: readonly string[] | undefined;
  readonly code_challenge_methods_supported?: readonly string[] | undefined;
  readonly token_endpoint_auth_methods_supported?: readonly string[] | undefined;
  readonly authorization_response_iss_parameter_supported?: boolean | undefined;
}

export interface Client {
  readonly client_id: string;
  readonly client_secret?: string | undefined;
  readonly token_endpoint_auth_method?: string | undefined;
}

/** The gateway as a client of one server's authorization server: all that a token request needs. */
export interface Registration {
  /** The server's name in the config. */
  readonly server: string;
  readonly url: string;
  /** What tokens are asked for (RFC 8707). */
  readonly resource: string | undefined;
  /** The metadata is kept from the sign-in, so that the server cannot later send the tokens elsewhere. */
  readonly metadata: ServerMetadata;
  readonly client: Client;
  /** The origins that the operator gave with `--trust` or under `oauth`. */
  readonly trustedOrigins: readonly string[];
  readonly scopes?: readonly string[] | undefined;
  /** The server has refused calls for lack of these, so later sign-ins ask for them too. */
  readonly requiredScopes?: readonly string[] | undefined;
  readonly tokenParams?: Readonly<Record<string, string>> | undefined;
  /** With client credentials, this stands for the `oauth` settings that the tokens were obtained under. */
  readonly settingsDigest?: string | undefined;
}

export interface Tokens {
  readonly access: string;
  readonly refresh: string | undefined;
  /** This is undefined if the authorization server named no lifetime. */
  readonly lifetime: { readonly renewAt: number; readonly expiresAt: number } | undefined;
}

export function usesClientCredentials({ oauth }: Pick<ProtectedServer, 'oauth'>): boolean {
  return oauth !== false && oauth.grantType === 'client_credentials';
}

export function authCommand(server: string): string {
  return `"gatehouse servers auth ${/^[\w.-]+$/.test(server) ? server : `'${server}'`}"`;
}
