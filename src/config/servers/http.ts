// This module reads the entry of a remote MCP server.
import { unescape as percentDecode } from 'node:querystring';
import type { HTTPServerConfig, MCPServerConfig, UpstreamOAuthConfig } from '../config.js';
import { ConfigFault, type Warn } from '../faults.js';
import { HTTP } from '../schema/server-types.js';
import { parseHTTPURL } from '../schema/values.js';
import { findInURL, findServerSecrets, type ServerSecrets } from '../secrets.js';
import type { KeyPath } from '../table.js';
import { expandVariables, recordSubstitutions, type Variables } from '../variables.js';
import { readHeaders } from './headers.js';
import { readOAuth } from './oauth.js';
import { readKeys, type TranslatedEntry } from './translation.js';

export function readHTTPServer(
  entry: TranslatedEntry,
  variables: Variables,
  warn: Warn,
): Omit<HTTPServerConfig, Exclude<keyof MCPServerConfig, keyof ServerSecrets>> {
  const given = readKeys(HTTP, entry);
  const { recording, substituted, referenced } = recordSubstitutions(variables);
  if (!given.url)
    throw new ConfigFault(entry.path, 'has no "url"; add one, such as "url": "https://example.com/mcp"');
  const url = readURL(given.url, entry.pathOf('url'), recording);
  const headers = readHeaders(given.headers, entry, recording, warn);

  const password = percentDecode(url.password);
  if (url.username || password) {
    if (headers.has('authorization'))
      throw new ConfigFault(entry.path, 'has both a user in its URL and an Authorization header; remove one');
    const pair = `${percentDecode(url.username)}:${password}`;
    headers.set('authorization', `Basic ${Buffer.from(pair).toString('base64')}`);
    url.username = '';
    url.password = '';
  }

  const hasAuthorization = headers.has('authorization');
  const oauth = readOAuth(given.oauth ?? { enabled: !hasAuthorization }, entry.pathOf('oauth'), recording);
  if (given.account === 'user') checkUserAccounts(entry, oauth, hasAuthorization);

  const credentials = [
    ...referenced,
    { name: 'password', value: password },
    { name: 'clientSecret', value: oauth ? (oauth.clientSecret ?? '') : '' },
    ...findInURL(url.href),
  ];
  // In a URL, a variable's value may have been percent-encoded.
  const encoded = [...substituted, ...referenced.map(({ value }) => ['secret', value] as const)].map(
    ([name, value]) => [name, encodeURI(value)] as const,
  );
  return {
    transport: entry.type === 'sse' ? 'sse' : 'auto',
    kind: 'http',
    ...given,
    url: url.href,
    headers: Object.fromEntries(headers),
    oauth,
    ...findServerSecrets([...substituted, ...encoded, ...headers, ...url.searchParams], [], credentials),
  };
}

function readURL(template: string, path: KeyPath, variables: Variables): URL {
  // RFC 3987 has accents composed before they are percent-encoded.
  const written = expandVariables(template.normalize(), path, variables).trim();
  if (/^wss?:/i.test(written))
    throw new ConfigFault(path, 'this release does not support WebSocket servers; give an https:// URL');
  const url = parseHTTPURL(written, path);
  url.hash = '';
  return url;
}

function checkUserAccounts(
  entry: TranslatedEntry,
  oauth: UpstreamOAuthConfig | false,
  hasAuthorization: boolean,
): void {
  if (!oauth || hasAuthorization) {
    throw new ConfigFault(
      entry.pathOf('account'),
      'each user links their account by OAuth; remove "oauth": false and any Authorization header, or remove this key',
    );
  }
  if (oauth.grantType === 'client_credentials')
    throw new ConfigFault(
      entry.pathOf('account'),
      'client credentials are one account for everyone; remove "grantType" or this key',
    );
  if (entry.table.get('isolation') === 'shared')
    throw new ConfigFault(
      entry.pathOf('isolation'),
      'users with their own accounts share no connection; remove it',
    );
}
