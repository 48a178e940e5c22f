// The providers that a test event can imitate, and how each of them signs a request.
import { createHmac } from 'node:crypto';
import { match } from 'ts-pattern';
import { createID } from '../../../platform/secrets.js';
import type { HeaderList } from '../inbox/model.js';

export const PROVIDERS = ['stripe', 'github', 'openai', 'elevenlabs', 'vapi', 'generic'] as const;

export type Provider = (typeof PROVIDERS)[number];

interface Signable {
  readonly body: Uint8Array;
  /** Unix seconds. */
  readonly timestamp: number;
  /** The `webhook-id` of Standard Webhooks. */
  readonly messageID: string;
}

const STANDARD_PREFIX = 'whsec_';
const BASE64 = /^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}(?:==)?|[A-Za-z0-9+/]{3}=?)?$/;

/** The headers with which a provider proves that it sent a body. */
export function sign(provider: Provider, secret: string, signable: Signable): Record<string, string> {
  const { body, timestamp: t, messageID } = signable;
  const mac = (key: string | Buffer, prefix: string, encoding: 'hex' | 'base64' = 'hex'): string =>
    createHmac('sha256', key).update(prefix).update(body).digest(encoding);

  return match<Provider, Record<string, string>>(provider)
    .with('stripe', () => ({ 'stripe-signature': `t=${t},v1=${mac(secret, `${t}.`)}` }))
    .with('github', () => ({ 'x-hub-signature-256': `sha256=${mac(secret, '')}` }))
    .with('openai', () => ({
      'webhook-id': messageID,
      'webhook-timestamp': String(t),
      'webhook-signature': `v1,${mac(Buffer.from(dropPrefix(secret), 'base64'), `${messageID}.${t}.`, 'base64')}`,
    }))
    .with('elevenlabs', () => ({ 'elevenlabs-signature': `t=${t},v0=${mac(secret, `${t}.`)}` }))
    .with('vapi', () => ({ 'x-vapi-secret': secret }))
    .with('generic', () => ({}))
    .exhaustive();
}

/** What is wrong with a secret, as the end of a sentence that starts with its name. */
export function findSecretFault(provider: Provider, secret: string): string | undefined {
  if (secret === '') return 'is empty. Give the secret that the handler verifies with, or leave it out.';
  if (secret !== secret.trim() || /\p{Cc}/u.test(secret))
    return 'has a space at one end, a line break or a control character. Copy it again without that.';
  if (provider === 'openai' && (dropPrefix(secret) === '' || !BASE64.test(dropPrefix(secret))))
    return `is not a Standard Webhooks secret, which is "${STANDARD_PREFIX}" followed by base64. Copy the whole of it again.`;
  if (provider === 'stripe' && /^[spr]k_(?:live|test)_/.test(secret))
    return 'is a Stripe API key. Use the endpoint\'s signing secret, which starts with "whsec_".';
  if (provider === 'vapi' && /[^ -~]/.test(secret))
    return 'must be ASCII for Vapi, which sends the secret itself in a header.';
  return undefined;
}

function dropPrefix(secret: string): string {
  return secret.startsWith(STANDARD_PREFIX) ? secret.slice(STANDARD_PREFIX.length) : secret;
}

const SIGNATURES: readonly (readonly [Provider, string])[] = [
  ['stripe', 'stripe-signature'],
  ['github', 'x-hub-signature-256'],
  ['openai', 'webhook-signature'],
  ['elevenlabs', 'elevenlabs-signature'],
  ['vapi', 'x-vapi-secret'],
];

/** Maps each lower-case name to its value, with repeats joined as HTTP allows. */
export function joinHeaders(headers: HeaderList): Map<string, string> {
  const joined = new Map<string, string>();
  for (const [name, value] of headers) {
    const earlier = joined.get(name.toLowerCase());
    joined.set(name.toLowerCase(), earlier === undefined ? value : `${earlier}, ${value}`);
  }
  return joined;
}

/** Finds the provider whose signature a request carries. */
export function findProvider(headers: HeaderList): Provider | undefined {
  const joined = joinHeaders(headers);
  return SIGNATURES.find(([, name]) => joined.has(name))?.[0];
}

/** An id in the style of the providers' own, such as `evt_…`. Handlers skip an id that they have seen. */
export function createSampleID(prefix: string): string {
  return `${prefix}_${createID(12)}`;
}
