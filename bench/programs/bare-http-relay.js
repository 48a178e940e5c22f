// The yardstick for an HTTP upstream: hono and undici's Pool, remapping ids and doing nothing else.
// Usage: bare-http-relay.js PORT UPSTREAM_ORIGIN
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { Pool } from 'undici';

const [port, upstream] = process.argv.slice(2);
const pool = new Pool(upstream);
const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
const post = (message) =>
  pool.request({ method: 'POST', path: '/mcp', headers, body: JSON.stringify(message) });
let nextID = 1;

const app = new Hono().post('/mcp', async (c) => {
  const message = await c.req.json();
  if (message.id === undefined) {
    await (await post(message)).body.dump();
    return c.body(null, 202);
  }
  const { body } = await post({ ...message, id: nextID++ });
  return c.json({ ...(await body.json()), id: message.id });
});

serve({ fetch: app.fetch, hostname: '127.0.0.1', port: Number(port) });
