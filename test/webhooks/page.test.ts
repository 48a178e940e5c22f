// The Webhooks pages without a browser: who may post, what is refused, and what is shown of a stranger's bytes.
import { expect, test } from 'vitest';
import { showBody } from '../../src/features/webhooks/pages/show-body.js';
import { withoutFormIDs, wordsOf } from '../harness/forms.js';
import { setupInProcessGateway } from '../harness/gateway.js';
import { postForm, send } from '../harness/http.js';
import { signInOwner } from '../harness/owner.js';
import { execute } from '../harness/store.js';

const HOME = '/dashboard/webhooks';

async function setup() {
  const gateway = await setupInProcessGateway({ config: { mcpServers: {}, webhooks: {} } });
  const owner = await signInOwner(gateway);
  const path = (await owner.post(`${HOME}/urls`, { port: 3000 })).headers.location;
  const hook = /\/hooks\/[0-9a-f]{32}/.exec((await owner.get(path)).text)[0];
  const post = (rest, init = {}) => fetch(gateway.origin + hook + rest, { method: 'POST', ...init });
  const receive = async (rest, init?) => `${HOME}/events/${(await (await post(rest, init)).json()).eventId}`;
  return { gateway, owner, path, post, receive };
}

test('while webhooks are off, the page says how to switch them on', async () => {
  const owner = await signInOwner(await setupInProcessGateway({ config: { mcpServers: {} } }));
  expect((await owner.get(HOME)).text).toMatch(/Webhooks are off.*gatehouse\.json.*webhooks&quot;: \{\}/);
  expect((await owner.post(`${HOME}/urls`, { port: 3000 })).status).toBe(404);
});

test("the webhook pages and their forms need the owner's whole session", async () => {
  const { gateway, owner, path, receive } = await setup();
  const event = await receive('/private', { body: 'private' });
  for (const page of [HOME, `${HOME}?live=`, path, `${path}/settings`, event, `${event}/request-body`]) {
    const { status, headers } = await send(gateway, new URL(page, owner.origin), {});
    expect([status, headers.location], page).toEqual([302, expect.stringContaining('sign-in')]);
  }
  const read = async () =>
    [(await owner.get(HOME)).text, (await owner.get(`${path}/settings`)).text].map(withoutFormIDs);
  await owner.post(`${path}/secret`, { secret: 'kept' });
  const before = await read();
  const fields = { port: '1', label: 'changed', secret: 'changed', provider: 'generic' };
  const actions = ['settings', 'secret', 'secret/remove', 'test', 'delete'].map((verb) => `${path}/${verb}`);
  for (const action of [`${HOME}/urls`, `${event}/replay`, `${event}/skip`, ...actions]) {
    const { origin, cookie } = owner;
    const posted = await postForm(gateway, new URL(action, origin), fields, { origin, cookie });
    expect(posted.headers.location ?? posted.text, action).toMatch(/sign.in/i);
  }
  expect(await read()).toEqual(before);
});

test('a refused form comes back with its cause and all that was typed but secrets', async () => {
  const { owner, path, post } = await setup();
  const refusals = [
    [`${HOME}/urls`, { port: 70000, label: 'shop' }, /1 to 65535.*value="shop"/],
    [`${path}/settings`, { label: 'shop', allowedPaths: 'pay' }, /allowed path &quot;pay.*value="shop"/],
    [`${path}/settings`, { policy: 'never' }, /must be one of any_answer/],
    [`${path}/test`, { provider: 'stripe', path: '/a b' }, /percent-encoded.*value="\/a b"/],
    [`${path}/secret`, { secret: 'whsec_hush\nhush' }, /a line break/],
  ] as const;
  for (const [action, fields, cause] of refusals) {
    const { status, text } = await owner.post(action, fields);
    expect([status, text.includes('hush'), text], action).toEqual([400, false, expect.stringMatching(cause)]);
  }

  await owner.post(`${path}/settings`, { allowedPaths: '/pay\r\n\r\n /ship ' });
  const statuses = ['/pay/1', '/ship', '/other'].map(async (rest) => (await post(rest)).status);
  expect(await Promise.all(statuses)).toEqual([200, 200, 403]);
});

test("a stranger's event is shown safely, whatever it holds", async () => {
  const { gateway, owner, path, receive } = await setup();
  const markup = '<img src=x onerror=alert(1)>';
  const headers = { authorization: 'Bearer hush', 'x-note': markup, 'x-github-event': markup };
  const event = await receive('/a', { headers, body: `</code></pre>${markup}` });
  await owner.post(`${path}/secret`, { secret: 'hush-saved' });
  const vapi = (await owner.post(`${path}/test`, { provider: 'vapi' })).headers.location;
  expect((await owner.get(vapi)).text).toContain('x-vapi-secret:</b> ***');
  expect((await owner.get(event)).text).toContain('&lt;/pre&gt;&lt;img src=x');
  for (const page of [HOME, path, `${path}/settings`, event, vapi])
    expect((await owner.get(page)).text, page).not.toMatch(/<img|hush/);

  const body = Buffer.alloc(3 * 1024 * 1024, Buffer.from([0xff, 0, 0x41]));
  const large = await receive('/b', { body });
  const { text } = await owner.get(large);
  expect([text.length < 50_000, text]).toEqual([true, expect.stringMatching(/3 MiB of binary.*ff 00 41/s)]);
  const file = await fetch(`${gateway.origin}${large}/request-body`, { headers: owner.headers });
  expect(file.headers.get('content-disposition')).toMatch(/^attachment/);
  expect(body.equals(Buffer.from(await file.arrayBuffer()))).toBe(true);
});

test('events are paged and filtered', async () => {
  const { owner, path, post } = await setup();
  for (let number = 0; number < 52; number++) await post(`/n${number}`);
  const list = async (page) => {
    const { text } = await owner.get(page);
    const older = /href="([^"]+)">Older/.exec(text)?.[1].replaceAll('&amp;', '&');
    return { paths: text.match(/(?<=POST )\/n\d+/g) ?? [], older };
  };
  const first = await list(path);
  expect([first.paths.length, first.paths[0]]).toEqual([50, '/n51']);
  expect(await list(first.older)).toEqual({ paths: ['/n1', '/n0'], older: undefined });
  expect((await list(`${HOME}?find=n5`)).paths).toEqual(['/n51', '/n50', '/n5']);
  expect((await list(`${HOME}?state=answered`)).paths).toEqual([]);
  expect((await owner.get(`${HOME}?cursor=nonsense`)).status).toBe(400);
});

test('the failed events include those that were answered with an error, and only an answer is called one', async () => {
  const { gateway, owner, receive } = await setup();
  for (const [name, state, status] of [
    ['fine', 'answered', 200],
    ['refused', 'answered', 400],
    ['cut', 'failed', 0],
  ]) {
    const id = (await receive(`/${name}`)).split('/').at(-1);
    execute(
      gateway,
      `update "webhookEvents" set "state" = '${state}', "responseStatus" = ${status}, "attempts" = 1, "latencyMs" = 3 where "id" = '${id}'`,
    );
  }

  const words = wordsOf((await owner.get(`${HOME}?state=failed`)).text);
  expect(words).toMatch(/\/cut .* no answer after 3 ms .* \/refused .* answered in 3 ms/);
  expect(words).not.toContain('/fine');
});

test.each([
  [
    '{"n":12345678901234567890,"n":[],"s":"a,{\\""}',
    '{\n  "n": 12345678901234567890,\n  "n": [],\n  "s": "a,{\\""\n}',
  ],
  ['safe\u202egnp.exe\r\n\x1b', 'safe\\u{202e}gnp.exe\r\n\\u{1b}'],
  [`a${'é'.repeat(40_000)}`, `a${'é'.repeat(32_767)}`],
])('body %# is shown faithfully', (body, shown) => {
  expect(showBody(Buffer.from(body)).text).toBe(shown);
});
