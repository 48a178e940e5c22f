import { once } from 'node:events';
import { createServer, request as sendRequest } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export async function listen(handler, host = '127.0.0.1') {
  const server = createServer(handler);
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, origin: `http://${host}:${server.address().port}` };
}

export function sendJSON(response, status, body, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

function passOn(url, { method, headers }, body, response) {
  const onward = sendRequest(url, { method, headers }, (answer) => {
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    answer.on('error', () => response.destroy()).pipe(response);
  });
  response.on('close', () => onward.destroy());
  onward.on('error', () => response.destroy()).end(body);
}

/**
 * A protected MCP server with one tool, `whoami`. `identify` gives a token's user, or nothing for a bad one.
 * If it `isPersonal`, each user also has a tool and instructions that name them.
 */
export async function setupRemoteServer({ issuer, identify, host = undefined, isPersonal = false }) {
  const { origin } = await listen(async (request, response) => {
    const body = await text(request);
    remote.requests.push({ url: request.url, headers: request.headers });
    // Not a well-known path, so only the challenge leads here.
    if (request.url === '/described') {
      return sendJSON(response, 200, { resource: remote.resource, authorization_servers: [remote.issuer] });
    }
    const token = request.headers.authorization?.slice('Bearer '.length);
    const user = token && (await identify(token));
    if (!user) {
      const challenge = `Bearer resource_metadata="${remote.origin}/described", scope="notes"`;
      return sendJSON(response, 401, {}, { 'www-authenticate': challenge });
    }
    if (remote.failing.has(user)) return response.writeHead(500).end();
    if (remote.backends[user]) return passOn(remote.backends[user].url, request, body, response);
    if (request.method !== 'POST') return response.writeHead(405).end();
    const { id, method } = JSON.parse(body);
    if (method === 'tools/call' && remote.lackedScope) {
      const challenge = `Bearer error="insufficient_scope", scope="${remote.lackedScope}"`;
      return sendJSON(response, 403, {}, { 'www-authenticate': challenge });
    }
    if (method === 'tools/call') remote.calls.push(user);
    const own = isPersonal ? [{ name: `of_${user}`, inputSchema: { type: 'object' } }] : [];
    if (id === undefined) return response.writeHead(202).end();
    const result = {
      initialize: {
        protocolVersion: '2025-11-25',
        capabilities: { tools: {} },
        serverInfo: { name: 'remote', version: '1' },
        instructions: isPersonal ? `You are ${user}.` : undefined,
      },
      'tools/list': { tools: [{ name: 'whoami', inputSchema: { type: 'object' } }, ...own] },
      'tools/call': { content: [{ type: 'text', text: user }] },
    }[method];
    const answer = result ? { result } : { error: { code: -32601, message: 'Method not found' } };
    sendJSON(response, 200, { jsonrpc: '2.0', id, ...answer });
  }, host);
  const remote = {
    origin,
    url: `${origin}/mcp`,
    resource: `${origin}/mcp`,
    issuer,
    requests: [],
    calls: [],
    /** Calls are refused for lack of this scope. */
    lackedScope: undefined,
    failing: new Set(),
    /** By user, a server that answers in this one's place. */
    backends: {},
  };
  return remote;
}
