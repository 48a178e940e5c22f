import type { Config } from '../../config/config.js';
import type { Clock } from '../../platform/clock.js';
import { type Finding, fault, ok } from './finding.js';

export async function checkSSO({ sso, ssoFault }: Config, clock: Clock): Promise<Finding[]> {
  if (ssoFault)
    return [fault('sso', `single sign-on is off: ${ssoFault}`, 'Mend that, and restart the gateway.')];
  if (!sso) return [];
  const { findIssuerFault } = await import('../../auth/sso/check-issuer.js');
  const cause = await findIssuerFault({ sso, clock });
  return cause === undefined
    ? [ok('sso', `the identity provider at ${sso.issuer} answers`)]
    : [
        fault(
          'sso',
          `single sign-on cannot work: ${cause}`,
          'Check "sso.issuer", and that this machine can reach it.',
        ),
      ];
}
