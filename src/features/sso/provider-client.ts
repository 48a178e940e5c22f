// Every request to the identity provider leaves through this module, behind the address guard.

import type { SSOConfig } from '../../config/sso.js';
import { isRecord } from '../../mcp/raw-json.js';
import type { Trust } from '../../platform/address-guard.js';
import type { Clock } from '../../platform/clock.js';
import { createGuardedFetch } from '../../platform/guarded-fetch.js';
import { isLoopbackHost } from '../../platform/loopback.js';
import { messageOf } from '../../platform/operator-error.js';
import { hideSecrets, quote } from '../../platform/text.js';

export interface ProviderContext {
  readonly sso: SSOConfig;
  readonly clock: Clock;
}

/** The provider is down, is set up wrongly, or gave an answer that cannot be trusted. The message is for the operator. */
export class ProviderFault extends Error {
  /** The OAuth error code, if the provider sent one. */
  readonly code: string | undefined;
  readonly status: number | undefined;

  constructor(message: string, code?: string, status?: number) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

/** The provider answered, with something that proves nobody's identity. */
export class UntrustedAnswer extends ProviderFault {}

export type JSONObject = Readonly<Record<string, unknown>>;

const MAX_BYTES = 512 * 1024;
const TIMEOUT_MS = 10_000;

/** Fetches a JSON object. `what` names it in the ProviderFault that any failure throws. */
export async function fetchFromProvider(
  { sso, clock }: ProviderContext,
  what: string,
  url: string,
  init: { method?: 'POST'; headers?: Record<string, string>; body?: URLSearchParams } = {},
): Promise<JSONObject> {
  const trust = buildTrust(sso);
  const fetch = createGuardedFetch({ trust, maxBytes: MAX_BYTES, timeoutMs: TIMEOUT_MS, clock });
  const headers = { accept: 'application/json', ...init.headers };
  const response = await fetch(url, { ...init, headers }).catch((error) => {
    throw new ProviderFault(`${what} could not be fetched: ${messageOf(error)}`);
  });
  const body: unknown = await response.json().catch(() => undefined);
  if (response.ok) {
    if (isRecord(body)) return body;
    throw new ProviderFault(`${what} is not a JSON object`);
  }
  const { error, error_description: description } = isRecord(body) ? body : ({} as JSONObject);
  const words = [error, description].filter((part) => typeof part === 'string').join(': ');
  const said =
    words &&
    ` ${quote(hideSecrets(words, [sso.clientSecret, ...(init.body?.getAll('refresh_token') ?? [])]), 300)}`;
  throw new ProviderFault(
    `the request for ${what} was answered with ${response.status}${said}`,
    typeof error === 'string' ? error : undefined,
    response.status,
  );
}

/** Only an issuer that the config itself places on this machine may name the machine's other ports. */
export function buildTrust({ issuer }: SSOConfig): Trust {
  const { origin, hostname } = new URL(issuer);
  return { origins: [origin], loopback: isLoopbackHost(hostname) };
}
