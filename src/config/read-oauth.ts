import { z } from 'zod';
import type { UpstreamOAuthConfig } from './config.js';
import { ConfigFault, type Warn } from './faults.js';
import { fields, listOf, looseText, text, trueOrFalse, validate } from './schema/values.js';
import { findValue, isTable, type KeyPath, type Table } from './table.js';
import { braceBareVariable, expandVariables, type Variables } from './variables.js';

export const OAUTH_KEYS: readonly string[] = ['oauth', 'auth', 'scopes', 'authProviderType'];

const scopeList = z.union([text, listOf(text)], 'must be a list of scopes, such as ["read", "write"]');

const SHAPE = {
  enabled: trueOrFalse,
  clientId: looseText,
  client_id: looseText,
  CLIENT_ID: looseText,
  clientSecret: looseText,
  client_secret: looseText,
  CLIENT_SECRET: looseText,
  scopes: scopeList,
  scope: scopeList,
};

const ENDPOINT_KEYS = ['authorizationUrl', 'tokenUrl', 'authServerMetadataUrl'];

/** Reads `oauth`, or Cursor's `auth`, and Codex's `scopes`. Undefined if the entry says nothing of OAuth. */
export function readOAuth(
  entry: Table,
  path: KeyPath,
  variables: Variables,
  warn: Warn,
): UpstreamOAuthConfig | false | undefined {
  const provider = entry.get('authProviderType');
  if (provider && provider !== 'dynamic_discovery')
    warn([...path, 'authProviderType'], 'only Gemini CLI can sign in this way; use "oauth" or "headers"');

  // In Codex, `auth` is a word and not a table.
  const key = !entry.has('oauth') && isTable(entry.get('auth')) ? 'auth' : 'oauth';
  const at = [...path, key];
  const section = findValue(entry, [key]);
  const outerScopes = validate(fields({ scopes: scopeList }), entry, path).scopes;
  if (section === false) return false;
  if (section === undefined && outerScopes === undefined) return undefined;
  const given = validate(fields(SHAPE), section === true ? new Map() : (section ?? new Map()), at);
  if (given.enabled === false) return false;
  for (const name of ENDPOINT_KEYS) {
    if (findValue(section, [name]))
      warn([...at, name], 'endpoints are found by discovery, so it has no effect');
  }

  const expand = (value: string) => expandVariables(braceBareVariable(value), at, variables).trim();
  const clientId = expand(given.clientId ?? given.client_id ?? given.CLIENT_ID ?? '') || undefined;
  const clientSecret =
    expand(given.clientSecret ?? given.client_secret ?? given.CLIENT_SECRET ?? '') || undefined;
  if (clientSecret && !clientId) throw new ConfigFault(at, 'has a client secret but no "clientId"; add it');
  const scopes = [given.scopes ?? given.scope ?? outerScopes ?? []]
    .flat()
    .flatMap((list) => expand(list).match(/\S+/g) ?? []);
  return { clientId, clientSecret, scopes: scopes.length > 0 ? scopes : undefined };
}
