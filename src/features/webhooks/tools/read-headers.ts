import type { HeaderList } from '../model.js';
import type { Provider } from './sign.js';

const SIGNATURES: readonly (readonly [Provider, string])[] = [
  ['stripe', 'stripe-signature'],
  ['github', 'x-hub-signature-256'],
  ['openai', 'webhook-signature'],
  ['elevenlabs', 'elevenlabs-signature'],
  ['vapi', 'x-vapi-secret'],
];

/** By lower-case name, with repeats joined as HTTP allows. */
export function joinHeaders(headers: HeaderList): Map<string, string> {
  const joined = new Map<string, string>();
  for (const [name, value] of headers) {
    const earlier = joined.get(name.toLowerCase());
    joined.set(name.toLowerCase(), earlier === undefined ? value : `${earlier}, ${value}`);
  }
  return joined;
}

/** Whose signature a request carries. */
export function findProvider(headers: HeaderList): Provider | undefined {
  const joined = joinHeaders(headers);
  return SIGNATURES.find(([, name]) => joined.has(name))?.[0];
}
