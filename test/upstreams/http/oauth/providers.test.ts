// The habits of hosted authorization servers, each modelled on its vendor's docs or on public bug reports.
import { expect, test } from 'vitest';
import { needsConsentPrompt } from '../../../../src/platform/offline-access.js';
import { setupAccounts } from '../accounts/setup-accounts.js';
import { sendJSON } from './remote-server.js';
import { setupScriptedIssuer } from './scripted-issuer.js';
import { setupSignIn } from './setup-sign-in.js';

const SIGNED_IN = { kind: 'signed-in' };
const CLIENT = { clientId: 'me', clientSecret: 'p+w/d' };

const queryOf = (link) => Object.fromEntries(new URL(link).searchParams);
const answerWith = (status, body) => (response) => sendJSON(response, status, body) ?? true;

test('offline access is asked for by parameter where there is no scope for it', async () => {
  const { start, issuer } = await setupSignIn();
  expect(queryOf(await start())).toMatchObject({ access_type: 'offline', scope: 'notes' });
  issuer.metadata = { scopes_supported: ['offline_access'] };
  expect(queryOf(await start())).not.toHaveProperty('access_type');
});

test('Google is always asked for consent, and Entra never', () => {
  expect(needsConsentPrompt('https://accounts.google.com/o/oauth2/v2/auth', [])).toBe(true);
  expect(needsConsentPrompt('https://login.microsoftonline.com/common/authorize', ['offline_access'])).toBe(
    false,
  );
  expect(needsConsentPrompt('https://id.example/authorize', ['offline_access'])).toBe(true);
  expect(needsConsentPrompt('https://id.example/authorize', ['notes'])).toBe(false);
});

test('authorizationParams add to the link, replace what is there and leave it out', async () => {
  const authorizationParams = { audience: 'api&x=1', scope: 'a,b', access_type: '' };
  const { start } = await setupSignIn({
    entry: { oauth: { authorizationParams } },
    metadata: { scopes_supported: ['offline_access'] },
  });
  const query = queryOf(await start());
  expect(query).toMatchObject({ audience: 'api&x=1', scope: 'a,b' });
  expect([query.access_type, query.prompt]).toStrictEqual([undefined, undefined]);
});

test("Entra's metadata is accepted, and gets PKCE and no resource", async () => {
  const { start, finish, issuer, remote, credentials } = await setupSignIn({
    entry: { oauth: { ...CLIENT, resource: false } },
  });
  remote.issuer = `${issuer.origin}/organizations/v2.0`;
  remote.resource = 'api://notes';
  issuer.publishesAt = (path) => path === '/organizations/v2.0/.well-known/openid-configuration';
  issuer.metadata = {
    issuer: `${issuer.origin}/{tenantid}/v2.0`,
    code_challenge_methods_supported: undefined,
  };

  const link = await start();
  expect(await finish(link, { iss: `${issuer.origin}/72f988bf/v2.0` })).toMatchObject(SIGNED_IN);
  await credentials.renew('Bearer access-1');

  expect(queryOf(link).code_challenge_method).toBe('S256');
  expect([queryOf(link), ...issuer.tokenForms()].map(({ resource }) => resource)).toStrictEqual(
    Array(3).fill(undefined),
  );
});

test('a refusal of the resource parameter names the key that leaves it out', async () => {
  const { start, finish } = await setupSignIn();
  const refusal = {
    error: 'invalid_request',
    error_description: "AADSTS901002: The 'resource' request parameter is not supported.",
  };
  expect((await finish(await start(), refusal)).cause).toContain('"oauth.resource" to false');
});

test('a client without a secret is warned that PKCE may go unchecked', async () => {
  const { signIn, issuer, warnings } = await setupSignIn({ entry: { oauth: { clientId: 'me' } } });
  await signIn();
  issuer.metadata = { code_challenge_methods_supported: undefined };
  await signIn();
  expect(warnings).toStrictEqual([expect.stringContaining('does not say that it checks PKCE')]);
});

test('PKCE is left out only for a server whose entry says so', async () => {
  const metadata = { code_challenge_methods_supported: ['plain'] };
  const { start, finish, issuer } = await setupSignIn({ entry: { oauth: { pkce: false } }, metadata });
  const link = await start();
  expect(await finish(link)).toMatchObject(SIGNED_IN);
  expect([queryOf(link).code_challenge, issuer.tokenForms()[0].code_verifier]).toStrictEqual([
    undefined,
    undefined,
  ]);
});

test.for([
  ['', '/'],
  ['/tenant/', '/tenant'],
  ['/tenant', ''],
  ['', '/oauth'],
])('the issuer at the path %j may call itself %j', async ([named, claimed]) => {
  const { start, finish, issuer, remote } = await setupSignIn();
  remote.issuer = issuer.origin + named;
  issuer.metadata = { issuer: issuer.origin + claimed };
  for (const path of [named, claimed])
    expect(await finish(await start(), { iss: issuer.origin + path })).toMatchObject(SIGNED_IN);
  expect((await finish(await start(), { iss: `${issuer.origin}/other` })).cause).toContain('as its issuer');
});

test('a tenant cannot pass for another, or take the codes of the root elsewhere', async () => {
  const { start, issuer, remote } = await setupSignIn();
  remote.issuer = `${issuer.origin}/tenant`;
  for (const metadata of [
    { issuer: `${issuer.origin}/other` },
    { token_endpoint: `${remote.origin}/token` },
  ]) {
    issuer.metadata = metadata;
    await expect(start()).rejects.toThrow('"oauth.issuer"');
  }
});

test('metadata may claim an issuer on another origin if the entry names it', async () => {
  const other = await setupScriptedIssuer();
  const { start, finish } = await setupSignIn({
    entry: { oauth: { issuer: other.origin } },
    metadata: { issuer: other.origin },
  });
  expect(await finish(await start(), { iss: other.origin })).toMatchObject(SIGNED_IN);
});

test.for([
  ["a client's secret", CLIENT],
  ["a public client's code", {}],
])('%s goes only to the configured issuer, whatever the server claims', async ([, client]) => {
  const own = await setupScriptedIssuer();
  const { start, finish, issuer } = await setupSignIn({
    entry: { oauth: { ...client, issuer: own.origin } },
  });
  for (const metadata of [{}, { issuer: own.origin }]) {
    issuer.metadata = metadata;
    expect(await finish(await start(), { iss: own.origin })).toMatchObject(SIGNED_IN);
  }
  own.publishesAt = () => false;
  await expect(start()).rejects.toThrow('"oauth.tokenUrl"');
  expect([own.tokenForms().length, issuer.tokenForms().length]).toStrictEqual([2, 0]);
});

test('endpoints that are given by hand need no metadata', async () => {
  const endpoints = (origin) => ({
    authorizationUrl: `${origin}/by-hand?team=7`,
    tokenUrl: `${origin}/token`,
    registrationUrl: `${origin}/register`,
  });
  const { start, finish, issuer } = await setupSignIn({ entry: (origin) => ({ oauth: endpoints(origin) }) });
  issuer.publishesAt = () => false;
  const link = await start();
  expect(link).toContain('/by-hand?team=7&');
  expect(await finish(link)).toMatchObject(SIGNED_IN);
});

test('metadata is found at a URL that is given by hand, and its lack names the keys', async () => {
  const given = await setupSignIn({
    entry: (origin) => ({ oauth: { authServerMetadataUrl: `${origin}/about` } }),
  });
  const plain = await setupSignIn();
  for (const { issuer } of [given, plain]) issuer.publishesAt = (path) => path === '/about';
  await given.signIn();
  await expect(plain.start()).rejects.toThrow('"authorizationUrl" and "tokenUrl"');
});

test('metadata and a registration may have empty fields, and a refused one is tried plainer', async () => {
  const metadata = { response_types_supported: null, scopes_supported: null, service_documentation: '' };
  const { signIn, issuer, remote } = await setupSignIn({ metadata });
  remote.resource = [`${remote.origin}/other`, remote.url];
  issuer.register = ({ application_type }) =>
    application_type
      ? [400, { error: 'invalid_client_metadata' }]
      : [200, { client_id: 42, client_secret: null, grant_types: null, token_endpoint_auth_method: '' }];
  await signIn();
  expect(issuer.tokenForms()).toMatchObject([{ client_id: '42', resource: remote.url }]);
});

test.for([
  ['a form, as from GitHub', 'access_token=good&expires_in=3600&refresh_token=again&scope=a%2Cb'],
  [
    'nulls and no type',
    '{"access_token":"good","expires_in":"3600","refresh_token":"again","scope":["a"],"id_token":null}',
  ],
  [
    "Slack's user token",
    '{"ok":true,"authed_user":{"access_token":"good","token_type":"user","expires_in":3600,"refresh_token":"again"}}',
  ],
])('a token answer with %s is understood', async ([, body]) => {
  const { signIn, issuer, credentials, clock } = await setupSignIn();
  issuer.intercept = (response) => response.end(body);
  await signIn();
  expect(await credentials.authorization()).toBe('Bearer good');
  clock.advance(3_600_000);
  await credentials.authorization();
  expect(issuer.tokenForms().at(-1).refresh_token).toBe('again');
});

test('an error with status 200 is an error, and its description is shown without the secret', async () => {
  const { start, finish, issuer } = await setupSignIn({ entry: { oauth: CLIENT } });
  issuer.intercept = answerWith(200, {
    error: 'incorrect_client_credentials',
    error_description: 'not p+w/d',
  });
  expect((await finish(await start())).cause).toMatch(
    /"incorrect_client_credentials": "not \*\*\*"\. Check "clientId"/,
  );
});

test("Slack's word for a dead refresh token ends the sign-in", async () => {
  const { signIn, issuer, credentials } = await setupSignIn();
  await signIn();
  issuer.intercept = answerWith(200, { ok: false, error: 'invalid_refresh_token' });
  expect(await credentials.renew('Bearer access-1')).toBe(false);
});

test.for([
  ['the form', ['client_secret_basic'], ({ body }) => body.includes('client_secret=p%2Bw%2Fd')],
  ['Basic', ['client_secret_post'], ({ headers }) => headers.authorization === `Basic ${btoa('me:p+w/d')}`],
  ['encoded Basic', undefined, ({ headers }) => headers.authorization === `Basic ${btoa('me:p%2Bw%2Fd')}`],
] as const)(
  'a server that takes the secret only in %s gets it so, whatever it lists',
  async ([, listed, accepts]) => {
    const metadata = { token_endpoint_auth_methods_supported: listed };
    const { signIn, issuer, credentials } = await setupSignIn({ entry: { oauth: CLIENT }, metadata });
    issuer.intercept = (response, request) =>
      !accepts(request) && answerWith(400, { error: 'invalid_client' })(response);
    await signIn();
    expect(await credentials.renew('Bearer access-1')).toBe(true);
  },
);

test('a token request follows no redirect to another origin', async () => {
  const other = await setupScriptedIssuer();
  const { start, finish, issuer } = await setupSignIn();
  issuer.intercept = (response) => response.writeHead(307, { location: `${other.origin}/token` }).end();
  expect((await finish(await start())).cause).toContain('HTTP 307');
  expect(other.requests).toStrictEqual([]);
});

test('later sign-ins ask for a scope that the server has required', async () => {
  const { signIn, start, credentials } = await setupSignIn();
  await signIn();
  await Promise.all([credentials.requireScope('notes:write'), credentials.renew('Bearer access-1')]);
  expect(await credentials.authorization()).toBe('Bearer access-2');
  await signIn();
  expect(queryOf(await start()).scope).toBe('notes notes:write');
});

test("a scope that one user's call lacked is asked for in that user's next link alone", async () => {
  const { remote, addUser } = await setupAccounts();
  const [ada, bo] = [await addUser('ada'), await addUser('bo')];
  await ada.browser.link('ada');
  await expect.poll(() => ada.client.callText('notes_whoami')).toBe('ada');
  remote.lackedScope = 'notes:write';

  expect(await ada.client.callText('notes_whoami')).toContain('sign_in_required');

  const nextScopes = async ({ browser }) =>
    queryOf((await browser.post('/dashboard/accounts/link', { server: 'notes' })).headers.location).scope;
  expect(await nextScopes(ada)).toBe('notes notes:write offline_access');
  expect(await nextScopes(bo)).toBe('notes offline_access');
});
