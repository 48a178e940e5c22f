import { expect, test } from 'vitest';
import { featuresWithout } from '../../fixtures/atc-replies.js';
import { ERAS } from '../../harness/mcp.js';
import { failure, setupAtc, type Tools } from './setup-atc.js';

const cwd = '/srv/shop';
const LIST_CHANGED = 'notifications/tools/list_changed';

/** Every tool, argument and output schema in a list, as `tool`, `tool.argument` and `tool>output`. */
function offers(tools: Tools): string[] {
  return Object.entries(tools).flatMap(([name, tool]) => [
    name,
    ...Object.keys(tool.inputSchema.properties ?? {}).map((argument) => `${name}.${argument}`),
    ...(tool.outputSchema ? [`${name}>output`] : []),
  ]);
}

type Calls = readonly (readonly [tool: string, args: Record<string, unknown>])[];

const ROWS: readonly { feature: string; hidden: string[]; refused: Calls; served: Calls }[] = [
  {
    feature: 'agents.list',
    hidden: ['agents_list', 'agents_list>output'],
    refused: [['agents_list', {}]],
    served: [],
  },
  { feature: 'events.more', hidden: ['events_read>output'], refused: [], served: [['events_read', {}]] },
  {
    feature: 'events.session',
    hidden: ['events_read.session'],
    refused: [['events_read', { session: 's1' }]],
    served: [['events_read', { session: '' }]],
  },
  {
    feature: 'message.turn',
    hidden: ['message_get>output'],
    refused: [],
    served: [['message_get', { message: 'm1' }]],
  },
  {
    feature: 'message.wait',
    hidden: ['message_get.waitMs'],
    refused: [['message_get', { message: 'm1', waitMs: 1 }]],
    served: [
      ['message_get', { message: 'm1', waitMs: 0 }],
      ['events_read', { waitMs: 1 }],
    ],
  },
  {
    feature: 'spawn.options',
    hidden: ['agents_list>output', 'session_spawn.model', 'session_spawn.effort'],
    refused: [
      ['session_spawn', { cwd, model: 'small' }],
      ['session_spawn', { cwd, effort: 'low' }],
    ],
    served: [
      ['session_spawn', { cwd }],
      ['agents_list', {}],
    ],
  },
  {
    feature: 'spawn.target',
    hidden: ['session_spawn.target'],
    refused: [['session_spawn', { cwd, target: 'lab' }]],
    served: [['session_spawn', { cwd }]],
  },
  {
    feature: 'spawn.idempotency',
    hidden: ['session_spawn.idempotencyKey'],
    refused: [['session_spawn', { cwd, idempotencyKey: 'k' }]],
    served: [['session_spawn', { cwd }]],
  },
  {
    feature: 'message.idempotency',
    hidden: ['session_message.idempotencyKey'],
    refused: [['session_message', { session: 's1', text: 'hi', idempotencyKey: 'k' }]],
    served: [['session_message', { session: 's1', text: 'hi' }]],
  },
  { feature: 'daemon.id', hidden: [], refused: [], served: [['session_list', {}]] },
  { feature: 'session.locator', hidden: [], refused: [], served: [['session_list', {}]] },
];

test.each(ROWS)('without $feature, it hides and refuses only what needs it', async (row) => {
  const { daemon, call, listTools, restartDaemon } = await setupAtc();
  const before = offers(await listTools());

  await restartDaemon({ features: featuresWithout(row.feature) });

  for (const [tool, args] of row.refused) {
    const result = await call(tool, args);
    expect(result).toEqual(failure('daemon_outdated: '));
    expect(JSON.stringify(result)).toContain(row.feature);
  }
  expect(daemon.requests).toEqual([]);
  for (const [tool, args] of row.served) expect(await call(tool, args)).not.toHaveProperty('isError');
  const after = offers(await listTools());
  expect(before.filter((offer) => !after.includes(offer))).toEqual(row.hidden);
});

test('a daemon that restarts with fewer features between two calls never sees the second', async () => {
  const { daemon, call, listTools, listen } = await setupAtc();
  const args = { cwd, target: 'lab' };
  expect(offers(await listTools())).toContain('session_spawn.target');
  expect(await call('session_spawn', args)).not.toHaveProperty('isError');
  const listeners = await Promise.all(ERAS.map(listen));

  await daemon.stop();
  await daemon.start({ features: featuresWithout('spawn.target', 'agents.list') });
  const second = await call('session_spawn', args);

  expect(second).toEqual(failure('daemon_outdated: '));
  expect(daemon.requests).toHaveLength(1);
  const after = offers(await listTools());
  expect(after).not.toContain('session_spawn.target');
  expect(after).not.toContain('agents_list');
  for (const heard of listeners) await expect.poll(heard).toContain(LIST_CHANGED);
});

test('a listening client hears of an upgraded daemon without making a call', async () => {
  const { daemon, listTools, listen } = await setupAtc({
    daemon: { features: featuresWithout('agents.list') },
  });
  expect(await listTools()).not.toHaveProperty('agents_list');
  const heard = await listen('modern');

  daemon.restart();

  await expect.poll(heard).toContain(LIST_CHANGED);
  expect(await listTools()).toHaveProperty('agents_list');
});

test.each([{ version: 4, features: featuresWithout('request.principal') }, { version: 2 }])(
  'a protocol $version daemon that cannot limit reach serves nobody',
  async (build) => {
    const { daemon, gateway, call, listTools } = await setupAtc({ daemon: build });

    expect(await listTools()).toEqual({});
    expect(await call('session_list')).toEqual(failure('daemon_outdated: '));
    expect(daemon.requests).toEqual([]);
    await expect.poll(() => gateway.stderr).toMatch(/request\.principal.*"ownerReach": true/);
  },
);

test('with ownerReach, an older daemon is served at its own version', async () => {
  const { daemon, call, listTools } = await setupAtc({
    daemon: { version: 2, features: ['protocol.4'] },
    server: { ownerReach: true },
  });

  const tools = await listTools();
  await call('session_spawn', { cwd });

  expect(Object.keys(tools).sort()).toEqual([
    'dirs_list',
    'resume_command',
    'session_ack',
    'session_input',
    'session_kill',
    'session_list',
    'session_spawn',
    'session_update',
  ]);
  expect(await call('session_get', { session: 's1' })).toEqual(failure('daemon_outdated: '));
  expect(daemon.hellos.map(({ v }) => v)).toEqual([4, 2]);
  expect(daemon.requests).toEqual([{ v: 2, id: 2, m: 'session.spawn', p: { cwd, cols: 100, rows: 30 } }]);
});

test('with ownerReach, a daemon that supports principals still gets them', async () => {
  const { daemon, call } = await setupAtc({ server: { ownerReach: true } });

  await call('session_list');

  expect(daemon.requests).toMatchObject([{ as: 'token:ci' }]);
});
