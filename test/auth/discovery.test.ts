import { expect, test } from 'vitest';
import { fixture, setupClockedGateway } from '../harness/gateway.js';
import { postForm, send } from '../harness/http.js';
import { createClient, statusOf } from '../harness/mcp.js';
import {
  approve,
  buildAuthorization,
  outcomeOf,
  postRegistration,
  postToken,
  register,
  signIn,
} from '../harness/oauth.js';
import { setupAuth } from './setup-auth.js';

const PUBLIC = 'https://gw.example';
const RESOURCE = '/.well-known/oauth-protected-resource';
const SERVER = '/.well-known/oauth-authorization-server';

test('a request without a token is challenged before anything else about it is checked', async () => {
  const gateway = await setupAuth();
  const oddHeaders = { accept: 'image/png', 'content-type': 'text/csv', 'mcp-protocol-version': '1999' };
  for (const [path, suffix] of [
    ['/mcp', '/mcp'],
    ['/mcp?x=1', '/mcp'],
    ['/mcp/', '/mcp/'],
    ['/', ''],
  ]) {
    for (const request of [
      { method: 'POST', headers: oddHeaders, body: '{not json' },
      { method: 'GET', headers: { accept: 'application/json, text/event-stream' } },
      { method: 'GET' },
      { method: 'HEAD', headers: { accept: 'application/json' } },
      { method: 'PUT' },
    ]) {
      const { status, headers } = await send(gateway, path, request);
      expect([status, headers['www-authenticate']], `${request.method} ${path}`).toEqual([
        401,
        `Bearer resource_metadata="${gateway.origin}${RESOURCE}${suffix}", scope="mcp"`,
      ]);
    }
  }
});

test('each challenge leads to a document for the URL that was dialled', async () => {
  const gateway = await setupAuth();
  const { access_token } = await signIn(gateway);
  for (const origin of [gateway.origin, `http://127.0.0.1:${gateway.port}`]) {
    for (const path of ['/mcp', '/mcp/', '']) {
      const challenge = (await send(gateway, origin + path)).headers['www-authenticate'];
      expect((await send(gateway, /resource_metadata="(.+?)"/.exec(challenge)[1])).json).toMatchObject({
        resource: origin + path,
        authorization_servers: [gateway.origin],
      });
      expect(await statusOf(gateway, access_token, origin + path)).toBe(200);
    }
  }
  expect(await statusOf(gateway, access_token, '/mcp?x=1')).toBe(200);
});

test('the metadata names the public origin, whatever Host and proxy headers say', async () => {
  const gateway = await setupAuth({
    publicUrl: `${PUBLIC}/`,
    allowedHosts: ['inner.example'],
    trustedProxies: ['127.0.0.1'],
  });
  const methods = ['none', 'client_secret_post', 'client_secret_basic'];
  for (const host of ['gw.example', 'gw.example:8443', 'inner.example', `localhost:${gateway.port}`]) {
    const headers = {
      host,
      'x-forwarded-host': 'other.example',
      'x-forwarded-proto': 'http',
      forwarded: 'host=other.example;proto=http',
    };
    for (const path of [SERVER, `${SERVER}/mcp`, '/.well-known/openid-configuration']) {
      expect((await send(gateway, path, { headers })).json).toStrictEqual({
        issuer: PUBLIC,
        authorization_endpoint: `${PUBLIC}/oauth2/authorize`,
        token_endpoint: `${PUBLIC}/oauth2/token`,
        registration_endpoint: `${PUBLIC}/oauth2/register`,
        revocation_endpoint: `${PUBLIC}/oauth2/revoke`,
        scopes_supported: ['mcp', 'offline_access'],
        response_types_supported: ['code'],
        response_modes_supported: ['query'],
        grant_types_supported: ['authorization_code', 'refresh_token'],
        token_endpoint_auth_methods_supported: methods,
        revocation_endpoint_auth_methods_supported: methods,
        code_challenge_methods_supported: ['S256'],
        authorization_response_iss_parameter_supported: true,
        client_id_metadata_document_supported: true,
      });
    }
    expect((await send(gateway, `${RESOURCE}/mcp`, { headers })).json).toMatchObject({
      resource: `${PUBLIC}/mcp`,
      authorization_servers: [PUBLIC],
    });
    expect((await send(gateway, '/mcp', { headers })).headers['www-authenticate']).toContain(
      `"${PUBLIC}${RESOURCE}/mcp"`,
    );
    const started = await send(gateway, buildAuthorization(await register(gateway)).url, { headers });
    expect(new URL(started.headers.location).origin).toBe(PUBLIC);
  }
  const callback = await approve(gateway, buildAuthorization(await register(gateway)).url);
  expect(callback.searchParams.get('iss')).toBe(PUBLIC);
});

test('a client that guesses /register, /authorize and /token signs in', async () => {
  const gateway = await setupAuth();
  const registration = await postRegistration(gateway, {}, { path: '/register' });
  expect(registration.status).toBe(201);
  const { url, verifier } = buildAuthorization(registration.json, {}, '/authorize');
  const code = (await approve(gateway, url)).searchParams.get('code');
  const form = { grant_type: 'authorization_code', code, code_verifier: verifier };
  const { json } = await postToken(gateway, registration.json, form, '/token');
  expect(await createClient(gateway, json.access_token).listNames()).toEqual(['fx_echo', 'fx_write']);
});

test('an unknown well-known path gets a JSON 404, in a browser too', async () => {
  const gateway = await setupAuth();
  for (const path of ['/.well-known/', '/.well-known/jwks.json', `${RESOURCE}/sse`, `${SERVER}/other`]) {
    const response = await send(gateway, path, { headers: { accept: 'text/html' } });
    expect(outcomeOf(response), path).toBe('404 not_found');
  }
});

test('discovery, registration and the token endpoint do not wait for a server that never starts', async () => {
  const gateway = await setupClockedGateway({
    config: { mcpServers: { stuck: fixture({ waitFor: 'never' }) } },
  });
  expect((await send(gateway, `${RESOURCE}/mcp`)).status).toBe(200);
  expect((await send(gateway, SERVER)).status).toBe(200);
  expect((await signIn(gateway)).token_type).toBe('Bearer');
  // This line comes when the gateway gives up waiting, so none of the above waited with it.
  expect(gateway.stdout).not.toMatch(/servers? ready/);
});

test('a page on any origin can read metadata and OAuth answers without cookies', async () => {
  const gateway = await setupAuth();
  const origin = 'https://inspector.example';
  for (const path of [SERVER, RESOURCE, '/oauth2/register', '/oauth2/token', '/oauth2/revoke']) {
    const preflight = await send(gateway, path, {
      method: 'OPTIONS',
      headers: {
        origin,
        'access-control-request-method': 'POST',
        'access-control-request-headers': 'mcp-protocol-version',
      },
    });
    expect(preflight.status).toBe(204);
    expect(preflight.headers['access-control-allow-headers']).toBe('mcp-protocol-version');
    const answer = path.startsWith('/oauth2')
      ? await postForm(gateway, path, {}, { origin })
      : await send(gateway, path, { headers: { origin } });
    for (const { headers } of [preflight, answer]) {
      expect(headers['access-control-allow-origin'], path).toBe('*');
      expect(headers['access-control-allow-credentials']).toBeUndefined();
      expect(headers['set-cookie']).toBeUndefined();
    }
  }
});
