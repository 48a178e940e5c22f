// These rules say which redirect URIs a client may register, and which requests match them.
import { isLoopbackHost } from '../../platform/loopback.js';

const MAX_LENGTH = 2000;

/** These schemes run code, read local data or leave the device unencrypted, instead of opening an app. */
const UNSAFE_SCHEME =
  /^(javascript|vbscript|data|file|filesystem|blob|about|view-source|jar|intent|ftp|wss?|mailto):$/;

/** Finds the reason, if any, why a URI cannot be registered. */
export function findRedirectFault(uri: string): string | undefined {
  // Parsers disagree about spaces, control characters and backslashes, and about which host results.
  const url = /^[\x21-\x5b\x5d-\x7e]+$/.test(uri) ? URL.parse(uri) : null;
  if (url === null) return 'it is not an absolute URI';
  // A host and port alone would parse as a custom scheme.
  if (/^[^:]+:\d+(\/|$)/.test(uri)) return 'it has no scheme; start it with http:// or https://';
  if (uri.length > MAX_LENGTH) return `it is longer than ${MAX_LENGTH} characters`;
  if (uri.includes('#')) return 'it has a fragment';
  if (url.username || url.password) return 'it holds a user name or password';
  if (UNSAFE_SCHEME.test(url.protocol)) return `the scheme ${url.protocol} is not allowed`;
  if (url.protocol === 'http:' && !isLoopbackHost(url.hostname)) {
    return 'plain http is allowed only for localhost, 127.0.0.1 and [::1]; use https';
  }
  return undefined;
}

/** The match is exact, except for the port of a loopback URI, which an app picks anew each time (RFC 8252, 7.3). */
export function isRegisteredRedirect(requested: string, registered: readonly string[]): boolean {
  return (
    !findRedirectFault(requested) && registered.some((uri) => withoutPort(uri) === withoutPort(requested))
  );
}

function withoutPort(uri: string): string {
  return uri.replace(/^(https?:\/\/(?:localhost|127\.0\.0\.1|\[::1\]))(?::\d+)?(?:\/|(?=\?|$))/, '$1/');
}

/** Builds the URL that takes an error back to a client, with `state` unchanged and with `iss` (RFC 9207). */
export function buildErrorRedirect(
  to: { readonly redirectURI: string; readonly state: string | undefined },
  issuer: string,
  failure: { readonly error: string; readonly message: string },
): string {
  const url = new URL(to.redirectURI);
  url.searchParams.set('error', failure.error);
  url.searchParams.set('error_description', failure.message);
  if (to.state !== undefined) url.searchParams.set('state', to.state);
  url.searchParams.set('iss', issuer);
  return url.href;
}
