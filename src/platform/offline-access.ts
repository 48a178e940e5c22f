// What providers need before they give a refresh token, for single sign-on and for remote servers.

const ENTRA = /^(login\.microsoftonline\.(com|us)|login\.windows\.net|.+\.ciamlogin\.com)$/;

export function isGoogle(authorizationEndpoint: string): boolean {
  return new URL(authorizationEndpoint).hostname === 'accounts.google.com';
}

/**
 * Google gives a refresh token only with a consent page, and OpenID Connect wants one for `offline_access`. Entra
 * needs none, and would turn away everyone in a tenant where only admins may consent.
 */
export function needsConsentPrompt(authorizationEndpoint: string, scopes: readonly string[]): boolean {
  if (isGoogle(authorizationEndpoint)) return true;
  return scopes.includes('offline_access') && !ENTRA.test(new URL(authorizationEndpoint).hostname);
}
