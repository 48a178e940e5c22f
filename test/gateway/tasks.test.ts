import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { InMemoryTaskStore } from '@modelcontextprotocol/sdk/experimental/tasks';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { describe, expect, onTestFinished, test } from 'vitest';
import { serve } from '../../src/client/index.js';
import { publishThrough } from '../client/start-service.js';
import {
  ABLE,
  ACCEPT,
  askTool,
  connect,
  converse,
  FORM,
  fullFixture,
  setupFullInProcess,
  textOf,
} from '../harness/full.js';
import { MAIN, ROOT, setupClockedGateway, setupInProcessGateway } from '../harness/gateway.js';
import { ERAS } from '../harness/mcp.js';
import { readTrail } from '../harness/owner.js';
import { POSTGRES_URL } from '../harness/postgres.js';
import { setupReplicas } from '../replicas/call-setup.js';

const RELATED = 'io.modelcontextprotocol/related-task';
const WITH_TASKS = { ...ABLE, tasks: {}, extensions: { 'io.modelcontextprotocol/tasks': {} } };
const DONE = { content: [{ type: 'text', text: 'done' }] };

const setupTasks = (transport, setup = {}) =>
  setupFullInProcess(transport, { options: { tasks: true }, ...setup });

async function start(client, args = {}) {
  const { result, text } = await client.request('tools/call', {
    name: 'full_start',
    arguments: args,
    task: {},
  });
  expect(result?.task ?? result, text).toHaveProperty('taskId');
  return (result.task ?? result).taskId;
}

const send = (client, method, taskId, params = {}) =>
  client.request(method, { taskId, ...params }, { headers: { 'mcp-name': taskId } });

/** Answers the task's question as a client of its era does, and returns the tool's result. */
async function answer(client, taskId) {
  if (client.era === 'legacy') {
    const { questions, result } = await converse(client, 'tasks/result', { taskId });
    expect([questions[0].params._meta, result._meta]).toEqual(Array(2).fill({ [RELATED]: { taskId } }));
    return result;
  }
  expect((await send(client, 'tasks/get', taskId)).result).toMatchObject({
    taskId,
    inputRequests: { q: FORM },
  });
  await send(client, 'tasks/update', taskId, { inputResponses: { q: ACCEPT } });
  return (await send(client, 'tasks/get', taskId)).result.result;
}

test("the official client runs the everything server's research tool, question included", async () => {
  const args = [join(ROOT, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js')];
  const gateway = await setupInProcessGateway({
    config: { mcpServers: { all: { command: process.execPath, args } } },
  });
  const client = new Client({ name: 'test', version: '1' }, { capabilities: { tasks: {}, elicitation: {} } });
  client.setRequestHandler(ElicitRequestSchema, () => ({
    action: 'accept',
    content: { interpretation: 'snake' },
  }));
  const headers = { authorization: `Bearer ${await gateway.createToken()}` };
  await client.connect(new StreamableHTTPClientTransport(new URL(gateway.url), { requestInit: { headers } }));
  onTestFinished(() => client.close());
  await client.listTools();

  const call = { name: 'all_simulate-research-query', arguments: { topic: 'python', ambiguous: true } };
  const steps = [];
  for await (const step of client.experimental.tasks.callToolStream(call)) steps.push(step);

  expect(steps.at(-1).result.content[0].text).toContain('Research Report: python (snake)');
  expect(readTrail(gateway, 'call').map(({ name, outcome }) => `${name} ${outcome}`)).toEqual(
    ['task_started', 'input_required', 'ok'].map((outcome) => `simulate-research-query ${outcome}`),
  );
  expect((await gateway.run('doctor')).stdout).toMatch(
    /simulate-research-query.* runs only as a task.*2025-11-25/s,
  );
});

test.each(['stdio legacy', 'stdio modern', 'http legacy', 'http modern'])(
  'over %s, a task answers only the grant that started it, for as long as that covers its tool',
  async (transport) => {
    const era = transport.split(' ')[1];
    const { gateway, connect, received } = await setupTasks(transport);
    const mine = await connect(era, WITH_TASKS, await gateway.createToken(['*'], 'mine'));
    const theirs = await connect(era, WITH_TASKS);
    const taskId = await start(mine, { question: FORM });

    for (const id of [taskId, '1'])
      for (const method of ['tasks/get', 'tasks/cancel'])
        expect((await send(theirs, method, id)).error.message).toMatch(/^Unknown task/);
    await theirs.request('tools/call', { name: 'full_echo', _meta: { [RELATED]: { taskId: '1' } } });
    expect(
      received().filter(({ raw }) => /tasks\/(get|cancel)|related-task.*echo|echo.*related-task/.test(raw)),
    ).toEqual([]);
    expect(JSON.parse((await answer(mine, taskId)).content[0].text)).toEqual(ACCEPT);
    if (transport === 'http modern') expect(received('tasks/get')[0].headers['mcp-name']).toBe('1');

    const { grantId } = readTrail(gateway, 'call')[0];
    expect((await gateway.run('grants', 'edit', grantId, '--allow', 'full/echo')).code).toBe(0);
    expect((await send(mine, 'tasks/get', taskId)).error.message).toMatch(/^Unknown task/);
  },
);

test.each(ERAS)('a tool that needs a %s task is shown only to a client that can run it', async (era) => {
  const { connect } = await setupTasks(`stdio ${era}`);
  const other = await connect(era === 'modern' ? 'legacy' : 'modern', WITH_TASKS);

  expect(await (await connect(era, WITH_TASKS)).listNames()).toContain('full_start');
  for (const client of [await connect(era), other])
    expect(await client.listNames()).not.toContain('full_start');
  expect(await other.callText('full_start')).toMatch(/^unsupported: .*only as a task/);
  const legacyTools = await (await connect('legacy', WITH_TASKS)).listTools();
  expect('execution' in legacyTools.find(({ name }) => name === 'full_either')).toBe(era === 'legacy');
});

test.each(ERAS)(
  'the audit trail has the start and the outcome of a %s task, and no other poll',
  async (era) => {
    const { gateway, connect } = await setupTasks(`http ${era}`);
    const client = await connect(era, WITH_TASKS);
    const [failing, cancelled] = [await start(client), await start(client)];

    expect((await send(client, 'tasks/get', failing)).result).toMatchObject({
      taskId: failing,
      status: 'working',
    });
    await client.call('full_finish', { id: '1', result: { ...DONE, isError: true } });
    await send(client, era === 'modern' ? 'tasks/get' : 'tasks/result', failing);
    await send(client, 'tasks/cancel', cancelled);

    const entries = readTrail(gateway, 'call').filter(({ name }) => name === 'start');
    expect(entries.map(({ outcome }) => outcome)).toEqual([
      'task_started',
      'task_started',
      'error',
      'cancelled',
    ]);
    const [first, second, ...later] = entries.map(({ detail }) => /task [\w-]{8}/.exec(detail)[0]);
    expect([first === second, later]).toEqual([false, [first, second]]);
  },
);

test.each(ERAS)(
  'the outcome of a %s task that nobody fetches is audited, and kept for its client',
  async (era) => {
    const { gateway, connect } = await setupTasks(`stdio ${era}`, {
      entry: { idleStopMs: 30_000 },
      start: setupClockedGateway,
    });
    const client = await connect(era, WITH_TASKS);
    const [fetched, abandoned] = [await start(client), await start(client)];
    for (const id of ['1', '2']) await client.call('full_finish', { id, result: DONE });
    await send(client, 'tasks/get', fetched);
    const listOutcomes = () =>
      readTrail(gateway, 'call').flatMap(({ name, outcome }) => (name === 'start' ? outcome : []));

    gateway.clock.advance(120_000);
    await expect.poll(listOutcomes).toEqual(['task_started', 'task_started', 'ok', 'ok']);
    gateway.clock.advance(120_000);
    expect((await send(client, 'tasks/get', abandoned)).result.status).toBe('completed');
    expect(listOutcomes()).toHaveLength(5);
  },
);

test('the gateway offers to cancel tasks only if a server does', async () => {
  const tasks = { requests: { tools: { call: {} } } };
  const { connect } = await setupFullInProcess('stdio legacy', {
    options: { capabilities: { tools: {}, tasks } },
  });
  const { result } = await (await connect('legacy')).request('initialize', {
    protocolVersion: '2025-11-25',
    capabilities: {},
    clientInfo: { name: 'test', version: '1' },
  });

  expect(result.capabilities.tasks).toEqual(tasks);
});

test("a task's id does not lead to another grant's task once the server has restarted", async () => {
  const { gateway, connect } = await setupTasks('stdio legacy');
  const mine = await connect('legacy', WITH_TASKS);
  const theirs = await connect('legacy', WITH_TASKS, await gateway.createToken());
  const taskId = await start(mine);
  await mine.call('full_crash');
  await start(theirs);

  expect((await send(mine, 'tasks/get', taskId)).error.message).toMatch(/^This task has gone/);
});

test("a question that names no call is refused while another grant's task runs", async () => {
  const { gateway, connect } = await setupTasks('stdio legacy');
  await start(await connect('legacy', WITH_TASKS));
  const other = await connect('legacy', ABLE, await gateway.createToken());

  expect(textOf(await converse(other, 'tools/call', askTool(FORM)))).toContain('Not asked');
});

test('a running task keeps its server from being stopped as idle, and ends with its grant', async () => {
  const { gateway, connect, received } = await setupTasks('stdio modern', {
    entry: { idleStopMs: 60_000 },
    start: setupClockedGateway,
  });
  const client = await connect('modern', WITH_TASKS, await gateway.createToken(['*'], 'brief'));
  const taskId = await start(client);
  gateway.clock.advance(61_000);
  expect((await send(client, 'tasks/get', taskId)).result.status).toBe('working');

  await gateway.run('tokens', 'revoke', 'brief');
  await expect.poll(() => received('tasks/cancel')).toMatchObject([{ params: { taskId: '1' } }]);
});

test("a modern task's question and result are checked like those of a call", async () => {
  const mcpServers = {
    first: fullFixture({ label: 'first' }),
    full: fullFixture({ era: 'modern', tasks: true }),
  };
  const gateway = await setupInProcessGateway({ config: { mcpServers } });
  const client = await connect(gateway, await gateway.createToken(), 'modern', { ...WITH_TASKS, roots: {} });
  const taskId = await start(client, { question: { method: 'roots/list' } });
  expect((await send(client, 'tasks/get', taskId)).error.message).toContain('does not support roots');

  const link = { type: 'resource_link', name: 'note', uri: 'note://shared' };
  await client.call('full_finish', { id: '1', result: { content: [link] } });
  expect((await send(client, 'tasks/get', taskId)).result.result.content[0].uri).toBe(
    'gatehouse://resource/full/note://shared',
  );
});

test.each(ERAS)('a %s task crosses a tunnel, and ends with its grant', async (era) => {
  const gateway = await setupInProcessGateway({ config: { mcpServers: {} } });
  const { command, args } = fullFixture({ era, tasks: true });
  await publishThrough(gateway, 'full', [MAIN, 'connect', '--', command, ...args]);
  const client = await connect(gateway, await gateway.createToken(['*'], 'brief'), era, WITH_TASKS);
  const other = await connect(gateway, await gateway.createToken(), era, WITH_TASKS);

  expect(JSON.parse((await answer(client, await start(client, { question: FORM }))).content[0].text)).toEqual(
    ACCEPT,
  );
  await start(client);
  await start(other);
  await gateway.run('tokens', 'revoke', 'brief');
  await expect.poll(() => other.callText('full_statuses')).toBe('completed,cancelled,working');
});

test('a task crosses the tunnel of a service that uses the library', async () => {
  const gateway = await setupInProcessGateway({ config: { mcpServers: {} } });
  const taskStore = new InMemoryTaskStore();
  const capabilities = { tasks: { requests: { tools: { call: {} } } } };
  const server = new McpServer({ name: 'full', version: '1' }, { capabilities, taskStore });
  server.experimental.tasks.registerToolTask(
    'start',
    {},
    {
      async createTask(extra) {
        const task = await extra.taskStore.createTask({});
        await extra.taskStore.storeTaskResult(task.taskId, 'completed', DONE);
        return { task };
      },
    },
  );
  const token = (await gateway.run('tunnels', 'create', 'full')).stdout.trim();
  const stopper = new AbortController();
  const served = serve(server, { url: gateway.url, token, signal: stopper.signal, onState() {} });
  onTestFinished(async () => {
    stopper.abort();
    await served;
  });
  const client = await connect(gateway, await gateway.createToken(), 'legacy', WITH_TASKS);
  await expect.poll(client.listNames).toContain('full_start');

  expect((await send(client, 'tasks/result', await start(client))).result).toMatchObject(DONE);
});

test.each(ERAS)("a failed %s task's result has its server's secrets masked", async (era) => {
  const { connect } = await setupTasks(`stdio ${era}`, { entry: { env: { API_KEY: 'hunter2' } } });
  const client = await connect(era, WITH_TASKS);
  const taskId = await start(client);
  await client.call('full_finish', {
    id: '1',
    result: { content: [{ type: 'text', text: 'bad key hunter2' }], isError: true },
  });

  expect((await send(client, era === 'modern' ? 'tasks/get' : 'tasks/result', taskId)).text).toMatch(
    /bad key (?!hunter2)/,
  );
});

test("a task starts only once it is approved, and stays with its project's process", async () => {
  const { gateway, connect, received } = await setupTasks('stdio legacy', {
    entry: { ask: ['start'], isolation: 'project' },
  });
  const client = await connect('legacy', { tasks: {}, roots: {} });
  const callIn = (uri, params) =>
    converse(client, 'tools/call', params, () => ({ result: { roots: [{ uri }] } }));
  const params = { name: 'full_start', task: {} };
  const [, heldID] = /asks\/([\w-]+)/.exec(textOf(await callIn('file:///a', params)));
  expect(received('tools/call')).toEqual([]);

  await gateway.run('asks', 'approve', heldID);
  const { taskId } = (await callIn('file:///a', params)).result.task;
  await callIn('file:///b', { name: 'full_echo' });
  expect((await send(client, 'tasks/get', taskId)).result.status).toBe('working');
});

describe.skipIf(!POSTGRES_URL)('among replicas', () => {
  test.each(ERAS)('a %s task is reached through a replica that did not start it', async (era) => {
    const { replicas } = await setupReplicas(2, { mcpServers: { full: fullFixture({ era, tasks: true }) } });
    const token = await replicas[0].createToken(['*'], 'tasks');
    const [a, b] = await Promise.all(replicas.map((replica) => connect(replica, token, era, WITH_TASKS)));
    const taskId = await start(a, { question: FORM });

    expect(JSON.parse((await answer(b, taskId)).content[0].text)).toEqual(ACCEPT);
    expect((await send(replicas[1].connect('legacy'), 'tasks/get', taskId)).error.message).toMatch(
      /^Unknown task/,
    );
  });
});
