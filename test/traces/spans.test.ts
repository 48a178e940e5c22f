import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ABLE, askTool, connect, converse, FORM, fullFixture } from '../harness/full.js';
import { createFolder, fixture } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { startRemoteServer } from '../harness/remote-server.js';
import { dial } from '../tunnel/credentials-setup.js';
import { setupDaemon } from '../upstreams/atc/setup-upstream.js';
import { buildDocument, get, startService, writeSpec } from '../upstreams/openapi/load-setup.js';
import { PARENT_ID, setupTraced, TRACE_ID, TRACEPARENT } from './collector.js';

const OTHER_TRACE_ID = 'c4d2b6a8e0f14357a9b1c3d5e7f90246';
const OTHER_TRACEPARENT = `00-${OTHER_TRACE_ID}-1b2c3d4e5f607182-01`;
const ERROR = { code: 2 };

const traceparentOf = ({ traceId, spanId }) => `00-${traceId}-${spanId}-01`;

async function setupRemote(entry = {}) {
  const remote = await startRemoteServer({ era: 'modern' });
  const traced = await setupTraced({ full: { url: remote.url, ...entry } });
  const client = await connect(traced.gateway, traced.token, 'legacy', ABLE);
  const lastMeta = () => remote.received('tools/call').at(-1).params._meta;
  return { ...traced, remote, client, lastMeta };
}

test("a call continues its caller's trace, through a server span and a client span, to its server", async () => {
  const { client, spansOf, remote, lastMeta } = await setupRemote();
  const _meta = { traceparent: TRACEPARENT, tracestate: 'vendor=1', baggage: 'team=blue' };

  const { server, clients } = await spansOf(() =>
    client.request('tools/call', { name: 'full_echo', _meta }, { id: 41 }),
  );

  const call = { 'mcp.method.name': 'tools/call', 'gen_ai.operation.name': 'execute_tool' };
  const http = { 'network.transport': 'tcp', 'network.protocol.name': 'http' };
  expect(server).toMatchObject({ name: 'tools/call full_echo', traceId: TRACE_ID, parentSpanId: PARENT_ID });
  expect(server.attributes).toStrictEqual({
    ...call,
    ...http,
    'gen_ai.tool.name': 'full_echo',
    'jsonrpc.request.id': '41',
    'mcp.protocol.version': '2025-11-25',
    'mcp.session.id': expect.stringMatching(/^.{8,16}$/),
    'user.id': expect.any(String),
    'gatehouse.grant.id': expect.any(String),
    'gatehouse.server': 'full',
    'gatehouse.outcome': 'ok',
  });
  expect(clients).toMatchObject([
    { name: 'tools/call echo', traceId: TRACE_ID, parentSpanId: server.spanId },
  ]);
  expect(clients[0].attributes).toStrictEqual({
    ...call,
    ...http,
    'gen_ai.tool.name': 'echo',
    'mcp.protocol.version': '2026-07-28',
    'server.address': new URL(remote.url).hostname,
    'server.port': Number(new URL(remote.url).port),
    'gatehouse.server': 'full',
  });
  expect(lastMeta()).toMatchObject({ ..._meta, traceparent: traceparentOf(clients[0]) });
});

test("the HTTP header's trace is continued unless the message has a valid one, and is then linked", async () => {
  const { client, spansOf, lastMeta } = await setupRemote();
  const headers = { traceparent: OTHER_TRACEPARENT, tracestate: 'header=1' };
  const callWith = async (traceparent) => {
    const params = { name: 'full_echo', _meta: { traceparent } };
    return (await spansOf(() => client.request('tools/call', params, { headers }))).server;
  };

  for (const traceparent of [undefined, 'nonsense', { not: 'text' }]) {
    expect(await callWith(traceparent)).toMatchObject({ traceId: OTHER_TRACE_ID, links: [] });
    expect(lastMeta().tracestate).toBe('header=1');
  }
  expect(await callWith(TRACEPARENT)).toMatchObject({
    traceId: TRACE_ID,
    links: [{ traceId: OTHER_TRACE_ID }],
  });
});

test("a legacy client's call has one server span, and a client span for each round", async () => {
  const { client, spansOf } = await setupRemote();

  const { server, clients } = await spansOf(() => converse(client, 'tools/call', askTool(FORM)));

  expect(clients.map(({ parentSpanId }) => parentSpanId)).toStrictEqual([server.spanId, server.spanId]);
  expect(server.attributes['gatehouse.outcome']).toBe('ok');
});

test('a denied or held call has no client span, and an approved one keeps the trace state that was shown', async () => {
  const policy = [{ tool: 'ask', then: 'deny' }];
  const { gateway, token, spansOf, lastMeta } = await setupRemote({ policy, ask: ['echo'] });
  const client = createClient(gateway, token);
  const call = (name, _meta?) => spansOf(() => client.request('tools/call', { name, _meta }));
  const unsent = (outcome) => ({ server: { attributes: { 'gatehouse.outcome': outcome } }, clients: [] });

  expect(await call('full_ask')).toMatchObject(unsent('denied'));
  const held = await call('full_echo', { traceparent: TRACEPARENT, tracestate: 'shown=1' });
  expect(held).toMatchObject(unsent('held'));
  await gateway.run('asks', 'approve', /\/asks\/(\S+)/.exec(gateway.stdout)[1]);
  const { clients } = await call('full_echo', { traceparent: OTHER_TRACEPARENT, tracestate: 'unseen=1' });

  expect(clients).toMatchObject([{ traceId: OTHER_TRACE_ID }]);
  expect(lastMeta()).toMatchObject({ traceparent: traceparentOf(clients[0]), tracestate: 'shown=1' });
});

test('a failure is recorded by its code, and a mistake of the caller is no error of the gateway', async () => {
  const { gateway, token, spansOf } = await setupTraced({ fx: fixture() });
  const client = createClient(gateway, token);
  const typesOf = async (name, args?) => {
    const { server, clients } = await spansOf(() => client.call(name, args));
    for (const { status, attributes } of [server, ...clients])
      expect(status).toStrictEqual(attributes['error.type'] ? ERROR : { code: 0 });
    return [server, ...clients].map(({ attributes }) => [
      attributes['error.type'],
      attributes['rpc.response.status_code'],
    ]);
  };
  const toolError = ['tool_error', undefined];

  expect(await typesOf('fx_unknown')).toStrictEqual([[undefined, '-32602']]);
  expect(await typesOf('fx_fail')).toStrictEqual(Array(2).fill(['401', '401']));
  const result = '{"content":[],"isError":true}';
  expect(await typesOf('fx_raw', { result })).toStrictEqual([toolError, toolError]);
  expect(await typesOf('fx_crash')).toStrictEqual([toolError, ['unavailable', undefined]]);
});

test("no argument, result, error text, credential or text of the client's reaches the collector", async () => {
  const remote = await startRemoteServer({ era: 'modern' });
  const urlFile = join(createFolder(), 'url');
  writeFileSync(urlFile, `${remote.url}?key=canary-query`);
  const { gateway, token, requests, readSpans } = await setupTraced({
    fx: fixture({}, { env: { API_KEY: 'canary-variable' } }),
    full: { url: `\${file:${urlFile}}`, headers: { authorization: 'Bearer canary-header' } },
  });
  const client = createClient(gateway, token);
  const stdout = '{"jsonrpc":"2.0","id":ID,"error":{"code":-32000,"message":"canary-error"}}\n';

  await client.call('fx_echo', { text: 'canary-argument' }, { id: `canary ${'x'.repeat(100)}` });
  await client.call('fx_scribble', { stdout, thenAnswer: false });
  await client.call('canary-name');
  await client.request('prompts/get', { name: 'full_greet', _meta: { baggage: 'user=canary-baggage' } });
  await client.request('resources/read', { uri: 'note://canary-uri' });
  await client.request('tools/list', {}, { headers: { baggage: 'user=canary-baggage' } });

  const readNames = () => readSpans().flatMap(({ kind, name }) => (kind === 'server' ? name : []));
  await expect
    .poll(readNames)
    .toStrictEqual([
      'tools/call fx_echo',
      'tools/call fx_scribble',
      'tools/call',
      'prompts/get full_greet',
      'resources/read',
      'tools/list',
    ]);
  expect(JSON.stringify(requests)).not.toMatch(new RegExp(`canary|server.address|${token}`));
});

test('search mode names the real tool, and every kind of server has a client span', async () => {
  const api = await startService();
  const { gateway, spansOf } = await setupTraced({
    full: fullFixture(),
    atc: { type: 'atc', socket: (await setupDaemon()).socketPath },
    api: { spec: writeSpec(buildDocument({ '/toys': get('listToys') })), baseUrl: api.origin },
  });
  await dial(gateway, (await gateway.run('tunnels', 'create', 'home')).stdout.trim());
  const { stdout } = await gateway.run('tokens', 'create', 'seeker', '--allow', '*', '--search');
  const client = createClient(gateway, stdout.trim());
  const sent = {};

  const search = await spansOf(() => client.call('search_tools', { query: 'toys' }));
  expect(search).toMatchObject({ server: { name: 'tools/call search_tools' }, clients: [] });
  for (const name of ['full_echo', 'atc_session_list', 'api_listToys', 'home_note']) {
    const { server, clients } = await spansOf(() => client.call('call_tool', { name, arguments: {} }));
    expect(server.name).toBe(`tools/call ${name}`);
    sent[clients[0].attributes['gatehouse.server']] = clients[0];
  }

  expect(sent).toMatchObject({
    full: { attributes: { 'network.transport': 'pipe' } },
    atc: { attributes: { 'network.transport': 'unix' } },
    api: { attributes: { 'server.address': '127.0.0.1' } },
    home: { attributes: { 'network.protocol.name': 'websocket' } },
  });
  expect(api.requests).toMatchObject([{ headers: { traceparent: traceparentOf(sent.api) } }]);
});
