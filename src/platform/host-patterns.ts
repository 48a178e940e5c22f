// The entries of a sandbox's list of hosts, which are `host`, `*.host` and `host:port`.
import ipaddr from 'ipaddr.js';

/** Where a connection goes. The host is spelled one way only: in lower case, and without brackets or a last dot. */
export interface Destination {
  readonly host: string;
  readonly port: number;
}

export interface HostPattern {
  readonly host: string;
  /** A pattern without one covers the ports of http and https. */
  readonly port: number | undefined;
  /** It covers the names below its host, and not the host itself. */
  readonly isWildcard: boolean;
}

const WEB_PORTS = [80, 443];
const PATTERN = /^(\*\.)?([\p{L}\p{M}\p{N}_.-]{1,254}|\[[\da-f:.]+\])(?::(\d{1,5}))?$/iu;

export function parseHostPattern(text: string): HostPattern | undefined {
  const [, wildcard, name, digits] = PATTERN.exec(ipaddr.IPv6.isValid(text) ? `[${text}]` : text) ?? [];
  if (!name || !URL.canParse(`http://${name}`)) return undefined;
  // The URL parser settles letter case, international names and the many spellings of an address.
  const host = new URL(`http://${name}`).hostname.replace(/^\[|[\].]$/g, '');
  const port = digits === undefined ? undefined : Number(digits);
  if (host.split('.').includes('') || port === 0 || (port ?? 0) > 65_535) return undefined;
  return wildcard && ipaddr.isValid(host) ? undefined : { host, port, isWildcard: wildcard !== undefined };
}

/** Reads an exact `host:port`. */
export function parseDestination(text: string): Destination | undefined {
  const pattern = parseHostPattern(text);
  return pattern?.port && !pattern.isWildcard ? { host: pattern.host, port: pattern.port } : undefined;
}

export function findDestination({ protocol, hostname, port }: URL): Destination | undefined {
  if (protocol !== 'http:' && protocol !== 'https:') return undefined;
  return parseDestination(`${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`);
}

export function formatDestination({ host, port }: Destination): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

export function coversDestination(pattern: HostPattern, { host, port }: Destination): boolean {
  const coversPort = pattern.port === undefined ? WEB_PORTS.includes(port) : pattern.port === port;
  return coversPort && (pattern.isWildcard ? host.endsWith(`.${pattern.host}`) : host === pattern.host);
}
