import { expect, test } from 'vitest';
import { setupAuth } from '../auth/setup-auth.js';
import { createClient } from '../harness/mcp.js';
import { buildAuthorization, reachConsent, register, signIn } from '../harness/oauth.js';
import { readTrail, signInOwner } from '../harness/owner.js';
import { manyTools } from './many-tools.js';

const TICKED = /name="search" value="on" checked/;
const toWords = (html) => html.replace(/<(style|script).*?<\/\1>|<[^>]*>/gs, '');
const consentPage = async (gateway, client) =>
  (await reachConsent(gateway, buildAuthorization(client).url)).page();

test('consent turns search mode on only for a client that it was ticked for', async () => {
  const gateway = await setupAuth();
  const plain = await signIn(gateway);
  expect(await createClient(gateway, plain.access_token).listNames()).toEqual(['fx_echo', 'fx_write']);
  expect(await consentPage(gateway, plain.client)).not.toMatch(TICKED);

  const searching = await signIn(gateway, { choices: { access: '*', search: 'on' } });
  expect(await createClient(gateway, searching.access_token).listNames()).toContain('search_tools');
  expect(await consentPage(gateway, searching.client)).toMatch(TICKED);
});

test("a token's search mode follows its box on the dashboard", async () => {
  const gateway = await setupAuth();
  const owner = await signInOwner(gateway);
  const fields = { name: 'ci', lifetime: '7', access: '*', search: 'on' };
  expect((await owner.get('/dashboard/agents/new')).text).not.toMatch(TICKED);
  expect((await owner.post('/dashboard/agents/new', { ...fields, name: 'a.b' })).text).toMatch(TICKED);
  const [token] = /gth_agent_[\w-]+/.exec((await owner.post('/dashboard/agents/new', fields)).text);
  const client = createClient(gateway, token);
  expect(await client.listNames()).toContain('search_tools');
  expect((await owner.get('/dashboard/agents')).text).toContain('Search mode, ~');

  const editor = `/dashboard/clients/${readTrail(gateway, 'grant')[0].grantId}`;
  expect((await owner.get(editor)).text).toMatch(TICKED);
  await owner.post(editor, { access: '*' });
  expect(await client.listNames()).toEqual(['fx_echo', 'fx_write']);
  expect((await owner.get('/dashboard/agents')).text).toContain('The whole list, ~');
});

test('pages stay small and count exactly with 1,200 tools in 40 roles', async () => {
  const gateway = await setupAuth({ mcpServers: { big: manyTools(1200, 40) } });
  const html = await consentPage(gateway, await register(gateway));
  expect(html.length).toBeLessThan(50_000);
  const tools = await createClient(gateway, await gateway.createToken(['big:read'])).listTools();
  const thousands = Number((JSON.stringify(tools).length / 4000).toPrecision(2));
  expect(toWords(html)).toContain('This gives the app 600 tools.');
  expect(toWords(html)).toContain(`The whole list takes about ${thousands}K of context.`);

  const owner = await signInOwner(gateway);
  const editor = `/dashboard/clients/${readTrail(gateway, 'grant')[0].grantId}`;
  // Four roles of 30, a tool that one of them has already, and single tools up to the limit and past it.
  const roles = [0, 1, 2, 3].map((index) => ['also:big', `big:area${index}`]);
  for (const [singles, total, isWarned] of [
    [8, 128, false],
    [9, 129, true],
  ] as const) {
    const further = Array.from({ length: singles }, (_, index) => `big/area4_*n${4 + index * 40}`).join('\n');
    await owner.post(editor, [...roles, ['also:big', 'big/area0_operation0'], ['further', further]]);
    const { text } = await owner.get(editor);
    expect(toWords(text)).toContain(`This gives it ${total} tools.`);
    expect(/<p id="crowded"[^>]* hidden/.test(text)).toBe(!isWarned);
    expect(text.match(/data-tool=/g)).toHaveLength(1);
  }
  expect((await owner.get(`${editor}?tools=big`)).text.match(/data-tool=/g)).toHaveLength(1200);

  const listed = async (query) =>
    (await owner.get(`/dashboard/servers?server=big&${query}`)).text.match(/(?<=tool=)\w+/g);
  expect(await listed('page=6')).toHaveLength(200);
  expect(await listed('find=AREA39+operation1199')).toEqual(['area39_operation1199']);
});
