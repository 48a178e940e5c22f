// The rules for when two spellings name one authorization server.
import type { ServerMetadata } from './registration.js';

/** Entra's metadata for many tenants has this in place of the tenant's id. */
const ANY_TENANT = encodeURI('{tenantid}');

export function isSameOrigin(one: string, other: string): boolean {
  return URL.canParse(one) && new URL(one).origin === URL.parse(other)?.origin;
}

/** Whether `other` is the `published` issuer, apart from a trailing slash. */
export function isSameIssuer(published: string | undefined, other: string): boolean {
  if (published === other) return true;
  if (published === undefined || !isSameOrigin(published, other)) return false;
  const [expected, given] = [segmentsOf(published), segmentsOf(other)];
  return (
    expected.length === given.length &&
    expected.every((segment, index) => segment === ANY_TENANT || segment === given[index])
  );
}

/**
 * Whether metadata that was found under one issuer may claim the issuer that it does (RFC 8414, 3.3). The root of an
 * origin speaks for all its paths. A path may pass for the root only if codes and secrets stay on that origin.
 */
export function mayClaimIssuer(
  locatedAt: string,
  { issuer = locatedAt, token_endpoint }: ServerMetadata,
): boolean {
  if (isSameIssuer(issuer, locatedAt)) return true;
  if (!isSameOrigin(issuer, locatedAt)) return false;
  return isRoot(locatedAt) || (isRoot(issuer) && isSameOrigin(issuer, token_endpoint));
}

function isRoot(issuer: string): boolean {
  return new URL(issuer).pathname === '/';
}

function segmentsOf(issuer: string): string[] {
  return new URL(issuer).pathname.replace(/\/$/, '').split('/');
}
