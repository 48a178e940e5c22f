import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { createTunnel } from '../../src/features/tunnel/admin.js';
import { systemClock } from '../../src/platform/clock.js';
import { openStore } from '../../src/store/open-store.js';
import { asOwner } from '../harness/admin.js';

export const NO_SERVERS = { mcpServers: {} };

/** Runs a task on a connection of its own to the gateway's store, as a command does. */
export async function withStore({ dataDir }, task) {
  const store = await openStore(dataDir, systemClock);
  try {
    return await task(store);
  } finally {
    await store.close();
  }
}

export const addTunnel = (gateway, name = 'notes') =>
  withStore(gateway, async (store) => (await createTunnel(asOwner(store), name, [], new Map())).token);

export const listTools = (...names) => ({
  tools: names.map((name) => ({ name, inputSchema: { type: 'object' } })),
});

export const toText = (text) => ({ content: [{ type: 'text', text }] });

const DEFAULT_HANDLERS = {
  'tools/list': () => listTools('echo', 'hang'),
  'tools/call': ({ name }) => (name === 'hang' ? undefined : toText(name)),
};

/**
 * A service that shows the tests exactly what was on the wire. A handler gives its method's result, or undefined
 * to stay silent; a method without one gets -32601. `status` is that of the upgrade.
 */
export async function dial({ port }, token, { handlers: given = {}, path = '/connect', ...options } = {}) {
  const handlers = { ...DEFAULT_HANDLERS, ...given };
  const socket = new WebSocket(`ws://127.0.0.1:${port}${path}`, {
    ...options,
    headers: { ...(token && { authorization: `Bearer ${token}` }), ...options.headers },
  });
  onTestFinished(() => socket.terminate());
  const frames = [];
  const send = (message) => socket.send(JSON.stringify({ jsonrpc: '2.0', ...message }));
  socket.on('error', () => {});
  socket.on('message', (data) => {
    const frame = JSON.parse(data);
    frames.push(frame);
    const { id, method, params } = frame;
    if (id === undefined || method === undefined) return;
    if (!handlers[method]) return send({ id, error: { code: -32601, message: 'Method not found' } });
    const result = handlers[method](params, id);
    if (result) send({ id, result });
  });
  const closed = new Promise((resolve) => socket.once('close', resolve));
  const status = await new Promise((resolve) => {
    socket.once('open', () => resolve(101));
    socket.once('unexpected-response', (_, response) => resolve(response.resume().statusCode));
  });
  return {
    status,
    socket,
    frames,
    handlers,
    /** Resolves to the close code. */
    closed,
    send,
    received: (method) => frames.filter((frame) => frame.method === method),
    async register(roles = {}) {
      send({ id: 'r', method: 'hub/register', params: { protocolVersion: '2026-07-28', roles } });
      await once(socket, 'message');
      return frames[0];
    },
  };
}

export const countConnections = ({ stderr }) => stderr.split('" is connected').length - 1;

/** Dials, registers, and waits until the gateway has read its lists. */
export async function connectService(gateway, token, options = {}) {
  const before = countConnections(gateway);
  const service = await dial(gateway, token, options);
  expect(service.status).toBe(101);
  expect(await service.register()).toEqual({ jsonrpc: '2.0', id: 'r', result: { ok: true } });
  await expect.poll(() => countConnections(gateway), { interval: 5 }).toBeGreaterThan(before);
  return service;
}
