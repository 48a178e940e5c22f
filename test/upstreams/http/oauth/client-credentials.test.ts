import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createCredentials } from '../../../../src/upstreams/http/oauth/credentials.js';
import { createFolder, setupInProcessGateway } from '../../../harness/gateway.js';
import { createClient } from '../../../harness/mcp.js';
import { createReplicaEnv, POSTGRES_URL } from '../../../harness/postgres.js';
import { startAPI } from '../../openapi/call-setup.js';
import { sendJSON, setupRemoteServer } from './remote-server.js';
import { setupScriptedIssuer } from './scripted-issuer.js';
import { setupSignIn } from './setup-sign-in.js';

const CLIENT = { clientId: 'robot', clientSecret: 'robot-secret' };
const entry = (issuer) => ({ oauth: { grantType: 'client_credentials', issuer, ...CLIENT } });
const HOUR = 3_600_000;

/** The server takes only the newest token, until that is revoked. */
async function setupServer() {
  const issuer = await setupScriptedIssuer({ authorization_endpoint: undefined });
  const revoked = new Set();
  const identify = (token) => !revoked.has(token) && issuer.identify(token);
  const remote = await setupRemoteServer({ issuer: issuer.origin, identify });
  const notes = { url: remote.url, ...entry(issuer.origin) };
  return { issuer, remote, revoked, config: { mcpServers: { notes } } };
}

test('a server is ready with no sign-in, and a revoked token is replaced', async () => {
  const { issuer, remote, revoked, config } = await setupServer();
  const gateway = await setupInProcessGateway({ config });
  const client = createClient(gateway, await gateway.createToken());
  await expect.poll(() => client.callText('notes_whoami')).toBe('ada');

  revoked.add('access-1');

  expect(await client.callText('notes_whoami')).toBe('ada');
  const form = { grant_type: 'client_credentials', scope: 'notes', resource: remote.url };
  expect(issuer.tokenForms()).toStrictEqual([form, form]);
  expect((await gateway.run('servers', 'auth', 'notes')).stdout).toContain('with its client credentials');
});

test("a refused client is reported with the authorization server's reason and the keys", async () => {
  const { issuer, config } = await setupServer();
  issuer.intercept = (response) => sendJSON(response, 401, { error: 'invalid_client' }) ?? true;
  const gateway = await setupInProcessGateway({ config });
  await expect.poll(() => gateway.stdout + gateway.stderr).toMatch(/"invalid_client"\. Check "clientId"/);
});

test.skipIf(!POSTGRES_URL)('replicas share one token, and one renewal', async () => {
  const { issuer, revoked, config } = await setupServer();
  const setup = { config: { ...config, publicUrl: 'https://mcp.example.com' }, env: createReplicaEnv() };
  const replicas = [await setupInProcessGateway(setup), await setupInProcessGateway(setup)];
  const token = await replicas[0].createToken();
  const callBoth = () =>
    Promise.all(
      replicas.map((replica) => createClient(replica, token, { era: 'modern' }).callText('notes_whoami')),
    );
  await expect.poll(callBoth).toStrictEqual(['ada', 'ada']);

  revoked.add('access-1');

  expect(await callBoth()).toStrictEqual(['ada', 'ada']);
  expect(issuer.tokenForms()).toHaveLength(2);
});

test('a token is renewed before it expires, once for all processes', async () => {
  const { credentials, server, context, clock } = await setupSignIn({ entry });
  const both = [credentials, createCredentials(server, context)];
  const ask = () => Promise.all(both.map(({ authorization }) => authorization()));
  expect(await ask()).toStrictEqual(['Bearer access-1', 'Bearer access-1']);
  clock.advance(HOUR - 30_000);
  expect(await ask()).toStrictEqual(['Bearer access-2', 'Bearer access-2']);
});

test('a token serves only the settings that it was obtained under', async () => {
  const { credentials, server, context } = await setupSignIn({ entry });
  const under = (keys) =>
    createCredentials({ ...server, oauth: { ...server.oauth, ...keys } }, context).authorization();
  await credentials.authorization();
  expect(await under({ grantType: undefined })).toBeUndefined();
  expect(await under({ scopes: ['less'] })).toBe('Bearer access-2');
});

test('a server that names another issuer later does not get the secret sent there', async () => {
  const { credentials, server, context, clock, remote } = await setupSignIn({ entry });
  await credentials.authorization();
  const other = await setupScriptedIssuer();
  remote.issuer = other.origin;
  clock.advance(HOUR);

  expect(await credentials.authorization()).toBe('Bearer access-2');
  const rotated = createCredentials({ ...server, oauth: { ...server.oauth, clientSecret: 'new' } }, context);
  expect(await rotated.authorization()).toBe('Bearer access-3');
  expect(other.tokenForms()).toStrictEqual([]);
});

test('a REST API gets a token, a new one after a 401, and shows neither', async () => {
  const issuer = await setupScriptedIssuer();
  // A result is masked only for values of 16 characters or more.
  issuer.answer = { access_token: 'a-long-access-token-1' };
  let accepted = 'Bearer a-long-access-token-1';
  const api = await startAPI(({ headers: { authorization } }, response) =>
    sendJSON(response, authorization === accepted ? 200 : 401, { sent: authorization }),
  );
  const spec = join(createFolder(), 'api.json');
  const paths = { '/things': { post: { operationId: 'make', responses: {} } } };
  writeFileSync(spec, JSON.stringify({ openapi: '3.1.0', info: { title: 'API', version: '1' }, paths }));
  // Zoom has a grant type of its own.
  const tokenParams = { grant_type: 'account_credentials', account_id: 7 };
  const things = {
    spec,
    baseUrl: api.origin,
    oauth: { ...CLIENT, tokenUrl: `${issuer.origin}/token`, tokenParams },
  };
  const gateway = await setupInProcessGateway({ config: { mcpServers: { api: things } } });
  const client = createClient(gateway, await gateway.createToken());
  await expect.poll(client.listNames).toContain('api_make');

  expect(await client.callText('api_make')).toMatch(/^{"sent":"Bearer (\*\*\*|\[\w+)/);
  issuer.answer = {};
  accepted = 'Bearer access-2';
  expect((await client.call('api_make')).result.isError).toBeFalsy();
  accepted = 'nothing';
  expect(await client.callText('api_make')).toContain('HTTP 401');

  expect(api.seen.map(({ headers }) => headers.authorization.at(-1)).join('')).toBe('11223');
  expect(issuer.tokenForms()[0]).toStrictEqual({ grant_type: 'account_credentials', account_id: '7' });
});

test("a document at the API's origin is fetched with the token, and one elsewhere without", async () => {
  const issuer = await setupScriptedIssuer();
  const paths = { '/things': { get: { operationId: 'list', responses: {} } } };
  const document = { openapi: '3.1.0', info: { title: 'API', version: '1' }, paths };
  const api = await startAPI(({ headers }, response) =>
    sendJSON(response, headers.authorization === 'Bearer access-2' ? 200 : 401, document),
  );
  const elsewhere = await startAPI((_, response) => sendJSON(response, 200, document));
  const common = { baseUrl: api.origin, oauth: { ...CLIENT, tokenUrl: `${issuer.origin}/token` } };
  const mcpServers = {
    own: { ...common, spec: `${api.origin}/spec` },
    other: { ...common, spec: `${elsewhere.origin}/spec` },
  };
  const gateway = await setupInProcessGateway({ config: { mcpServers } });
  const client = createClient(gateway, await gateway.createToken());

  await expect.poll(client.listNames).toStrictEqual(['own_list', 'other_list']);
  expect(elsewhere.seen[0].headers.authorization).toBeUndefined();
});
