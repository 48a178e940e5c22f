import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { createFullServer } from '../fixtures/full-server.js';

/** The full server on a loopback port: Streamable HTTP of either era, or with `sse` the older HTTP+SSE. */
export async function startRemoteServer(options = {}) {
  const log = [];
  let sessions = new Map();
  let shared = null;

  function openSession() {
    const session = { id: randomUUID(), stream: undefined, handle: undefined };
    session.handle = createFullServer(remote.options, (message) => writeEvent(session.stream, message));
    sessions.set(session.id, session);
    return session;
  }

  function serveSSE(request, response, message) {
    if (request.method === 'GET') {
      const session = openSession();
      session.stream = openStream(response);
      return response.write(
        `event: endpoint\r\ndata: ${remote.options.endpoint ?? `/messages/${session.id}`}\r\n\r\n`,
      );
    }
    const session = sessions.get(request.url.split('/')[2]);
    response.writeHead(session ? 202 : 404).end();
    session?.handle(message, (answer) => writeEvent(session.stream, answer));
  }

  function serveStreamable(request, response, message) {
    const isModern = remote.options.era === 'modern';
    if (isModern && request.headers['mcp-protocol-version'] !== '2026-07-28')
      return refuse(response, 400, -32020, 'Header mismatch');
    if (isModern) shared ??= openSession();
    const id = request.headers['mcp-session-id'];
    const session = shared ?? (message?.method === 'initialize' ? openSession() : sessions.get(id));
    if (!session)
      return refuse(response, id ? (remote.options.lostStatus ?? 404) : 400, -32000, 'No valid session');
    if (!isModern) response.setHeader('mcp-session-id', session.id);
    if (request.method === 'DELETE') return sessions.delete(id) && response.end();
    if (request.method === 'GET') {
      if (remote.options.noStream) return response.writeHead(405).end();
      session.stream = openStream(response);
      return;
    }
    if (message.id === undefined || !message.method) response.writeHead(202).end();
    session.handle(message, (answer, isLast) => {
      if (isLast && !response.headersSent)
        return response.writeHead(200, { 'content-type': 'application/json' }).end(answer);
      writeEvent(response.headersSent ? response : openStream(response), answer);
      if (isLast) response.end();
    });
  }

  const server = createServer(async (request, response) => {
    const raw = await text(request);
    const message = raw.startsWith('{') ? JSON.parse(raw) : undefined;
    const entry = {
      ...message,
      raw,
      verb: request.method,
      path: request.url,
      headers: request.headers,
      hungUp: false,
    };
    log.push(entry);
    response.on('close', () => Object.assign(entry, { hungUp: !response.writableEnded }));
    if (!remote.intercept?.(entry, response))
      (remote.options.sse ? serveSSE : serveStreamable)(request, response, message);
  });

  const remote = {
    options,
    port: 0,
    url: '',
    /** Answers a request in the server's place, if it returns something. */
    intercept: undefined,
    received: (method?) => log.filter((entry) => !method || entry.method === method),
    /** Sends a message on each session's own stream. */
    broadcast(message) {
      for (const { stream } of sessions.values())
        writeEvent(stream, JSON.stringify({ jsonrpc: '2.0', ...message }));
    },
    async start() {
      await once(server.listen(remote.port, '127.0.0.1'), 'listening');
      remote.port = server.address().port;
      remote.url = `http://127.0.0.1:${remote.port}/mcp`;
    },
    forgetSessions() {
      sessions = new Map();
      shared = undefined;
    },
    async stop() {
      remote.forgetSessions();
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
  onTestFinished(remote.stop);
  await remote.start();
  return remote;
}

function openStream(response) {
  response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
  return response;
}

function writeEvent(stream, message) {
  if (stream && !stream.writableEnded) stream.write(`event: message\r\ndata: ${message}\r\n\r\n`);
}

function refuse(response, status, code, message) {
  response
    .writeHead(status, { 'content-type': 'application/json' })
    .end(JSON.stringify({ jsonrpc: '2.0', id: null, error: { code, message } }));
}
