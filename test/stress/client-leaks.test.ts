import { expect, test } from 'vitest';
import { fullFixture } from '../harness/full.js';
import { fixture } from '../harness/gateway.js';
import { createClient, MODERN } from '../harness/mcp.js';
import { createDialer, modernRPC, rpc, toolCall, writeHead, writePost } from './raw-client.js';
import { sized } from './size.js';
import { inLanes, KIB, report, setupWatchedGateway, times } from './watched-gateway.js';

const MIXED_SECONDS = Number(process.env.STRESS_SECONDS ?? 600);
/** In MiB: for compiled code, and for caches that fill to a fixed size. */
const SLACK = 4;

async function setup() {
  const gateway = await setupWatchedGateway({
    mcpServers: {
      fx: fixture({ record: false }, { timeoutMs: 30_000 }),
      full: fullFixture({ era: 'modern' }),
    },
    limits: { openCallsPerGrant: 2000 },
  });
  const token = await gateway.createToken();
  const dial = createDialer(gateway);
  const leave = ({ socket }, index) => (index % 2 ? socket.resetAndDestroy() : socket.destroy());
  const modern = (method, params) =>
    writePost(token, modernRPC(method, params), {
      'mcp-protocol-version': MODERN,
      'mcp-method': method,
      ...(params.name && { 'mcp-name': params.name }),
    });
  const ask = async (request, expected) => (await dial(request)).until(expected);

  async function initialize(index) {
    const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: `c${index}` } };
    const peer = await ask(writePost(token, rpc('initialize', params)), 'serverInfo');
    const session = { 'mcp-session-id': /mcp-session-id: (\S+)/.exec(peer.text)[1] };
    peer.write(writePost(token, rpc('logging/setLevel', { level: 'debug' }), session));
    return peer.until('"result":{}');
  }

  const notifications = { toolsListChanged: true, resourceSubscriptions: ['note://full'] };
  const listen = (index) =>
    index % 4 < 2
      ? ask(writeHead(token, {}, 'GET /mcp'), ': keep-alive')
      : ask(modern('subscriptions/listen', { notifications }), 'acknowledged');

  return { gateway, token, dial, ask, leave, modern, initialize, listen };
}

test('vanished clients and idle streams leave nothing behind', async () => {
  const { gateway, token, leave, initialize, listen } = await setup();
  const vanish = (count) => inLanes(count, 16, async (index) => leave(await initialize(index), index));
  const idle = await gateway.vitals();
  await vanish(sized(20, 500));
  for (const [index, stream] of (await times(8, listen)).entries()) leave(stream, index);
  const level = await gateway.returnsTo(idle, Infinity);

  const clients = sized(100, 10_000);
  await vanish(clients);
  const after = await gateway.returnsTo(level, SLACK);
  report(`${clients} clients vanished`, { before: level, after });

  const streams = await times(sized(60, 1000), listen);
  const open = await gateway.vitals();
  expect(open.descriptors).toBe(level.descriptors + streams.length);
  expect(open.processes).toBe(level.processes);
  expect(await createClient(gateway, token).callText('fx_setTools', { tools: ['echo'] })).toBe('set');
  await Promise.all(streams.map((stream) => stream.until('tools/list_changed')));
  streams.forEach(leave);
  report(`${streams.length} idle streams`, {
    before: after,
    open,
    after: await gateway.returnsTo(after, SLACK),
  });
});

test('mixed load, with clients that leave at every stage, leaves nothing behind', async () => {
  const { gateway, token, dial, ask, leave, modern, initialize, listen } = await setup();
  const post = (body, expected) => ask(writePost(token, body), expected);
  const stream = writeHead(token, {}, 'GET /mcp');
  const kinds = [
    initialize,
    listen,
    (index) => post(toolCall('fx_echo', { text: `n${index}.` }), `n${index}.`),
    (index) =>
      ask(modern('tools/call', { name: 'full_echo', arguments: { text: `m${index}.` } }), `m${index}.`),
    () => post(rpc('tools/list'), 'fx_echo'),
    () => post(toolCall('fx_echo', { text: `${'x'.repeat(200 * KIB)}end.` }), 'end.'),
    () => post(toolCall('fx_big', { bytes: 500 * KIB }), '200 OK'),
    () => post(toolCall('fx_fail'), 'Unauthorized'),
    () => post(rpc('resources/read', { uri: 'note://full' }), 'contents'),
    (index) => post(toolCall(`unknown${index}`), '"error"'),
    () => post('{"jsonrpc":', '400 Bad'),
    (index) => ask(writePost(`gth_${index}`, rpc('ping')), '401 Unauth'),
    () => ask(writeHead('', {}, 'GET /.well-known/oauth-authorization-server'), 'issuer'),
    () => dial(modern('tools/call', { name: 'fx_hold', arguments: { key: 'left' } })),
    () => dial(`${writeHead(token, { 'content-length': 900 * KIB })}{`),
    () => dial('POST /mcp HTTP/1.1\r\nHost: local'),
    // Pipelined, so that the second and third wait behind a response that never ends.
    () => ask(stream + stream + writePost(token, toolCall('fx_big', { bytes: 100 * KIB })), ': keep-alive'),
  ];
  let served = 0;
  async function load(seconds) {
    const endsAt = Date.now() + seconds * 1000;
    await times(kinds.length, async (lane) => {
      for (let step = 0; step < 4 || Date.now() < endsAt; step++) {
        leave(await kinds[(lane + step) % kinds.length](served++), step);
        gateway.stderr = gateway.stderr.slice(-10_000);
      }
    });
  }

  const idle = await gateway.vitals();
  await load(sized(0, MIXED_SECONDS / 6));
  const level = await gateway.returnsTo(idle, Infinity);
  await load(sized(0, MIXED_SECONDS));
  const after = await gateway.returnsTo(level, SLACK);
  report(`${MIXED_SECONDS} s of mixed load`, { clients: served, before: level, after });
});
