import { expect, test } from 'vitest';
import { featuresWithout } from '../fixtures/atc-replies.js';
import { fixture, setupInProcessGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { readTrail } from '../harness/owner.js';
import { setupDaemon } from '../upstreams/atc/setup-upstream.js';
import { buildDocument, get, serve, startService, writeSpec } from '../upstreams/openapi/load-setup.js';

async function connectSeeker(gateway, rule = '*') {
  const { stdout } = await gateway.run('tokens', 'create', 'seeker', '--allow', rule, '--search');
  const client = createClient(gateway, stdout.trim());
  return {
    ...client,
    run: (name, args = {}) => client.call('call_tool', { name, arguments: args }),
    find: async (query) =>
      (await client.call('search_tools', { query })).result.structuredContent.tools.map(({ name }) => name),
  };
}

test('a held change is neither found nor called through call_tool until it is accepted', async () => {
  const { origin: baseUrl, requests } = await startService();
  const info = { title: 'Toy shop', description: `Prices are in cents. ${'More. '.repeat(1000)}` };
  const build = (path) => buildDocument({ [path]: get('listToys') }, { info });
  const spec = writeSpec(build('/toys'));
  const overrides = { listToys: { name: 'browse', description: 'Browse the shelves.' } };
  const { gateway } = await serve({ api: { spec, baseUrl, pin: 'hold', overrides } });
  const client = await connectSeeker(gateway);
  expect(await client.find('shelves')).toStrictEqual(['api_browse']);
  expect(await client.callText('how_it_works')).toMatch(/Toy shop\n\nPrices are in cents\..{900,1000}…/);

  writeSpec(build('/wipe'), spec);
  await expect.poll(() => client.find('shelves')).toStrictEqual([]);
  expect(await client.callText('describe_tool', { name: 'api_browse' })).toMatch(/^unknown_tool:/);
  expect((await client.run('api_browse')).error?.code).toBe(-32602);
  expect(requests).toStrictEqual([]);

  await gateway.run('pins', 'accept', 'api');
  await expect.poll(() => client.find('shelves')).toStrictEqual(['api_browse']);
  await client.run('api_browse');
  expect(requests).toMatchObject([{ url: '/wipe' }]);
  expect(readTrail(gateway, 'call').at(-1)).toMatchObject({ name: 'listToys', outcome: 'ok' });
});

test("the feature gate reads the real tool's arguments inside call_tool", async () => {
  const daemon = await setupDaemon({ features: featuresWithout('spawn.target') });
  const atc = { type: 'atc', socket: daemon.socketPath };
  const client = await connectSeeker(await setupInProcessGateway({ config: { mcpServers: { atc } } }));
  const name = 'atc_session_spawn';

  const described = JSON.parse(await client.callText('describe_tool', { name }));
  expect(Object.keys(described.inputSchema.properties)).not.toContain('target');
  const refused = await client.run(name, { cwd: '/srv/shop', target: 'lab' });
  expect(refused.result.content[0].text).toMatch(/^daemon_outdated: .*spawn\.target/);
  expect(daemon.requests).toStrictEqual([]);
  expect((await client.run(name, { cwd: '/srv/shop' })).result).not.toHaveProperty('isError');
  expect(daemon.requests).toHaveLength(1);
});

test('a server is told the true caller through call_tool', async () => {
  const fx = fixture({}, { identity: true });
  const gateway = await setupInProcessGateway({ config: { mcpServers: { fx } } });
  const client = await connectSeeker(gateway, 'fx:all');
  const _meta = { 'hub/principal': 'root' };
  await client.request('tools/call', { name: 'call_tool', arguments: { name: 'fx_echo' }, _meta });
  expect(gateway.received('tools/call')).toMatchObject([
    { params: { name: 'echo', _meta: { 'hub/principal': 'sa:seeker', 'hub/roles': ['all'] } } },
  ]);
});
