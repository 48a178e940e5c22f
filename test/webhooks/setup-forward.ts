import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { TemporaryError } from '../../src/client/errors.js';
import { keepConnected } from '../../src/client/reconnect.js';
import type { GatewaySocket } from '../../src/client/socket.js';
import { Forwarder } from '../../src/features/webhooks/commands/forwarder.js';
import { readForwardOptions } from '../../src/features/webhooks/commands/options.js';
import { systemClock } from '../../src/platform/clock.js';
import { setupClockedGateway } from '../harness/gateway.js';
import { sendRaw } from './setup.js';
import { connectAgent } from './setup-tools.js';

/** A handler that shows exactly what came. `answer` may be replaced, and need not end the response. */
export async function startRawHandler(host = '127.0.0.1') {
  const server = createServer(async (request, response) => {
    const { method, url, rawHeaders } = request;
    handler.received.push({ method, url, rawHeaders, body: await buffer(request), response });
    handler.answer(response, url);
  });
  const listen = (port: number) => once(server.listen(port, host), 'listening');
  await listen(0);
  onTestFinished(() => server.close().closeAllConnections());
  const handler = {
    port: (server.address() as AddressInfo).port,
    received: [],
    answer: (response: ServerResponse, _url: string): unknown => response.end('ok'),
    paths: () => handler.received.map(({ url }) => url),
    close: () => once(server.close(), 'close'),
    reopen: () => listen(handler.port),
  };
  return handler;
}

/** The code of `gatehouse forward` in the test's process, which can cut its line and hold it offline. */
export function runForwarder(url: string, token: string, port: number, flags = {}) {
  const { target, ...wanted } = readForwardOptions({ url, token, port: [String(port)], ...flags });
  const lines: string[] = [];
  const forwarder = new Forwarder(wanted, systemClock, (text) => lines.push(text));
  let stopper: AbortController;
  let line: GatewaySocket;
  const running = {
    lines,
    /** Resolves to how it ended, or to the error. */
    ended: undefined as Promise<unknown>,
    connect() {
      stopper = new AbortController();
      running.ended = keepConnected({
        ...{ target, signal: stopper.signal, clock: systemClock, random: () => 0.5 },
        onDial() {},
        onWait() {},
        onOpen(opened) {
          line = opened;
          return forwarder.attach(opened, () => {});
        },
      }).catch((error) => error);
    },
    cut() {
      line?.drop(new TemporaryError('cut'));
      stopper.abort();
      return running.ended;
    },
  };
  running.connect();
  onTestFinished(async () => void (await running.cut().then(() => forwarder.abort())));
  return running;
}

/** A gateway with a movable clock, a handler and its URL. No forwarder runs yet. */
export async function setupForwarding({ url = {}, host = undefined } = {}) {
  const handler = await startRawHandler(host);
  const config = { mcpServers: {}, webhooks: { forwardPorts: [handler.port] } };
  const gateway = await setupClockedGateway({ config });
  const agent = await connectAgent(gateway, await gateway.createToken(['webhooks:all'], 'agent'));
  const token = await gateway.createToken(['webhooks:forward'], 'forwarder');
  const { channel_id, webhook_url } = await agent.call('create_webhook_url', { port: handler.port, ...url });
  const sendHook = (rest = '', options?) => sendRaw(gateway, new URL(webhook_url).pathname + rest, options);
  const getEvent = (event_id: string) => agent.call('get_event', { event_id });
  return {
    ...{ gateway, handler, agent, token, channel_id, webhook_url, sendHook, getEvent },
    post: async (rest = '', options?): Promise<string> => (await sendHook(rest, options)).json.eventId,
    expectStatus: (id: string, status: string | RegExp) =>
      expect.poll(async () => (await getEvent(id)).status).toMatch(status),
    /** Resolves once it has the lease, or knows who has. */
    async forward(flags = {}) {
      const forwarder = runForwarder(gateway.origin, token, handler.port, flags);
      await expect.poll(() => forwarder.lines[0]).toContain(`forwarding ${webhook_url}`);
      return forwarder;
    },
    proxy: (args = {}) => agent.call('proxy_callback_events', args),
  };
}
