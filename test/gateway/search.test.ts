import { expect, onTestFinished, test } from 'vitest';
import { listGrants } from '../../src/access/grants/grant-store.js';
import { tryParseRule } from '../../src/access/grants/rules.js';
import { editGrant } from '../../src/admin/grants.js';
import { createAgentToken } from '../../src/admin/tokens.js';
import { systemClock } from '../../src/platform/clock.js';
import { openStore } from '../../src/store/open-store.js';
import { asOwner } from '../harness/admin.js';
import { ABLE, askTool, connect, converse, FORM, textOf } from '../harness/full.js';
import { fixture, setupInProcessGateway } from '../harness/gateway.js';
import { ERAS } from '../harness/mcp.js';
import { readTrail } from '../harness/owner.js';
import { startRemoteServer } from '../harness/remote-server.js';

const FOUR = ['search_tools', 'describe_tool', 'call_tool', 'how_it_works'];

const tool = (name, description, more = {}) => ({
  name,
  description,
  inputSchema: { type: 'object' },
  ...more,
});

const TOOLS = [
  tool('listCalendarEvents', 'Lists the events of a day.\nThey come in order.'),
  tool('delete_event', 'Delete an event. It cannot be undone.'),
  tool('delete_event_attendee_note', 'Delete the note of an attendee of an event.'),
  ...['Start', 'Stop', 'Clone'].map((verb) => tool(verb, `${verb} a virtual machine.`)),
  tool('translate', '翻译文本'),
  tool('redraw', 'Redraw the events.', { _meta: { ui: { visibility: ['app'] } } }),
  tool('save', 'Save.', { inputSchema: { type: 'object', properties: { password: { writeOnly: true } } } }),
  ...['echo', 'hold', 'setTools'],
];

async function setup(mcpServers: object = { fx: fixture({ tools: TOOLS }) }, config = {}) {
  const gateway = await setupInProcessGateway({ config: { mcpServers, ...config } });
  const store = await openStore(gateway.dataDir, systemClock);
  onTestFinished(store.close);
  let tokens = 0;
  async function as(allow = ['*'], { era = 'legacy', ask = [], capabilities = {}, ...more } = {}) {
    const [rules, askRules] = [allow, ask].map((texts) => texts.map((text) => tryParseRule(text, [])));
    const terms = {
      userID: 'owner',
      name: `agent-${++tokens}`,
      commandLine: '',
      expiresAt: null,
      search: true,
    };
    const token = await createAgentToken(asOwner(store), { ...terms, rules, askRules, ...more }, 50);
    const client = await connect(gateway, token, era, capabilities);
    const find = async (query, limit?) =>
      (await client.call('search_tools', { query, limit })).result.structuredContent.tools.map(
        ({ name }) => name,
      );
    return { ...client, find, run: (name, args?) => client.call('call_tool', { name, arguments: args }) };
  }
  const edit = async (changes) =>
    editGrant(asOwner(store), (await listGrants(store.db))[0].id, () => changes);
  return { gateway, as, edit };
}

test('a grant is in search mode only while the command line says so', async () => {
  const { gateway } = await setup();
  const plain = await connect(gateway, await gateway.createToken(), 'legacy');
  expect(await plain.listNames()).toHaveLength(TOOLS.length);
  expect((await plain.call('call_tool', { name: 'fx_echo' })).error.code).toBe(-32602);

  const token = (await gateway.run('tokens', 'create', 'seeker', '--allow', '*', '--search')).stdout.trim();
  const client = await connect(gateway, token, 'modern');
  expect(await client.listNames()).toStrictEqual(FOUR);
  expect((await client.request('server/discover')).result.instructions).toMatch(/search_tools.*call_tool/);
  const stream = await client.listen();
  const { id } = (await gateway.list('grants')).find(({ search }) => search);
  await gateway.run('grants', 'edit', id, '--no-search');
  await expect.poll(stream.methods).toContain('notifications/tools/list_changed');
  expect(await client.listNames()).toHaveLength(TOOLS.length);
});

test('a search finds the current tools that its words describe', async () => {
  const client = await (await setup({ fx: fixture({ tools: TOOLS }, { pin: 'warn' }) })).as();
  expect(await client.callText('search_tools', { query: 'show my calendar', limit: 1 })).toBe(
    'fx_listCalendarEvents: Lists the events of a day.',
  );
  expect(await client.find('removing events', 2)).toStrictEqual([
    'fx_delete_event',
    'fx_delete_event_attendee_note',
  ]);
  expect(await client.find('calender')).toStrictEqual(['fx_listCalendarEvents']);
  expect(await client.find('翻译')).toStrictEqual(['fx_translate']);
  expect(await client.find('shut the VMs down')).toStrictEqual(['fx_Stop', 'fx_Start', 'fx_Clone']);
  expect(await client.find('translation')).toStrictEqual(['fx_translate']);
  expect(await client.find('settools')).toStrictEqual(['fx_setTools']);
  expect(await client.find('redraw')).toStrictEqual([]);
  expect(await client.find(`${'zebra '.repeat(500_000)} calendar`)).toStrictEqual([]);
  expect(await client.find('__proto__ constructor (((*')).toStrictEqual([]);
  expect(JSON.parse(await client.callText('describe_tool', { name: 'fx_save' }))).toStrictEqual({
    ...TOOLS.find(({ name }) => name === 'save'),
    name: 'fx_save',
  });

  await client.run('fx_setTools', { tools: [tool('delete_event', 'Shred a parcel.')] });
  await expect.poll(() => client.find('parcel')).toStrictEqual(['fx_delete_event']);
  expect(await client.find('calendar')).toStrictEqual([]);
});

test('an ungranted tool leaves no trace in search mode', async () => {
  const pair = [tool('mine_1', 'Apple.'), tool('mine_2', 'Pear.')];
  const apples = Array.from({ length: 20 }, (_, n) => tool(`secret_${n}`, 'Apple.'));
  const { gateway, as, edit } = await setup({ fx: fixture({ tools: [...pair, ...apples] }) });
  const client = await as(['fx/mine_*']);
  // Among all the tools, the pear is the rarer word.
  expect(await (await as()).find('apple pear', 1)).toStrictEqual(['fx_mine_2']);
  expect(await client.find('apple pear')).toStrictEqual(['fx_mine_1', 'fx_mine_2']);
  expect(await client.find('secret')).toStrictEqual([]);
  for (const via of ['describe_tool', 'call_tool']) {
    const answerTo = async (name) => {
      const { result, error } = await client.call(via, { name });
      return JSON.stringify(result ?? error).replace(name, 'NAME');
    };
    expect(await answerTo('fx_secret_1')).toBe(await answerTo('fx_nothing'));
    expect(await answerTo('fx_secret_1')).toContain('search_tools');
  }
  expect(gateway.received('tools/call')).toStrictEqual([]);
  await edit({ rules: [tryParseRule('fx/mine_2', [])] });
  expect(await client.find('apple pear')).toStrictEqual(['fx_mine_2']);
});

test('call_tool is held, masked, counted and audited as the real tool, once', async () => {
  const { gateway, as } = await setup(undefined, { audit: { bodies: true } });
  const client = await as(['*'], { ask: ['fx/save'], callsPerMinute: 3 });
  const save = async (password) => textOf(await client.run('fx_save', { password }));
  await client.find('save');
  await gateway.run('asks', 'approve', /\/asks\/(\w+)/.exec(await save('hunter2'))[1]);
  expect(await save('hunter3')).toMatch(/^approval_required:/);
  expect(await save('hunter2')).toBe('fixture ran save');
  expect((await client.run('fx_echo')).status).toBe(429);

  const trail = readTrail(gateway, 'call');
  expect(trail.map(({ name, outcome }) => `${name} ${outcome}`)).toStrictEqual([
    'save held',
    'save held',
    'save ok',
    'fx_echo refused',
  ]);
  expect(trail[2].arguments).toBe('{"password":"‹redacted›"}');
});

test('call_tool relays only a well-formed call, exactly as it was written', async () => {
  const { gateway, as } = await setup({ fx: fixture({ tools: ['echo', ...FOUR] }, { prefix: '' }) });
  const client = await as();
  const send = (args) =>
    client.send(
      `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"call_tool","arguments":${args}}}`,
    );
  expect((await send('{"name":"echo","n\\u0061me":"call_tool"}')).status).toBe(400);
  for (const args of [
    '{"name":"echo","Name":"x"}',
    '{"name":"echo","text":"x"}',
    '{"name":"echo","arguments":"{}"}',
    '{"name":1}',
    '[]',
  ])
    expect(textOf(await send(args)), args).toMatch(/^invalid_arguments: "(Name|text|arguments|name)"/);
  for (const [field, args] of [
    ['query', {}],
    ['query', { query: ' ' }],
    ['limit', { query: 'a', limit: 0 }],
  ])
    expect(await client.callText('search_tools', args)).toMatch(`invalid_arguments: "${field}"`);
  expect(gateway.received('tools/call')).toStrictEqual([]);

  await send('{"name":"echo","arguments":{"n":9007199254740993,"x":1.0}}');
  expect(gateway.received('tools/call')[0].raw).toContain('"arguments":{"n":9007199254740993,"x":1.0}');
  for (const name of FOUR)
    expect(textOf(await client.run(name, { name: 'echo' }))).toBe(`fixture ran ${name}`);
});

test.each(ERAS)('a %s client gets questions, progress and cancellation through call_tool', async (era) => {
  const remote = await startRemoteServer({ era: 'modern' });
  const { gateway, as } = await setup({ full: { url: remote.url }, fx: fixture() });
  const client = await as(['*'], { era, capabilities: ABLE });
  const asked = await converse(client, 'tools/call', { name: 'call_tool', arguments: askTool(FORM, 2) });
  expect([asked.questions.length, textOf(asked)]).toStrictEqual([2, expect.stringContaining('Ada')]);

  await client.run('full_regional', { region: 'eu' });
  expect(remote.received('tools/call').at(-1).headers['mcp-param-region']).toBe('eu');
  expect((await client.request('prompts/list')).result.prompts).not.toHaveLength(0);

  const params = { name: 'call_tool', arguments: { name: 'fx_hold' }, _meta: { progressToken: 'p' } };
  const call = await client.start('tools/call', params, { id: 'held' });
  await expect.poll(call.methods).toContain('notifications/progress');
  await (era === 'modern' ? call.hangUp() : client.notify('notifications/cancelled', { requestId: 'held' }));
  await expect.poll(() => gateway.received('notifications/cancelled')).toHaveLength(1);
});

test("how_it_works tells of the caller's own servers, roles and ask rules, as they are now", async () => {
  const [notes, vault] = await Promise.all(
    ['notes', 'vault'].map((label) => startRemoteServer({ era: 'modern', label })),
  );
  const { as, edit } = await setup({
    notes: {
      url: notes.url,
      ask: ['ask', 'regional'],
      roles: { talk: ['ask', 'app'], abroad: ['regional', 'app'] },
    },
    vault: { url: vault.url },
  });
  const client = await as(['notes:talk'], { ask: ['notes/app', 'vault:all'] });
  const text = await client.callText('how_it_works');
  for (const part of [
    'Server "notes"',
    '2 tools',
    'roles: talk',
    'Ask rules: notes/app, ask.',
    'notes_ask',
    'How to use notes.',
  ])
    expect(text).toContain(part);
  expect(text).not.toMatch(/vault|regional|abroad/);

  await edit({ rules: [tryParseRule('vault:all', [])], askRules: [] });
  const later = await client.callText('how_it_works');
  expect(later).toMatch(/"vault"[\s\S]*None of your calls[\s\S]*How to use vault/);
  expect(later).not.toContain('notes');
});
