// This module keeps a certificate from an ACME certificate authority in the store, and renews it in time.
import type { SecureContext } from 'node:tls';
import type { Services } from '../../auth/services.js';
import type { ACMEAccount } from '../../config/tls.js';
import { Backoff } from '../../platform/backoff.js';
import { HOUR_MS } from '../../platform/clock.js';
import { messageOf, OperatorError } from '../../platform/operator-error.js';
import { startUpkeep, type Upkeep } from '../../platform/upkeep.js';
import { findSetting, saveSetting } from '../../store/settings.js';
import type { Certificate, KeyPair } from './certificate.js';

interface Stored {
  readonly directory: string;
  readonly accountKey: string;
  readonly pair?: KeyPair;
}

const RENEW_AT_LIFE_LEFT = 1 / 3;
/** Let's Encrypt allows five failed validations in an hour. */
const RETRIES = { firstMs: 5 * 60_000, longestMs: 6 * HOUR_MS };

/** `onChallenge` gets the certificate that proves control of the name, and then undefined once that is done. */
export async function startRenewing(
  account: ACMEAccount,
  certificate: Certificate,
  { store: { db }, keyring, presence, clock }: Services,
  onChallenge: (proof: SecureContext | undefined) => void,
): Promise<Upkeep> {
  if (presence.list().length > 0)
    throw new OperatorError(
      '"tls.acme" is for one process, and another replica is running. Use the TLS of your balancer.',
    );
  const { directory } = account;
  const sealer = keyring.sealer('acme');
  const save = (stored: Stored) => saveSetting(db, 'acme', sealer.seal(JSON.stringify(stored)));
  const opened = sealer.open((await findSetting(db, 'acme')) ?? '');
  const found: Stored | undefined = opened && JSON.parse(opened);
  let accountKey = found?.directory === directory ? found.accountKey : undefined;
  try {
    if (accountKey && found?.pair) certificate.replace(found.pair);
  } catch {
    // It has expired or is for an earlier name, so a new one is ordered.
  }

  const backoff = new Backoff(RETRIES);
  let retryAt = 0;

  async function renew(signal: AbortSignal): Promise<void> {
    if (certificate.lifeLeft > RENEW_AT_LIFE_LEFT || clock.monotonic() < retryAt) return;
    const { createKey, orderCertificate } = await import('./acme-order.js');
    if (accountKey === undefined) {
      accountKey = await createKey();
      await save({ directory, accountKey });
    }
    const pair = await orderCertificate({
      ...account,
      name: certificate.name,
      accountKey,
      onChallenge,
      signal,
    });
    if (!pair) return;
    certificate.replace(pair);
    await save({ directory, accountKey, pair });
    backoff.reset();
    // A clock that is far ahead makes even a new certificate look due.
    retryAt = clock.monotonic() + HOUR_MS;
  }

  return startUpkeep(clock, renew, (error) => {
    const delay = backoff.next();
    retryAt = clock.monotonic() + delay;
    certificate.report(
      certificate.lifeLeft > 0 ? 'could not be renewed' : 'could not be obtained',
      `${messageOf(error)}. The gateway must reach ${new URL(directory).host}, and that must reach the gateway ` +
        `at ${certificate.name} on port 443, with no proxy in between. The next try is in ${delay / 60_000} minutes`,
    );
  });
}
