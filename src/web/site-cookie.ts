import type { Context } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import type { Site } from '../http/site.js';

/**
 * One of the dashboard's cookies. It is Lax, because people arrive by links in apps and notifications.
 * Its name has the port, or two gateways on one host would overwrite each other's.
 */
export function siteCookie(c: Context, site: Site, purpose: 'owner' | 'next' | 'notice' | 'consented') {
  const { port } = new URL(site.origin);
  const name = `${site.isSecure ? '__Host-' : ''}gatehouse-${purpose}${port && `-${port}`}`;
  const options = { path: '/', httpOnly: true, secure: site.isSecure, sameSite: 'Lax' } as const;
  return {
    get: (): string | undefined => getCookie(c, name),
    set: (value: string, ms: number): void => setCookie(c, name, value, { ...options, maxAge: ms / 1000 }),
    clear: (): void => void deleteCookie(c, name, options),
  };
}
