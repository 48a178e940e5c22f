import { expect, test } from 'vitest';
import { fillForm } from '../../harness/forms.js';
import { select } from '../../harness/store.js';
import { PAGE_CASES } from './page-cases.js';
import { ROUTE_ACCESS } from './route-access.js';
import { setupWorld, signInAs } from './setup-world.js';

/** These need no session, so the router cannot tell a repeat. Each spends a proof that works once, or only starts a sign-in. */
const OPEN = [
  '/authorize',
  '/oauth2/authorize',
  '/login',
  '/consent',
  '/dashboard/sign-in',
  '/dashboard/sign-in/passkey',
  '/dashboard/sign-in/passkey/challenge',
];

/** These overwrite or end something that may have changed since the page was opened, so they check its version. */
const VERSIONED = [
  '/dashboard/account/sso/unlink',
  '/dashboard/accounts/:server/unlink',
  '/dashboard/clients/:id',
  '/dashboard/groups',
  '/dashboard/tunnels/:name/revoke',
  '/dashboard/tunnels/:name/rotate',
  '/dashboard/users/:id',
  '/dashboard/webhooks/urls/:id/secret/remove',
  '/dashboard/webhooks/urls/:id/settings',
];

/** These mean the same at any time: they add something, act on what no other can replace, or ask for one outcome. */
const TIMELESS = [
  /^\/asks\/:id$/,
  /^\/dashboard\/(sign-out|tunnels|users|agents\/new|accounts\/link|webhooks\/urls)$/,
  /^\/dashboard\/account\/(sso|devices|passkeys|passkeys\/challenge|(devices|passkeys)\/:id\/remove)$/,
  /^\/dashboard\/((agents|clients)\/:id\/revoke|allowances\/:id\/end|users\/:id\/(link|remove))$/,
  /^\/dashboard\/hosts\/(allow|dismiss|remove)$/,
  /^\/dashboard\/servers\/(restart|sign-in|try|enable|disable)$/,
  /^\/dashboard\/waiting\/(accept|reject)$/,
  /^\/dashboard\/webhooks\/(events\/:id\/(replay|skip)|urls\/:id\/(test|secret|delete))$/,
];

const TABLES = ['grants', 'tunnels', 'tunnelTokens', 'loginLinks', 'devices', 'webhookUrls', 'webhookEvents'];

const pathOf = (route: string) => route.split(' ')[1];

test('every post is open by design, checks a version, or means the same when it is sent late', () => {
  const posts = Object.keys(ROUTE_ACCESS).filter((route) => route.startsWith('POST'));
  const open = posts.filter((route) => ROUTE_ACCESS[route] === 'open').map(pathOf);
  const others = posts
    .map(pathOf)
    .filter((path) => !open.includes(path) && !TIMELESS.some((pattern) => pattern.test(path)));

  expect(new Set(open)).toStrictEqual(new Set(OPEN));
  expect(new Set(others)).toStrictEqual(new Set(VERSIONED));
});

test('no form of the dashboard changes anything when it is sent again or out of date', async () => {
  const { gateway, team, ids } = await setupWorld();
  await team.setLevel('bob', 'admin');
  // Only a post changes these numbers. Other rows change a while later too, as when a server restarts.
  const count = () =>
    [
      ...TABLES.map((table) => `"${table}"`),
      `"auditEntries" where "detail" like '%dashboard' or "kind" = 'call'`,
    ].map((rows) => select(gateway, `select count(*) as "rows" from ${rows}`)[0].rows);
  const fill = (text: string) => text.replace(/\{(\w+)\}/g, (_, name) => ids[name]);
  async function openBrowser(user: string) {
    const browser = await signInAs(gateway, user);
    const { text } = await browser.get('/dashboard/account');
    return { ...browser, formID: Object.fromEntries(fillForm(text, 'sign-out')).formID };
  }
  const [earlier, bob, ada] = [await openBrowser('bob'), await openBrowser('bob'), await openBrowser('ada')];

  for (const { route, kind, path: given = pathOf(route), fields = {} } of PAGE_CASES) {
    if (ROUTE_ACCESS[route] === 'open' || route.includes('/sso')) continue;
    const browser = kind === 'admin' || route.endsWith('sign-out') ? ada : bob;
    if (route.startsWith('GET')) {
      const { text } = await browser.get(fill(given));
      for (const form of text.match(/<form [^>]*method="post".*?<\/form>/gs) ?? [])
        expect.soft(form, route).toContain('name="formID"');
      continue;
    }
    const filled = Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, fill(value)]));
    const post = (more = {}) => browser.post(fill(given), { ...filled, formID: browser.formID, ...more });

    const before = count();
    expect.soft((await post({ formID: earlier.formID })).status, route).toBe(409);
    if (VERSIONED.includes(pathOf(route))) {
      // Bob is an admin by now, and a form that asks for what is saved already is never stale.
      expect.soft((await post({ version: 'earlier', groups: 'late' })).status, route).toBe(409);
    }
    expect.soft(count(), route).toStrictEqual(before);

    const first = await post();
    const after = count();
    if (first.status >= 400 || URL.canParse(first.headers.location ?? '')) continue;
    const second = await post();
    expect.soft(count(), route).toStrictEqual(after);
    if (route.endsWith('sign-out')) continue;
    expect.soft(second.status, route).toBe(303);
    const cookies = { headers: { ...second.headers, location: '/dashboard/account' } };
    expect.soft((await browser.follow(cookies)).text.includes('already sent that form'), route).toBe(true);
  }
});
