// These checks cover single sign-on: whether the identity provider answers, and whether the running gateway offers
// it.
import type { Config } from '../../../config/config.js';
import { SSO_CALLBACK_PATH, type SSOConfig } from '../../../config/sso.js';
import type { SignInTrial } from '../../../features/sso/provider-check.js';
import type { Clock } from '../../../platform/clock.js';
import { type Finding, fault, ok, warning } from '../findings.js';
import { probe } from '../probe.js';

/** `origin` is the gateway's public one, if that is known. */
export async function checkSSO({ sso, ssoFault }: Config, clock: Clock, origin?: string): Promise<Finding[]> {
  if (ssoFault)
    return [fault('sso', `single sign-on is off: ${ssoFault}`, 'Mend that, and restart the gateway.')];
  if (!sso) return [];
  const redirectURI = (origin ?? 'http://localhost') + SSO_CALLBACK_PATH;
  const { findProviderFault, trySignInPage } = await import('../../../features/sso/provider-check.js');
  const found = await findProviderFault({ sso, clock }, redirectURI);
  if (!found) {
    const trial = await trySignInPage({ sso, clock }, redirectURI);
    return [judgeSignInPage(sso, trial, origin && redirectURI)];
  }
  const fix = found.isOfClient
    ? 'Copy "sso.clientId" and "sso.clientSecret" from the application that is registered there, and restart the gateway.'
    : 'Check "sso.issuer", and that this machine can reach it.';
  return [fault('sso', `single sign-on cannot work: ${found.cause}`, fix)];
}

function judgeSignInPage(
  sso: SSOConfig,
  { wanted, accepted, isRejected }: SignInTrial,
  redirectURI?: string,
): Finding {
  const allow = 'Allow them for the application at the provider, or list the right ones in "sso.scopes".';
  if (!accepted)
    return fault(
      'sso',
      `single sign-on cannot work: the provider refuses the scopes "${wanted.join(' ')}"`,
      allow,
    );
  if (isRejected && redirectURI) {
    const fix = `Check that the application there allows the redirect URI ${redirectURI}.`;
    return warning('sso', "the provider's sign-in page answers this gateway's request with HTTP 400", fix);
  }
  const refused = wanted.filter((scope) => !accepted.includes(scope));
  if (refused.length > 0) {
    const message = `the provider refuses the scopes "${refused.join(' ')}", so people sign in without them, and it may send no groups or no refresh token`;
    return warning('sso', message, allow);
  }
  const reminder = redirectURI ? `, and must allow the redirect URI ${redirectURI}` : '';
  return ok('sso', `the identity provider at ${sso.issuer} answers${reminder}`);
}

/** A saved change to `sso` waits for a restart, so the file may be right while nobody can sign in. */
export async function checkRunningSSO({ sso }: Config, origin: string): Promise<Finding[]> {
  if (!sso) return [];
  // The way back without a sign-in is refused with 400 before the provider is asked. Other checks report a dead URL.
  const answer = await probe(origin, { path: SSO_CALLBACK_PATH }).catch(() => undefined);
  if (answer?.status !== 404) return [];
  return [
    fault(
      'sso:running',
      `the config has "sso", but ${origin} offers no single sign-on`,
      `Restart the gateway, with the variables that "sso" uses. A proxy must pass on ${SSO_CALLBACK_PATH}.`,
    ),
  ];
}
