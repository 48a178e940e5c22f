import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { loadConfig } from '../../src/config/loader.js';
import { createOutput } from '../../src/platform/output.js';

/** Runs a command's code in the test's process, which saves starting one. */
export async function runTask({ dir, env }, task, subject = '', options = {}) {
  // A gateway in this process must first finish its transaction, since SQLite would wait for it by blocking.
  await setImmediate();
  const printed = { stdout: '', stderr: '' };
  const sink = (name) => ({ write: (text) => (printed[name] += text) });
  const output = createOutput({ stdout: sink('stdout'), stderr: sink('stderr') });
  await task(loadConfig({ flags: {}, env, cwd: dir }), options, output, subject);
  output.flush();
  return { ...printed, stdout: printed.stdout.trim() };
}

/** Dials in as a service of one tool. `status` is the upgrade's, and `closed` gives the close code. */
export async function dial(gateway, token: string, { tool = 'note', registers = true } = {}) {
  const socket = new WebSocket(`ws://localhost:${gateway.port}/connect`, {
    headers: { authorization: `Bearer ${token}` },
  });
  onTestFinished(() => socket.terminate());
  const closed = new Promise<number>((resolve) => socket.once('close', resolve));
  const status = await new Promise<number>((resolve) => {
    socket.on('error', () => resolve(0)).once('open', () => resolve(101));
    socket.once('unexpected-response', (_request, response) => resolve(response.statusCode));
  });
  const send = (message) => socket.send(JSON.stringify({ jsonrpc: '2.0', ...message }));
  const results = {
    'tools/list': { tools: [{ name: tool, inputSchema: { type: 'object' } }] },
    'tools/call': { content: [{ type: 'text', text: 'noted' }] },
  };
  socket.on('message', (data) => {
    const { id, method } = JSON.parse(String(data));
    if (id === undefined || method === undefined) return;
    send(
      method in results ? { id, result: results[method] } : { id, error: { code: -32601, message: 'no' } },
    );
  });
  if (status === 101 && registers) {
    send({ id: 1, method: 'hub/register', params: { protocolVersion: '2026-07-28', roles: {} } });
    await once(socket, 'message');
  }
  return { status, closed, hangUp: () => socket.close() };
}
