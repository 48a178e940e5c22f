// This module reads the `sso` section, which configures single sign-on.
import { isLoopbackHost } from '../platform/loopback.js';
import { printable } from '../platform/text.js';
import { ConfigFault, MissingValue, type Warn } from './faults.js';
import { defaultsOf, readSection, type ValuesOf } from './schema/keys.js';
import { SSO, SSO_ALLOW } from './schema/sso.js';
import { table, validate } from './schema/values.js';
import { isTable, type KeyPath, type Table } from './table.js';
import { reportNearMisses } from './unknown-keys.js';
import { expandVariables, type Variables } from './variables.js';

export interface SSOConfig extends ValuesOf<typeof SSO> {
  readonly issuer: string;
  readonly clientId: string;
  readonly clientSecret: string;
  readonly name: string;
  /** At least one list has an entry. Emails and domains have passed `foldCase`. */
  readonly allow: Readonly<Record<keyof typeof SSO_ALLOW, readonly string[]>>;
}

const DEFAULTS = defaultsOf(SSO);

export const DEFAULT_SIGN_IN_DAYS = DEFAULTS.signInDays;

export const SSO_CALLBACK_PATH = '/oauth2/callback/sso';

export const SSO_KEYS: readonly string[] = Object.keys(SSO);

interface Sources {
  readonly publicUrl: string | undefined;
  readonly variables: Variables;
}

/**
 * A missing variable or secret only turns single sign-on off, and is returned as the fault. A shell often lacks the
 * service's secret, and `gatehouse login` is the way in when all else fails.
 */
export function readSSO(root: Table, sources: Sources, warn: Warn): { sso?: SSOConfig; fault?: string } {
  const value = root.get('sso') ?? undefined;
  try {
    return value === undefined ? {} : { sso: readProvider(value, sources, warn) };
  } catch (error) {
    if (error instanceof MissingValue)
      return { fault: `${error.message}. Until then, single sign-on is off` };
    throw error;
  }
}

function readProvider(value: unknown, { publicUrl, variables }: Sources, warn: Warn): SSOConfig {
  const entry = validate(table, value, ['sso']);
  checkKeys(entry, SSO_KEYS, ['sso']);
  const allowTable = entry.get('allow');
  if (isTable(allowTable)) checkKeys(allowTable, Object.keys(SSO_ALLOW), ['sso', 'allow']);
  const { signInDays, ...given } = readSection(SSO, expandTable(entry, ['sso'], variables), ['sso']);

  const issuer = given.issuer ?? '';
  const { hostname } = checkIssuer(issuer);
  const { clientId, clientSecret } = given;
  if (!clientId || !clientSecret) {
    const problem = 'is missing; register the gateway at the provider as a web application, and copy it here';
    throw new ConfigFault(['sso', clientId ? 'clientSecret' : 'clientId'], problem);
  }
  const allow = {
    emails: withoutEmpty(given.allow?.emails).map(foldCase),
    domains: withoutEmpty(given.allow?.domains).map(foldCase),
    groups: withoutEmpty(given.allow?.groups),
  };
  if (Object.values(allow).every((list) => list.length === 0)) {
    const problem =
      'lets nobody in; list "emails", "domains" or "groups", as in { "domains": ["example.com"] }';
    throw new ConfigFault(['sso', 'allow'], problem);
  }
  if (publicUrl === undefined && !isLoopbackHost(hostname))
    warn(['sso'], 'the provider will send people back to localhost; set "publicUrl" for other machines');

  const scopes = given.scopes?.flatMap((list) => list.match(/\S+/g) ?? []);
  return {
    ...given,
    issuer,
    clientId,
    clientSecret,
    name: printable(given.name ?? '') || hostname,
    scopes: scopes && [...new Set(['openid', ...scopes])],
    groupsClaim: given.groupsClaim || DEFAULTS.groupsClaim,
    allow,
    adminGroups: withoutEmpty(given.adminGroups),
    signInDays,
  };
}

/** Folds ASCII alone, because `toLowerCase` turns a look-alike such as the Kelvin sign into a plain letter. */
export function foldCase(address: string): string {
  return address.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}

/** The section is ours alone and decides who gets in, so no key in it is ignored. */
function checkKeys(entry: Table, keys: readonly string[], path: KeyPath): void {
  reportNearMisses(entry, { restricting: keys, others: [] }, path, () => {});
  const unknown = [...entry.keys()].find((key) => !keys.includes(key));
  if (unknown !== undefined)
    throw new ConfigFault([...path, unknown], `unknown key; there are ${keys.join(', ')}`);
}

function expandTable(entry: Table, path: KeyPath, variables: Variables): Table {
  return new Map([...entry].map(([key, item]) => [key, expand(item, [...path, key], variables)]));
}

function expand(value: unknown, path: KeyPath, variables: Variables): unknown {
  if (Array.isArray(value)) return value.map((item, index) => expand(item, [...path, index], variables));
  if (isTable(value)) return expandTable(value, path, variables);
  return typeof value === 'string' ? expandVariables(value, path, variables).trim() : value;
}

function checkIssuer(issuer: string): URL {
  const refuse = (problem: string) => new ConfigFault(['sso', 'issuer'], problem);
  const url = /^https?:\/\/[^/][^\s?#]*$/.test(issuer) ? URL.parse(issuer) : null;
  if (!url || url.username || url.password)
    throw refuse("must be the provider's URL, such as https://id.example.com, with no query or password");
  if (url.protocol !== 'https:' && !isLoopbackHost(url.hostname))
    throw refuse('must start with https:// unless it is localhost, because the client secret travels to it');
  if (url.pathname.includes('/.well-known/')) throw refuse('must end before "/.well-known/"; drop that part');
  return url;
}

/** `${VAR:-}` makes an entry optional. */
function withoutEmpty(list: readonly string[] = []): string[] {
  return list.filter((item) => item !== '');
}
