import { expect, test } from 'vitest';
import { findDocumentHost, readClientDocument } from '../../src/auth/oauth/client-documents.js';
import { setupClockedGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { statusOf } from '../harness/mcp.js';
import { buildAuthorization, outcomeOf, reachConsent, refresh, signIn } from '../harness/oauth.js';
import { signInOwner } from '../harness/owner.js';
import { CHATGPT, CLAUDE, CLAUDE_CODE, CODEX, VS_CODE } from './document-samples.js';
import { HOUR, MINUTE, roomyConfig } from './setup-auth.js';

const PUBLIC = 'https://gw.example';
const SWITCH = 'clientMetadataDocuments';

/** A gateway whose documents come from `web`, and never from the network. */
async function setupDocuments(config = {}) {
  const samples = [CLAUDE, CLAUDE_CODE, CHATGPT, CODEX, VS_CODE];
  const web = {
    fetched: [],
    answer: (url) => {
      const document = samples.find(({ client_id }) => client_id === url);
      return Response.json(document ?? {}, { status: document ? 200 : 404 });
    },
  };
  async function fetchClientDocument(url) {
    web.fetched.push(url);
    return web.answer(url);
  }
  const gateway = await setupClockedGateway({
    config: roomyConfig({ publicUrl: PUBLIC, ...config }),
    options: { fetchClientDocument },
  });
  return {
    gateway,
    web,
    authorize: (client, params?) => send(gateway, buildAuthorization(client, params).url),
    consentPage: async (client, params?) =>
      (await reachConsent(gateway, buildAuthorization(client, params).url)).page(),
  };
}

const stranger = (index) => ({ ...CODEX, client_id: `https://app.example/${index}.json` });
const metadataOf = async (gateway) => (await send(gateway, '/.well-known/oauth-authorization-server')).json;

test.for([
  ['claude.ai', CLAUDE, CLAUDE.redirect_uris[0]],
  ['Claude Code', CLAUDE_CODE, 'http://localhost:51234/callback'],
  ['ChatGPT', CHATGPT, CHATGPT.redirect_uris[0]],
  ['Codex', CODEX, 'http://127.0.0.1:40000/callback'],
  ['VS Code', VS_CODE, 'http://127.0.0.1:59000/'],
])('a document in the shape of %s signs in and refreshes', async ([, client, redirect_uri]) => {
  const { gateway, web } = await setupDocuments();
  const tokens = await signIn(gateway, { client, params: { redirect_uri } });
  expect(await statusOf(gateway, tokens.access_token)).toBe(200);
  gateway.clock.advance(HOUR);
  expect(outcomeOf(await refresh(gateway, tokens))).toBe('200');
  expect(web.fetched).toStrictEqual([client.client_id]);
});

test.for([{ publicUrl: undefined }, { [SWITCH]: false }])(
  'with %o, documents are neither advertised nor fetched',
  async (config) => {
    const { gateway, web, authorize } = await setupDocuments(config);
    expect(await metadataOf(gateway)).not.toHaveProperty('client_id_metadata_document_supported');
    expect((await authorize(CLAUDE)).status).toBe(400);
    expect(web.fetched).toStrictEqual([]);
  },
);

test("an old refresh token revokes only its own installation's grant", async () => {
  const { gateway } = await setupDocuments();
  const [laptop, desktop] = [
    await signIn(gateway, { client: CODEX }),
    await signIn(gateway, { client: CODEX }),
  ];
  await refresh(gateway, laptop);
  gateway.clock.advance(2 * MINUTE);
  expect(outcomeOf(await refresh(gateway, laptop))).toBe('400 invalid_grant');
  expect(await statusOf(gateway, desktop.access_token)).toBe(200);
  expect(outcomeOf(await refresh(gateway, desktop))).toBe('200');
});

test("the failure page names the switch in place of the network's error", async () => {
  const { gateway, web, authorize } = await setupDocuments();
  web.answer = () => Promise.reject(new Error('it is not on a public address'));
  const page = await authorize(CLAUDE_CODE);
  expect([page.status, page.text]).toStrictEqual([400, expect.stringContaining(SWITCH)]);
  expect(page.text).not.toContain('public address');
  await expect.poll(() => gateway.stderr).toContain('not on a public address');
});

test("the gateway's own fetch refuses a document on loopback", async () => {
  const gateway = await setupClockedGateway({ config: roomyConfig({ publicUrl: PUBLIC }) });
  const client = { ...CODEX, client_id: `https://127.0.0.1:${gateway.port}/client.json` };
  expect((await send(gateway, buildAuthorization(client).url)).status).toBe(400);
  await expect.poll(() => gateway.stderr).toContain('is not on a public address');
});

test('the last good copy serves through an outage, a bot challenge and a redirect', async () => {
  const { gateway, web, authorize } = await setupDocuments();
  await authorize(CLAUDE);
  for (const answer of [
    () => Promise.reject(new Error('no route')),
    () => new Response('<html>Are you human?'),
    () => Response.redirect('https://app.example/other.json'),
  ]) {
    web.answer = answer;
    gateway.clock.advance(MINUTE);
    expect((await authorize(CLAUDE)).status).toBe(302);
  }
  expect(web.fetched).toStrictEqual(Array(4).fill(CLAUDE.client_id));
});

test.for([
  ['no-store', MINUTE],
  ['public, max-age=300', 5 * MINUTE],
  ['max-age=31536000', 10 * MINUTE],
])('under "%s" a document is fetched once in %i ms', async ([cacheControl, ms]) => {
  const { gateway, web, authorize } = await setupDocuments();
  web.answer = () => Response.json(CODEX, { headers: { 'cache-control': cacheControl } });
  await Promise.all([authorize(CODEX), authorize(CODEX), authorize(CODEX)]);
  gateway.clock.advance(ms - 20_000);
  await authorize(CODEX);
  expect(web.fetched).toHaveLength(1);
  gateway.clock.advance(20_000);
  await authorize(CODEX);
  expect(web.fetched).toHaveLength(2);
});

test('changed redirect URIs hold, also for a sign-in that waits', async () => {
  const { gateway, web, authorize } = await setupDocuments();
  const waiting = await reachConsent(gateway, buildAuthorization(CLAUDE).url);
  const moved = { ...CLAUDE, redirect_uris: ['https://claude.com/back', 'http://claude.com/unusable'] };
  web.answer = () => Response.json(moved);
  gateway.clock.advance(MINUTE);

  expect((await authorize(CLAUDE)).status).toBe(400);
  expect((await authorize(moved, { redirect_uri: moved.redirect_uris[1] })).status).toBe(400);
  expect((await waiting.submit({ decision: 'approve' })).text).toContain('This sign-in is over');
  expect(await statusOf(gateway, (await signIn(gateway, { client: moved })).access_token)).toBe(200);
});

test("fetches count against an address's sign-ins, once for each request", async () => {
  const { web, authorize } = await setupDocuments({ limits: { signInsPerMinute: 3 } });
  const statuses = [];
  for (const client of [CODEX, stranger(1), stranger(2), stranger(3)]) {
    statuses.push((await authorize(client)).status);
  }
  expect(statuses).toStrictEqual([302, 400, 400, 429]);
  expect(web.fetched).toHaveLength(3);
});

test('the rate limit on fetching documents binds only strangers', async () => {
  const { gateway, web, authorize } = await setupDocuments();
  await signIn(gateway, { client: CLAUDE });
  gateway.clock.advance(MINUTE);
  web.fetched = [];
  for (let index = 0; index < 65; index++) await authorize(stranger(index));
  await authorize(CLAUDE);
  expect(web.fetched.slice(59)).toStrictEqual([stranger(59).client_id, CLAUDE.client_id]);

  const owner = await signInOwner(gateway);
  expect((await authorize(CHATGPT)).status).toBe(400);
  expect((await owner.get(buildAuthorization(CHATGPT).url)).headers.location).toContain('/consent?');
});

test('copies that were never approved are capped like registrations', async () => {
  const { gateway, web, authorize } = await setupDocuments({ limits: { unapprovedClients: 2 } });
  web.answer = (client_id) => Response.json({ ...CODEX, client_id });
  for (let index = 0; index < 5; index++) await authorize(stranger(index), { response_type: 'token' });
  expect(await gateway.list('clients')).toHaveLength(2);
});

test('consent recognises a client by the host of its document', async () => {
  const { gateway, consentPage } = await setupDocuments();
  expect(await consentPage(CLAUDE)).toMatch(/Described by<\/dt><dd>claude\.ai<.*never been seen/s);
  await signIn(gateway, { client: CLAUDE });
  const page = await consentPage(CLAUDE);
  expect(page).toMatch(/is filled in.*name="replace"/s);
  expect(page).not.toMatch(/never been seen|can pose as/);
});

test("an app on the device inherits no permission from a shared id's earlier grants", async () => {
  const { gateway, consentPage } = await setupDocuments();
  for (const redirect_uri of VS_CODE.redirect_uris) {
    await signIn(gateway, { client: VS_CODE, params: { redirect_uri } });
  }
  const page = await consentPage(VS_CODE);
  expect(page).toContain('Any program on this device can pose as this app');
  expect(page).not.toMatch(/is filled in|value="\*" checked/);
  expect(page).toContain('name="replace"');
});

test.for([
  [{ client_id: 'https://chatgpt.com/other.json' }, 'not its own URL'],
  [{ client_name: undefined }, 'no client_name'],
  [{ client_secret: 'public' }, 'client_secret'],
  [{ token_endpoint_auth_method: 'private_key_jwt' }, '"none"'],
  [{ token_endpoint_auth_method: 'client_secret_post' }, '"none"'],
  [{ redirect_uris: ['javascript:alert(1)'] }, 'is refused'],
  [{ redirect_uris: undefined }, 'redirect_uris must be'],
  [{ grant_types: ['client_credentials'] }, 'authorization_code'],
])('a document with %o is refused', ([fields, reason]) => {
  expect(() => readClientDocument(CODEX.client_id, JSON.stringify({ ...CODEX, ...fields }))).toThrow(reason);
});

test.for([
  'http://app.example/client.json',
  'https://app.example/',
  'https://claude.ai@app.example/client.json',
  'https://app.example/trusted/../client.json',
  'https://app.example/client.json#part',
  'https://APP.example/client.json',
])('%s is not the id of a document', (id) => {
  expect(findDocumentHost(id)).toBeUndefined();
});
