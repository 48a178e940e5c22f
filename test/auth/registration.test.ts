import { expect, test } from 'vitest';
import { postForm, send } from '../harness/http.js';
import { statusOf } from '../harness/mcp.js';
import {
  buildAuthorization,
  CALLBACK,
  obtainCode,
  outcomeOf,
  postRegistration,
  postToken,
  refresh,
  register,
  signIn,
} from '../harness/oauth.js';
import { HOUR, setupAuth } from './setup-auth.js';

test('a client can sign in by the authentication method that its registration names', async () => {
  const gateway = await setupAuth();
  for (const [asked, inForce] of [
    ['none', 'none'],
    ['client_secret_post', 'client_secret_post'],
    ['client_secret_basic', 'client_secret_basic'],
    [undefined, 'client_secret_basic'],
  ]) {
    const session = await signIn(gateway, { metadata: { token_endpoint_auth_method: asked } });
    expect(session.client.token_endpoint_auth_method).toBe(inForce);
    expect('client_secret' in session.client).toBe(inForce !== 'none');
    expect(await statusOf(gateway, (await refresh(gateway, session)).json.access_token)).toBe(200);
  }
});

test('only the right client secret spends a code, in the header or the form', async () => {
  const gateway = await setupAuth();
  for (const [registered, used] of [
    ['client_secret_post', 'client_secret_basic'],
    ['client_secret_basic', 'client_secret_post'],
  ]) {
    const client = await register(gateway, { token_endpoint_auth_method: registered });
    const form = await obtainCode(gateway, client);
    for (const client_secret of ['wrong', '']) {
      const response = await postToken(gateway, { ...client, client_secret }, form);
      expect(outcomeOf(response)).toBe('401 invalid_client');
    }
    const mixedUp = { ...client, token_endpoint_auth_method: used };
    expect(outcomeOf(await postToken(gateway, mixedUp, form))).toBe('200');
  }
});

test('https, loopback and custom-scheme redirects of one client all complete a flow', async () => {
  const gateway = await setupAuth();
  const redirect_uris = [
    'cursor://anysphere.cursor-mcp/oauth/callback',
    'https://www.cursor.com/agents/mcp/oauth/callback',
    'http://localhost:8787/callback',
    'com.example.app:/callback',
    'myapp://callback',
    'https://app.example/callback?tenant=7',
  ];
  for (const application_type of [undefined, 'web']) {
    const client = await register(gateway, { redirect_uris, application_type });
    for (const redirect_uri of redirect_uris) {
      const { access_token } = await signIn(gateway, { client, params: { redirect_uri } });
      expect(await statusOf(gateway, access_token), redirect_uri).toBe(200);
    }
  }
});

test('a redirect URI that could run code, leak the code or be misread is refused with the reason', async () => {
  const gateway = await setupAuth();
  for (const [uri, reason] of [
    ['javascript:alert(1)', 'scheme'],
    ['JavaScript://app.example/%0aalert(1)', 'scheme'],
    ['data:text/html,hello', 'scheme'],
    ['file:///tmp/callback', 'scheme'],
    ['https://app.example/callback#part', 'fragment'],
    ['https://app.example/callback#', 'fragment'],
    ['http://app.example/callback', 'plain http'],
    ['http://localhost.app.example/callback', 'plain http'],
    ['https://claude.ai@app.example/', 'user name'],
    ['https://app.example\\@claude.ai/', 'not an absolute URI'],
    ['https://app.example/\r\nx: y', 'not an absolute URI'],
    ['/callback', 'not an absolute URI'],
    ['localhost:3000/callback', 'no scheme'],
    ['app.example:8443', 'no scheme'],
    [`https://app.example/${'x'.repeat(2000)}`, 'longer than'],
    [7, 'string'],
  ]) {
    const response = await postRegistration(gateway, { redirect_uris: [CALLBACK, uri] });
    expect(outcomeOf(response), String(uri)).toBe('400 invalid_redirect_uri');
    expect(response.json.error_description).toContain(reason);
  }
});

test('a registration gains nothing from unsupported grants or unknown fields', async () => {
  const gateway = await setupAuth();
  const client = await register(gateway, {
    grant_types: [
      'urn:ietf:params:oauth:grant-type:device_code',
      'authorization_code',
      'urn:ietf:params:oauth:grant-type:jwt-bearer',
      'client_credentials',
      'refresh_token',
    ],
    client_id: 'chosen',
    skip_consent: true,
    require_pkce: false,
    software_id: { odd: [] },
  });
  expect(client).toStrictEqual({
    client_id: expect.stringMatching(/^[0-9a-f]{32}$/),
    client_id_issued_at: expect.any(Number),
    client_name: 'Test client',
    redirect_uris: [CALLBACK],
    token_endpoint_auth_method: 'none',
    grant_types: ['authorization_code', 'refresh_token'],
    response_types: ['code'],
    scope: 'mcp offline_access',
  });
  expect((await send(gateway, buildAuthorization(client).url)).headers.location).toContain('/login?');
  expect((await send(gateway, buildAuthorization(client, { code_challenge: '' }).url)).status).toBe(400);
  const machine = await postToken(gateway, client, { grant_type: 'client_credentials' });
  expect(outcomeOf(machine)).toBe('400 unsupported_grant_type');
});

test('the scope of a registration never limits what the client asks for later', async () => {
  const gateway = await setupAuth();
  for (const scope of [undefined, '', 'openid made:up', 'mcp']) {
    const tokens = await signIn(gateway, { metadata: { scope }, params: { scope: 'mcp offline_access' } });
    expect(tokens.scope).toBe('mcp offline_access');
  }
});

test('a malformed registration gets 400 with the cause', async () => {
  const gateway = await setupAuth();
  for (const body of ['', '{"redirect_uris":', 'null', '[]', 'redirect_uris=x']) {
    const response = await send(gateway, '/oauth2/register', { method: 'POST', body });
    expect(outcomeOf(response), body).toBe('400 invalid_client_metadata');
    expect(response.json.error_description).toContain('JSON object');
  }
  for (const [field, value, error] of [
    ['token_endpoint_auth_method', 'tls_client_auth', 'invalid_client_metadata'],
    ['grant_types', ['client_credentials'], 'invalid_client_metadata'],
    ['grant_types', 'authorization_code', 'invalid_client_metadata'],
    ['redirect_uris', undefined, 'invalid_redirect_uri'],
    ['redirect_uris', [], 'invalid_redirect_uri'],
    ['redirect_uris', CALLBACK, 'invalid_redirect_uri'],
    ['redirect_uris', Array(17).fill(CALLBACK), 'invalid_redirect_uri'],
  ] as const) {
    const response = await postRegistration(gateway, { [field]: value });
    expect(outcomeOf(response)).toBe(`400 ${error}`);
    expect(response.json.error_description).toContain(field);
  }
});

test('a registration that nobody approves lasts a day, even in a burst', async () => {
  const gateway = await setupAuth({ limits: { registrationsPerMinute: undefined } });
  const clients = await Promise.all(Array.from({ length: 20 }, () => register(gateway)));
  const probe = async (client) => outcomeOf(await refresh(gateway, { client, refresh_token: 'none' }));
  const approved = await signIn(gateway, { client: clients.pop() });

  gateway.clock.advance(23 * HOUR);
  for (const client of clients) expect(await probe(client)).toBe('400 invalid_grant');
  gateway.clock.advance(2 * HOUR);
  for (const client of [...clients, { client_id: 'never-registered' }]) {
    await expect.poll(() => probe(client)).toBe('401 invalid_client');
  }
  expect(outcomeOf(await refresh(gateway, approved))).toBe('200');
  const anonymous = await postForm(gateway, '/oauth2/token', { grant_type: 'refresh_token' });
  expect(outcomeOf(anonymous)).toBe('401 invalid_client');
});
