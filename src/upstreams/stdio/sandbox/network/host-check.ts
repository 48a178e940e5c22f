// Decides whether a sandboxed server may connect to a destination, and at which addresses.
import ipaddr from 'ipaddr.js';
import type { ServerEntry } from '../../../../config/config.js';
import { isPublicAddress, type Resolver } from '../../../../platform/address-guard.js';
import {
  coversDestination,
  type Destination,
  type HostPattern,
  parseHostPattern,
} from '../../../../platform/host-patterns.js';

/** What a server's entry says of hosts. */
interface HostList {
  readonly listed: readonly HostPattern[];
  /** These are refused whatever else allows them, and on every port if they name none. */
  readonly denied: readonly HostPattern[];
}

export interface HostRules extends HostList {
  /** The package registries of an install. The operator chose them, so they may be on private addresses. */
  readonly registries: readonly HostPattern[];
  /** Whether an admin has allowed this destination beyond the list. */
  isAllowed(destination: Destination): Promise<boolean>;
  readonly resolve: Resolver;
}

export interface HostRefusal {
  readonly kind: 'refused';
  readonly destination: Destination;
  /** This is present if the host is on a private address, which only the config can allow. */
  readonly privateAddress: string | undefined;
  /** The config denies this host, so there is nothing to decide. */
  readonly isDenied?: true;
}

/** Dial the addresses and not the name, which could resolve differently the second time. A registry has none. */
type Verdict = { readonly kind: 'allowed'; readonly addresses?: readonly string[] } | HostRefusal;

export async function checkDestination(destination: Destination, rules: HostRules): Promise<Verdict> {
  const { host } = destination;
  if (isListed(rules.registries, destination)) return { kind: 'allowed' };
  if (isDenied(rules, destination))
    return { kind: 'refused', destination, privateAddress: undefined, isDenied: true };
  // A name that is not allowed is never looked up, because the lookup itself would carry data out.
  if (!isListed(rules.listed, destination) && !(await rules.isAllowed(destination))) {
    const address = host === 'localhost' ? '127.0.0.1' : host;
    const isPrivate = ipaddr.isValid(address) && !isPublicAddress(address);
    return { kind: 'refused', destination, privateAddress: isPrivate ? address : undefined };
  }
  const found = ipaddr.isValid(host) ? [host] : await rules.resolve(host);
  const addresses = found.filter(
    (address) => isPublicAddress(address) || isListed(rules.listed, destination, address),
  );
  if (addresses.length > 0) return { kind: 'allowed', addresses };
  return {
    kind: 'refused',
    destination,
    privateAddress: found.find((address) => !address.includes(':')) ?? found[0],
  };
}

/** Whether a list covers a destination, and also names the private address that it is on, if one is given. */
export function isListed(
  patterns: readonly HostPattern[],
  destination: Destination,
  privateAddress?: string,
): boolean {
  const namesAddress = ({ host, port = destination.port }: HostPattern): boolean =>
    host === privateAddress && port === destination.port;
  return (
    patterns.some((pattern) => coversDestination(pattern, destination)) &&
    (privateAddress === undefined || patterns.some(namesAddress))
  );
}

export function isDenied({ denied }: HostList, destination: Destination): boolean {
  return denied.some((pattern) =>
    coversDestination({ ...pattern, port: pattern.port ?? destination.port }, destination),
  );
}

/** Returns undefined for a server that has no network, or all of it. */
export function findHostList(server: Pick<ServerEntry, 'name'>): HostList | undefined {
  const entry = server as ServerEntry;
  const sandbox = entry.kind === 'stdio' && entry.sandbox;
  if (!sandbox || typeof sandbox.network === 'boolean') return undefined;
  const parse = (texts: readonly string[]) => texts.flatMap((text) => parseHostPattern(text) ?? []);
  return { listed: parse(sandbox.network), denied: parse(sandbox.denyHosts) };
}
