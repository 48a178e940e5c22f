// The guarded fetch through which every OAuth request for a remote server goes.
import type { Trust } from '../../../platform/address-guard.js';
import type { Clock } from '../../../platform/clock.js';
import { createGuardedFetch, type Fetch } from '../../../platform/guarded-fetch.js';
import { isLoopbackHost } from '../../../platform/loopback.js';

/** A remote server, and the other origins that the operator lets it name. */
export interface OAuthTarget {
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly trustedOrigins: readonly string[];
}

const MAX_BYTES = 256 * 1024;
const TIMEOUT_MS = 20_000;

export function createOAuthFetch(target: OAuthTarget, clock: Clock, maxBytes = MAX_BYTES): Fetch {
  // A configured Authorization header would hide the server's challenge, and pass for the client's secret.
  const { authorization: _, ...headers } = target.headers;
  const configured = { origin: new URL(target.url).origin, headers };
  return createGuardedFetch({
    trust: buildTrust(target),
    configured,
    maxBytes,
    timeoutMs: TIMEOUT_MS,
    clock,
  });
}

/** Only a server that the config itself places on this machine may name the machine's other ports. */
export function buildTrust({ url, trustedOrigins }: OAuthTarget): Trust {
  const { origin, hostname } = new URL(url);
  return { origins: [origin, ...trustedOrigins], loopback: isLoopbackHost(hostname) };
}
