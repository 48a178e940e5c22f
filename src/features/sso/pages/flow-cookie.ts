// A sealed cookie holds the state of a sign-in while the browser is at the identity provider.
import type { Context } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import type { Services } from '../../../auth/services.js';
import { digest, isSameSecret } from '../../../platform/secrets.js';
import type { Binding } from '../code-flow.js';

/** A flow is one visit to the provider. The browser holds it, sealed, so any replica can finish it. */
export interface Flow extends Binding {
  readonly next: string;
  /** When an account is being linked, this is the cookie hash of the session that asked. */
  readonly linkingSession?: string;
  /** The scopes to ask for next, in order, if the provider refuses those of this visit. */
  readonly fallbackScopes?: readonly (readonly string[])[];
}

const FLOW_MS = 600_000;
/** Several tabs may be signing in, but their cookies must fit in a request. */
const MAX_FLOWS = 3;

export function keepFlow(c: Context, services: Services, flow: Flow): void {
  const { prefix, nameFor, options } = describeCookies(services);
  // Browsers send the oldest first.
  const kept = Object.keys(getCookie(c)).filter((name) => name.startsWith(prefix) && /^[\w-]+$/.test(name));
  for (const name of kept.slice(0, 1 - MAX_FLOWS)) deleteCookie(c, name, options);
  const sealed = services.keyring.sealer('sso').seal(JSON.stringify([flow, services.clock.now() + FLOW_MS]));
  setCookie(c, nameFor(flow.state), sealed, { ...options, maxAge: FLOW_MS / 1000 });
}

/** Returns the flow only if this browser began it, and it has not expired. */
export function takeFlow(c: Context, services: Services, state: string): Flow | undefined {
  const { nameFor, options } = describeCookies(services);
  const json = services.keyring.sealer('sso').open(getCookie(c, nameFor(state)) ?? '');
  if (json === undefined) return undefined;
  deleteCookie(c, nameFor(state), options);
  const [flow, expiresAt]: [Flow, number] = JSON.parse(json);
  return isSameSecret(state, flow.state) && services.clock.now() < expiresAt ? flow : undefined;
}

/** The cookies are Lax, since the provider's site leads back. The name is a hash, since local servers see it too. */
function describeCookies({ site }: Services) {
  const prefix = `${site.isSecure ? '__Host-' : ''}gatehouse-sso-`;
  return {
    prefix,
    nameFor: (state: string) => prefix + digest(state).slice(0, 8),
    options: { path: '/', httpOnly: true, secure: site.isSecure, sameSite: 'Lax' } as const,
  };
}
