// A client that holds a stream of changes open, and lists the tools again whenever it is told to.
import { once } from 'node:events';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { MODERN } from './client.js';

const SETTLING_MS = 60_000;
const MODERN_META = {
  'io.modelcontextprotocol/protocolVersion': MODERN,
  'io.modelcontextprotocol/clientCapabilities': {},
};

/** The listener's `tools` is the length of its latest list, and `notices` counts how often it was told. */
export async function openListener(scope, { origin }, { era, token }) {
  const listener = { notices: 0, tools: undefined, listed: undefined };
  const headers = {
    authorization: `Bearer ${token}`,
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
    'mcp-protocol-version': era,
  };

  async function send(options, body) {
    const [response] = await once(
      request(`${origin}/mcp`, { agent: false, ...options }).end(body),
      'response',
    );
    if (response.statusCode !== 200) throw new Error(`A listener got ${response.statusCode} for ${body}`);
    return response;
  }

  function post(method, params) {
    const _meta = era === MODERN ? MODERN_META : undefined;
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } });
    return send({ method: 'POST', headers: { ...headers, 'mcp-method': method } }, body);
  }

  async function openStream() {
    if (era === MODERN) return post('subscriptions/listen', { notifications: { toolsListChanged: true } });
    const clientInfo = { name: 'bench', version: '1' };
    const opened = await post('initialize', { protocolVersion: era, capabilities: {}, clientInfo });
    headers['mcp-session-id'] = opened.resume().headers['mcp-session-id'];
    return send({ headers });
  }

  async function list() {
    listener.tools = countTools(await buffer(await post('tools/list')));
  }

  const stream = await openStream();
  const lines = createInterface({ input: stream }).on('line', (line) => {
    if (!line.includes('notifications/tools/list_changed')) return;
    listener.notices++;
    listener.listed = listener.listed.then(list);
    // `waitForLists` reports the error.
    listener.listed.catch(() => {});
  });
  lines.on('error', () => {});
  scope.defer(() => stream.destroy());
  listener.listed = list();
  await listener.listed;
  return listener;
}

/** Parsing so many long lists would take the CPU from the gateway. */
function countTools(bytes) {
  let count = 0;
  for (let at = bytes.indexOf('"inputSchema"'); at !== -1; at = bytes.indexOf('"inputSchema"', at + 1))
    count++;
  return count;
}

/** Waits until each listener has as many tools as `countExpected` gives for its index. */
export async function waitForLists(listeners, countExpected) {
  const expected = listeners.map((_, index) => countExpected(index));
  for (const until = performance.now() + SETTLING_MS; ; await sleep(20)) {
    await Promise.all(listeners.map(({ listed }) => listed));
    const index = listeners.findIndex(({ tools }, at) => tools !== expected[at]);
    if (index === -1) return;
    if (performance.now() > until)
      throw new Error(`Client ${index} has ${listeners[index].tools} tools, and not ${expected[index]}`);
  }
}
