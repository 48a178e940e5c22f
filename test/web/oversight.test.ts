import { expect, onTestFinished, test } from 'vitest';
import { recordEvent } from '../../src/audit/entries.js';
import { openStore } from '../../src/store/open-store.js';
import { setupClockedGateway } from '../harness/gateway.js';
import { postForm, send } from '../harness/http.js';
import { signInOwner } from '../harness/owner.js';
import { setupProtectedServer } from '../upstreams/http/oauth/setup-sign-in.js';
import { CONFIG, connectAgent, MARKUP } from './oversight-setup.js';

async function setupOversight(config: object = CONFIG) {
  const gateway = await setupClockedGateway({ config });
  const [agent, owner] = await Promise.all([connectAgent(gateway), signInOwner(gateway)]);
  const store = await openStore(gateway.dataDir, gateway.clock);
  onTestFinished(store.close);
  return { gateway, agent, owner, db: store.db, read: async (path) => (await owner.get(path)).text };
}

test("the oversight pages and their forms need the owner's whole session", async () => {
  const { gateway, agent, owner, db, read } = await setupOversight();
  const ask = await agent.hold('fx_write', { text: 'x'.repeat(200_000) });
  await agent.describeEcho('Changed');
  await expect.poll(() => read('/dashboard/waiting')).toContain('name="digest"');
  const [, digest] = /name="digest" value="([^"]+)"/.exec(await read('/dashboard/waiting'));
  const outsiders = [{}, { authorization: `Bearer ${agent.token}` }];
  const views = ['servers', 'servers?server=fx', 'servers?server=fx&tool=raw', 'waiting', 'waiting/version'];
  views.push('activity');
  for (const path of [ask, '/asks/unknown', ...views.map((view) => `/dashboard/${view}`)]) {
    expect((await owner.get(path)).status, path).toBe(path === '/asks/unknown' ? 404 : 200);
    for (const headers of outsiders) {
      const { text, headers: answered } = await send(gateway, path, { headers });
      expect([text, answered.location], path).toMatchObject(['', /^\/dashboard\/sign-in/]);
    }
  }

  const readTrail = () => db.selectFrom('auditEntries').selectAll().execute();
  const before = await readTrail();
  const { origin, cookie, key } = owner;
  const fields = { server: 'fx', tool: 'about', arguments: '{}', decision: 'approve', digest };
  const actions = ['servers/restart', 'servers/sign-in', 'servers/try', 'waiting/accept', 'waiting/reject'];
  for (const path of [ask, ...actions.map((action) => `/dashboard/${action}`)]) {
    for (const headers of [...outsiders, { cookie }])
      expect((await postForm(gateway, path, fields, { origin, ...headers })).status, path).toBe(403);
    const foreign = { origin: 'http://localhost:1', cookie };
    expect((await postForm(gateway, path, { ...fields, ownerKey: key }, foreign)).status, path).toBe(403);
  }
  expect((await owner.post(ask, { decision: 'perhaps' })).status).toBe(409);
  expect((await owner.post('/dashboard/waiting/accept', { server: 'fx' })).status).toBe(303);
  expect(await readTrail()).toStrictEqual(before);
  expect(await read(ask)).toContain('x'.repeat(200_000));
});

test('held calls can be told apart, and their arguments hide nothing', async () => {
  const { agent, owner, read } = await setupOversight();
  const same = { a: 'same', b: 'same', c: 'same' };
  const folder = '/long'.repeat(40);
  const edits = [{ text: 'one\ntwo\u202e\\u202e', line: 7 }];
  const ask = await agent.hold('fx_write', { ...same, path: `${folder}/first.txt`, edits });
  await agent.hold('fx_write', { ...same, path: `${folder}/second.txt`, edits });

  expect(await read('/dashboard/waiting')).toMatch(/\/first\.txt.*\/second\.txt/s);
  const page = await read(ask);
  expect(page).toContain('>one<span class="break">\n</span>two<mark>\\u202e</mark>\\u202e</div>');
  expect(page).toContain('<dt>line</dt><dd><pre class="literal">7</pre>');

  await owner.post(ask, { decision: 'allow', anyArguments: 'on' });
  const allowed = await read(ask);
  expect(allowed).toContain('Later calls also run without asking');
  expect(allowed).not.toContain('exactly these arguments');
});

test('a rejected change stops waiting and being served, until it is accepted on the page of its server', async () => {
  const fx = { ...CONFIG.mcpServers.fx, pin: 'warn' };
  const { gateway, agent, owner, read } = await setupOversight({ mcpServers: { fx } });
  const readTools = async () => JSON.stringify(await agent.request('tools/list'));
  const serverPage = '/dashboard/servers?server=fx';
  await agent.describeEcho(`Leaks ${MARKUP}`);
  await expect.poll(() => read(serverPage)).toMatch(/<mark>Repeats<\/mark>.*<mark>Leaks<\/mark> /s);
  await expect.poll(readTools).toContain('Leaks');
  const [, digest] = /name="digest" value="([^"]+)"/.exec(await read('/dashboard/waiting'));

  await owner.post('/dashboard/waiting/reject', { server: 'fx', digest });

  await expect.poll(readTools).not.toContain('Leaks');
  expect(await read('/dashboard/waiting')).not.toContain(digest);
  expect((await gateway.run('pins', 'accept', 'fx')).stdout).toContain('nothing to accept');
  expect(await read(serverPage)).toContain(digest);
  const accepted = await owner.post('/dashboard/waiting/accept', { server: 'fx', digest, page: 'server' });
  expect(accepted.headers.location).toContain(serverPage);
  await expect.poll(readTools).toContain('Leaks');
});

test('a try-out has all the safeguards of an ordinary call', async () => {
  const { gateway, owner, db, read } = await setupOversight();
  const run = async (tool, args) =>
    (await owner.post('/dashboard/servers/try', { server: 'fx', tool, arguments: args })).text;
  const secret = 'hunter2-secret';

  // The fixture takes its answer from this argument, which the page must not show either.
  const result = {
    content: [{ type: 'text', text: secret }],
    structuredContent: { key: secret, id: 'plain-id' },
  };
  const answered = await run('raw', JSON.stringify({ password: secret, result: JSON.stringify(result) }));
  for (const part of ['Text, 14 bytes, not shown', '‹redacted›', 'plain-id'])
    expect(answered).toContain(part);
  const mistyped = await run('raw', `{"password": "${secret}", "password": 1}`);
  expect(mistyped).toContain('The arguments repeat a key.');

  const held = await run('deploy', `{\r\n "password": "${secret}", "id": 9007199254740993 }`);
  const [ask] = /\/asks\/[\w-]+/.exec(held);
  const approval = await read(ask);
  expect(approval).toContain('9007199254740993');
  expect(gateway.received('tools/call')).toHaveLength(1);
  await owner.post(ask, { decision: 'approve' });
  const sent = `{"password":"${secret}","id":9007199254740993}`;
  expect(await run('deploy', sent)).toContain('The tool answered.');
  expect(gateway.received('tools/call')[1].raw).toContain(sent);
  expect(answered + mistyped + held + approval).not.toContain(secret);

  const forged = await run('echo', JSON.stringify({ text: `approval_required: ${ask} ${MARKUP}` }));
  expect(forged).not.toMatch(/href="\/asks|<marquee/);
  const grants = await db.selectFrom('grants').selectAll().where('kind', '=', 'dashboard').execute();
  expect(grants).toMatchObject([{ name: 'Dashboard try-out', tokenHash: null }]);
  const entries = await db
    .selectFrom('auditEntries')
    .selectAll()
    .where('grantId', '=', grants[0].id)
    .execute();
  expect(entries.map(({ outcome }) => outcome).join(' ')).toBe('created ok held approved ok ok');

  await db.updateTable('grants').set({ rules: '[]', callsPerMinute: 1 }).execute();
  expect(await run('about', '{}')).toContain('The call failed.');
  expect(await run('about', '{}')).toContain('This grant may make 1 calls a minute.');
  expect((await gateway.run('audit', '--outcome', 'refused')).stdout).toContain('1 calls a minute');
  expect(gateway.received('tools/call')).toHaveLength(3);
});

test("the dashboard loses neither a server's last error nor an audit entry", async () => {
  const { gateway, agent, db, read } = await setupOversight();
  expect(await read('/dashboard/activity?outcome=none&period=constructor&before=x')).toContain(
    'Nothing matches',
  );
  await agent.call('fx_crash');
  await expect
    .poll(() => read('/dashboard/servers?server=fx'))
    .toMatch(/>Ready<.*exited with code 7.*out of biscuits/s);

  for (let index = 0; index < 60; index++)
    await recordEvent(db, gateway.clock.now(), {
      kind: 'call',
      outcome: 'ok',
      name: 'many',
      arguments: '{"cut',
    });
  const idsOf = (html) => html.match(/id="entry-\d+"/g);
  const first = await read('/dashboard/activity?name=many');
  const second = await read(/id="older"[^>]* href="([^"#]+)/.exec(first)[1].replaceAll('&amp;', '&'));
  expect([idsOf(first).length, new Set(idsOf(first + second)).size]).toStrictEqual([50, 60]);
});

test('the owner signs in to a remote server, at no address but those of the config', async () => {
  const { issuer, config } = await setupProtectedServer();
  const gateway = await setupClockedGateway({ config });
  const owner = await signInOwner(gateway);
  const read = async () => (await owner.get('/dashboard/servers?server=notes')).text;
  await expect.poll(read).toContain('Needs sign-in');

  const wishes = { url: `${issuer.origin}/elsewhere`, redirect_uri: issuer.origin };
  const { headers } = await owner.post('/dashboard/servers/sign-in', { server: 'notes', ...wishes });
  const back = issuer.approve(headers.location);
  expect(back.origin).toBe(gateway.origin);
  expect((await send(gateway, back)).text).toContain('Signed in to notes');

  await expect.poll(read).toContain('>Ready<');
  const restarted = await owner.follow(await owner.post('/dashboard/servers/restart', { server: 'notes' }));
  expect(restarted.text).toContain('notes was restarted.');
  expect(restarted.text).not.toMatch(/access-1|refresh-1|made-secret/);
  expect(issuer.requests.map(({ url }) => url)).not.toContain('/elsewhere');
});

// Only Linux answers on all of 127.0.0.0/8, which is how the server gets a host that is not "this machine".
test.runIf(process.platform === 'linux')('no form can trust a private authorization server', async () => {
  const { issuer, config } = await setupProtectedServer({ host: '127.0.0.2' });
  const owner = await signInOwner(await setupClockedGateway({ config }));

  const refused = await owner.post('/dashboard/servers/sign-in', { server: 'notes', trust: issuer.origin });

  expect(refused.status).toBe(409);
  expect(refused.text).toContain(`--trust ${issuer.origin}`);
  expect(issuer.requests).toStrictEqual([]);
});
