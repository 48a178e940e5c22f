// The address guard, which keeps a URL that someone else named from reaching a private address.
import { lookup } from 'node:dns/promises';
import ipaddr from 'ipaddr.js';
import { isLoopbackHost } from './loopback.js';
import { findProxy } from './proxy.js';

/** What the operator has vouched for. Every other URL must be https on a public address. */
export interface Trust {
  readonly origins: readonly string[];
  /** Whether every port of this machine is trusted. */
  readonly loopback: boolean;
}

export type Resolver = (hostname: string) => Promise<readonly string[]>;

/**
 * The addresses at which a URL that someone else named may be dialled. Dial these and not the name, which
 * could resolve differently the second time. There are none for a trusted URL that goes through a proxy, which
 * resolves its name. Throws an AddressRefused.
 */
export async function requireAllowedAddresses(
  url: URL,
  trust: Trust,
  resolve: Resolver = resolveBySystem,
): Promise<readonly string[]> {
  if (url.protocol !== 'https:' && url.protocol !== 'http:') {
    throw new Error(`a ${url.protocol} URL cannot be used`);
  }
  if (url.username || url.password) throw new Error(`a URL at ${url.origin} holds a user name or password`);
  const isTrusted = trust.origins.includes(url.origin) || (trust.loopback && isLoopbackHost(url.hostname));
  if (!isTrusted && url.protocol !== 'https:') throw new AddressRefused(url.origin, 'is not https');

  const isProxied = findProxy(url) !== undefined;
  if (isTrusted && isProxied) return [];
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const addresses = ipaddr.isValid(host)
    ? [host]
    : await resolve(host).catch((error) => {
        if (!isProxied) throw error;
        throw new AddressRefused(
          url.origin,
          'has no address on this machine, so it cannot be checked before it goes to the proxy',
        );
      });
  if (addresses.length === 0) throw new Error(`${host} has no address`);
  if (!isTrusted && !addresses.every(isPublicAddress)) {
    throw new AddressRefused(url.origin, 'is not on a public address');
  }
  return addresses;
}

/** A refusal that trusting the origin would lift. */
export class AddressRefused extends Error {
  readonly origin: string;

  constructor(origin: string, reason: string) {
    super(`${origin} ${reason}`);
    this.origin = origin;
  }
}

export function isPublicAddress(text: string): boolean {
  if (!ipaddr.isValid(text)) return false;
  const address = ipaddr.parse(text);
  if (address.kind() === 'ipv4') return address.range() === 'unicast';
  // On an IPv6-only network every IPv4 host has such an address, which ends in the real one (RFC 6052).
  if (address.range() === 'rfc6052') return isPublicAddress(address.toByteArray().slice(12).join('.'));
  // The library calls every range that it does not know unicast, but only 2000::/3 is routed.
  return address.range() === 'unicast' && address.match(ipaddr.parseCIDR('2000::/3'));
}

export async function resolveBySystem(hostname: string): Promise<string[]> {
  return (await lookup(hostname, { all: true })).map(({ address }) => address);
}
