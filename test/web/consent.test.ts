import { expect, test } from 'vitest';
import { failInserts, setupAuth } from '../auth/setup-auth.js';
import { fixture } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { buildAuthorization, obtainCode, reachConsent, register, signIn } from '../harness/oauth.js';

const mcpServers = {
  notes: fixture({ tools: ['echo', 'write', 'move', '*'] }, { roles: { editor: ['write', 'move'] } }),
  shell: fixture({ tools: ['run'] }),
  down: { command: 'no-such-command' },
  off: fixture({}, { disabled: true }),
};
const EVERY_TOOL = ['notes_echo', 'notes_write', 'notes_move', 'notes__', 'shell_run'];
const CLAUDE = { client_name: 'Claude', redirect_uris: ['https://claude.ai/api/mcp/auth_callback'] };

async function openConsent(gateway, client) {
  const consent = await reachConsent(gateway, buildAuthorization(client).url);
  const html = await consent.page();
  const inputs = [...html.matchAll(/<input [^>]*name="(.*?)" value="(.*?)"([^>]*)>/g)];
  return {
    ...consent,
    html,
    words: html.replace(/<(style|script)>.*?<\/\1>|<[^>]*>/gs, ' ').replace(/\s+/g, ' '),
    offered: (name) => inputs.filter((input) => input[1] === name).map((input) => input[2]),
    checked: inputs.filter((input) => input[3].includes('checked')).map((input) => input[2]),
  };
}

test('consent offers every enabled server, starting from read', async () => {
  const gateway = await setupAuth({ mcpServers });
  const { html, words, offered, checked } = await openConsent(gateway, await register(gateway));
  expect(offered('access')).toEqual(['each', 'read', '*', 'none']);
  expect(offered('server:down')).toEqual(['none', 'down:read', 'down:all', 'custom']);
  expect(offered('server:off')).toEqual([]);
  expect(offered('also:notes')).toEqual([
    'notes:editor',
    'notes/write',
    'notes/move',
    'notes/\\*',
    'notes/echo',
  ]);
  expect(checked).toEqual(['each', 'notes:read', 'none', 'none']);
  for (const phrase of [
    'Nothing no tools Read 1 tool Everything 4 tools',
    'editor 2 tools',
    'down offline',
    'Read no tools Everything 1 tool',
    'own claim',
    'an app on this device',
    'never been seen before',
    'Deny unless you started this',
  ]) {
    expect(words).toContain(phrase);
  }
  expect(html.match(/<form /g)).toHaveLength(1);
  expect(html.match(/(?<=name="decision" value=")\w+/g)).toEqual(['deny', 'approve']);
});

test('a client gets exactly the tools that were chosen', async () => {
  const gateway = await setupAuth({ mcpServers });
  for (const [choices, granted] of [
    [{ access: '*', 'server:notes': 'none' }, EVERY_TOOL],
    [{ access: 'read', 'server:shell': 'shell:all' }, ['notes_echo']],
    [{ access: 'none', 'server:notes': 'notes:all' }, []],
    [{}, []],
    [{ 'server:notes': 'notes:read', 'server:shell': 'shell:all' }, ['notes_echo', 'shell_run']],
    [{ 'server:notes': 'none', 'also:notes': 'notes:editor' }, []],
    [{ 'server:notes': 'custom', 'also:notes': 'notes:editor' }, ['notes_write', 'notes_move']],
    [{ 'server:notes': 'notes:read', 'also:notes': 'notes/move' }, ['notes_echo', 'notes_move']],
    [{ 'also:notes': 'notes/\\*' }, ['notes__']],
  ] as const) {
    const client = createClient(gateway, (await signIn(gateway, { choices })).access_token);
    expect(await client.listNames()).toEqual(granted);
    const before = gateway.received('tools/call').length;
    const unknown = await client.call('made_up', {}, { id: 1 });
    expect(unknown.error.code).toBe(-32602);
    for (const name of EVERY_TOOL) {
      const { status, text, result } = await client.call(name, {}, { id: 1 });
      if (granted.includes(name)) expect(result.content).toHaveLength(1);
      else expect([status, text]).toEqual([unknown.status, unknown.text.replace('made_up', name)]);
    }
    expect(gateway.received('tools/call')).toHaveLength(before + granted.length);
  }
});

test('a choice that cannot be honoured leaves the consent open and ungranted', async () => {
  const gateway = await setupAuth({ mcpServers });
  const { submit } = await openConsent(gateway, await register(gateway));
  for (const fields of [
    'access=*',
    'decision=yes',
    'decision=approve&decision=deny',
    'decision=approve&access=most',
    'decision=approve&server:notes=*',
    'decision=approve&server:notes=shell:all',
    'decision=approve&also:notes=notes:admin',
    'decision=approve&server:nots=nots:all',
    'decision=approve&server:off=off:all',
  ]) {
    expect((await submit([...new URLSearchParams(fields)])).status, fields).toBe(400);
  }
  const answers = await Promise.all([1, 2, 3].map(() => submit({ decision: 'approve', access: 'read' })));
  expect(answers.map(({ status }) => status).sort()).toEqual([303, 400, 400]);
  expect(await gateway.list('grants')).toMatchObject([{ rules: ['notes:read', 'shell:read', 'down:read'] }]);
});

test('an approval that fails in the store can be sent again', async () => {
  const gateway = await setupAuth();
  const { submit } = await openConsent(gateway, await register(gateway));
  const undo = failInserts(gateway, 'grants');
  const failure = await submit({ decision: 'approve' });
  expect([failure.status, failure.text.includes('the disk failed')]).toEqual([503, false]);
  undo();
  expect((await submit({ decision: 'approve' })).headers.location).toContain('code=');
});

test('only a client that returns, not one that shares its name, gets its last rules', async () => {
  const gateway = await setupAuth({ mcpServers });
  const choices = { 'server:notes': 'custom', 'also:notes': 'notes/move', 'server:shell': 'shell:all' };
  const prefilled = ['each', 'custom', 'notes/move', 'shell:all', 'none'];
  const defaults = ['each', 'notes:read', 'none', 'none'];
  const hosted = await signIn(gateway, { metadata: CLAUDE, choices });
  const local = await signIn(gateway, { choices });

  for (const [client, expected, isNew, lookAlikes] of [
    [hosted.client, prefilled, false, 1],
    [local.client, prefilled, false, 1],
    [await register(gateway, CLAUDE), prefilled, true, 1],
    [
      await register(gateway, { ...CLAUDE, redirect_uris: ['https://claude.example/back'] }),
      defaults,
      true,
      0,
    ],
    [await register(gateway, { client_name: 'Claude' }), defaults, true, 0],
    [await register(gateway), defaults, true, 1],
  ]) {
    const { checked, offered, words } = await openConsent(gateway, client);
    expect(checked).toEqual(expected);
    expect(offered('replace')).toHaveLength(lookAlikes);
    expect(words.includes('never been seen before')).toBe(isNew && lookAlikes === 0);
    expect(words.includes('may not be the same app')).toBe(isNew && lookAlikes > 0);
  }
  // What is ticked comes first, where it cannot be scrolled out of sight.
  expect((await openConsent(gateway, local.client)).offered('also:notes')[0]).toBe('notes/move');
  await signIn(gateway, { client: local.client, choices: { access: '*' } });
  expect((await openConsent(gateway, local.client)).checked[0]).toBe('*');
});

test("consent replaces only the client's own earlier grant, when that is ticked", async () => {
  const gateway = await setupAuth();
  const old = await signIn(gateway, { metadata: CLAUDE });
  const stranger = await signIn(gateway);
  const [oldID, strangerID] = (await gateway.list('grants')).map(({ id }) => id);
  const client = await register(gateway, CLAUDE);
  // An approval whose code never reached the app is no connection to replace.
  await obtainCode(gateway, client);
  const replacing = await openConsent(gateway, client);
  expect(replacing.offered('replace')).toEqual([oldID]);

  await (await openConsent(gateway, client)).submit({ decision: 'deny', replace: oldID });
  const newer = await signIn(gateway, { client, choices: { replace: strangerID } });
  const statuses = () =>
    Promise.all([old, stranger, newer].map((each) => statusOf(gateway, each.access_token)));
  expect(await statuses()).toEqual([200, 200, 200]);

  await replacing.submit({ decision: 'approve', replace: oldID });
  expect(await statuses()).toEqual([401, 200, 200]);
});

test('markup from a client or a server is shown as text', async () => {
  const markup = '"><img src=x onerror=alert(1)>';
  const tool = { name: `tool${markup}`, description: `about${markup}`, inputSchema: { type: 'object' } };
  const server = fixture({ tools: [tool] });
  const gateway = await setupAuth({ mcpServers: { [`server${markup}`]: server } });
  const redirect_uris = ['https://app.example/"><img/src=x>'];
  const client = await register(gateway, { client_name: `client${markup}`, redirect_uris });
  const { html, words, loginURL } = await openConsent(gateway, client);
  for (const source of ['client', 'server', 'tool', 'about']) {
    expect(words).toContain(`${source}&quot;&gt;&lt;img src=x onerror=alert(1)&gt;`);
  }
  const refusal = await send(gateway, buildAuthorization(client, { prompt: 'none', state: markup }).url);
  for (const page of [html, refusal.text, (await send(gateway, loginURL)).text]) {
    expect(page).not.toContain('<img');
  }
});

test('a long name is visibly cut, between characters', async () => {
  const gateway = await setupAuth();
  const client = await register(gateway, { client_name: `x${'😀'.repeat(80)}` });
  expect((await openConsent(gateway, client)).words).toMatch(/“x😀+…”/u);
});
