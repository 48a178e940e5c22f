// This module reads the `sso` section, which configures single sign-on.
import { isLoopbackHost } from '../platform/loopback.js';
import { printable } from '../platform/text.js';
import { ConfigFault, UnsetVariable, type Warn } from './faults.js';
import { fields, listOf, looseText, oneOf, table, text, validate, wholeNumber } from './schema/values.js';
import { isTable, type KeyPath, type Table } from './table.js';
import { reportNearMisses } from './unknown-keys.js';
import { expandVariables, type Variables } from './variables.js';

/** The team's OpenID Connect provider, and who gets in through it. */
export interface SSOConfig {
  /** As written, because the provider must spell it the same way. */
  readonly issuer: string;
  readonly clientId: string;
  readonly clientSecret: string;
  /** What the button calls the provider. */
  readonly name: string;
  /** They include `openid`. When absent, they follow from what the provider offers. */
  readonly scopes: readonly string[] | undefined;
  readonly groupsClaim: string;
  /** At least one list has an entry. Emails and domains have passed `foldCase`. */
  readonly allow: Readonly<Record<'emails' | 'domains' | 'groups', readonly string[]>>;
  /** Of newcomers. */
  readonly level: 'admin' | 'member' | 'viewer';
  readonly adminGroups: readonly string[];
  /** How long a user goes without the provider confirming them before they are suspended. */
  readonly signInDays: number;
}

export const DEFAULT_SIGN_IN_DAYS = 7;

export const SSO_CALLBACK_PATH = '/oauth2/callback/sso';

export const SSO_KEYS: readonly string[] = [
  ...['issuer', 'clientId', 'clientSecret', 'name', 'scopes'],
  ...['groupsClaim', 'allow', 'level', 'signInDays', 'adminGroups'],
];

const ALLOW_KEYS: readonly string[] = ['emails', 'domains', 'groups'];

const schema = fields({
  issuer: text,
  clientId: looseText,
  clientSecret: looseText,
  name: text,
  scopes: listOf(text),
  groupsClaim: text,
  level: oneOf('admin', 'member', 'viewer'),
  adminGroups: listOf(looseText),
  signInDays: wholeNumber(1, 365),
  allow: fields({
    emails: listOf(text.regex(/^$|^[^\s@*,]+@[^\s@*,]+$/, 'must be one address, such as ada@example.com')),
    domains: listOf(
      text.regex(
        /^$|^[\w-]+(\.[\w-]+)*$/,
        'must be one exact domain, such as example.com, with no @ and no wildcard',
      ),
    ),
    groups: listOf(looseText.refine((name) => name !== '*', 'must name one group; there are no wildcards')),
  }),
});

interface Sources {
  readonly publicUrl: string | undefined;
  readonly variables: Variables;
}

/**
 * An unset variable only turns single sign-on off, and is returned as the fault. A shell often lacks the
 * service's secret, and `gatehouse login` is the way in when all else fails.
 */
export function readSSO(root: Table, sources: Sources, warn: Warn): { sso?: SSOConfig; fault?: string } {
  const value = root.get('sso') ?? undefined;
  try {
    return value === undefined ? {} : { sso: readSection(value, sources, warn) };
  } catch (error) {
    if (error instanceof UnsetVariable)
      return { fault: `${error.message}. Until then, single sign-on is off` };
    throw error;
  }
}

function readSection(value: unknown, { publicUrl, variables }: Sources, warn: Warn): SSOConfig {
  const entry = validate(table, value, ['sso']);
  checkKeys(entry, SSO_KEYS, ['sso']);
  const allowTable = entry.get('allow');
  if (isTable(allowTable)) checkKeys(allowTable, ALLOW_KEYS, ['sso', 'allow']);
  const given = validate(schema, expand(entry, ['sso'], variables), ['sso']);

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
    issuer,
    clientId,
    clientSecret,
    name: printable(given.name ?? '') || hostname,
    scopes: scopes && [...new Set(['openid', ...scopes])],
    groupsClaim: given.groupsClaim || 'groups',
    allow,
    level: given.level ?? 'member',
    adminGroups: withoutEmpty(given.adminGroups),
    signInDays: given.signInDays ?? DEFAULT_SIGN_IN_DAYS,
  };
}

/** ASCII alone, because `toLowerCase` turns a look-alike such as the Kelvin sign into a plain letter. */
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

function expand(value: unknown, path: KeyPath, variables: Variables): unknown {
  if (Array.isArray(value)) return value.map((item, index) => expand(item, [...path, index], variables));
  if (isTable(value))
    return new Map([...value].map(([key, item]) => [key, expand(item, [...path, key], variables)]));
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
