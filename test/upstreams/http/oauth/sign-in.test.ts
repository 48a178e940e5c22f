import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { setupScriptedIssuer } from './scripted-issuer.js';
import { setupSignIn } from './setup-sign-in.js';

const queryOf = (link) => Object.fromEntries(new URL(link).searchParams);

test("the link asks for the challenge's scope and the server's resource, with PKCE", async () => {
  const { start, remote } = await setupSignIn();
  expect(queryOf(await start())).toMatchObject({
    client_id: 'made',
    scope: 'notes',
    resource: remote.url,
    code_challenge_method: 'S256',
  });
});

test('it asks for the configured scopes plus offline_access where that is offered', async () => {
  const { start } = await setupSignIn({
    entry: { oauth: { scopes: ['read'] } },
    metadata: { scopes_supported: ['read', 'offline_access'] },
  });
  expect(queryOf(await start()).scope).toBe('read offline_access');
});

test('a configured client is used without a registration', async () => {
  const { signIn, issuer } = await setupSignIn({ entry: { oauth: { clientId: 'me', clientSecret: 'pw' } } });
  await signIn();
  expect(issuer.requests.map(({ url }) => url)).not.toContain('/register');
  expect(issuer.requests.at(-1).headers.authorization).toBe(`Basic ${btoa('me:pw')}`);
});

test('a configured client follows the server to another issuer only if the operator says so', async () => {
  const { signIn, start, remote } = await setupSignIn({ entry: { oauth: { clientId: 'me' } } });
  await signIn();
  const other = await setupScriptedIssuer();
  remote.issuer = other.origin;
  await expect(start()).rejects.toThrow(`add --trust ${other.origin}`);
  expect(await start([other.origin])).toContain(other.origin);
});

test("configured headers reach the server's origin and not its authorization server", async () => {
  const { signIn, issuer, remote } = await setupSignIn({ entry: { headers: { 'X-Team': 'blue' } } });
  await signIn();
  expect(new Set(remote.requests.map(({ headers }) => headers['x-team']))).toStrictEqual(new Set(['blue']));
  expect(issuer.requests.filter(({ headers }) => headers['x-team'])).toStrictEqual([]);
});

test('neither tokens nor the client secret can be read in the data folder', async () => {
  const { signIn, folder } = await setupSignIn();
  await signIn();
  for (const file of readdirSync(folder.dataDir)) {
    expect(readFileSync(join(folder.dataDir, file), 'latin1')).not.toMatch(/access-1|refresh-1|made-secret/);
  }
});

test('a state works once, also when two browsers race', async () => {
  const { start, finish, issuer } = await setupSignIn();
  const link = await start();
  const outcomes = await Promise.all([finish(link), finish(link)]);
  expect(outcomes.filter(Boolean)).toHaveLength(1);
  expect(await finish(link)).toBeUndefined();
  expect(issuer.tokenForms()).toHaveLength(1);
});

test('a wrong state leaves the sign-in waiting', async () => {
  const { start, finish } = await setupSignIn();
  const link = await start();
  expect(await finish(link, { state: 'guess' })).toBeUndefined();
  expect(await finish(link, { state: undefined })).toBeUndefined();
  expect(await finish(link)).toMatchObject({ kind: 'signed-in' });
});

test('only the newest link works, for ten minutes', async () => {
  const { start, finish, clock } = await setupSignIn();
  const [older, newer] = [await start(), await start()];
  expect(await finish(older)).toBeUndefined();
  clock.advance(600_000);
  expect(await finish(newer)).toBeUndefined();
});

test.for([undefined, 'https://other.example'])('with the issuer %s, the code is never sent', async (iss) => {
  const { start, finish, issuer } = await setupSignIn();
  expect((await finish(await start(), { iss })).cause).toContain('as its issuer');
  expect(issuer.tokenForms()).toStrictEqual([]);
});

test('an optional iss is checked whenever it is given', async () => {
  const metadata = { authorization_response_iss_parameter_supported: undefined };
  const { start, finish } = await setupSignIn({ metadata });
  expect(await finish(await start(), { iss: undefined })).toMatchObject({ kind: 'signed-in' });
  const foreign = { iss: 'https://other.example', error: 'call_this_number' };
  expect((await finish(await start(), foreign)).cause).not.toContain('call_this_number');
});

test('a failed sign-in keeps the earlier one', async () => {
  const { signIn, start, finish, credentials } = await setupSignIn();
  await signIn();
  expect((await finish(await start(), { error: 'access_denied' })).cause).toContain('access_denied');
  expect(await credentials.authorization()).toBe('Bearer access-1');
});

test('an access token that would break a header is refused', async () => {
  const { start, finish, issuer } = await setupSignIn();
  issuer.answer = { access_token: 'a\r\nx-admin: 1' };
  expect((await finish(await start())).cause).toContain('cannot be sent in a header');
});

test("a server cannot ask for another server's tokens", async () => {
  const { start, remote } = await setupSignIn();
  remote.resource = 'https://bank.example/mcp';
  await expect(start()).rejects.toThrow('describes another server');
});

test.for([
  [{ code_challenge_methods_supported: ['plain'] }, '"oauth.pkce" to false'],
  [{ issuer: 'https://other.example' }, /"https:\/\/other.example".*"oauth.issuer"/],
  [{ registration_endpoint: undefined }, 'redirect URI http://localhost:1/oauth2/callback/upstream'],
  [{ authorization_endpoint: 'file:///sign-in' }, 'cannot be used'],
  [{ token_endpoint: 'http://sso.example/token' }, 'plain http'],
])('the metadata %j is refused with the reason', async ([metadata, reason]) => {
  const { start } = await setupSignIn({ metadata });
  await expect(start()).rejects.toThrow(reason);
});
