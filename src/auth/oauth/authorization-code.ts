// This module says what an authorization code stands for, how long it lasts and how it is stored.
import { digest } from '../../platform/secrets.js';

/** These are the checked terms of an authorization request, for which a code is issued. */
export interface AuthorizationRequest {
  readonly redirectURI: string;
  readonly state: string | undefined;
  readonly codeChallenge: string;
  readonly scope: string;
  /** It is set if the request came to the local URL and not to the public one. Consent may be given at either. */
  readonly localOrigin?: string | undefined;
  /** This is NAME, if the token is to be for `/mcp/NAME` only. */
  readonly path?: string | undefined;
}

export const CODE_SECONDS = 600;

/**
 * The key under which a grant is found when its authorization code is exchanged. It covers the PKCE challenge,
 * so that someone who has only seen the code, as in a browser's history, cannot end the grant by replaying it.
 */
export function hashCode(code: string, codeChallenge: string): string {
  return digest(`${codeChallenge}.${code}`);
}
