// This module orders one certificate through acme-client, which is loaded only then.
import { createSecureContext, type SecureContext } from 'node:tls';
import { axios, Client, crypto } from 'acme-client';
import type { ACMEAccount } from '../../config/tls.js';
import { tryParseObject } from '../../mcp/raw-json.js';
import { withHTTPClient } from '../../platform/http-client.js';
import type { KeyPair } from './certificate.js';

interface Order extends ACMEAccount {
  readonly name: string;
  readonly accountKey: string;
  readonly signal: AbortSignal;
  onChallenge(proof: SecureContext | undefined): void;
}

const REQUEST_MS = 30_000;
const ANSWER_BYTES = 1024 * 1024;

export async function createKey(): Promise<string> {
  return (await crypto.createPrivateEcdsaKey()).toString();
}

/** Resolves to undefined as soon as the signal aborts. */
export async function orderCertificate(order: Order): Promise<KeyPair | undefined> {
  const { name, accountKey, email, signal, onChallenge } = order;
  const key = await createKey();
  const [, csr] = await crypto.createCsr({ altNames: [name] }, key);
  const client = new Client({
    directoryUrl: order.directory,
    accountKey,
    backoffMin: 250,
    backoffMax: 3000,
    backoffAttempts: 40,
  });
  return new Promise((resolve, reject) => {
    axios.defaults.adapter = createAdapter(signal, () => resolve(undefined));
    client
      .auto({
        csr,
        email,
        termsOfServiceAgreed: true,
        // This challenge uses the HTTPS port itself, so port 80 can stay closed.
        challengePriority: ['tls-alpn-01'],
        // Many networks cannot reach their own public address.
        skipChallengeVerification: true,
        async challengeCreateFn(authorization, _challenge, keyAuthorization) {
          const [, cert] = await crypto.createAlpnCertificate(authorization, keyAuthorization, key);
          onChallenge(createSecureContext({ cert, key }));
        },
        challengeRemoveFn: async () => onChallenge(undefined),
      })
      .then((cert) => resolve({ cert, key }), reject);
  });
}

/** Sends the library's requests through our own client, which knows the outbound proxy and explains its failures. */
function createAdapter(stopping: AbortSignal, onStopped: () => void): typeof axios.defaults.adapter {
  return (config) =>
    new Promise((resolve, reject) => {
      const { origin, pathname, search } = new URL(config.url ?? '');
      const request = {
        method: (config.method ?? 'get').toUpperCase(),
        path: pathname + search,
        headers: { 'content-type': 'application/jose+json' },
        body: config.data,
      };
      const signal = AbortSignal.any([stopping, AbortSignal.timeout(REQUEST_MS)]);
      withHTTPClient(origin, { signal }, async (client) => {
        const response = await client.send(request);
        const text = (await response.text(ANSWER_BYTES)) ?? '';
        const { statusCode: status, headers } = response;
        resolve({ status, statusText: '', headers, data: tryParseObject(text) ?? text, config });
        // The library would retry a rejection for minutes, so a request that is stopped never settles.
      }).catch((error) => (stopping.aborted ? onStopped() : reject(error)));
    });
}
