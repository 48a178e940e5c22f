import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { expect, onTestFinished } from 'vitest';
import { setupClockedGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';

export const SECRET = 'whsec_Y29udHJhY3QtZXhhbXBsZS1rZXktMjRi';

export interface Received {
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
}

type Reply = [status: number, body: string | Buffer, headers?: object];

/** A handler on loopback, whose `answer` a test may replace. One that throws answers 400 with the message. */
export async function startHandler(
  answer: (request: Received) => Reply | Promise<Reply> = () => [200, 'ok'],
) {
  const server = createServer(async (request, response) => {
    const received = { url: request.url, headers: request.headers, body: await buffer(request) };
    handler.received.push(received);
    const [status, body, headers] = await (async () => handler.answer(received))().catch(
      (error): Reply => [400, error.message],
    );
    response.writeHead(status, { 'content-type': 'text/plain', ...headers }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const handler = { port: (server.address() as AddressInfo).port, received: [] as Received[], answer };
  return handler;
}

/** The official client, which checks each structured result against its tool's output schema. */
export async function connectAgent(gateway, token: string) {
  const client = new Client({ name: 'test', version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(gateway.url), { requestInit }));
  // The gateway goes first: a client that hangs up opens a spare connection, which would delay the stop.
  onTestFinished(() => gateway.stop().then(() => client.close()));
  const { tools } = await client.listTools();
  return {
    client,
    tools,
    async call(name: string, args = {}) {
      const { content, structuredContent, isError } = await client.callTool({ name, arguments: args });
      expect(isError, content[0].text).toBeFalsy();
      const value = JSON.parse(content[0].text);
      expect(structuredContent).toEqual(value);
      return value;
    },
    async fail(name: string, args = {}): Promise<string> {
      const { content, isError } = await client.callTool({ name, arguments: args });
      expect(isError, content[0].text).toBe(true);
      return content[0].text;
    },
  };
}

/** A gateway, a handler, its URL, and an agent with every tool. The gateway may forward to both handlers. */
export async function setupTools({ forwards = true, config = {}, webhooks = {} } = {}) {
  const [handler, other] = await Promise.all([startHandler(), startHandler()]);
  const gateway = await setupClockedGateway({
    config: {
      mcpServers: {},
      webhooks: { forwardPorts: [handler.port, other.port], ...webhooks },
      ...config,
    },
  });
  const connect = async (...rules: string[]) => connectAgent(gateway, await gateway.createToken(rules));
  const agent = await connect('webhooks:all');
  const { channel_id, webhook_url } = await agent.call('create_webhook_url', { port: handler.port });
  if (forwards) await agent.call('proxy_callback_events', { port: handler.port });

  /** Sends as a provider does, and returns the event's id. */
  async function post(path = '/', body: string | Buffer = '{}', headers = {}): Promise<string> {
    const response = await send(gateway, webhook_url + path, { method: 'POST', body, headers });
    expect(response.status, response.text).toBe(200);
    return response.json.eventId;
  }
  const urlSecret: string = webhook_url.split('/').at(-1);
  return { gateway, handler, other, agent, connect, channel_id, webhook_url, urlSecret, post };
}
