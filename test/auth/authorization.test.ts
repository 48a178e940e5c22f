import { expect, test } from 'vitest';
import { postForm, send } from '../harness/http.js';
import { createClient, statusOf } from '../harness/mcp.js';
import {
  approve,
  buildAuthorization,
  CALLBACK,
  obtainCode,
  outcomeOf,
  postToken,
  printedCodes,
  reachConsent,
  refresh,
  register,
  signIn,
} from '../harness/oauth.js';
import { MINUTE, setupAuth } from './setup-auth.js';

const BAD_REQUESTS = [
  [{ response_type: 'token' }, 'unsupported_response_type'],
  [{ response_type: undefined }, 'invalid_request'],
  [{ code_challenge: undefined, code_challenge_method: undefined }, 'invalid_request'],
  [{ code_challenge_method: 'plain' }, 'invalid_request'],
  [{ code_challenge_method: undefined }, 'invalid_request'],
  [{ code_challenge: 'short' }, 'invalid_request'],
  [{ resource: 'https://other.example/mcp' }, 'invalid_target'],
  [{ prompt: 'none' }, 'consent_required'],
] as const;

test('a loopback redirect works on whichever port the client asks for', async () => {
  const gateway = await setupAuth();
  for (const [registered, asked] of [
    ['http://localhost/callback', 'http://localhost:50123/callback'],
    ['http://localhost:1111/callback', 'http://localhost/callback'],
    ['http://127.0.0.1:1111/callback', 'http://127.0.0.1:2222/callback'],
    ['http://127.0.0.1/', 'http://127.0.0.1:33418'],
    ['http://[::1]/callback', 'http://[::1]:2222/callback'],
    ['https://localhost:1111/callback', 'https://localhost:2222/callback'],
  ]) {
    const client = await register(gateway, { redirect_uris: [registered] });
    const { url, verifier } = buildAuthorization(client, { redirect_uri: asked });
    const callback = await approve(gateway, url);
    expect(callback.href.split('?')[0]).toBe(new URL(asked).href);
    const code = callback.searchParams.get('code');
    const form = { grant_type: 'authorization_code', code, code_verifier: verifier, redirect_uri: asked };
    expect(outcomeOf(await postToken(gateway, client, form))).toBe('200');
  }
});

test('an unregistered redirect or an unknown client gets a page that leads nowhere', async () => {
  const gateway = await setupAuth();
  const redirect_uris = ['http://localhost/callback', 'https://app.example/callback'];
  const { client } = await signIn(gateway, { metadata: { redirect_uris } });
  const strangers = [
    'http://127.0.0.1/callback',
    'https://localhost/callback',
    'http://localhost:1/other',
    'http://localhost:1/callback/more',
    'http://localhost:1/callback?more',
    'http://localhost:99999/callback',
    'http://localhost:1@other.example/callback',
    'https://app.example:8443/callback',
    'https://app.example/callback/../other',
    undefined,
  ];
  for (const params of [...strangers.map((redirect_uri) => ({ redirect_uri })), { client_id: 'unknown' }]) {
    const { status, headers, text } = await send(gateway, buildAuthorization(client, params).url);
    expect([status, headers.location], JSON.stringify(params)).toEqual([400, undefined]);
    expect(text).toContain('Remove the server from the app and add it again.');
    expect(text).not.toContain('<a ');
  }
  expect(printedCodes(gateway)).toHaveLength(1);
});

test('every redirect carries iss, the state as sent and the query as registered', async () => {
  const gateway = await setupAuth();
  const client = await register(gateway, { redirect_uris: [`${CALLBACK}?tenant=7`] });
  const paramsOf = (location) => Object.fromEntries(new URL(location).searchParams);
  for (const state of ['a b+c&d=%2F#"<é😀>\n', 'x'.repeat(4000), undefined]) {
    const always = { tenant: '7', iss: gateway.origin, state };
    const { url } = buildAuthorization(client, { state });
    expect(paramsOf(await approve(gateway, url))).toEqual({ ...always, code: expect.any(String) });

    const failure = (error) => ({ ...always, error, error_description: expect.any(String) });
    const denial = await (await reachConsent(gateway, url)).submit({ decision: 'deny', access: '*' });
    expect(paramsOf(denial.headers.location)).toEqual(failure('access_denied'));
    for (const [params, error] of BAD_REQUESTS) {
      const { headers } = await send(gateway, buildAuthorization(client, { state, ...params }).url);
      expect(paramsOf(headers.location)).toEqual(failure(error));
    }
  }
  expect(await gateway.list('grants')).toHaveLength(3);
});

test('an error is not redirected to a client that was never approved', async () => {
  const gateway = await setupAuth();
  const client = await register(gateway, { redirect_uris: ['https://app.example/back', 'someapp://back'] });
  await (await reachConsent(gateway, buildAuthorization(client).url)).submit({ decision: 'deny' });
  for (const [params, error] of BAD_REQUESTS) {
    const { status, headers, text } = await send(gateway, buildAuthorization(client, params).url);
    expect([status, headers.location]).toEqual([400, undefined]);
    expect(text).toContain(`href="https://app.example/back?error=${error}&amp;`);
    expect(text).toContain('Return to app.example');
  }
  const { url } = buildAuthorization(client, { redirect_uri: 'someapp://back', prompt: 'none' });
  const { status, text } = await send(gateway, url);
  expect(status).toBe(400);
  expect(text).toContain('<code>consent_required</code>');
  expect(text).not.toContain('someapp:');
});

test('an authorization request is read from a form or a query, each parameter once', async () => {
  const gateway = await setupAuth();
  const { url } = buildAuthorization(await register(gateway));
  const posted = await postForm(gateway, '/oauth2/authorize', [...new URLSearchParams(url.split('?')[1])]);
  expect([posted.status, new URL(posted.headers.location).pathname]).toEqual([303, '/login']);
  for (const name of ['client_id', 'redirect_uri', 'state', 'code_challenge']) {
    expect((await send(gateway, `${url}&${name}=again`)).text).toContain(`Send ${name} only once.`);
  }
});

test('the scope that a client asks for changes nothing that it is given', async () => {
  const gateway = await setupAuth();
  for (const scope of [undefined, '', 'mcp', 'mcp offline_access', 'openid email profile', '* fx:all']) {
    const tokens = await signIn(gateway, { params: { scope }, choices: { access: 'read' } });
    expect(tokens).toStrictEqual({
      client: expect.anything(),
      token_type: 'Bearer',
      access_token: expect.stringMatching(/^gth_access_/),
      refresh_token: expect.stringMatching(/^gth_refresh_/),
      expires_in: 3600,
      scope: 'mcp offline_access',
    });
    const renewed = (await refresh(gateway, tokens, { scope })).json;
    expect(renewed.scope).toBe('mcp offline_access');
    expect(await createClient(gateway, renewed.access_token).listNames()).toEqual(['fx_echo']);
  }
  const once = await signIn(gateway, { metadata: { grant_types: ['authorization_code'] } });
  expect([once.scope, once.refresh_token]).toEqual(['mcp', undefined]);
});

test('the resource must name this gateway, in any spelling', async () => {
  const gateway = await setupAuth();
  const client = await register(gateway);
  const paths = ['', '/', '/mcp', '/mcp/', '/mcp?x=1', '/?x=1'];
  const spellings = [
    undefined,
    `http://127.0.0.1:${gateway.port}/mcp`,
    ...paths.map((path) => gateway.origin + path),
  ];
  for (const index of spellings.keys()) {
    const at = (step) => ({ resource: spellings[(index + step) % spellings.length] });
    const first = await signIn(gateway, { client, params: at(0), tokenFields: at(1) });
    const { access_token } = (await refresh(gateway, first, at(2))).json;
    expect([await statusOf(gateway, access_token), await statusOf(gateway, access_token, '/')]).toEqual([
      200, 200,
    ]);
  }

  const form = await obtainCode(gateway, client);
  const session = await signIn(gateway, { client });
  for (const resource of [
    'https://other.example/mcp',
    'http://localhost:1/mcp',
    `${gateway.origin}/x`,
    'mcp',
  ]) {
    expect(outcomeOf(await postToken(gateway, client, { ...form, resource }))).toBe('400 invalid_target');
    expect(outcomeOf(await refresh(gateway, session, { resource }))).toBe('400 invalid_target');
  }
});

test('a code works only for ten minutes, with its own client, verifier and redirect URI', async () => {
  const gateway = await setupAuth();
  const [client, other] = [await register(gateway), await register(gateway)];
  const [form, late] = [await obtainCode(gateway, client), await obtainCode(gateway, client)];
  for (const [change, outcome] of [
    [{ code_verifier: late.code_verifier }, '400 invalid_grant'],
    [{ code_verifier: undefined }, '400 invalid_request'],
    [{ redirect_uri: 'http://127.0.0.1:4000/callback' }, '400 invalid_grant'],
    [{ redirect_uri: 'not a URI' }, '400 invalid_grant'],
    [{ client_id: other.client_id }, '400 invalid_grant'],
    [{ code: 'made-up' }, '400 invalid_grant'],
  ] as const) {
    const response = await postToken(gateway, client, { ...form, ...change });
    expect(outcomeOf(response), JSON.stringify(change)).toBe(outcome);
  }
  gateway.clock.advance(9 * MINUTE);
  const response = await postToken(gateway, client, form);
  expect([response.status, response.headers['cache-control']]).toEqual([200, 'no-store']);
  gateway.clock.advance(MINUTE + 1000);
  expect(outcomeOf(await postToken(gateway, client, late))).toBe('400 invalid_grant');
});

test('a replayed code revokes its own grant only if the verifier comes with it', async () => {
  const gateway = await setupAuth();
  const bystander = await signIn(gateway);
  const { client } = bystander;
  const form = await obtainCode(gateway, client);
  const tokens = (await postToken(gateway, client, form)).json;

  const guess = await postToken(gateway, client, { ...form, code_verifier: 'x'.repeat(43) });
  expect(outcomeOf(guess)).toBe('400 invalid_grant');
  expect(await statusOf(gateway, tokens.access_token)).toBe(200);

  expect(outcomeOf(await postToken(gateway, client, form))).toBe('400 invalid_grant');
  expect(await statusOf(gateway, tokens.access_token)).toBe(401);
  expect(outcomeOf(await refresh(gateway, { client, ...tokens }))).toBe('400 invalid_grant');
  expect(await statusOf(gateway, bystander.access_token)).toBe(200);

  const raced = await obtainCode(gateway, client);
  const answers = await Promise.all([1, 2, 3].map(() => postToken(gateway, client, raced)));
  expect(answers.map(outcomeOf).sort()).toEqual(['200', '400 invalid_grant', '400 invalid_grant']);
});
