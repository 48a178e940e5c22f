// This module says how long an authorization code lasts and how it is stored.
import { digest } from '../../platform/secrets.js';

/** How long an authorization code lasts. */
export const CODE_SECONDS = 600;

/**
 * The key under which a grant is found when its authorization code is exchanged. It covers the PKCE challenge,
 * so that someone who has only seen the code, as in a browser's history, cannot end the grant by replaying it.
 */
export function hashCode(code: string, codeChallenge: string): string {
  return digest(`${codeChallenge}.${code}`);
}
