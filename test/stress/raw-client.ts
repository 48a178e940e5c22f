import { once } from 'node:events';
import { connect } from 'node:net';
import { onTestFinished } from 'vitest';
import { MODERN } from '../harness/mcp.js';

export const rpc = (method, params = {}, id: unknown = 1) =>
  JSON.stringify({ jsonrpc: '2.0', id, method, params });

export const toolCall = (name, args = {}, id = 1) => rpc('tools/call', { name, arguments: args }, id);

export function modernRPC(method, params) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': MODERN,
    'io.modelcontextprotocol/clientCapabilities': {},
  };
  return rpc(method, { ...params, _meta });
}

export function writeHead(token, headers = {}, start = 'POST /mcp') {
  const all = { host: 'localhost', authorization: `Bearer ${token}`, accept: '*/*', ...headers };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  return `${start} HTTP/1.1\r\n${lines.join('')}\r\n`;
}

export const writePost = (token, body, headers = {}) =>
  writeHead(token, { 'content-length': Buffer.byteLength(body), ...headers }) + body;

/** Returns a function that opens a bare connection, for what no HTTP library would do, and sends `first`. */
export function createDialer(gateway) {
  const sockets = new Set<import('node:net').Socket>();
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
  });

  return async (first, { reads = true } = {}) => {
    const socket = connect(gateway.port, '127.0.0.1').setNoDelay();
    const peer = {
      socket,
      text: '',
      isClosed: false,
      read: () =>
        socket.setEncoding('latin1').on('data', (text) => Object.assign(peer, { text: peer.text + text })),
      write: (text) => new Promise((resolve) => socket.write(text, resolve)),
      async until(text) {
        while (!peer.text.includes(text)) {
          if (peer.isClosed) throw new Error(`closed without "${text}": ${peer.text.slice(0, 400)}`);
          await new Promise((resolve) => socket.once('data', resolve).once('close', resolve));
        }
        return peer;
      },
    };
    sockets.add(socket.setMaxListeners(0));
    socket.on('error', () => {});
    socket.on('close', () => {
      peer.isClosed = true;
      sockets.delete(socket);
    });
    if (reads) peer.read();
    await once(socket, 'connect');
    await peer.write(first);
    return peer;
  };
}
