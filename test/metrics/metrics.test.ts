import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fullFixture } from '../harness/full.js';
import { setupClockedGateway, setupFolder, setupGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient } from '../harness/mcp.js';

function findMetrics(gateway) {
  const [, origin, port] = /metrics at (http:\/\/127\.0\.0\.1:(\d+))\/metrics/.exec(gateway.stdout);
  const listener = { origin, port: Number(port) };
  const scrape = async () => (await send(listener, '/metrics')).text;
  return { listener, scrape, lines: async () => (await scrape()).split('\n') };
}

async function setupMetrics(entry = {}) {
  const mcpServers = { full: fullFixture({}, entry), off: { command: 'none', disabled: true } };
  const gateway = await setupClockedGateway({ config: { metricsPort: 0, mcpServers } });
  const client = createClient(gateway, await gateway.createToken(['*'], 'mine'));
  return { gateway, client, ...findMetrics(gateway) };
}

test('metrics follow requests, calls, held calls and servers', async () => {
  const { gateway, client, lines, scrape } = await setupMetrics({ ask: ['pid'] });
  await client.call('full_echo');
  await client.call('full_raw', { result: '{"content":[],"isError":true}' });
  await client.call('full_pid');
  await client.call('nothing');
  await send(gateway, '/mcp', { method: 'POST' });
  await send(gateway, '/.well-known/oauth-authorization-server');
  await send(gateway, '/readyz');
  const held = client.call('full_hold', { key: 'k' });

  await expect.poll(lines).toContain('gatehouse_open_calls 1');
  expect(await scrape()).not.toContain('route="other"');
  expect(await lines()).toEqual(
    expect.arrayContaining([
      'gatehouse_calls_total{server="full",outcome="ok"} 1',
      'gatehouse_calls_total{server="full",outcome="error"} 1',
      'gatehouse_calls_total{server="full",outcome="held"} 1',
      'gatehouse_calls_total{server="",outcome="refused"} 1',
      'gatehouse_call_duration_seconds_count{server="full"} 3',
      'gatehouse_call_duration_seconds_bucket{le="30",server="full"} 3',
      'gatehouse_http_requests_total{route="mcp",status="200"} 4',
      'gatehouse_http_requests_total{route="mcp",status="401"} 1',
      'gatehouse_http_requests_total{route="metadata",status="200"} 1',
      'gatehouse_open_http_requests 1',
      'gatehouse_waiting_asks 1',
      'gatehouse_server_state{server="full",state="ready"} 1',
      'gatehouse_server_state{server="full",state="offline"} 0',
      'gatehouse_server_state{server="off",state="disabled"} 1',
      expect.stringMatching(/^process_resident_memory_bytes [1-9]/),
    ]),
  );

  await expect.poll(() => JSON.stringify(gateway.received('tools/call', 'full'))).toContain('hold');
  await client.call('full_release', { key: 'k' });
  await held;
  await expect.poll(lines).toContain('gatehouse_open_http_requests 0');
  expect(await lines()).toContain('gatehouse_open_calls 0');
  gateway.writeConfig({ metricsPort: 0, mcpServers: {} });
  await expect.poll(scrape).not.toContain('gatehouse_server_state{');
});

test('nothing that a client sends becomes a label or adds a series', async () => {
  const { gateway, client, scrape } = await setupMetrics();
  async function listSeriesAfter(word) {
    await client.call(`full_${word}`, {}, { headers: { 'user-agent': word } });
    await client.call('full_echo', { text: word });
    await client.request('resources/read', { uri: `full://items/${word}` });
    await client.request(`${word}/method`);
    await client.request('ping', {}, { headers: { 'mcp-protocol-version': word } });
    for (const path of ['', '/.well-known', '/oauth2', '/asks']) await send(gateway, `${path}/${word}`);
    await send(gateway, '/mcp', { headers: { host: `${word}.invalid` } });
    return (await scrape()).match(/^gatehouse_\S+/gm);
  }

  const first = await listSeriesAfter('mine-1');

  expect(first).toContain('gatehouse_http_requests_total{route="other",status="404"}');
  expect(await listSeriesAfter('mine-2')).toStrictEqual(first);
  expect(await scrape()).not.toContain('mine');
});

test('metrics are served only on their own guarded listener', async () => {
  const gateway = await setupClockedGateway({ config: { metricsPort: 0, allowedHosts: ['gateway'] } });
  const { listener } = findMetrics(gateway);
  const statusAs = async (host) => (await send(listener, '/metrics', { headers: { host } })).status;

  expect((await send(gateway, '/metrics')).status).toBe(404);
  expect((await send(listener, '/mcp')).status).toBe(404);
  expect((await send(listener, '/metrics', { method: 'POST' })).status).toBe(405);
  for (const host of ['localhost:1', 'gateway:9414', '192.0.2.7:9414', '[2001:db8::1]:9414'])
    expect(await statusAs(host), host).toBe(200);
  for (const host of ['other.example', '127.0.0.1.other.example:9414'])
    expect(await statusAs(host), host).toBe(403);

  const second = setupFolder({ config: {}, env: { GATEHOUSE_METRICS_PORT: String(listener.port) } });
  expect(await second.run('serve', '--port', '0')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/already in use.*--metrics-port/),
  });
});

test('prom-client is loaded only for --metrics-port', async () => {
  const gateway = await setupGateway({ config: {}, env: { NODE_DEBUG: 'esm' } });
  const hasLoadedIt = () =>
    [...new Set(gateway.stderr.match(/file:\/\/\S+\/dist\/\S+?\.js/g))].some((url) =>
      readFileSync(new URL(url), 'utf8').includes('node_modules/prom-client'),
    );
  await gateway.stop();
  expect(hasLoadedIt()).toBe(false);
  expect(gateway.stdout).not.toContain('metrics at');

  await gateway.start(['--metrics-port', '0']);
  await expect.poll(() => gateway.stdout).toContain('metrics at');
  expect(await findMetrics(gateway).scrape()).toContain('gatehouse_build_info');
  expect(await gateway.stop()).toBe(0);
  expect(hasLoadedIt()).toBe(true);
});
