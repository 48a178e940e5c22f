import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { Cancellation } from '../../../src/mcp/cancellation.js';
import { writeObject } from '../../../src/mcp/raw-json.js';
import { createOperationCaller } from '../../../src/upstreams/openapi/call/operation-caller.js';

/** A loopback API that keeps each request as it arrived. */
export async function startAPI(answer = (_request, response): unknown => response.end()) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    seen.push({ method, url, headers, body: await buffer(request) });
    answer(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  function stop() {
    server.closeAllConnections();
    server.close();
  }
  onTestFinished(stop);
  return { seen, stop, origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

export function slot(place, name, rest = {}) {
  const isForm = place !== 'path' && place !== 'header';
  const style = isForm ? 'form' : 'simple';
  return { in: place, name, argument: name, style, explode: isForm, allowReserved: false, ...rest };
}

/** A caller on such an API. Unless a schema is given, each parameter and field takes any value. */
export async function setupCaller({
  answer = undefined,
  config = {},
  securitySchemes = {},
  routes = [],
} = {}) {
  const api = await startAPI(answer);
  const caller = createOperationCaller({
    config: {
      name: 'api',
      headers: {},
      credentials: new Map(),
      maxAnswerBytes: 1000,
      ownSecrets: [],
      ...config,
    },
    baseUrl: `${api.origin}/v1`,
    securitySchemes,
    routes,
  });
  onTestFinished(() => caller.close());

  async function call(
    given = {},
    args: object | string = {},
    { schema = {}, cancellation = new Cancellation() } = {},
  ) {
    const operation = {
      method: 'GET',
      path: '/things',
      parameters: [],
      accept: [],
      security: [],
      body: undefined,
      ...given,
    };
    const names = [...operation.parameters, operation.body, ...(operation.body?.fields ?? [])]
      .flatMap((each) => [each?.argument, each?.filenameArgument])
      .filter(Boolean);
    const inputSchema = {
      type: 'object',
      properties: Object.fromEntries(names.map((name) => [name, {}])),
      ...schema,
    };
    const params = new Map([['arguments', typeof args === 'string' ? args : JSON.stringify(args)]]);
    const before = api.seen.length;
    const outcome = await caller.call(operation, JSON.stringify({ inputSchema }), {
      name: 'tool',
      request: { params, cancellation },
    } as never);
    const raw = outcome.kind === 'complete' ? writeObject(outcome.result) : '{}';
    const result = JSON.parse(raw);
    const text = result.content?.map((block) => block.text).join('\n');
    return { outcome, raw, result, text, sent: api.seen[before], count: api.seen.length - before };
  }
  return { ...api, call };
}
