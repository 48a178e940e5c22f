import { expect, test } from 'vitest';
import { loadEntry } from './setup-folder.js';

const url = 'https://example.com/mcp';

test('a remote server needs only a URL', () => {
  expect(loadEntry({ url: ` ${url}#top` }).server).toStrictEqual({
    kind: 'http',
    name: 'notes',
    account: 'shared',
    prefix: 'notes',
    url,
    transport: 'auto',
    headers: {},
    oauth: expect.objectContaining({ clientId: undefined, clientSecret: undefined, scopes: undefined }),
    timeoutMs: 300_000,
    startupTimeoutMs: 120_000,
    isolation: 'shared',
    idleStopMs: undefined,
    hide: [],
    only: undefined,
    ask: [],
    policy: [],
    pin: 'keep',
    entryDigest: expect.any(String),
    identity: false,
    roles: new Map(),
    itemRoles: new Map(),
    overrides: new Map(),
    secrets: [],
    ownSecrets: [],
  });
});

test.each([
  [{ serverUrl: url }, { url }],
  [{ url: 'https://example.com/sse', httpUrl: url }, { url }],
  [{ url, type: 'streamableHttp' }, { transport: 'auto' }],
  [{ url, type: 'remote', command: 'x' }, { kind: 'http' }],
  [{ url, type: 'SSE' }, { transport: 'sse' }],
  [
    { url, isolation: 'grant', idleStopMs: 5 },
    { isolation: 'grant', idleStopMs: 5 },
  ],
  [{ url, oauth: false }, { oauth: false }],
  [{ url, oauth: { enabled: false, clientId: 'a' } }, { oauth: false }],
  [{ url, headers: { Authorization: 'x' }, oauth: {} }, { oauth: { clientId: undefined } }],
  [
    { url: 'https://me:p%40ss%@example.com/mcp' },
    { url, oauth: false, headers: { authorization: `Basic ${btoa('me:p@ss%')}` } },
  ],
])('it reads %j', (entry, expected) => {
  expect(loadEntry(entry).server).toMatchObject(expected);
});

test.each([
  [{ url: 'example.com/mcp' }, '.url: must be a URL that starts with https://'],
  [{ url: 'localhost:3000' }, '.url: must be a URL that starts with https://'],
  [{ url: 'wss://example.com' }, '.url: this release does not support WebSocket servers'],
  [{ url, headers: { 'X Key': 'a' } }, '.headers["X Key"]: is not a header name'],
  [{ url, headers: { A: 'hunter2\r\nB: 1' } }, '.headers.A: holds a line break'],
  [{ url, headers: { Key: 'a', key: 'b' } }, '.headers.key: sets the header key a second time'],
  [{ url, bearer_token_env_var: 'UNSET' }, '.bearer_token_env_var: the variable UNSET is not set'],
  [
    { url: 'https://me:hunter2@example.com', headers: { Authorization: 'x' } },
    ': has both a user in its URL',
  ],
  [
    { url, oauth: { authorizationParams: { state: 'x' } } },
    '.oauth.authorizationParams.state: is set by the gateway',
  ],
  [{ url, oauth: { tokenUrl: 'http://sso.example/token' } }, '.oauth.tokenUrl: must start with https://'],
  [{ url, oauth: { grantType: 'client_credentials', clientId: 'a' } }, '.oauth: client credentials need'],
  [
    { url, oauth: { grantType: 'client_credentials', clientId: 'a', clientSecret: 'b' } },
    '.oauth: does not say where tokens are issued',
  ],
  [
    {
      url,
      account: 'user',
      oauth: { grantType: 'client_credentials', issuer: url, clientId: 'a', clientSecret: 'b' },
    },
    '.account: client credentials are one account',
  ],
  [
    { spec: url, oauth: { clientId: 'a', clientSecret: 'b' } },
    '.oauth: does not say where tokens are issued',
  ],
  [{ url, oauth: { clientSecret: 'hunter2' } }, '.oauth: has a client secret but no "clientId"'],
])('it refuses %j without repeating a value', (entry, message) => {
  const { server } = loadEntry(entry);

  expect(server).toMatchObject({ kind: 'broken', cause: expect.stringContaining(`notes${message}`) });
  expect(JSON.stringify(server)).not.toContain('hunter2');
});

test.each(['Content-Length', 'Transfer-Encoding', 'Host', 'Accept', 'Mcp-Session-Id'])(
  'it drops the header %s with a warning',
  (name) => {
    const { config, server } = loadEntry({ url, headers: { [name]: '1' } });

    expect(server).toHaveProperty('headers', {});
    expect(config.warnings).toStrictEqual([expect.stringContaining('the gateway sets this header itself')]);
  },
);

test('client ID metadata documents can be switched off by a variable', () => {
  expect(
    loadEntry({ url }, { GATEHOUSE_CLIENT_METADATA_DOCUMENTS: 'false' }).config.clientMetadataDocuments,
  ).toBe(false);
});
