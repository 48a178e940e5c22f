import { expect, test } from 'vitest';
import { fixture, setupInProcessGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { buildAuthorization, outcomeOf, postToken, refresh, register, signIn } from '../harness/oauth.js';
import { setupAtc } from '../upstreams/atc/setup-atc.js';
import { manage } from './setup-team.js';

/** Approves a client for everything in a signed-in browser, and returns the form that exchanges its code. */
async function obtainCode(gateway, browser, client) {
  const { url, verifier, redirectURI } = buildAuthorization(client);
  const started = await send(gateway, url, { headers: browser.headers });
  const { search } = new URL(started.headers.location, gateway.origin);
  const approved = await browser.post(`/consent${search}`, { access: '*', decision: 'approve' });
  expect(approved.status, approved.text).toBe(303);
  const code = new URL(approved.headers.location).searchParams.get('code');
  return { grant_type: 'authorization_code', code, code_verifier: verifier, redirect_uri: redirectURI };
}

test("two people on one client id never share atc's principal", async () => {
  const { daemon, gateway } = await setupAtc({ server: { principals: { 'chat.example': 'phone' } } });
  const team = manage(gateway);
  await team.add('alice', { ceiling: ['atc:read'] });
  const browser = await team.signIn('alice');
  async function principalsOf(client) {
    const hers = (await postToken(gateway, client, await obtainCode(gateway, browser, client))).json;
    for (const { access_token } of [await signIn(gateway, { client }), hers])
      await createClient(gateway, access_token).call('atc_session_list');
    return daemon.requests.splice(0).map(({ as }) => as);
  }

  const plain = await register(gateway);
  expect(await principalsOf(plain)).toStrictEqual([plain.client_id, `user:alice/${plain.client_id}`]);
  const mapped = await register(gateway, { redirect_uris: ['https://chat.example/callback'] });
  expect(await principalsOf(mapped)).toStrictEqual(['phone', 'user:alice/phone']);
});

test("a user's grants work only while their level allows it", async () => {
  const gateway = await setupInProcessGateway({
    config: { mcpServers: { fx: fixture({}, { identity: true }) } },
  });
  const team = manage(gateway);
  await team.add('alice', { ceiling: ['*'] });
  const [browser, client] = [await team.signIn('alice'), await register(gateway)];
  const tokens = {
    client,
    ...(await postToken(gateway, client, await obtainCode(gateway, browser, client))).json,
  };
  const unused = await obtainCode(gateway, browser, client);

  await team.setLevel('alice', 'viewer');

  await expect(team.token('alice')).rejects.toThrow('a viewer gets no grant or token');
  expect(outcomeOf(await postToken(gateway, client, unused))).toBe('400 invalid_grant');
  expect(outcomeOf(await refresh(gateway, tokens))).toBe('400 invalid_grant');
  expect(await createClient(gateway, tokens.access_token).listNames()).toStrictEqual([]);

  await team.setLevel('alice', 'member');
  const renewed = (await refresh(gateway, tokens)).json;
  expect(await createClient(gateway, renewed.access_token).callText('fx_write')).toBe('written');
  expect(gateway.received('tools/call')[0].params._meta['hub/principal']).toBe('user:alice');

  await team.remove('alice');
  expect(await statusOf(gateway, renewed.access_token)).toBe(401);
  expect(outcomeOf(await refresh(gateway, { client, ...renewed }))).toBe('400 invalid_grant');
});

test("a try-out stays within its user's ceiling", async () => {
  const gateway = await setupInProcessGateway({
    config: { mcpServers: { fx: fixture({}, { identity: true }) } },
  });
  const team = manage(gateway);
  await createClient(gateway, await team.token('owner')).listNames();
  await team.add('ada', { level: 'admin', ceiling: ['fx:read'] });
  const browser = await team.signIn('ada');

  for (const tool of ['write', 'echo']) await browser.post('/dashboard/servers/try', { server: 'fx', tool });

  expect(gateway.received('tools/call')).toMatchObject([
    { params: { name: 'echo', _meta: { 'hub/principal': 'user:ada', 'hub/roles': ['read'] } } },
  ]);
});
