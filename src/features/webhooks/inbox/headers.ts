// Finds the credentials among an event's headers, so that they are masked when shown and sealed apart.
import { classifyValue } from '../../../platform/credential-detection.js';
import type { Sealer } from '../../../store/keyring.js';
import type { HeaderList } from './model.js';

export const MASK = '***';

/** What HTTP allows in a header's name, and in its value. */
export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
export const HEADER_VALUE = /^[\t -~\x80-\xff]*$/;

const CREDENTIAL =
  /auth(?!or(?!iz|is))|cookie|secret|token|passw|passphrase|credential|jwt|assertion|api_?key|(?<!idempotency)[-_]key$/i;
/** The gateway and proxies repeat the request's URL in headers of their own. */
const HOOK_URL = /hooks(?:\/|%2f)[0-9a-f]{32}/i;
/** Some servers read `_` as `-`. */
const ORIGINAL_URL = /^x[-_]gatehouse[-_]url$/i;
const OWN_COOKIE = /^\s*(?:__Host-)?gatehouse-/i;

interface PackedHeaders {
  /** JSON, with the credentials masked. */
  readonly headers: string;
  readonly sealedCredentials: string | null;
}

/** A signature is not a credential: it fits only one body, and whoever debugs a handler needs to see it. */
export function isCredentialHeader(name: string): boolean {
  return CREDENTIAL.test(name);
}

/** Pairs up Node's `rawHeaders`. */
export function toHeaderList(raw: readonly string[]): HeaderList {
  return Array.from({ length: raw.length / 2 }, (_, pair) => [raw[2 * pair] ?? '', raw[2 * pair + 1] ?? '']);
}

export function findHeader(headers: HeaderList, lowerCaseName: string): string | undefined {
  return headers.find(([name]) => name.toLowerCase() === lowerCaseName)?.[1];
}

/** Tells the handler the URL that the sender called, which some senders sign. A sender cannot name another. */
export function withOriginalURL(headers: HeaderList, url: string): HeaderList {
  return [...headers.filter(([name]) => !ORIGINAL_URL.test(name)), ['X-Gatehouse-Url', url]];
}

/** A browser that is signed in to the dashboard sends its cookies to every path of our origin. */
export function dropOwnCookies(headers: HeaderList): HeaderList {
  return headers.flatMap((header): HeaderList => {
    const [name, value] = header;
    if (name.toLowerCase() !== 'cookie') return [header];
    const kept = value.split(';').filter((cookie) => !OWN_COOKIE.test(cookie));
    return kept.length > 0 ? [[name, kept.join(';').trim()]] : [];
  });
}

export function maskHeaders(headers: HeaderList): HeaderList {
  return headers.map(([name, value]) => [
    name,
    (isCredentialHeader(name) && classifyValue(name, value) !== 'setting') || HOOK_URL.test(value)
      ? MASK
      : value,
  ]);
}

export function packHeaders(sealer: Sealer, headers: HeaderList): PackedHeaders {
  const masked = maskHeaders(headers);
  const secrets = headers.flatMap(([, value], place) =>
    value === masked[place]?.[1] ? [] : [[place, value]],
  );
  return {
    headers: JSON.stringify(masked),
    sealedCredentials: secrets.length > 0 ? sealer.seal(JSON.stringify(secrets)) : null,
  };
}

/** Without a sealer, or after `serve --new-secret`, the credentials stay masked. */
export function unpackHeaders(
  sealer: Sealer | undefined,
  { headers, sealedCredentials }: PackedHeaders,
): HeaderList {
  const masked: HeaderList = JSON.parse(headers);
  const opened = sealedCredentials === null ? undefined : sealer?.open(sealedCredentials);
  if (opened === undefined) return masked;
  const secrets = new Map<number, string>(JSON.parse(opened));
  return masked.map(([name, value], place) => [name, secrets.get(place) ?? value]);
}
