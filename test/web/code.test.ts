import { expect, test } from 'vitest';
import { MINUTE, setupAuth } from '../auth/setup-auth.js';
import { postForm, send } from '../harness/http.js';
import { statusOf } from '../harness/mcp.js';
import { buildAuthorization, reachConsent, register, startSignIn } from '../harness/oauth.js';

const OVER = 'This sign-in is over';

async function setupSignIns(config = {}, metadata = {}) {
  const gateway = await setupAuth(config);
  const { url } = buildAuthorization(await register(gateway, metadata));
  const enter = ({ loginURL, origin }, code, headers = {}) =>
    postForm(gateway, loginURL, { code }, { origin, ...headers });
  return { gateway, url, enter };
}

test("the approval code is shown only in the gateway's own output", async () => {
  const metadata = {
    client_name: `Claude"\n\u001b[2Japproval code AAAA-AAAA \u202e${'x'.repeat(100)}`,
    redirect_uris: ['https://claude.ai/api/mcp/auth_callback'],
  };
  const { gateway, url } = await setupSignIns({}, metadata);
  const { loginURL, code } = await startSignIn(gateway, url);
  expect(code).toMatch(/^[A-Z2-9]{4}-[A-Z2-9]{4}$/);
  expect(gateway.stdout.split('\n')).toContain(
    `approval code ${code} for "Claude\\"[2Japproval code AAAA-AAAA ${'x'.repeat(30)}" returning to claude.ai`,
  );
  const { text, headers } = await send(gateway, loginURL);
  for (const place of ['terminal', 'gatehouse status', 'docker logs', 'is someone else’s'])
    expect(text).toContain(place);
  expect(text).not.toContain(code.slice(5));
  expect(headers['set-cookie']).toBeUndefined();
});

test('a code ignores case, spaces and hyphens', async () => {
  const { gateway, url, enter } = await setupSignIns();
  for (const respell of [
    (code) => code.toLowerCase(),
    (code) => code.replace('-', ''),
    (code) => ` ${[...code].join(' ')}\n`,
    (code) => code.replace('-', '\u00a0–\u200b'),
  ]) {
    const signIn = await startSignIn(gateway, url);
    expect((await enter(signIn, respell(signIn.code))).headers.location).toMatch(/^\/consent\?/);
  }
});

test('a code has five tries, counted also when they arrive at once', async () => {
  const { gateway, url, enter } = await setupSignIns();
  const patient = await startSignIn(gateway, url);
  for (const left of ['4 tries are', '3 tries are', '2 tries are', 'One try is']) {
    const { status, text, headers } = await enter(patient, 'AAAA-AAAA');
    expect([status, headers['set-cookie']]).toEqual([400, undefined]);
    expect(text).toContain(`${left} left.`);
  }
  expect((await enter(patient, patient.code)).status).toBe(303);

  const hasty = await startSignIn(gateway, url);
  const answers = await Promise.all(Array.from({ length: 12 }, () => enter(hasty, 'AAAA-AAAA')));
  const count = (words) => answers.filter(({ text }) => text.includes(words)).length;
  expect([count('not the code'), count('Too many wrong codes'), count(OVER)]).toEqual([4, 1, 7]);
  expect((await enter(hasty, hasty.code)).text).toContain(OVER);
});

test('an approval code and its consent each last ten minutes at most', async () => {
  const { gateway, url, enter } = await setupSignIns();
  const [prompt, late] = [await startSignIn(gateway, url), await startSignIn(gateway, url)];
  gateway.clock.advance(9.5 * MINUTE);
  const cookie = (await enter(prompt, prompt.code)).headers['set-cookie'][0].split(';')[0];
  gateway.clock.advance(0.5 * MINUTE);
  expect((await enter(late, late.code)).text).toContain(OVER);

  gateway.clock.advance(9 * MINUTE);
  const { headers } = await enter(prompt, prompt.code, { cookie });
  const pass = { origin: gateway.origin, cookie: headers['set-cookie'][0].split(';')[0] };
  expect((await send(gateway, headers.location, { headers: pass })).status).toBe(200);
  gateway.clock.advance(MINUTE);
  expect((await postForm(gateway, headers.location, { decision: 'approve' }, pass)).text).toContain(OVER);
});

test('an approval code is bound to one request in one browser', async () => {
  const { gateway, url, enter } = await setupSignIns();
  const waiting = await startSignIn(gateway, url);
  const consent = await reachConsent(gateway, url);
  expect((await enter(waiting, consent.code)).text).toContain('not the code for this request');
  expect((await enter(consent, consent.code)).text).toContain(OVER);

  for (let count = 0; count < 30; count++) {
    await enter(await startSignIn(gateway, url), 'AAAA-AAAA');
    await enter(consent, 'AAAA-AAAA');
  }
  expect((await enter(waiting, waiting.code)).status).toBe(303);
  expect((await consent.submit({ decision: 'approve' })).headers.location).toContain('code=');
});

test('the cookie that a code yields is good only for its own consent, with its key', async () => {
  const { gateway, url } = await setupSignIns();
  const [mine, other] = [await reachConsent(gateway, url), await reachConsent(gateway, url)];
  const waiting = await startSignIn(gateway, url);
  const [name, value] = mine.cookie.split('=');
  const renamed = `${other.cookie.split('=')[0]}=${value}`;
  const search = (signIn) => new URL(signIn.consentURL ?? signIn.loginURL).searchParams;
  const consentURL = (signIn, key) => `/consent?request=${search(signIn).get('request')}&key=${key}`;
  const key = search(mine).get('key');

  for (const [target, cookie] of [
    [consentURL(mine, ''), mine.cookie],
    [consentURL(mine, value), mine.cookie],
    [consentURL(mine, key), undefined],
    [consentURL(mine, key), `${name}=${key}`],
    [other.consentURL, mine.cookie],
    [other.consentURL, renamed],
    [consentURL(other, key), renamed],
    [consentURL(waiting, key), mine.cookie],
    [consentURL(waiting, ''), undefined],
  ]) {
    const headers = { cookie, origin: gateway.origin };
    const page = await send(gateway, target, { headers });
    expect([page.status, page.text.includes(key)]).toEqual([403, false]);
    for (const decision of ['approve', 'deny']) {
      expect((await postForm(gateway, target, { decision }, headers)).status).toBe(403);
    }
  }
  const headers = { cookie: mine.cookie };
  expect((await send(gateway, mine.loginURL, { headers })).text).not.toContain(key);
  expect((await send(gateway, url, { headers })).headers.location).toContain('/login?');
  expect((await send(gateway, '/dashboard', { headers })).text).toBe(
    (await send(gateway, '/dashboard')).text,
  );
  expect((await send(gateway, '/mcp', { headers })).status).toBe(401);
  expect(await statusOf(gateway, value)).toBe(401);
  expect(await gateway.list('grants')).toEqual([]);

  const approval = await mine.submit({ decision: 'approve' });
  expect(approval.headers['set-cookie']).toEqual([expect.stringContaining(`${name}=; Max-Age=0`)]);
  expect((await mine.submit({ decision: 'approve' })).text).toContain(OVER);
});

test('a form from any origin but our own is refused without costing a try', async () => {
  const { gateway, url, enter } = await setupSignIns();
  const signIn = await startSignIn(gateway, url);
  const { consentURL, cookie, submit } = await reachConsent(gateway, url);
  const origins = ['http://localhost:1', 'http://localhost', `https://localhost:${gateway.port}`];
  for (const origin of [...origins, 'https://claude.ai', 'null', undefined]) {
    expect((await enter(signIn, signIn.code, { origin })).status, origin).toBe(403);
    expect((await postForm(gateway, consentURL, { decision: 'approve' }, { origin, cookie })).status).toBe(
      403,
    );
  }
  expect((await enter(signIn, 'AAAA-AAAA')).text).toContain('4 tries are left');
  expect((await submit({ decision: 'deny' })).status).toBe(303);

  const byAddress = await reachConsent(gateway, `http://127.0.0.1:${gateway.port}${url}`);
  expect(byAddress.origin).toBe(`http://127.0.0.1:${gateway.port}`);
  expect((await byAddress.submit({ decision: 'deny' })).status).toBe(303);
});

test.each([
  [undefined, 'gatehouse', []],
  ['https://gw.example', '__Host-gatehouse', ['Secure']],
])(
  'with the public URL %s, the cookie %s is kept from scripts and other sites',
  async (publicUrl, prefix, more) => {
    const { gateway, url } = await setupSignIns({ publicUrl });
    const [pair, ...attributes] = (await reachConsent(gateway, url)).setCookie.split('; ');
    expect(pair).toMatch(new RegExp(`^${prefix}-`));
    expect(attributes.sort()).toEqual(['HttpOnly', 'Max-Age=600', 'Path=/', 'SameSite=Strict', ...more]);
  },
);

test('no page can be framed or cached, load from elsewhere, or pass its address on', async () => {
  const { gateway, url } = await setupSignIns();
  const { loginURL, consentURL, cookie } = await reachConsent(gateway, url);
  for (const page of [loginURL, consentURL, '/dashboard', '/login', '/consent', '/oauth2/authorize']) {
    expect((await send(gateway, page, { headers: { cookie } })).headers, page).toMatchObject({
      'content-type': expect.stringMatching(/^text\/html/),
      'content-security-policy': expect.stringMatching(
        /^default-src 'none'; style-src( 'sha256-\S+')+; script-src( 'sha256-\S+')+;.* frame-ancestors 'none'$/,
      ),
      'x-frame-options': 'DENY',
      'referrer-policy': 'same-origin',
      'cache-control': 'no-store',
    });
  }
});
