// This module reads the entry of a remote MCP server.
import { unescape as percentDecode } from 'node:querystring';
import type { HTTPServerConfig } from '../config.js';
import { ConfigFault, type Warn } from '../faults.js';
import { OAUTH_KEYS, readOAuth } from '../read-oauth.js';
import { oneOf, text, validate } from '../schema/values.js';
import { findSecrets } from '../secrets.js';
import type { KeyPath, Table } from '../table.js';
import { expandVariables, type Variables } from '../variables.js';
import { HEADER_KEYS, readHeaders } from './headers.js';

/** Gemini prefers `httpUrl` where an entry also has `url`. */
export const URL_KEYS: readonly string[] = ['httpUrl', 'url', 'serverUrl'];

export const HTTP_KEYS: readonly string[] = [...URL_KEYS, ...HEADER_KEYS, ...OAUTH_KEYS];

// Some hosts give each customer a URL whose path is the credential.
const SECRET_SEGMENT = /^(?=.*(?:\d|[A-Z].*[A-Z]))[\w%=+~.-]{20,}$/;

type Endpoint = Pick<HTTPServerConfig, 'kind' | 'url' | 'headers' | 'oauth' | 'account' | 'secrets'>;

export function readHTTPServer(entry: Table, path: KeyPath, variables: Variables, warn: Warn): Endpoint {
  const substituted: [string, string][] = [];
  const recording: Variables = { ...variables, onSubstitute: (...pair) => substituted.push(pair) };
  const url = readURL(entry, path, recording);
  const headers = readHeaders(entry, path, recording, warn);

  const password = percentDecode(url.password);
  if (url.username || password) {
    if (headers.has('authorization'))
      throw new ConfigFault(path, 'has both a user in its URL and an Authorization header; remove one');
    const pair = `${percentDecode(url.username)}:${password}`;
    headers.set('authorization', `Basic ${Buffer.from(pair).toString('base64')}`);
    url.username = '';
    url.password = '';
  }

  const oauth =
    readOAuth(entry, path, recording, warn) ??
    (!headers.has('authorization') && { clientId: undefined, clientSecret: undefined, scopes: undefined });

  const credentials = [
    password,
    oauth ? (oauth.clientSecret ?? '') : '',
    ...url.pathname.split('/').filter((segment) => SECRET_SEGMENT.test(segment)),
  ].map((value) => ['secret', value] as const);
  // In a URL, a variable's value may have been percent-encoded.
  const encoded = substituted.map(([name, value]) => [name, encodeURI(value)] as const);
  return {
    kind: 'http',
    url: url.href,
    headers: Object.fromEntries(headers),
    oauth,
    account: readAccount(entry, path, oauth !== false && !headers.has('authorization')),
    secrets: findSecrets(
      [...headers, ...substituted, ...encoded, ...url.searchParams, ...credentials],
      [url.href],
    ),
  };
}

function readAccount(entry: Table, path: KeyPath, isOAuthAlone: boolean): Endpoint['account'] {
  const at = [...path, 'account'];
  const account = validate(oneOf('shared', 'user'), entry.get('account') ?? 'shared', at);
  if (account === 'shared') return account;
  if (!isOAuthAlone) {
    throw new ConfigFault(
      at,
      'each user links their account by OAuth; remove "oauth": false and any Authorization header, or remove this key',
    );
  }
  if (entry.get('isolation') === 'shared')
    throw new ConfigFault(
      [...path, 'isolation'],
      'users with their own accounts share no connection; remove it',
    );
  return account;
}

function readURL(entry: Table, path: KeyPath, variables: Variables): URL {
  const key = URL_KEYS.find((candidate) => entry.get(candidate));
  if (key === undefined)
    throw new ConfigFault(path, 'has no "url"; add one, such as "url": "https://example.com/mcp"');
  const at = [...path, key];
  // RFC 3987 has accents composed before they are percent-encoded.
  const written = expandVariables(validate(text, entry.get(key), at).normalize(), at, variables).trim();
  if (/^wss?:/i.test(written))
    throw new ConfigFault(at, 'this release does not support WebSocket servers; give an https:// URL');
  if (!/^https?:\/\/[^/]/i.test(written) || !URL.canParse(written))
    throw new ConfigFault(at, 'must be a URL that starts with https:// or http://');
  const url = new URL(written);
  url.hash = '';
  return url;
}
