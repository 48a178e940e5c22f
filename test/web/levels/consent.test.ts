import { expect, test } from 'vitest';
import { postForm } from '../../harness/http.js';
import { createClient } from '../../harness/mcp.js';
import {
  buildAuthorization,
  postToken,
  printedCodes,
  reachConsent,
  register,
  startSignIn,
} from '../../harness/oauth.js';
import { cookiesOf } from '../../harness/owner.js';
import { select } from '../../harness/store.js';
import { setupTeam, signInAs } from './setup-world.js';

const APPROVE = { access: '*', decision: 'approve' };
const listGrants = (gateway) =>
  select(gateway, `select * from "grants" where "kind" = 'oauth' order by "createdAt"`);

async function begin(gateway, browser, client) {
  const { url, verifier, redirectURI } = buildAuthorization(client);
  const path = (await browser.get(url)).headers.location;
  return {
    path,
    page: async () => (await browser.get(path)).text,
    async approve(fields = {}) {
      const { headers } = await browser.post(path, { ...APPROVE, ...fields });
      const code = new URL(headers.location).searchParams.get('code');
      const form = {
        grant_type: 'authorization_code',
        code,
        code_verifier: verifier,
        redirect_uri: redirectURI,
      };
      return createClient(gateway, (await postToken(gateway, client, form)).json.access_token);
    },
  };
}

test('a member consents only for themselves, within their ceiling', async () => {
  const { gateway } = await setupTeam();
  const [bob, mia] = [await signInAs(gateway, 'bob'), await signInAs(gateway, 'mia')];
  const client = await register(gateway);
  const first = await begin(gateway, bob, client);

  const page = await first.page();
  expect(page).toMatch(/Acts as<\/dt><dd><bdi>bob</);
  expect(page).toContain('fx/write');
  expect(page).not.toMatch(/offlimits|setTools/);
  const beyond = { decision: 'approve', 'server:offlimits-server': 'offlimits-server:all' };
  expect((await bob.post(first.path, beyond)).status).toBe(400);
  const names = await (await first.approve()).listNames();
  expect(names.filter((name) => /^(fx|offlimits)/.test(name))).toStrictEqual(['fx_echo', 'fx_write']);

  const history = /is filled in|Replace its earlier grant/;
  expect(await (await begin(gateway, bob, client)).page()).toMatch(history);
  const hers = await begin(gateway, mia, client);
  expect(await hers.page()).not.toMatch(history);
  expect(await hers.page()).toContain('You have never approved this app');
  await hers.approve({ replace: listGrants(gateway)[0].id });
  expect(listGrants(gateway)).toMatchObject([{ userId: 'bob', endedAt: null }, { userId: 'mia' }]);
  expect(printedCodes(gateway)).toStrictEqual([]);
});

test('a member cannot interfere with a sign-in that another has begun', async () => {
  const { gateway } = await setupTeam();
  const { origin } = gateway;
  const [owner, bob, mia] = [
    await signInAs(gateway, 'owner'),
    await signInAs(gateway, 'bob'),
    await signInAs(gateway, 'mia'),
  ];
  const client = await register(gateway);
  const start = () => startSignIn(gateway, buildAuthorization(client).url);
  async function expectSafeFromMia(url) {
    const { search } = new URL(url, origin);
    expect((await mia.get(`/consent${search}`)).status).toBe(400);
    for (const decision of ['approve', 'deny'])
      expect((await mia.post(`/consent${search}`, { decision })).status).toBe(400);
    for (let tries = 0; tries < 6; tries++) await mia.post(`/login${search}`, { code: 'AAAA-AAAA' });
  }

  const byCode = await reachConsent(gateway, buildAuthorization(client).url);
  await expectSafeFromMia(byCode.loginURL);
  expect((await byCode.submit(APPROVE)).status).toBe(303);

  const bySession = await begin(gateway, owner, client);
  await expectSafeFromMia(bySession.path);
  await bySession.approve();

  const signedInLater = (await bob.get((await start()).loginURL)).headers.location;
  await bob.get(signedInLater);
  await expectSafeFromMia(signedInLater);
  expect((await bob.post(signedInLater, APPROVE)).status).toBe(303);

  const { loginURL, code } = await start();
  const opened = `/consent${new URL(loginURL).search}`;
  expect((await mia.get(opened)).status).toBe(200);
  const entered = await postForm(gateway, loginURL, { code }, { origin });
  expect((await mia.post(opened, APPROVE)).status).toBe(400);
  await postForm(gateway, entered.headers.location, APPROVE, { origin, cookie: cookiesOf(entered) });

  expect(listGrants(gateway).map(({ userId }) => userId)).toStrictEqual(['owner', 'owner', 'bob', 'owner']);
});

test("a member's consent waits until they have a ceiling", async () => {
  const { gateway, team } = await setupTeam();
  await team.setCeiling('bob');
  const consent = await begin(gateway, await signInAs(gateway, 'bob'), await register(gateway));

  expect(await consent.page()).toContain('You have no access to give yet');
  await team.setGroupCeiling('everyone', 'fx:read');
  expect(await consent.page()).toContain('fx/echo');
  expect(await (await consent.approve()).listNames()).toStrictEqual(['fx_echo']);
});
