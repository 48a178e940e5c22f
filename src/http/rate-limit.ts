// These rate limits count requests by the client's address, as far as trusted proxies vouch for it.
import type { IncomingMessage } from 'node:http';
import ipaddr from 'ipaddr.js';
import type { RateCounters } from '../platform/rate-counter.js';

/** Counts a request against its address. Returns 0 if it may go on, and otherwise the seconds to wait. */
export type RateLimit = (request: IncomingMessage) => number;

export function createRateLimit(
  name: string,
  perMinute: number,
  trustedProxies: readonly string[],
  counters: RateCounters,
): RateLimit {
  const count = counters.createRateCounter(name, 10_000);
  return (request) => {
    const forwardedFor = String(request.headers['x-forwarded-for'] ?? '');
    const address = findClientNetwork(request.socket.remoteAddress ?? '', forwardedFor, trustedProxies);
    return count(address, perMinute);
  };
}

/**
 * Approval codes are short, so guesses have an overall cap, which holds even if a proxy lets callers claim any
 * address. One address gets a tenth of it, and cannot use it up.
 */
export function createGuessLimit(
  signInsPerMinute: number,
  trustedProxies: readonly string[],
  counters: RateCounters,
): RateLimit {
  const perAddress = Math.max(2 * signInsPerMinute, 10);
  const limitAddress = createRateLimit('guesses', perAddress, trustedProxies, counters);
  const countAll = counters.createRateCounter('all-guesses', 1);
  return (request) => limitAddress(request) || countAll('all', 10 * perAddress);
}

/**
 * The client is the nearest hop that is not a trusted proxy. Whatever stands before it in X-Forwarded-For is its own
 * claim. An IPv6 address counts by its /64, all of which one subscriber usually holds.
 */
function findClientNetwork(peer: string, forwardedFor: string, trustedProxies: readonly string[]): string {
  if (!ipaddr.isValid(peer)) return peer;
  const hops = forwardedFor.split(',').map((hop) => withoutPort(hop.trim()));
  let address = ipaddr.process(peer);
  while (trustedProxies.some((range) => isInRange(address, range))) {
    const hop = hops.pop() ?? '';
    if (!ipaddr.isValid(hop)) break;
    address = ipaddr.process(hop);
  }
  return address.toByteArray().slice(0, 8).join('.');
}

/** Some proxies forward `203.0.113.1:50000` or `[2001:db8::1]:50000`. */
function withoutPort(hop: string): string {
  return hop.replace(/^\[(.+)\](?::\d+)?$|^([\d.]+):\d+$/, '$1$2');
}

function isInRange(address: ipaddr.IPv4 | ipaddr.IPv6, range: string): boolean {
  if (!range.includes('/')) return ipaddr.process(range).toString() === address.toString();
  const [network, bits] = ipaddr.parseCIDR(range);
  return network.kind() === address.kind() && address.match(network, bits);
}
