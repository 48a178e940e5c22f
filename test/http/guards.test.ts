import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../src/config/loader.js';
import { startListener } from '../../src/http/listener.js';
import { systemClock } from '../../src/platform/clock.js';
import { createOutput } from '../../src/platform/output.js';
import { fixture, setupFolder, setupGateway, setupInProcessGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient } from '../harness/mcp.js';

const config = {
  publicUrl: 'https://gw.example',
  allowedHosts: ['inner.example'],
  allowedOrigins: ['https://app.example'],
  mcpServers: { fx: fixture() },
};

const sendRaw = (gateway, bytes) => text(connect(gateway.port, '127.0.0.1').end(bytes));
const requestLines = (gateway) =>
  gateway.stderr.split('\n').filter((line) => line && !line.startsWith('gatehouse: '));

test('a Host that is not ours gets 403 on every route but the probes', async () => {
  const gateway = await setupGateway({ config });
  const client = createClient(gateway, await gateway.createToken());
  const statusAt = async (host) => (await client.request('ping', {}, { headers: { host } })).status;

  for (const host of [
    'gw.example',
    'GW.example:443',
    'inner.example:8080',
    'localhost',
    '127.0.0.1:1',
    '[::1]:8414',
  ]) {
    expect(await statusAt(host), host).toBe(200);
  }
  for (const host of [
    'earns-no-hint.invalid',
    'evil.example',
    'gw.example.evil.example',
    'localhost.evil.example',
    'localhost@evil.example',
    'localhost:x',
  ]) {
    expect(await statusAt(host), host).toBe(403);
  }
  for (const path of [
    '/',
    '/.well-known/oauth-authorization-server',
    '/oauth2/token',
    '/login',
    '/healthz',
    '/readyz',
  ]) {
    const { status } = await send(gateway, path, {
      headers: { host: 'evil.example', 'x-forwarded-host': 'gw.example' },
    });
    expect(status, path).toBe(path.endsWith('z') ? 200 : 403);
  }
  expect(await sendRaw(gateway, 'GET /mcp HTTP/1.0\r\n\r\n')).toMatch(/^HTTP\/1.1 403/);
  await gateway.stop();
  expect(gateway.stderr.match(/"evil.example".*allowedHosts/g)).toHaveLength(1);
});

test('MCP is served only to our own, loopback, hosted and listed origins', async () => {
  const gateway = await setupInProcessGateway({ config });
  const client = createClient(gateway, await gateway.createToken());
  const from = (origin) => client.call('fx_echo', {}, { headers: { origin } });

  for (const origin of [
    'null',
    'https://evil.example',
    'http://gw.example',
    'https://claude.ai.evil.example',
    'http://localhost.evil.example',
    '',
  ]) {
    const { status, headers } = await from(origin);
    expect([status, headers['access-control-allow-origin']], origin).toStrictEqual([403, undefined]);
  }
  expect(gateway.received('tools/call')).toStrictEqual([]);

  for (const origin of [
    'https://gw.example',
    'https://claude.ai',
    'https://chatgpt.com',
    'http://localhost:6274',
    'http://[::1]:1',
    'https://app.example',
  ]) {
    const { status, headers } = await from(origin);
    expect([status, headers['access-control-allow-origin']]).toStrictEqual([200, origin]);
    expect(headers['access-control-expose-headers']).toMatch(/WWW-Authenticate.*Mcp-Session-Id/);
  }
});

test('a preflight allows the MCP headers without a token or credentials', async () => {
  const gateway = await setupInProcessGateway();
  const preflight = {
    'access-control-request-method': 'POST',
    'access-control-request-headers': 'mcp-param-region',
  };
  const { status, headers } = await send(gateway, '/mcp', {
    method: 'OPTIONS',
    headers: { origin: 'https://claude.ai', ...preflight },
  });

  expect(status).toBe(204);
  expect(headers['access-control-allow-headers']).toMatch(
    /Authorization.*MCP-Protocol-Version.*Mcp-Session-Id.*mcp-param-region/,
  );
  expect(headers['access-control-allow-credentials']).toBeUndefined();
});

test('only a browser that navigates to the root is sent to a page', async () => {
  const gateway = await setupInProcessGateway();
  const browser = { accept: 'text/html,application/xhtml+xml,*/*;q=0.8' };

  expect((await send(gateway, '/', { headers: browser })).headers.location).toBe('/dashboard');
  expect((await send(gateway, '/dashboard', { headers: browser })).text).toContain(gateway.url);
  expect((await send(gateway, '/mcp', { headers: browser })).status).toBe(401);
  expect((await send(gateway, '/', { headers: { accept: '*/*' } })).status).toBe(401);
});

test('a body without a valid token is refused before it has arrived', async () => {
  const gateway = await setupInProcessGateway();
  const socket = connect(gateway.port, '127.0.0.1');
  onTestFinished(() => void socket.destroy());
  socket.write(
    'POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer gth_x\r\nContent-Length: 1000000\r\n\r\n{',
  );

  expect(String(await new Promise((resolve) => socket.once('data', resolve)))).toMatch(/^HTTP\/1.1 401/);
});

test('until the gateway is ready, everything but the liveness probe gets 503', async () => {
  const { dir, env } = setupFolder();
  const sink = { write() {} };
  const listener = await startListener(
    loadConfig({ flags: { port: '0' }, env, cwd: dir }),
    systemClock,
    createOutput({ stdout: sink, stderr: sink }),
  );
  onTestFinished(listener.abort);
  onTestFinished(() => void listener.close());
  const address = { port: listener.port, origin: 'http://localhost' };
  const statuses = () =>
    Promise.all(['/healthz', '/readyz', '/mcp'].map(async (path) => (await send(address, path)).status));

  expect(await statuses()).toStrictEqual([200, 503, 503]);
  listener.route((_request, response) => response.writeHead(401).end());
  expect(await statuses()).toStrictEqual([200, 200, 401]);
});

test('every answered request has one log line, with no query, body, credential or address', async () => {
  const gateway = await setupGateway();
  const token = await gateway.createToken();
  const client = createClient(gateway, token);

  await client.call('fx_echo', { text: 'private' }, { headers: { 'mcp-protocol-version': '2025-11-25' } });
  await client.call(`a b\nPOST /forged 200\u001b[2J\u202e${'x'.repeat(100)}`);
  await client.call(token);
  await send(gateway, '/mcp?access_token=private', { headers: { cookie: 'private' } });
  await send(gateway, `/${'p'.repeat(200)}`);
  await send(gateway, '/login', { headers: { host: 'evil.example' } });
  await sendRaw(gateway, 'GET http://user:private@localhost/ HTTP/1.1\r\nHost: localhost\r\n\r\n');
  await sendRaw(gateway, 'not http\r\n\r\n');
  await gateway.stop();

  expect(requestLines(gateway).map((line) => line.replace(/ \d+ms/, ' 1ms'))).toStrictEqual([
    'POST /mcp 200 1ms rpc=tools/call tool=fx_echo mcp-protocol-version=2025-11-25',
    `POST /mcp 200 1ms rpc=tools/call tool=${'abPOST/forged200[2J'.padEnd(64, 'x')}`,
    'POST /mcp 200 1ms rpc=tools/call tool=gth_***',
    'GET /mcp 401 1ms',
    `GET /${'p'.repeat(127)} 404 1ms`,
    'GET /login 403 1ms',
    'GET * 404 1ms',
    '- - 400 1ms',
  ]);
  expect(gateway.stdout + gateway.stderr).not.toContain('private');
});

test('with --log-format json, every line on stderr is JSON with the same fields', async () => {
  const gateway = await setupGateway({ args: ['--log-format', 'json'] });
  await createClient(gateway, await gateway.createToken(), { era: 'modern' }).call('fx_scribble', {
    stderr: 'a note\n',
  });
  await gateway.stop();

  const lines = gateway.stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(lines).toContainEqual({ message: 'server "fx" says: a note' });
  expect(lines).toContainEqual({
    method: 'POST',
    path: '/mcp',
    status: 200,
    ms: expect.any(Number),
    rpc: 'tools/call',
    tool: 'fx_scribble',
    'mcp-protocol-version': '2026-07-28',
  });
});
