// A site is an origin that the gateway serves, with the other spellings under which clients reach it. A gateway has
// one for its public URL, and may have one for its local URL beside that.
import type { IncomingMessage } from 'node:http';
import { unescape as unescapeURL } from 'node:querystring';
import { isLoopbackHost, LOOPBACK_HOSTS } from '../platform/loopback.js';
import { printable } from '../platform/text.js';

/** All of these come from the config, and none from a request. */
export interface Site {
  /** The origin is also the issuer. */
  readonly origin: string;
  /** What its OAuth tokens are for, however the client spells it. */
  readonly audience: string;
  readonly isSecure: boolean;
  /** On loopback every local server receives our cookies, since those ignore ports. */
  readonly isLoopback: boolean;
  /** The origin or, if that is loopback, its other spelling that this Host header names. */
  originFor(host: string | undefined): string;
  /** Whether a request was sent straight to this loopback origin. Anyone can claim that, so it must allow nothing. */
  isDialledDirectly(request: IncomingMessage): boolean;
  isOwnResource(resource: string): boolean;
}

const MCP_PATHS: readonly string[] = ['/mcp', '/mcp/', '/'];

const FORWARDED_HEADERS = [
  'forwarded',
  'x-forwarded-for',
  'x-forwarded-host',
  'x-forwarded-proto',
  'x-real-ip',
  'via',
];

export function isMCPPath(pathname: string): boolean {
  return MCP_PATHS.includes(pathname) || findPathName(pathname) !== undefined;
}

/** Reads NAME from `/mcp/NAME`, whether or not a profile or a server has that name. */
export function findPathName(pathname: string): string | undefined {
  // The path is repeated in a challenge, so it may hold only what a URL's path can.
  const [, encoded] = /^\/mcp\/([\w.~%!$&'()*+,;=:@|^[\]-]{1,256})\/?$/.exec(pathname) ?? [];
  const name = encoded?.includes('%') ? unescapeURL(encoded) : encoded;
  return name && name !== '*' && name === printable(name) ? name : undefined;
}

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
    isDialledDirectly: ({ headers, socket }) =>
      hosts.includes(headers.host ?? '') &&
      !('encrypted' in socket) &&
      !FORWARDED_HEADERS.some((name) => name in headers),
    isOwnResource(resource) {
      const url = URL.parse(resource);
      return url !== null && origins.includes(url.origin) && isMCPPath(url.pathname) && url.hash === '';
    },
  };
}
