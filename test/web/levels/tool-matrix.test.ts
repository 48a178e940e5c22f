import { expect, test } from 'vitest';
import { createClient } from '../../harness/mcp.js';
import { PORT, setupWorld } from './setup-world.js';

const SEARCH_TOOLS = ['search_tools', 'describe_tool', 'call_tool', 'how_it_works'];
const SINCE = '2020-01-01T00:00:00Z';

/** One call for each built-in tool, aimed at bob's things where it can name any. `bob` is what his own call gives. */
const listCases = ({ url, event, server, tool }) => [
  { name: 'list_webhook_urls', args: {}, bob: 'bobs-hook' },
  { name: 'list_events', args: {}, bob: 'bobs-path' },
  { name: 'list_events', args: { channel_id: url }, bob: 'bobs-path' },
  { name: 'get_event', args: { event_id: event }, bob: 'bobs-private-body' },
  {
    name: 'wait_for_webhook',
    args: { since: SINCE, timeout_seconds: 1 },
    bob: 'bobs-private-body',
    isSlow: true,
  },
  {
    name: 'create_webhook_url',
    args: { port: PORT, reply_mode: 'sync' },
    bob: 'bobs-hook',
    isOwn: true,
  },
  { name: 'set_response_mode', args: { channel_id: url, reply_mode: 'async' }, bob: 'async' },
  {
    name: 'send_test_event',
    args: { channel_id: url, provider: 'generic', wait_seconds: 0 },
    bob: 'pending',
  },
  { name: 'replay_event', args: { event_id: event, wait_seconds: 0 }, bob: 'bobs-private-body' },
  { name: 'skip_event', args: { event_id: event }, bob: 'skipped' },
  { name: 'proxy_callback_events', args: { channel_id: url, stop: true }, bob: '' },
  { name: 'describe_tool', args: { name: `fx_${tool}` }, admin: 'inputSchema' },
  { name: 'search_tools', args: { query: 'echo set tools', limit: 20 }, admin: 'offlimits-server' },
  { name: 'how_it_works', args: {}, admin: 'offlimits-server' },
  { name: 'call_tool', args: { name: `${server}_echo`, arguments: { text: 'heard' } }, admin: 'heard' },
  {
    name: 'call_tool',
    args: { name: 'get_event', arguments: { event_id: event } },
    bob: 'bobs-private-body',
  },
  { name: 'delete_webhook_url', args: { channel_id: url }, bob: 'deleted' },
];

const UNKNOWN = { url: 'unknown', event: 'unknown', server: 'unknown', tool: 'unknown' };

/** Calls a tool under a grant for everything, in search mode if it is one of that mode's. */
async function connect({ gateway, team }, user) {
  const listed = createClient(gateway, await team.token(user));
  const searching = createClient(gateway, await team.token(user, { search: true }));
  return {
    listed,
    searching,
    async call({ name, args }) {
      const { result, error } = await (SEARCH_TOOLS.includes(name) ? searching : listed).call(name, args);
      return JSON.stringify(result ?? error);
    },
  };
}

const withoutCalls = (rows: string[]) => rows.filter((row) => !/^auditEntries .*"kind":"call"/.test(row));

test('no built-in tool shows a member another’s things, or changes them', async () => {
  const world = await setupWorld();
  const { ids, hookSecret, dump } = world;
  const [mia, bob, ada] = [
    await connect(world, 'mia'),
    await connect(world, 'bob'),
    await connect(world, 'ada'),
  ];
  const cases = listCases(ids);
  const builtIn = [
    ...(await ada.listed.listNames()).filter((name) => !/^(fx|notes|offlimits-server)_/.test(name)),
    ...(await ada.searching.listNames()),
  ];
  expect(new Set(cases.map(({ name }) => name))).toStrictEqual(new Set(builtIn));
  const readOthers = async () => withoutCalls(await dump()).filter((row) => !row.includes('"userId":"mia"'));
  const before = await readOthers();
  const asUnknown = (text) =>
    Object.keys(UNKNOWN).reduce((rest, key) => rest.replaceAll(ids[key], 'unknown'), text);

  for (const [position, toolCase] of cases.entries()) {
    const { name, args, isSlow, isOwn } = toolCase;
    const answer = await mia.call(toolCase);
    // A refusal may repeat the name that she gave.
    const given = 'name' in args ? asUnknown(answer) : answer;
    expect.soft(given, name).not.toMatch(new RegExp(`bobs|offlimits|setTools|${hookSecret}`));
    if (!isSlow && !isOwn)
      expect.soft(asUnknown(answer), name).toBe(await mia.call(listCases(UNKNOWN)[position]));
    expect.soft(await readOthers(), name).toStrictEqual(before);
  }

  for (const toolCase of cases) {
    const answer = await (toolCase.admin ? ada : bob).call(toolCase);
    expect.soft(answer, toolCase.name).toContain(toolCase.admin ?? toolCase.bob);
    if (toolCase.bob !== '') expect.soft(answer, toolCase.name).not.toContain('"isError":true');
  }
  expect(await readOthers()).not.toStrictEqual(before);
});

test('a viewer’s tokens reach no tool, not even for what is their own', async () => {
  const world = await setupWorld();
  const bob = await connect(world, 'bob');
  await world.team.setLevel('bob', 'viewer');
  const before = withoutCalls(await world.dump());

  expect(await bob.listed.listNames()).toStrictEqual([]);
  for (const toolCase of listCases(world.ids))
    expect
      .soft(await bob.call(toolCase), toolCase.name)
      .not.toMatch(/bobs|heard|inputSchema|fx_echo|"channel/);
  expect(withoutCalls(await world.dump())).toStrictEqual(before);
});
