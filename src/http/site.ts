// The site is the gateway's public origin, with the other spellings under which clients reach it.
import { isLoopbackHost, LOOPBACK_HOSTS } from '../platform/loopback.js';

/** All of these come from the config, and none from a request. */
export interface Site {
  /** The public origin, which is also the issuer. */
  readonly origin: string;
  /** What every OAuth token is for, however the client spells it. */
  readonly audience: string;
  readonly isSecure: boolean;
  /** On loopback every local server receives our cookies, since those ignore ports. */
  readonly isLoopback: boolean;
  /** The public origin or, if that is loopback, its other spelling that this Host header names. */
  originFor(host: string | undefined): string;
  isOwnResource(resource: string): boolean;
}

export const MCP_PATHS: readonly string[] = ['/mcp', '/mcp/', '/'];

export function createSite(origin: string): Site {
  const { protocol, hostname, port } = new URL(origin);
  // Clients compare the resource metadata with the URL that they dialled, so 127.0.0.1 cannot be told "localhost".
  const hosts = isLoopbackHost(hostname)
    ? LOOPBACK_HOSTS.map((name) => (port ? `${name}:${port}` : name))
    : [];
  const origins = [origin, ...hosts.map((host) => `${protocol}//${host}`)];

  return {
    origin,
    audience: `${origin}/mcp`,
    isSecure: protocol === 'https:',
    isLoopback: isLoopbackHost(hostname),
    originFor: (host) => (host !== undefined && hosts.includes(host) ? `${protocol}//${host}` : origin),
    isOwnResource(resource) {
      const url = URL.parse(resource);
      return (
        url !== null && origins.includes(url.origin) && MCP_PATHS.includes(url.pathname) && url.hash === ''
      );
    },
  };
}
