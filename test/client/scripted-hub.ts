import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { WebSocketServer } from 'ws';

export const TOKEN = 'gth_tunnel-token-of-the-test';

/** The gateway's end of the wire, played by the test. It acknowledges each registration unless `verdict` says otherwise. */
export async function startScriptedHub({ autoPong = true } = {}) {
  const sockets = new WebSocketServer({ noServer: true, autoPong });
  const lines: ReturnType<typeof follow>[] = [];
  const server = createServer().on('upgrade', (request, stream, head) => {
    hub.upgrades.push(request);
    const status = hub.refusals.shift();
    if (status) return void stream.end(`HTTP/1.1 ${status} No\r\ncontent-length: 7\r\n\r\nnot now`);
    sockets.handleUpgrade(request, stream, head, (socket) =>
      socket.once('message', (data) => {
        const registration = JSON.parse(String(data));
        lines.push(follow(socket, registration));
        if (hub.verdict) socket.send(JSON.stringify({ jsonrpc: '2.0', id: registration.id, ...hub.verdict }));
      }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets.clients) socket.terminate();
    server.close();
  });
  const hub = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    upgrades: [],
    /** The statuses with which the next upgrades are refused. */
    refusals: [] as number[],
    verdict: { result: { ok: true } } as object | undefined,
    async line(index = 0) {
      await expect.poll(() => lines.length, { interval: 5 }).toBeGreaterThan(index);
      return lines[index];
    },
  };
  return hub;
}

function follow(socket, registration) {
  const messages = [];
  let lastID = 0;
  socket.on('message', (data) => messages.push({ ...JSON.parse(String(data)), raw: String(data) }));
  const send = (message) => socket.send(JSON.stringify({ jsonrpc: '2.0', ...message }));
  async function next(matches) {
    await expect.poll(() => messages.some(matches), { interval: 5 }).toBe(true);
    return messages.find(matches);
  }
  function start(method, params: Record<string, unknown> = {}, meta = {}) {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientCapabilities': { elicitation: {} },
      'hub/principal': 'sa:ada',
      ...meta,
    };
    send({ id: ++lastID, method, params: { ...params, _meta } });
    return lastID;
  }
  const answer = (id) => next((message) => message.id === id);
  const request = (method, params?, meta?) => answer(start(method, params, meta));
  return {
    socket,
    registration,
    messages,
    closed: once(socket, 'close').then(([code]) => code),
    send,
    start,
    answer,
    request,
    call: (name, args = {}, meta?) => request('tools/call', { name, arguments: args }, meta),
    heard: (method) => next((message) => message.method === method),
    all: (method) => messages.filter((message) => message.method === method),
  };
}
