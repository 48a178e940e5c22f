// The yardstick: hono in front of one stdio child, remapping ids and doing nothing else.
// Usage: bare-relay.js PORT SCRIPT
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';

const [port, script] = process.argv.slice(2);
const child = spawn(process.execPath, [script], { stdio: ['pipe', 'pipe', 'inherit'] });
const pending = new Map();
let nextID = 1;

createInterface({ input: child.stdout }).on('line', (line) => {
  const message = JSON.parse(line);
  pending.get(message.id)(message);
  pending.delete(message.id);
});

const app = new Hono().post('/mcp', async (c) => {
  const message = await c.req.json();
  if (message.id === undefined) {
    child.stdin.write(`${JSON.stringify(message)}\n`);
    return c.body(null, 202);
  }
  const id = nextID++;
  const answer = await new Promise((resolve) => {
    pending.set(id, resolve);
    child.stdin.write(`${JSON.stringify({ ...message, id })}\n`);
  });
  return c.json({ ...answer, id: message.id });
});

serve({ fetch: app.fetch, hostname: '127.0.0.1', port: Number(port) });
