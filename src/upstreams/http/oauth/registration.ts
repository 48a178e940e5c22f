// The gateway's OAuth client registration with a remote server, and the tokens that it holds there.
import type { AuthorizationServerMetadata, OAuthClientInformationMixed } from '@modelcontextprotocol/client';

/** The gateway as a client of one server's authorization server: all that a token request needs. */
export interface Registration {
  /** The server's name in the config. */
  readonly server: string;
  readonly url: string;
  /** What tokens are asked for (RFC 8707). */
  readonly resource: string;
  /** The metadata is kept from the sign-in, so that the server cannot later send the tokens elsewhere. */
  readonly metadata: AuthorizationServerMetadata;
  readonly client: OAuthClientInformationMixed;
  /** The origins that the operator gave with `--trust`. */
  readonly trustedOrigins: readonly string[];
}

export interface Tokens {
  readonly access: string;
  readonly refresh: string | undefined;
  /** This is undefined if the authorization server named no lifetime. */
  readonly lifetime: { readonly renewAt: number; readonly expiresAt: number } | undefined;
}

export function authCommand(server: string): string {
  return `"gatehouse servers auth ${/^[\w.-]+$/.test(server) ? server : `'${server}'`}"`;
}
