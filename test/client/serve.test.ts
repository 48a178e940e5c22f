import { McpServer as FirstServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { ElicitResultSchema, SubscribeRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { inputRequired, McpServer as SecondServer } from '@modelcontextprotocol/server';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { caller, secret, serve } from '../../src/client/index.js';
import { ABLE, ACCEPT, connect, converse, FORM, textOf } from '../harness/full.js';
import { setupInProcessGateway } from '../harness/gateway.js';
import { ERAS } from '../harness/mcp.js';
import { startScriptedHub, TOKEN } from './scripted-hub.js';

const say = (value) => ({ content: [{ type: 'text' as const, text: JSON.stringify(value) }] });
const BOB = { 'hub/principal': 'sa:bob' };

const SDKS = [
  {
    name: 'sdk 1',
    Server: FirstServer,
    read: (extra) => ({ meta: extra._meta, signal: extra.signal, notify: extra.sendNotification }),
    ask: async (extra) => say(await extra.sendRequest(FORM, ElicitResultSchema)),
    subscribe: SubscribeRequestSchema,
  },
  {
    name: 'sdk 2',
    Server: SecondServer,
    read: ({ mcpReq }) => ({ meta: mcpReq._meta, signal: mcpReq.signal, notify: mcpReq.notify }),
    ask: ({ mcpReq: { inputResponses } }) =>
      inputResponses ? say(inputResponses.q) : inputRequired({ inputRequests: { q: FORM } }),
    subscribe: 'resources/subscribe',
  },
];

describe.each(SDKS)('$name', ({ Server, read, ask, subscribe }) => {
  function publish(url, token, level = (server) => server) {
    const capabilities = { logging: {}, resources: { subscribe: true } };
    const server = new Server({ name: 'notes', version: '1' }, { capabilities, instructions: 'Take notes.' });
    const held = [];
    server.registerTool('who', { inputSchema: z.object({ key: secret(z.string()) }) }, (_, context) => {
      const { principal, hasRole } = caller(read(context).meta);
      return say([principal, hasRole('editor')]);
    });
    server.registerTool('hold', {}, (context) => new Promise((end) => held.push({ ...read(context), end })));
    server.registerTool('ask', {}, ask);
    server.registerPrompt('greet', {}, () => ({ messages: [] }));
    server.registerResource('note', 'note://1', {}, () => ({ contents: [] }));
    server.server.setRequestHandler(subscribe, () => ({}));

    const stopper = new AbortController();
    const options = { url, token, signal: stopper.signal, random: () => 0, onState() {} };
    const served = serve(level(server), options);
    onTestFinished(async () => {
      stopper.abort();
      expect(await served).toBe('stopped');
    });
    return { server, held };
  }

  async function setup(level?) {
    const hub = await startScriptedHub();
    const { server, held } = publish(hub.url, TOKEN, level);
    async function hold(line, meta?) {
      const count = held.length;
      const id = line.start('tools/call', { name: 'hold' }, meta);
      await expect.poll(() => held.length).toBe(count + 1);
      return { id, ...held[count] };
    }
    return { server, hub, hold, line: await hub.line() };
  }

  test.each([
    ['high', (server) => server],
    ['low', (server) => server.server],
  ])('a %s-level server works whole through the tunnel', async (_, level) => {
    const { line } = await setup(level);
    expect((await line.request('server/discover')).result).toMatchObject({
      supportedVersions: ['2026-07-28'],
      capabilities: { tools: {}, prompts: {}, resources: { subscribe: true } },
      instructions: 'Take notes.',
    });
    expect((await line.request('prompts/list')).result.prompts).toMatchObject([{ name: 'greet' }]);
    expect((await line.request('tools/list')).result.tools[0].inputSchema.properties.key.writeOnly).toBe(
      true,
    );
    for (const [role, isEditor] of Object.entries({ editor: true, all: true, viewer: false })) {
      const answer = await line.call('who', { key: 'k' }, { 'hub/roles': [role] });
      expect(JSON.parse(textOf(answer))).toEqual(['sa:ada', isEditor]);
    }
  });

  test('through a real gateway, clients of both eras get its prompts, resources and questions', async () => {
    const gateway = await setupInProcessGateway({ config: { mcpServers: {} } });
    publish(gateway.url, (await gateway.run('tunnels', 'create', 'notes')).stdout);
    await expect.poll(() => gateway.stderr).toContain('"notes" is connected');
    const token = await gateway.createToken();
    for (const era of ERAS) {
      const client = await connect(gateway, token, era, ABLE);
      expect((await client.request('prompts/get', { name: 'notes_greet' })).result.messages).toEqual([]);
      expect((await client.request('resources/read', { uri: 'note://1' })).result.contents).toEqual([]);
      const answer = await converse(client, 'tools/call', { name: 'notes_ask' });
      expect(JSON.parse(textOf(answer)).content).toEqual(ACCEPT.content);
    }
  });

  test('progress, cancellation, list changes and resource updates cross', async () => {
    const { server, line, hold } = await setup();
    const call = await hold(line, { progressToken: 'p' });
    await call.notify({
      method: 'notifications/progress',
      params: { progressToken: call.meta.progressToken, progress: 1 },
    });
    expect((await line.heard('notifications/progress')).params).toEqual({ progressToken: 'p', progress: 1 });
    line.send({ method: 'notifications/cancelled', params: { requestId: call.id } });
    await expect.poll(() => call.signal.aborted).toBe(true);

    const notifications = { toolsListChanged: true, resourceSubscriptions: ['note://1'] };
    line.start('subscriptions/listen', { notifications });
    expect((await line.heard('notifications/subscriptions/acknowledged')).params).toMatchObject({
      notifications,
    });
    server.registerTool('late', {}, () => say(1));
    await server.server.sendResourceUpdated({ uri: 'note://1' });
    await line.heard('notifications/tools/list_changed');
    await line.heard('notifications/resources/updated');
  });

  test('a call does not outlive its dropped connection', async () => {
    const { server, hub, line, hold } = await setup();
    const old = await hold(line, { progressToken: 1 });
    line.socket.terminate();
    const next = await hub.line(1);
    const fresh = await hold(next, { progressToken: 1, ...BOB });
    expect([fresh.id, old.signal.aborted]).toEqual([old.id, true]);
    const { progressToken } = old.meta;
    await server.server.notification({
      method: 'notifications/progress',
      params: { progressToken, progress: 1 },
    });
    await server.sendLoggingMessage({ level: 'error', data: 'of the old call' });
    old.end(say('old'));
    fresh.end(say('fresh'));
    await next.answer(fresh.id);
    expect(next.messages.map(textOf)).toEqual(['"fresh"']);
  });

  test('a question becomes a round of input that only its caller can continue, once', async () => {
    const { line } = await setup();
    const { inputRequests, requestState } = (await line.call('ask')).result;
    expect(Object.values(inputRequests)).toMatchObject([FORM]);
    const retry = { name: 'ask', requestState, inputResponses: { [Object.keys(inputRequests)[0]]: ACCEPT } };
    expect(textOf(await line.request('tools/call', retry, BOB))).toMatch(/^expired:/);
    expect(JSON.parse(textOf(await line.request('tools/call', retry))).content).toEqual(ACCEPT.content);
    expect(textOf(await line.request('tools/call', retry))).toMatch(/^expired:/);
    const unable = await line.call('ask', {}, { 'io.modelcontextprotocol/clientCapabilities': {} });
    expect(textOf(unable)).toMatch(/does not support form elicitation/);
  });

  test('a question or log line that names no call is passed on only while one call is open', async () => {
    const { server, line, hold } = await setup();
    await hold(line);
    await server.sendLoggingMessage({ level: 'error', data: 'alone' });
    await hold(line, BOB);
    await server.sendLoggingMessage({ level: 'error', data: 'whose?' });
    await expect(server.server.elicitInput(FORM.params)).rejects.toThrow(/names no open call/);
    await line.request('tools/list');
    expect(line.all('notifications/message').map(({ params }) => params.data)).toEqual(['alone']);
  });

  test("what an ended call's handler says late reaches no later caller, unless it names their call", async () => {
    const { server, line, hold } = await setup();
    const old = await hold(line);
    old.end(say('over'));
    await line.answer(old.id);
    const bobs = await hold(line, BOB);
    await server.sendLoggingMessage({ level: 'error', data: 'late' });
    await bobs.notify({ method: 'notifications/message', params: { level: 'error', data: 'own' } });
    expect((await line.heard('notifications/message')).params).toMatchObject({
      data: 'own',
      _meta: { 'hub/request': bobs.id },
    });
    await expect(server.server.elicitInput(FORM.params)).rejects.toThrow(/names no open call/);
  });

  test("what a cancelled call's handler says late never reaches another grant of the same user", async () => {
    const { server, line, hold } = await setup();
    const old = await hold(line, { 'hub/principal': 'user:owner', 'hub/grant': 'one' });
    line.send({ method: 'notifications/cancelled', params: { requestId: old.id } });
    await hold(line, { 'hub/principal': 'user:owner', 'hub/grant': 'two' });
    await server.sendLoggingMessage({ level: 'error', data: 'for the first' });
    await line.request('tools/list');
    expect(line.all('notifications/message')).toEqual([]);
  });
});

test('a request that did not come through a gateway has no caller and no role', () => {
  for (const meta of [undefined, { 'hub/principal': 7, 'hub/roles': 'all' }]) {
    expect(caller(meta)).toMatchObject({ principal: '', roles: [] });
    expect(caller(meta).hasRole('all')).toBe(false);
  }
});
