import { expect, test } from 'vitest';
import { createPages } from '../../../src/web/app.js';
import { Router } from '../../../src/web/router.js';
import { withoutFormIDs } from '../../harness/forms.js';
import { postForm, send } from '../../harness/http.js';
import { PAGE_CASES, type PageCase } from './page-cases.js';
import { CONTEXT, FEATURES, ROUTE_ACCESS } from './route-access.js';
import { setupWorld, signInAs } from './setup-world.js';

const SIGN_OUT = 'POST /dashboard/sign-out';
const UNKNOWN = new Proxy({}, { get: () => 'unknown' });
const isPost = ({ route }: PageCase) => route.startsWith('POST');
const nameOf = ({ route, path = '', fields = {} }: PageCase) => `${route} ${path} ${JSON.stringify(fields)}`;
const outside = (lines: string[], others: string[]) => lines.filter((line) => !others.includes(line));

/** A post's answer is the page that it leads to, with its notice. */
async function visit(browser, pageCase: PageCase, ids) {
  const fill = (text: string) => text.replace(/\{(\w+)\}/g, (_, name) => ids[name]);
  const path = fill(pageCase.path ?? pageCase.route.split(' ')[1]);
  if (!isPost(pageCase)) return browser.get(path);
  const fields = Object.entries(pageCase.fields ?? {}).map(([name, value]) => [name, fill(value)]);
  const posted = await browser.post(path, Object.fromEntries(fields));
  return posted.headers.location?.startsWith('/') && browser.follow ? browser.follow(posted) : posted;
}

function listTargets(text: string, pattern: RegExp) {
  return [...text.matchAll(pattern)].map((match) => match[1].replaceAll('&amp;', '&'));
}

async function expectLinksToWork(browser, pages: string[]) {
  const links = new Set(pages.flatMap((text) => listTargets(text, /href="(\/(?:dashboard|asks)[^"#]*)/g)));
  expect(links.size).toBeGreaterThan(10);
  for (const link of links) expect.soft((await browser.get(link)).status, link).toBeLessThan(400);
}

test('the matrix and the table of access each have exactly the routes of the app', () => {
  const served = new Set(
    createPages(CONTEXT, FEATURES).routes.map(({ method, path }) => `${method} ${path}`),
  );

  expect(new Set(PAGE_CASES.map(({ route }) => route))).toStrictEqual(served);
  expect(new Set(Object.keys(ROUTE_ACCESS))).toStrictEqual(served);
});

test('a route that does not say who may use it is never run', async () => {
  const router = new Router({} as never);
  router.get({ path: '/dashboard/new' } as never, (c) => c.text('ran'));
  const { app } = router;
  app.onError((error, c) => c.text(error.message, 503));

  expect(await (await app.request('/dashboard/new')).text()).toContain('does not say who may use it');
});

test('strangers and members reach nothing that is not their own', async () => {
  const { gateway, ids, hookSecret, dump } = await setupWorld();
  const stranger = {
    get: (path) => send(gateway, path),
    post: (path, fields) => postForm(gateway, path, fields, { origin: gateway.origin }),
  };
  const mia = await signInAs(gateway, 'mia');
  const notHers = new RegExp(`bobs|offlimits|setTools|${hookSecret}|${ids.grant}|${ids.url}|${ids.ask}`);
  const pages = [];

  for (const pageCase of PAGE_CASES) {
    const { kind, route } = pageCase;
    const name = nameOf(pageCase);
    if (route === SIGN_OUT) await expectLinksToWork(mia, pages);
    const before = await dump();
    const anonymous = await visit(stranger, pageCase, ids);
    expect.soft(anonymous.text, name).not.toMatch(notHers);
    if (kind !== 'open') expect.soft([302, 403], name).toContain(anonymous.status);

    const { status, text } = await visit(mia, pageCase, ids);
    const after = await dump();
    if (status === 200) pages.push(text);
    expect.soft(text, name).not.toMatch(notHers);
    if (kind === 'admin') expect.soft(status, name).toBe(403);
    if (pageCase.isRefusedByName) expect.soft(status, name).toBe(403);
    else if (kind === 'bobs' || kind === 'beyond') {
      const unknown = await visit(mia, pageCase, UNKNOWN);
      expect
        .soft([unknown.status, withoutFormIDs(unknown.text)], name)
        .toEqual([status, withoutFormIDs(text)]);
    }
    // A challenge is stored for anyone, and belongs to nobody until it is answered.
    const changed = [...outside(before, after), ...outside(after, before)].filter(
      (row) => !row.startsWith('verification '),
    );
    expect
      .soft(kind === 'own' ? changed.filter((row) => !row.includes('"userId":"mia"')) : changed, name)
      .toStrictEqual([]);
  }
  expect(
    pages.flatMap((text) => listTargets(text, /action="([^"]*(?:restart|accept|tunnels|users)[^"]*)/g)),
  ).toStrictEqual([]);
});

test('a member’s counts and chart include only their own calls', async () => {
  const { gateway, agent } = await setupWorld();
  const [mia, bob] = [await signInAs(gateway, 'mia'), await signInAs(gateway, 'bob')];
  await agent.call('fx_write', { text: 'again' });

  expect((await mia.get('/dashboard/waiting')).text).toMatch(/id="waiting-count"[^>]*>0</);
  expect((await bob.get('/dashboard/waiting')).text).toMatch(/id="waiting-count"[^>]*>2</);
  for (const query of ['', '?user=bob', '?server=fx', '?client=bobs-token']) {
    expect((await mia.get(`/dashboard/activity${query}`)).text).toContain('No calls');
    expect((await bob.get(`/dashboard/activity${query}`)).text).not.toContain('No calls');
  }
});

test('each user sees only their own linked account', async () => {
  const { gateway } = await setupWorld();
  for (const [user, state] of [
    ['bob', '>Linked<'],
    ['mia', '>Not linked<'],
    ['ada', '>Not linked<'],
  ]) {
    const { get } = await signInAs(gateway, user);
    expect((await get('/dashboard/accounts')).text).toContain(state);
    expect((await get('/dashboard/account')).text).toContain('>Linked accounts<');
    const { text } = await get('/dashboard/servers?server=notes');
    expect(text).toContain('Your linked account');
    expect(text).not.toContain('servers/sign-in');
  }
});

test('a viewer can only look at what is not private', async () => {
  const { gateway, team, ids, hookSecret, authorization, dump } = await setupWorld();
  // Bob as a viewer has things of his own, which he can change no more than another's.
  await team.setLevel('bob', 'viewer');
  for (const user of ['vic', 'bob']) {
    const viewer = await signInAs(gateway, user);
    const pages = [];
    const before = await dump();
    for (const pageCase of PAGE_CASES.filter(({ route }) => route !== SIGN_OUT)) {
      const { kind, shows = '', isPersonal, isClosedToViewers } = pageCase;
      const name = `${user}: ${nameOf(pageCase)}`;
      const { status, text } = await visit(viewer, pageCase, ids);
      expect.soft(text, name).not.toMatch(new RegExp(`-private-|${hookSecret}`));
      if (kind === 'open') continue;
      expect.soft(status, name).toBe(isPost(pageCase) || isClosedToViewers ? 403 : 200);
      if (status === 200) pages.push(text);
      if (status === 200 && !isPersonal) expect.soft(text, name).toContain(shows);
    }
    expect((await viewer.get(authorization)).text).toContain('A viewer cannot connect an app');
    const forms = pages.flatMap((text) => listTargets(text, /<form method="post"[^>]* action="([^"]*)/g));
    expect(new Set(forms)).toStrictEqual(new Set(['/dashboard/sign-out']));
    expect(pages.join()).not.toMatch(/popovertarget="|It will work at/);
    await expectLinksToWork(viewer, pages);
    expect((await dump()).filter((row) => !row.startsWith('verification '))).toStrictEqual(
      before.filter((row) => !row.startsWith('verification ')),
    );

    await viewer.post('/dashboard/sign-out');
    expect((await viewer.get('/dashboard/waiting')).status).toBe(302);
  }
});

test.each(['bob', 'ada'])('the same requests work for %s, who may make them', async (user) => {
  const { gateway, ids, dump } = await setupWorld();
  const browser = await signInAs(gateway, user);
  const isAdmin = user === 'ada';

  for (const pageCase of PAGE_CASES) {
    const { kind, shows, isPersonal } = pageCase;
    if (kind === 'open' || (!isAdmin && (kind === 'admin' || kind === 'beyond'))) continue;
    const name = nameOf(pageCase);
    const before = await dump();
    const { status, text } = await visit(browser, pageCase, ids);
    if (isAdmin && isPersonal) {
      expect.soft(text, name).not.toContain(shows ?? 'bobs');
      expect.soft(await dump(), name).toStrictEqual(before);
    } else if (shows) expect.soft(text, name).toContain(shows);
    else {
      expect.soft(status, name).toBeLessThan(400);
      if (isPost(pageCase)) expect.soft(await dump(), name).not.toStrictEqual(before);
    }
  }
});

test("an admin sees everyone's private details with their owner's name", async () => {
  const { gateway, ids, hookSecret } = await setupWorld();
  const ada = await signInAs(gateway, 'ada');
  const whose = 'belongs to </span>bob';

  for (const [path, ...shown] of [
    ['servers?server=fx', 'offlimits-private-stderr'],
    ['servers?server=broken', 'offlimits-private-command'],
    ['activity', 'bobs-private-argument', '<bdi>bob</bdi></a> · '],
    ['waiting', 'offlimits-change', whose],
    ['clients', 'offlimits-token', whose],
    [`webhooks/urls/${ids.url}`, hookSecret, 'bobs-private-query', whose],
    [`webhooks/events/${ids.event}`, 'bobs-private-header', whose],
  ]) {
    const { text } = await ada.get(`/dashboard/${path}`);
    for (const part of shown) expect.soft(text, path).toContain(part);
  }
});
