// This module translates an entry that was written for another program into our own keys. It runs before the entry
// is read, so the readers know only our spelling.
import { ConfigFault, type Warn } from '../faults.js';
import type { Environment } from '../paths.js';
import {
  knownKeysOf,
  mapSection,
  readSection,
  readValue,
  type Section,
  type ValuesOf,
} from '../schema/keys.js';
import { OAUTH } from '../schema/oauth.js';
import {
  OTHER_HEADER_HELPERS,
  OTHER_HEADERS,
  OTHER_OAUTH,
  OTHER_SCOPES,
  OTHER_TIMEOUTS,
  OTHER_VARIABLES,
} from '../schema/other-programs.js';
import { SELECTORS, SERVER_TYPES, type ServerType } from '../schema/server.js';
import { findValue, isTable, type KeyPath, type Table } from '../table.js';
import { reportNearMisses } from '../unknown-keys.js';
import { braceLastWord } from '../variables.js';
import { type ToolRestrictions, translateRestrictions } from './tool-restrictions.js';

export interface TranslatedEntry {
  readonly type: ServerType;
  /** This holds the entry under our own keys. */
  readonly table: Table;
  /** This is the place of the entry in the file. */
  readonly path: KeyPath;
  /** Gives the place where one of our keys was written, so that a message names the key that the operator sees. */
  readonly pathOf: (key: string) => KeyPath;
  /** This holds what other programs' keys add to `hide`, `only` and `ask`. */
  readonly addedRestrictions: ToolRestrictions;
  /** Codex's keys add these to `headers`. */
  readonly addedHeaders: readonly HeaderSource[];
  /** Codex's `env_vars` passes these on from the gateway's environment. */
  readonly passedVariables: readonly string[];
}

export interface HeaderSource {
  readonly name: string;
  /** This is the value before its variables are replaced. */
  readonly template: string;
  readonly path: KeyPath;
  /** The header takes the place of an earlier one of its name. */
  readonly replaces?: true;
  /** This variable must be set and not empty. */
  readonly needs?: string;
}

/** Gemini prefers `httpUrl` where an entry also has `url`. */
export const URL_KEYS: readonly string[] = ['httpUrl', 'url', 'serverUrl'];

/** The spellings are in lower case, without `-` or `_`. "local" and "remote" are Copilot's words. */
const TYPE_SPELLINGS: ReadonlyMap<string, ServerType> = new Map([
  ...SERVER_TYPES.map((type) => [type, type] as const),
  ['local', 'stdio'],
  ['https', 'http'],
  ['streamablehttp', 'http'],
  ['remote', 'http'],
  ['swagger', 'openapi'],
]);

const OAUTH_KEYS = knownKeysOf({ ...OAUTH, ...OTHER_OAUTH });

/** Translates only the keys that the entry's type reads, so that a leftover key of another type does no harm. */
export function translateEntry(written: Table, path: KeyPath, env: Environment, warn: Warn): TranslatedEntry {
  const timeouts = translateTimeouts(written, path, warn);
  const addedRestrictions = translateRestrictions(written, path);
  const type = translateType(written, path);
  const isRemote = type === 'http' || type === 'sse';
  const urlKey = URL_KEYS.find((key) => written.get(key));
  // In Codex, `auth` is a word and not a table.
  const oauthKey = !written.has('oauth') && isTable(written.get('auth')) ? 'auth' : 'oauth';
  const writtenKeys: Partial<Record<string, string>> = { url: urlKey, oauth: oauthKey };
  const addedHeaders = isRemote || type === 'openapi' ? translateHeaders(written, path, env, warn) : [];
  const ours = {
    ...timeouts,
    ...(isRemote && { url: urlKey && written.get(urlKey) }),
    ...((isRemote || (type === 'openapi' && written.has('oauth'))) && {
      oauth: translateOAuth(written, path, oauthKey, warn),
    }),
  };
  return {
    type,
    table: new Map([...written, ...Object.entries(ours)]),
    path,
    pathOf: (key) => [...path, writtenKeys[key] ?? key],
    addedRestrictions,
    addedHeaders,
    passedVariables: type === 'stdio' ? (readSection(OTHER_VARIABLES, written, path).env_vars ?? []) : [],
  };
}

/** Reads one section's keys from a translated entry. */
export function readKeys<S extends Section>(section: S, entry: TranslatedEntry): ValuesOf<S> {
  return mapSection(section, (key, schema) => readValue(schema, entry.table.get(key), entry.pathOf(key)));
}

/** Returns the entry's `type`, or else the one that its keys imply. */
function translateType(written: Table, path: KeyPath): ServerType {
  const spelling = readSection(SELECTORS, written, path)
    .type?.toLowerCase()
    .replace(/[\s_-]/g, '');
  if (spelling === undefined) {
    const urlKey = URL_KEYS.find((key) => written.get(key));
    if (urlKey && written.get('command'))
      throw new ConfigFault(path, `has both "command" and "${urlKey}"; remove one, or choose with "type"`);
    if (urlKey) return 'http';
    return written.get('spec') && !written.get('command') ? 'openapi' : 'stdio';
  }

  const type = TYPE_SPELLINGS.get(spelling);
  if (type) return type;
  throw new ConfigFault(
    [...path, 'type'],
    spelling === 'ws' || spelling === 'websocket'
      ? `this release does not support ${spelling} servers; set "disabled": true`
      : 'must be "stdio", "http", "sse", "atc", "openapi" or "tunnel"',
  );
}

/** Our own keys win over those of other programs. */
function translateTimeouts(written: Table, path: KeyPath, warn: Warn) {
  const other = readSection(OTHER_TIMEOUTS, written, path);
  return {
    timeoutMs:
      written.get('timeoutMs') ??
      other.tool_timeout_sec ??
      (other.timeout && guessMilliseconds(other.timeout, [...path, 'timeout'], warn)),
    startupTimeoutMs:
      written.get('startupTimeoutMs') ?? other.startup_timeout_sec ?? other.startup_timeout_ms,
  };
}

// `timeout` is in milliseconds for Gemini, and in seconds, up to an hour, for Cline and Roo.
function guessMilliseconds(timeout: number, path: KeyPath, warn: Warn): number {
  if (timeout < 1000) return timeout * 1000;
  if (timeout <= 3600)
    warn(path, 'read as milliseconds, though it could be seconds; write "timeoutMs" instead');
  return timeout;
}

function translateHeaders(written: Table, path: KeyPath, env: Environment, warn: Warn): HeaderSource[] {
  const other = readSection(OTHER_HEADERS, written, path);
  const headers: HeaderSource[] = [];
  for (const [name, value] of other.http_headers ?? [])
    headers.push({ name, template: braceLastWord(value), path: [...path, 'http_headers', name] });
  // In Codex, a variable that is set replaces the fixed header, and one that is not is passed over.
  for (const [name, variable] of other.env_http_headers ?? []) {
    const at = [...path, 'env_http_headers', name];
    if (env[variable]) headers.push({ name, template: `\${${variable}}`, path: at, replaces: true });
  }
  const token = other.bearer_token_env_var;
  if (token) {
    const at = [...path, 'bearer_token_env_var'];
    headers.push({ name: 'authorization', template: `Bearer \${${token}}`, path: at, needs: token });
  }
  for (const key of Object.keys(OTHER_HEADER_HELPERS)) {
    if (written.get(key)) warn([...path, key], 'this command is not run; put what it prints under "headers"');
  }
  return headers;
}

/** Returns the value of our `oauth`, given that key or Cursor's `auth`, and Codex's `scopes`. */
function translateOAuth(written: Table, path: KeyPath, key: string, warn: Warn): unknown {
  const provider = written.get('authProviderType');
  if (provider && provider !== 'dynamic_discovery')
    warn([...path, 'authProviderType'], 'only Gemini CLI can sign in this way; use "oauth" or "headers"');

  const { scopes } = readSection(OTHER_SCOPES, written, path);
  const value = findValue(written, [key]);
  const oauth = value === true || (value === undefined && scopes !== undefined) ? new Map() : value;
  if (!isTable(oauth)) return oauth;
  const other = readSection(OTHER_OAUTH, oauth, [...path, key]);
  if (oauth.get('enabled') !== false) reportNearMisses(oauth, OAUTH_KEYS, [...path, key], warn);
  return new Map(oauth)
    .set('clientId', oauth.get('clientId') ?? other.client_id ?? other.CLIENT_ID)
    .set('clientSecret', oauth.get('clientSecret') ?? other.client_secret ?? other.CLIENT_SECRET)
    .set('grantType', oauth.get('grantType') ?? other.grant_type)
    .set('scopes', oauth.get('scopes') ?? other.scope ?? scopes);
}
