// This module finds the secrets in a server's config, and masks them where the config is shown.
import { classifyValue } from '../platform/credential-detection.js';
import { hideSecrets } from '../platform/text.js';
import type { OpenAPIServerConfig } from './config.js';

type NamedValue = readonly [name: string, value: string];

const SECRET_NAME =
  /token|secret|passw|passphrase|credential|bearer|cookie|(key|auth|authorization|pass|pwd|\bpat|_pat)$/i;
const WELL_KNOWN_TOKEN =
  /\b(?:sk[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|gth_|AKIA|AIza|eyJ)[\w.-]{12,}/g;
const URL_PASSWORD = /:\/\/[^\s/:@]*:([^\s/]+)@/g;
const HEADER_CREDENTIAL = /\b(?:Bearer|Basic) +(\S+)/gi;
const SCHEME = /^[\w-]+ +(?=\S{8,}$)/;
const COOKIE = /([^\s=;]+)=([^;]+)/g;
// `--token=x`, `API_KEY=x`, `?key=x`, `X-Api-Key: x` and `"apiKey": "x"`.
const ASSIGNMENT = /(?<![\w-])([\w-]+)(?=["']?[=:] *["']?([^\s&;"']+))/g;

/** Finds all that is not plainly a setting. Masking too much costs little in logs and the audit trail. */
export function findSecrets(variables: readonly NamedValue[], args: readonly string[]): string[] {
  const suspects = variables.filter(
    ([name, value]) =>
      (value.length >= 8 || SECRET_NAME.test(name)) && classifyValue(name, value) !== 'setting',
  );
  return tidy([
    ...suspects.map(([, value]) => value),
    ...args.filter((arg, index) => !arg.startsWith('--') && isSecretFlag(args[index - 1] ?? '')),
    ...[...variables.map(([, value]) => value), ...args].flatMap(findEmbedded),
  ]);
}

/** Finds only what is plainly a credential, because masking anything else in an answer would corrupt data. */
export function findCredentials(variables: readonly NamedValue[], urls: readonly string[] = []): string[] {
  const cookies = variables
    .filter(([name]) => name === 'cookie')
    .flatMap(([, value]) => [...value.matchAll(COOKIE)])
    .map(([, name = '', value = '']): NamedValue => [name, value]);
  const whole = [...variables, ...cookies]
    .filter(([name, value]) => classifyValue(name, value) === 'credential')
    .flatMap(([, value]) => [value, value.replace(SCHEME, '')]);
  // A key may be echoed without the rest of the header that it was put into.
  const parts = variables
    .filter(([name, value]) => value.length >= 8 && classifyValue(name, value) === 'unknown')
    .map(([, value]) => value)
    .filter((value) => whole.some((credential) => credential.includes(value)));
  return tidy([
    ...whole,
    ...parts,
    ...[...variables.map(([, value]) => value), ...urls].flatMap(findEmbedded),
  ]);
}

/**
 * Sorts the longest first, so that a value that contains another is masked whole. Short values and paths are left out:
 * masking every "1" or "/tmp" would make a server's messages unreadable.
 */
function tidy(secrets: readonly string[]): string[] {
  return [...new Set(secrets)].filter((value) => !isTrivial(value)).sort((a, b) => b.length - a.length);
}

function isSecretFlag(arg: string): boolean {
  return /^--?[\w-]+$/.test(arg) && !arg.startsWith('--no-') && SECRET_NAME.test(arg);
}

function findEmbedded(text: string): string[] {
  const [, name = '', wholeValue = ''] = /^([\w-]+)=(.*)$/s.exec(text) ?? [];
  return [
    ...(SECRET_NAME.test(name) ? [wholeValue] : []),
    ...(text.match(WELL_KNOWN_TOKEN) ?? []),
    ...[...text.matchAll(URL_PASSWORD), ...text.matchAll(HEADER_CREDENTIAL)].map(([, value = '']) => value),
    ...[...text.matchAll(ASSIGNMENT)]
      .filter(([, key = '']) => SECRET_NAME.test(key))
      .map(([, , value = '']) => value),
  ];
}

function isTrivial(value: string): boolean {
  return value.length < 4 || /^(true|false|none|bearer|basic)$/i.test(value) || isPlainPath(value);
}

// One base64 key in 64 starts with a slash.
function isPlainPath(value: string): boolean {
  const isBase64 = /^(?=.*[A-Z])(?=.*\d)[A-Za-z\d+/]{24,}={0,2}$/.test(value);
  return /^(\/|~\/|\.\.?\/|[A-Za-z]:[\\/])[^?=]*$/.test(value) && !isBase64;
}

export function maskQuery(url: string): string {
  return url.replace(/\?.*/, (query) => query.replace(/=[^&]+/g, '=***'));
}

export function showSpec({ spec, secrets }: OpenAPIServerConfig): string {
  return hideSecrets('file' in spec ? spec.file : maskQuery(spec.url), secrets);
}
