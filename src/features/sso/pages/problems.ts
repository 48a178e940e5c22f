// These are the ways in which single sign-on can fail, each as the page that explains it.
import { SIGN_IN_PATH } from '../../../auth/login/links.js';
import type { SSOConfig } from '../../../config/sso.js';
import { quote } from '../../../platform/text.js';
import { Problem } from '../../../web/problem.js';
import type { Flow } from './flow-cookie.js';

type FlowTarget = Pick<Flow, 'next' | 'linkingSession'>;

const ASK = 'ask an admin of this gateway';

export function ssoIsOff(): Problem {
  const advice = `This gateway has no identity provider. Sign in another way, or ${ASK}.`;
  return new Problem(404, 'Single sign-on is off', advice, linkBack({ next: '/dashboard' }));
}

export function flowIsOver(): Problem {
  const advice =
    'It was already used, it took more than 10 minutes, or it began in another browser. This browser must accept cookies.';
  return new Problem(400, 'This sign-in is over', advice, linkBack({ next: '/dashboard' }));
}

export function personIsRefused({ name }: SSOConfig, target: FlowTarget, reason: string): Problem {
  const title = target.linkingSession ? 'That account was not linked' : 'This account has no access';
  const advice = `${name} signed you in, but ${reason}. If you need help or access, ${ASK}. To use another account, first sign out at ${name}.`;
  return new Problem(403, title, advice, linkBack(target));
}

export function providerDeclined(
  { name }: SSOConfig,
  target: FlowTarget,
  error: string,
  description = '',
): Problem {
  const said = description && ` It says: ${quote(description, 300)}.`;
  const advice = `The sign-in was cancelled or refused there.${said} Try again, or ${ASK}.`;
  return new Problem(403, `${name} did not sign you in`, advice, linkBack(target), keepPlainCode(error));
}

/** The cause may name inner hosts, so it goes to the log alone. */
export function providerFailed(
  { name }: SSOConfig,
  target: FlowTarget,
  isUntrusted: boolean,
  code?: string,
): Problem {
  const what = isUntrusted
    ? 'gave an answer that could not be verified'
    : 'could not be reached, or refused this gateway';
  const advice = `${name} ${what}. Try again, sign in another way, or ${ASK}: its log says why.`;
  return new Problem(
    isUntrusted ? 403 : 503,
    'Single sign-on failed',
    advice,
    linkBack(target),
    keepPlainCode(code),
  );
}

function keepPlainCode(code = ''): string | undefined {
  return /^[\w.-]{1,64}$/.test(code) ? code : undefined;
}

function linkBack({ next, linkingSession }: FlowTarget): Problem['link'] {
  if (linkingSession) return { href: next, label: 'Back to your account' };
  const href = next.startsWith('/consent?')
    ? next.replace('/consent', '/login')
    : `${SIGN_IN_PATH}?${new URLSearchParams({ next })}`;
  return { href, label: 'Back to signing in' };
}
