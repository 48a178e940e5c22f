// These are the cookies of the dashboard and of consent, with their names and attributes.
import type { Context } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { SIGN_IN_MS } from '../auth/oauth/sign-ins.js';
import type { Site } from '../http/site.js';

/**
 * A dashboard cookie is Lax, because people arrive by links in apps and notifications.
 * Its name has the port, or two gateways on one host would overwrite each other's.
 */
export function dashboardCookie(c: Context, site: Site, purpose: 'owner' | 'next' | 'notice' | 'consented') {
  const { port } = new URL(site.origin);
  const name = `${site.isSecure ? '__Host-' : ''}gatehouse-${purpose}${port && `-${port}`}`;
  const options = { path: '/', httpOnly: true, secure: site.isSecure, sameSite: 'Lax' } as const;
  return {
    get: (): string | undefined => getCookie(c, name),
    set: (value: string, ms: number): void => setCookie(c, name, value, { ...options, maxAge: ms / 1000 }),
    clear: (): void => void deleteCookie(c, name, options),
  };
}

/** This cookie is half of the proof that a browser entered the code. Each request has its own, so several can be open. */
export function consentCookie(c: Context, site: Site, signInID: string) {
  const name = `${site.isSecure ? '__Host-' : ''}gatehouse-consent-${signInID.slice(0, 8)}`;
  const options = { path: '/', httpOnly: true, secure: site.isSecure, sameSite: 'Strict' } as const;
  return {
    get: (): string | undefined => getCookie(c, name),
    set: (value: string): void => setCookie(c, name, value, { ...options, maxAge: SIGN_IN_MS / 1000 }),
    clear: (): void => void deleteCookie(c, name, options),
  };
}
