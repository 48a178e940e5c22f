import type { Context } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { SIGN_IN_MS } from '../auth/sign-ins.js';
import type { Site } from '../http/site.js';

/** The cookie half of a sign-in's pass. Each sign-in has its own, so that several can be open in one browser. */
export function passCookie(c: Context, site: Site, signInID: string) {
  const name = `${site.isSecure ? '__Host-' : ''}gatehouse-consent-${signInID.slice(0, 8)}`;
  const options = { path: '/', httpOnly: true, secure: site.isSecure, sameSite: 'Strict' } as const;
  return {
    get: (): string | undefined => getCookie(c, name),
    set: (value: string): void => setCookie(c, name, value, { ...options, maxAge: SIGN_IN_MS / 1000 }),
    clear: (): void => void deleteCookie(c, name, options),
  };
}
