import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DEFAULT_WEBHOOK_LIMITS } from '../../src/config/schema/webhooks.js';
import { WEBHOOK_KEYS } from '../../src/config/servers/webhooks.js';
import { setupFolder as setupConfig } from '../config/setup-folder.js';
import { fixture, ROOT, setupFolder, setupInProcessGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { connectService } from '../tunnel/raw-service.js';
import { sendRaw, setupWebhooks } from './setup.js';

const load = (webhooks) => setupConfig({ 'gatehouse.json': { webhooks } }).load();
const ANY_HOOK = `/hooks/${'0'.repeat(32)}`;

test('the webhooks section is checked when it is read', () => {
  expect(load({})).toMatchObject({
    warnings: [],
    servers: [{ name: 'webhooks', prefix: '', settings: { forwardPorts: [] } }],
  });
  expect(load({ disabled: true }).servers).toStrictEqual([]);
  expect(load({ forwardPort: [3000] }).warnings).toStrictEqual([
    expect.stringContaining('did you mean "forwardPorts"'),
  ]);
  expect(() => load({ allowedPath: ['/a'] })).toThrow('did you mean "allowedPaths"');
  expect(() => load({ forwardPorts: [70_000] })).toThrow('webhooks.forwardPorts[0]');
  expect(() => load(true)).toThrow('must be an object');
});

test('the schema has the keys and defaults of the webhooks section', () => {
  const { properties } = JSON.parse(readFileSync(join(ROOT, 'gatehouse.schema.json'), 'utf8')).properties
    .webhooks;
  expect(new Set(Object.keys(properties))).toStrictEqual(new Set(Object.values(WEBHOOK_KEYS).flat()));
  for (const [key, value] of Object.entries(DEFAULT_WEBHOOK_LIMITS))
    expect(properties[key].default, key).toBe(value);
});

test('each save applies to the running inbox', async () => {
  const { gateway, post, list } = await setupWebhooks();
  const client = createClient(gateway, await gateway.createToken());
  const statusOf = async () => (await post('', { body: '12345' })).status;
  expect(await statusOf()).toBe(200);

  gateway.writeConfig({ webhooks: { bodyBytes: 4 } });
  await expect.poll(statusOf).toBe(413);
  const stored = await list();
  gateway.writeConfig({ mcpServers: {} });
  await expect.poll(client.listNames).toStrictEqual([]);
  expect([await statusOf(), (await sendRaw(gateway, '/forward')).status]).toStrictEqual([404, 404]);

  gateway.writeConfig({ webhooks: {} });
  await expect.poll(client.listNames).toContain('create_webhook_url');
  expect(await list()).toStrictEqual(stored);
  expect(await statusOf()).toBe(200);
});

test('a server named "webhooks" turns the inbox off', async () => {
  const gateway = await setupInProcessGateway({
    config: { mcpServers: { webhooks: fixture() }, webhooks: {} },
  });

  const names = await createClient(gateway, await gateway.createToken()).listNames();

  expect(new Set(names.map((name) => name.split('_')[0]))).toStrictEqual(new Set(['webhooks']));
  await expect
    .poll(() => gateway.stderr)
    .toContain('the inbox is off, because one of your servers has the name "webhooks"');
  expect((await sendRaw(gateway, '/forward')).status).toBe(404);
});

test('a tunnel named "webhooks" keeps the inbox off until it is revoked', async () => {
  const gateway = await setupInProcessGateway({ config: { mcpServers: {} } });
  const readError = async () => (await sendRaw(gateway, ANY_HOOK)).json.error;
  const created = await gateway.run('tunnels', 'create', 'webhooks');

  gateway.writeConfig({ webhooks: {} });
  await expect
    .poll(() => gateway.stderr)
    .toContain('the webhook inbox is off, because a tunnel has the name');
  expect(await readError()).toBe('not_found');
  await connectService(gateway, created.stdout.trim());
  await expect.poll(() => gateway.list('tunnels')).toMatchObject([{ id: 'webhooks', state: 'online' }]);

  expect((await gateway.run('tunnels', 'revoke', 'webhooks')).code).toBe(0);
  await expect.poll(readError).toBe('Channel not found');
});

test('the commands know the server before it has ever run', async () => {
  const { run } = setupFolder({ config: { webhooks: { forwardPorts: [3000] } } });

  expect((await run('check')).stdout).toMatch(/webhooks \(webhooks\)[\s\S]*forwardPorts: .*3000/);
  expect((await run('tokens', 'create', 'laptop', '--allow', 'webhooks:forward')).code).toBe(0);
  expect((await run('tokens', 'create', 'other', '--allow', 'webhooks:froward')).stderr).toContain(
    'all, read, prompts, build, forward',
  );
  const refusal = (text) => ({ code: 1, stderr: expect.stringContaining(text) });
  expect(await run('tunnels', 'create', 'webhooks')).toMatchObject(refusal('name of the webhook inbox'));
  expect(await run('servers', 'remove', 'webhooks')).toMatchObject(refusal('remove the key "webhooks"'));
});
