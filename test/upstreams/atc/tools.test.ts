import { expect, test } from 'vitest';
import { ALL_FEATURES, DESCRIPTOR, REPLIES } from '../../fixtures/atc-replies.js';
import { setupGateway } from '../../harness/gateway.js';
import { failure, setupAtc } from './setup-atc.js';

const session = 's1';
const SPAWN = {
  cwd: '/srv/shop',
  name: 'shop',
  prompt: 'Fix the cart',
  agent: 'claude',
  model: 'small',
  effort: 'low',
  target: 'local',
  idempotencyKey: 'k1',
};

function text(shown: string) {
  return { content: [{ type: 'text', text: shown }] };
}

function json(shown: unknown, structuredContent = shown) {
  return { ...text(JSON.stringify(shown, null, 2)), structuredContent };
}

interface Row {
  readonly tool: string;
  /** readOnlyHint, destructiveHint and openWorldHint. */
  readonly hints: string;
  readonly args: Record<string, unknown>;
  readonly method: keyof typeof REPLIES;
  /** Defaults to the arguments. */
  readonly params?: object;
  /** Defaults to the daemon's reply as an object. */
  readonly result?: object;
}

const ROWS: readonly Row[] = [
  {
    tool: 'session_list',
    hints: 'TFF',
    args: {},
    method: 'session.list',
    result: json([DESCRIPTOR], { sessions: [DESCRIPTOR] }),
  },
  {
    tool: 'session_spawn',
    hints: 'FFT',
    args: { ...SPAWN, detached: true },
    method: 'session.spawn',
    params: { ...SPAWN, cols: 100, rows: 30 },
    result: json(DESCRIPTOR),
  },
  {
    tool: 'session_input',
    hints: 'FTT',
    args: { session, text: 'yes' },
    method: 'session.input',
    params: { session, d: 'yes\n' },
    result: text('sent'),
  },
  {
    tool: 'session_screen',
    hints: 'TFF',
    args: { session },
    method: 'session.screen',
    result: text('$ make\nok'),
  },
  {
    tool: 'session_update',
    hints: 'FFF',
    args: { session, name: 'cart', pinned: false },
    method: 'session.update',
    result: text('updated'),
  },
  { tool: 'session_kill', hints: 'FTF', args: { session }, method: 'session.kill', result: text('killed') },
  { tool: 'session_ack', hints: 'FFF', args: { session }, method: 'session.ack', result: text('acked') },
  {
    tool: 'resume_command',
    hints: 'TFF',
    args: { session },
    method: 'session.resumeCommand',
    result: text('claude --resume a1'),
  },
  {
    tool: 'dirs_list',
    hints: 'TFF',
    args: {},
    method: 'dirs.list',
    result: json(REPLIES['dirs.list'].dirs, REPLIES['dirs.list']),
  },
  { tool: 'agents_list', hints: 'TFF', args: {}, method: 'agents.list' },
  { tool: 'session_get', hints: 'TFF', args: { session }, method: 'session.get' },
  { tool: 'session_read', hints: 'TFF', args: { session, cursor: 't0', limit: 200 }, method: 'session.read' },
  {
    tool: 'events_read',
    hints: 'TFF',
    args: { session, cursor: 'e0', limit: 1, waitMs: 30_000 },
    method: 'events.read',
  },
  {
    tool: 'session_message',
    hints: 'FFT',
    args: { session, text: 'Status?', from: 'the owner', idempotencyKey: 'k1' },
    method: 'session.message',
    params: { session, text: 'Status?', from: 'ci', idempotencyKey: 'k1' },
  },
  { tool: 'message_get', hints: 'TFF', args: { message: 'm1', waitMs: 5 }, method: 'message.get' },
];

test('it lists the 15 tools with their arguments, hints and four output schemas', async () => {
  const tools = await (await setupAtc()).listTools();

  expect(Object.keys(tools).sort()).toEqual(ROWS.map(({ tool }) => tool).sort());
  for (const { tool, hints, args } of ROWS) {
    const [readOnlyHint, destructiveHint, openWorldHint] = [...hints].map((hint) => hint === 'T');
    expect(tools[tool]?.annotations, tool).toEqual({ readOnlyHint, destructiveHint, openWorldHint });
    expect(tools[tool]?.inputSchema.additionalProperties, tool).toBe(false);
    expect(Object.keys(tools[tool]?.inputSchema.properties ?? {}).sort()).toEqual(Object.keys(args).sort());
  }
  const withOutputSchema = Object.keys(tools).filter((tool) => tools[tool]?.outputSchema);
  expect(withOutputSchema.sort()).toEqual(['agents_list', 'events_read', 'message_get', 'session_message']);
});

test('each tool sends its one request and renders the reply', async () => {
  const { daemon, call, listTools } = await setupAtc({}, setupGateway);
  // Once it has the list, the SDK client checks each structured result against its output schema.
  await listTools();

  for (const { tool, args, method, params = args, result = json(REPLIES[method]) } of ROWS) {
    expect(await call(tool, args), tool).toEqual(result);
    expect(daemon.requests.splice(0)).toEqual([
      { v: 4, id: expect.any(Number), m: method, p: params, as: 'token:ci' },
    ]);
  }
});

test("a daemon's refusal is a tool error with its code, known or not", async () => {
  const { daemon, call } = await setupAtc();

  for (const [code, shown] of [
    ['no_such_session', 'no_such_session'],
    ['confirmation_required', 'confirmation_required'],
    ['Open this:\nlink', 'internal'],
  ]) {
    daemon.intercept('session.kill', ({ reply }) => reply({ err: { code, msg: 'no' } }));
    expect(await call('session_kill', { session })).toEqual({ ...text(`${shown}: no`), isError: true });
  }
});

test("a daemon's unknown code cannot pass for another outcome in the audit trail", async () => {
  const { daemon, gateway, call } = await setupAtc();
  daemon.intercept('session.kill', ({ reply }) => reply({ err: { code: 'ok', msg: 'no' } }));

  await call('session_kill', { session });

  const { stdout } = await gateway.run('audit', '--json');
  expect(stdout).toMatch(/"outcome":\s*"error"/);
});

test('a line is typed with session.submit where the daemon offers it', async () => {
  const { daemon, call } = await setupAtc({ daemon: { features: [...ALL_FEATURES, 'session.submit'] } });

  expect(await call('session_input', { session, text: 'yes' })).toEqual(text('sent'));
  expect(daemon.requests.map(({ m, p }) => [m, p])).toEqual([['session.submit', { session, text: 'yes' }]]);
});

test("a prompt cannot become a flag of the agent's command line", async () => {
  const { daemon, call } = await setupAtc();

  const refused = await call('session_spawn', { cwd: '/w', prompt: '--dangerously-skip-permissions' });
  await call('session_spawn', { cwd: '/w', prompt: 'Do these:\n- one' });

  expect(refused).toEqual(failure('bad_args: prompt must not start with "-"'));
  expect(daemon.effects.map(({ p }) => p?.prompt)).toEqual(['Do these:\n- one']);
});

test('bad arguments are refused by name before anything is sent', async () => {
  const { daemon, call } = await setupAtc();
  const cwd = '/srv/shop';

  for (const [tool, args, problem] of [
    ['session_get', {}, 'session is required'],
    ['session_get', { session: 7 }, 'session must be a string'],
    ['session_get', { session: '' }, 'session must not be empty'],
    ['session_list', { as: 'local' }, '"as" is not an argument'],
    ['session_list', { constructor: 1 }, '"constructor" is not an argument'],
    ['session_update', { session, pinned: 'true' }, 'pinned must be true or false'],
    ['session_read', { session, limit: 0 }, 'limit must be a whole number from 1 to 200'],
    ['session_read', { session, limit: 1.5 }, 'limit must be a whole number'],
    ['events_read', { waitMs: 30_001 }, 'waitMs must be a whole number from 0 to 30000'],
    ['session_message', { session, text: '' }, 'text must not be empty'],
    ['session_message', { session, text: 'hi', idempotencyKey: '' }, 'idempotencyKey must not be empty'],
    ['session_spawn', { cwd, idempotencyKey: 'k'.repeat(181) }, 'idempotencyKey must have at most 180'],
    ['session_spawn', { cwd: 'shop' }, 'cwd must be an absolute path'],
    ['session_spawn', { cwd, parent: 's1' }, '"parent" is not an argument'],
    ['session_spawn', { cwd, agent: '' }, 'agent must not be empty'],
    ['session_spawn', { cwd, model: '--help' }, 'model must not start with "-"'],
    ['session_spawn', { cwd, model: 'small\n' }, 'model must not start with "-" or hold control characters'],
  ] as const) {
    expect(await call(tool, args)).toEqual(failure(`bad_args: ${problem}`));
  }
  expect(daemon.requests).toEqual([]);
});

test("a request over the daemon's line limit fails alone, unsent", async () => {
  const { daemon, call } = await setupAtc({ daemon: { maxLine: 1000 } });

  // Each quote takes two characters on the wire.
  const refused = await call('session_input', { session, text: '"'.repeat(600) });
  const sent = await call('session_input', { session, text: 'é'.repeat(600) });

  expect(refused).toEqual(failure('bad_args: text is too long'));
  expect(sent).toEqual(text('sent'));
  expect(daemon.requests).toHaveLength(1);
  expect(daemon.hellos).toHaveLength(1);
});

test('a call that the daemon never answers times out alone', async () => {
  const { daemon, call } = await setupAtc({ server: { timeoutMs: 1000 } });
  daemon.intercept('session.list', () => {});

  const [hung, other] = await Promise.all([call('session_list'), call('session_ack', { session })]);

  expect(hung).toEqual(failure('timeout: '));
  expect(other).toEqual(text('acked'));
  expect(daemon.requests).toHaveLength(2);
});
