import { expect, test } from 'vitest';
import { setupClockedGateway } from '../harness/gateway.js';
import { postForm, send } from '../harness/http.js';
import { createClient, statusOf } from '../harness/mcp.js';
import {
  buildAuthorization,
  obtainCode,
  outcomeOf,
  postRegistration,
  postToken,
  refresh,
  register,
  signIn,
  startSignIn,
} from '../harness/oauth.js';
import { insertLink, signInOwner } from '../harness/owner.js';
import { roomyConfig, setupAuth } from './setup-auth.js';

const PUBLIC = 'https://mcp.example.com';
const RESOURCE = '/.well-known/oauth-protected-resource/mcp';

/** The same gateway, for helpers that are to dial its local URL. */
const locally = (gateway) => Object.assign(Object.create(gateway), { publicURL: undefined });

const resourceAt = async (gateway, headers) => (await send(gateway, RESOURCE, { headers })).json.resource;

/** Starts another gateway on the same store, and so on another port. */
async function restart(gateway, config) {
  await gateway.stop();
  return setupClockedGateway({
    config: roomyConfig(config),
    env: { GATEHOUSE_DATA_DIR: gateway.env.GATEHOUSE_DATA_DIR },
  });
}

test('adding a public URL or changing the port ends no local grant', async () => {
  const first = await setupAuth();
  const session = await signIn(first);

  const moved = await restart(first, {});
  expect(await statusOf(moved, session.access_token)).toBe(200);
  const published = await restart(moved, { publicUrl: PUBLIC });

  expect(await statusOf(locally(published), session.access_token)).toBe(200);
  expect(outcomeOf(await refresh(locally(published), session, { resource: published.url }))).toBe('200');
  expect(moved.stdout + published.stdout).not.toContain('which ended');
  expect(await published.list('grants')).toMatchObject([{ active: true }]);

  const closed = await restart(published, { publicUrl: PUBLIC, localUrl: false });
  expect(closed.stdout).toContain('"localUrl" was switched off, which ended 1 grant');
  expect(await statusOf(locally(closed), session.access_token)).toBe(401);
  expect(await resourceAt(locally(closed), {})).toBe(`${PUBLIC}/mcp`);
});

test('a code or token of one URL is refused at the other', async () => {
  const gateway = await setupAuth({ publicUrl: PUBLIC });
  const local = locally(gateway);

  for (const [own, other, resource] of [
    [gateway, local, `${PUBLIC}/mcp`],
    [local, gateway, gateway.url],
  ]) {
    const session = await signIn(own, { params: { resource } });
    const code = await obtainCode(own, session.client);
    expect(await statusOf(other, session.access_token)).toBe(401);
    expect(outcomeOf(await refresh(other, session))).toBe('400 invalid_grant');
    expect(outcomeOf(await refresh(other, session, { resource }))).toBe('400 invalid_target');
    expect(outcomeOf(await postToken(other, session.client, code))).toBe('400 invalid_grant');
    expect(await statusOf(own, session.access_token)).toBe(200);
  }
  expect(gateway.stderr).toContain('set "localUrl": false');
  const agentToken = await gateway.createToken();
  expect([await statusOf(gateway, agentToken), await statusOf(local, agentToken)]).toEqual([200, 200]);
});

test('a request with a forwarded header counts as public, whatever its Host', async () => {
  const gateway = await setupAuth({ publicUrl: PUBLIC });
  const local = locally(gateway);
  const client = createClient(local, (await signIn(local)).access_token);

  for (const host of ['localhost', '127.0.0.1', '[::1]'].map((name) => `${name}:${gateway.port}`))
    expect(await resourceAt(gateway, { host })).toBe(`http://${host}/mcp`);
  for (const name of [
    'forwarded',
    'x-forwarded-for',
    'x-forwarded-host',
    'x-forwarded-proto',
    'x-real-ip',
    'via',
  ]) {
    const headers = { [name]: '' };
    expect(await resourceAt(local, headers), name).toBe(`${PUBLIC}/mcp`);
    expect((await client.request('ping', {}, { headers })).status, name).toBe(401);
  }
});

test('the local Host gives no access and no second allowance', async () => {
  const gateway = await setupAuth({ publicUrl: PUBLIC, limits: { registrationsPerMinute: 1 } });
  const local = locally(gateway);
  const [name, value] = (await signInOwner(gateway)).cookie.split('=');
  await register(gateway);

  expect((await postRegistration(local)).status).toBe(429);
  expect((await send(local, '/mcp')).status).toBe(401);
  const cookie = `${name}=${value}; gatehouse-owner-${gateway.port}=${value}`;
  const headers = { cookie, 'gatehouse-key': '' };
  expect((await send(local, '/dashboard/account', { headers })).status).toBe(302);
});

test('a local sign-in that is approved at the public URL is still for the local one', async () => {
  const gateway = await setupAuth({ publicUrl: PUBLIC });
  const local = locally(gateway);
  const client = await register(local);
  const { url, verifier } = buildAuthorization(client);
  const { loginURL } = await startSignIn(local, url);

  const owner = await signInOwner(gateway);
  const answer = await owner.post(`/consent${new URL(loginURL).search}`, {
    decision: 'approve',
    access: '*',
  });

  const { iss, code } = Object.fromEntries(new URL(answer.headers.location).searchParams);
  const form = { grant_type: 'authorization_code', code, code_verifier: verifier };
  const { access_token } = (await postToken(local, client, form)).json;
  expect(iss).toBe(gateway.origin);
  expect([await statusOf(local, access_token), await statusOf(gateway, access_token)]).toEqual([200, 401]);
});

test('the dashboard at the local URL gives out public addresses', async () => {
  const gateway = await setupAuth({ publicUrl: PUBLIC });
  const { origin } = gateway;
  const link = await insertLink(gateway);
  const entered = await postForm(gateway, `${origin}/dashboard/sign-in`, { link }, { origin });
  const cookie = entered.headers['set-cookie'][0].split(';')[0];
  const [, ownerKey] = /data-owner-key="([^"]+)"/.exec(entered.text);

  const page = await postForm(
    gateway,
    `${origin}/dashboard/users/owner/link`,
    { ownerKey },
    { origin, cookie },
  );

  expect(page.text).toContain(`${PUBLIC}/dashboard/sign-in?link=`);
});
