// This module finds the secrets in a server's config, and masks them where the config is shown.
import { classifyValue } from '../platform/credential-detection.js';
import { hideSecrets } from '../platform/text.js';

type NamedValue = readonly [name: string, value: string];

/** A marker with the name takes the value's place where a server repeats it. */
export interface NamedSecret {
  readonly name: string;
  readonly value: string;
  /** The config gives it as `${secret:NAME}` or `${file:PATH}`. */
  readonly isReferenced?: true;
}

export interface ServerSecrets {
  /** These are all that may be secret. They are masked in the log, in the audit trail and in `check`. */
  readonly secrets: readonly string[];
  /** These are plainly secret, and are masked in what clients get too. */
  readonly ownSecrets: readonly NamedSecret[];
}

/** Masking every "1" would make a server's messages unreadable. */
export const MIN_MASKED_LENGTH = 4;
/** A shorter secret, such as the password "postgres", may be an ordinary word of a result. */
export const MIN_LENGTH_IN_RESULTS = 16;

const SECRET_NAME =
  /token|secret|passw|passphrase|credential|bearer|cookie|(key|auth|authorization|pass|pwd|\bpat|_pat)$/i;
const WELL_KNOWN_TOKEN =
  /\b(?:sk[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|gth_|AKIA|AIza|eyJ)[\w.-]{12,}/g;
const URL_PASSWORD = /:\/\/[^\s/:@]*:([^\s/]+)@/g;
const HEADER_CREDENTIAL = /\b(?:Bearer|Basic) +([^\s"']+)/gi;
const SCHEME = /^[\w-]+ +(?=\S{8,}$)/;
// Some hosts give each customer a URL whose path is the credential.
const SECRET_SEGMENT = /^(?=.*(?:\d|[A-Z].*[A-Z]))[\w%=+~.-]{20,}$/;
const SLUG = /^[a-z]+\d*(-([a-z]+\d*|\d+))+$/;
const COOKIE = /([^\s=;]+)=([^;]+)/g;
// `--token=x`, `API_KEY=x`, `?key=x`, `X-Api-Key: x` and `"apiKey": "x"`.
const ASSIGNMENT = /(?<![\w-])([\w-]+)(?=["']?[=:] *["']?([^\s&;"']+))/g;

/** Finds the secrets among an MCP server's variables or headers, and in its arguments or URL. */
export function findServerSecrets(
  variables: readonly NamedValue[],
  args: readonly string[],
  known: readonly NamedSecret[] = [],
): ServerSecrets {
  const inArguments = args.flatMap((_, index) => findInArgument(args, index));
  const ownSecrets = findCredentials(variables, [...known, ...inArguments]);
  const all = [...ownSecrets.map(({ value }) => value), ...findSuspects(variables, args)];
  return { secrets: longestFirst(all), ownSecrets };
}

/** Finds all that is not plainly a setting. Masking too much costs little in logs and the audit trail. */
function findSuspects(variables: readonly NamedValue[], args: readonly string[]): string[] {
  const suspects = variables.filter(
    ([name, value]) =>
      (value.length >= 8 || SECRET_NAME.test(name)) && classifyValue(name, value) !== 'setting',
  );
  return [
    ...suspects.map(([, value]) => value),
    ...args.filter((arg, index) => !arg.startsWith('--') && isSecretFlag(args[index - 1] ?? '')),
    ...[...variables.map(([, value]) => value), ...args].flatMap(findEmbedded),
  ].filter((value) => !isTrivial(value));
}

/**
 * Adds to the `known` secrets only what is plainly a credential, because masking anything else in an answer would
 * corrupt data. A value keeps the first name that it is found under.
 */
export function findCredentials(
  variables: readonly NamedValue[],
  known: readonly NamedSecret[] = [],
): NamedSecret[] {
  const cookies = variables
    .filter(([name]) => name === 'cookie')
    .flatMap(([, value]) => [...value.matchAll(COOKIE)])
    .map(([, name = '', value = '']): NamedValue => [name, value]);
  const found = [...variables, ...cookies].flatMap(([name, value]) => findInValue(name, value));
  // A key may be echoed without the rest of the header that it was put into.
  const parts = variables
    .filter(([name, value]) => value.length >= 8 && classifyValue(name, value) === 'unknown')
    .filter(([, value]) => found.some((whole) => !isURL(whole.value) && whole.value.includes(value)))
    .map(([name, value]) => ({ name, value }));
  const inKnown = known.flatMap(({ name, value }) => findEmbeddedKeys(name, value));
  const byValue = new Map<string, NamedSecret>();
  for (const secret of [...known, ...inKnown, ...found, ...parts]) {
    const value = secret.value.trim();
    // The marker goes into JSON at any depth, so its name must need no escaping.
    const name = secret.name.replace(/[^\w.-]+/g, '_');
    if (value.length >= MIN_MASKED_LENGTH && !byValue.has(value))
      byValue.set(value, { ...secret, name, value });
  }
  return [...byValue.values()];
}

/** Finds the credentials in a variable or a header. If the value is one itself, that comes first. */
export function findInValue(name: string, text: string): NamedSecret[] {
  const embedded = findEmbeddedKeys(name, text);
  const value =
    /authorization/i.test(name) || /^(bearer|basic) /i.test(text) ? text.replace(SCHEME, '') : text;
  const isCredential = isURL(value)
    ? embedded.length > 0 || /webhook|dsn/i.test(name)
    : classifyValue(name, value) === 'credential' && !isSetting(name, value);
  return isCredential ? [{ name, value }, ...embedded] : embedded;
}

/** Only a flag, a `NAME=` or a known form marks an argument as a credential, since many are ids. */
export function findInArgument(args: readonly string[], index: number): NamedSecret[] {
  const [before = '', arg = ''] = [args[index - 1], args[index]];
  const [, key = '', assigned = ''] = /^-*([\w-]+)=(\S*)$/.exec(arg) ?? [];
  if (SECRET_NAME.test(key)) return findInValue(key, assigned);
  if (isSecretFlag(before) && !arg.startsWith('--')) return findInValue(before.replace(/^-+/, ''), arg);
  // In a shell's command line, more follows a variable's value.
  return findEmbeddedKeys(/:\/\/[^/]*@/.test(arg) ? 'PASSWORD' : 'KEY', arg).filter(
    ({ value }) => !value.includes(' '),
  );
}

/** Finds the parts of a server's URL that are credentials. */
export function findInURL(url: string): NamedSecret[] {
  const [, path = '', query = ''] = /^[^/]*\/\/[^/?#]*([^?#]*)\??([^#]*)/.exec(url) ?? [];
  return [
    ...query.split('&').flatMap((pair) => findInArgument([pair], 0)),
    ...findEmbeddedKeys('KEY', url),
    ...path
      .split('/')
      .flatMap((value) => (SECRET_SEGMENT.test(value) && !SLUG.test(value) ? [{ name: 'KEY', value }] : [])),
  ];
}

export function findEmbeddedKeys(name: string, text: string): NamedSecret[] {
  return findEmbedded(text)
    .filter((value) => !isTrivial(value) && !isURL(value))
    .map((value) => ({ name, value }));
}

/** These have a credential's name, as in `MAX_TOKENS=4096`, `--auth oauth` and `CREDENTIALS=keys/app.json`. */
function isSetting(name: string, value: string): boolean {
  if (/^\d{1,7}$/.test(value)) return !/(pass\w*|pwd|pin|secret|key|token)$/i.test(name);
  return (
    isTrivial(value) ||
    /\.(json|pem|p12|txt|ya?ml)$/.test(value) ||
    (/auth$/i.test(name) && /^[a-z]+2?$/.test(value))
  );
}

function isURL(value: string): boolean {
  return /^[a-z][\w+.:-]*:\/\/\S*$/i.test(value);
}

/** A value that contains another is then masked whole. */
export function longestFirst(secrets: readonly string[]): string[] {
  return [...new Set(secrets)].sort((a, b) => b.length - a.length);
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
  return (
    value.length < MIN_MASKED_LENGTH || /^(true|false|none|bearer|basic)$/i.test(value) || isPlainPath(value)
  );
}

// One base64 key in 64 starts with a slash.
function isPlainPath(value: string): boolean {
  const isBase64 = /^(?=.*[A-Z])(?=.*\d)[A-Za-z\d+/]{24,}={0,2}$/.test(value);
  return /^(\/|~\/|\.\.?\/|[A-Za-z]:[\\/])[^?=]*$/.test(value) && !isBase64;
}

export function maskQuery(url: string): string {
  return url.replace(/\?.*/, (query) => query.replace(/=[^&]+/g, '=***'));
}

export function showSpec({
  spec,
  secrets,
}: ServerSecrets & { readonly spec: { file: string } | { url: string } }): string {
  return hideSecrets('file' in spec ? spec.file : maskQuery(spec.url), secrets);
}
