// This module decides where a browser goes after signing in, so that no link can send it to another site.
import { SIGN_IN_PATH } from '../../../auth/login/links.js';

const PAGES = /^\/(?:dashboard(?:\/|$)|asks\/|consent$|oauth2\/authorize$|authorize$)/;
const MAX_LENGTH = 2000;

/** Returns one of our own pages, whatever was asked for. */
export function toReturnPath(wanted: string | null | undefined): string {
  const url = URL.parse(wanted ?? '', 'http://gatehouse.invalid');
  const isPage = url !== null && PAGES.test(url.pathname) && !url.pathname.startsWith(SIGN_IN_PATH);
  const path = isPage ? url.pathname + url.search : '';
  return path !== '' && path.length <= MAX_LENGTH ? path : '/dashboard';
}
