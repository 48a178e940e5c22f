import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { listGrants, revokeGrant } from '../../src/access/grants/grant-store.js';
import { editGrant } from '../../src/admin/grants.js';
import { readForwardOptions } from '../../src/features/webhooks/commands/options.js';
import { WIRE_VERSION } from '../../src/features/webhooks/forwarding/wire.js';
import { asOwner } from '../harness/admin.js';
import { setupClockedGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { signIn } from '../harness/oauth.js';
import { addTunnel, dial, withStore } from '../tunnel/raw-service.js';
import { runForwarder, setupForwarding, startRawHandler } from './setup-forward.js';
import { startCommand } from './start-process.js';

const BUILD = [{ kind: 'role', server: 'webhooks', role: 'build' }] as const;
const HELLO = { type: 'hello', version: WIRE_VERSION, id: 'x'.repeat(16), host: 'test', pid: process.pid };
const ASK_ALL = [{ kind: 'everything' }] as const;

/** Edits the grant of this name from another connection, as a command does. With no edit it revokes it. */
function changeGrant(gateway, name: string, edit?) {
  return withStore(gateway, async (store) => {
    const { id } = (await listGrants(store.db)).find((grant) => grant.name === name);
    await (edit ? editGrant(asOwner(store), id, () => edit) : revokeGrant(store, id, 'revoked', Date.now()));
  });
}

test('/forward opens only for an agent token that may forward without asking', async () => {
  const { gateway, token } = await setupForwarding();
  const statusOf = async (bearer) => (await dial(gateway, bearer, { path: '/forward' })).status;
  const { access_token } = await signIn(gateway);
  for (const bearer of [undefined, 'gth_unknown', await addTunnel(gateway), access_token])
    expect(await statusOf(bearer)).toBe(401);
  for (const rule of ['webhooks:read', 'webhooks:build', 'webhooks/*'])
    expect(await statusOf(await gateway.createToken([rule])), rule).toBe(403);
  for (const rule of ['webhooks:forward', 'webhooks:all', '*'])
    expect(await statusOf(await gateway.createToken([rule])), rule).toBe(101);
  const findLastUse = async () =>
    (await withStore(gateway, ({ db }) => listGrants(db))).find(({ name }) => name === 'forwarder')
      .lastUsedAt;
  expect(await findLastUse()).toBeNull();
  expect(await statusOf(token)).toBe(101);
  await expect.poll(findLastUse).toEqual(expect.any(Number));
  await changeGrant(gateway, 'forwarder', { askRules: ASK_ALL });
  expect(await statusOf(token)).toBe(403);
});

test.for([
  ['revoked', undefined, 4001],
  ['narrowed', { rules: BUILD }, 4002],
  ['made to ask', { askRules: ASK_ALL }, 4002],
] as const)('a forwarder is cut off when its token is %s', async ([, edit, code]) => {
  const { gateway, token, handler } = await setupForwarding();
  const { socket, frames, closed } = await dial(gateway, token, { path: '/forward' });
  socket.send(JSON.stringify({ ...HELLO, ports: [{ port: handler.port }] }));
  await expect.poll(() => frames).toMatchObject([{ type: 'attached' }]);
  await changeGrant(gateway, 'forwarder', edit);
  expect(await closed).toBe(code);
});

test.for([
  { ask: ['@writes'] },
  { policy: [{ tool: 'proxy_*', when: { port: { max: 1023 } }, then: 'deny' }], hide: ['proxy_*'] },
])("the inbox's ask and policy stop a forwarder: %j", async (webhooks) => {
  const { gateway, token } = await setupForwarding();
  const { socket, frames, closed } = await dial(gateway, token, { path: '/forward' });
  socket.send(JSON.stringify({ ...HELLO, ports: [{ port: 1 }] }));
  await expect.poll(() => frames).toHaveLength(1);

  gateway.writeConfig({ mcpServers: {}, webhooks });

  await expect.poll(() => socket.readyState).toBe(socket.CLOSED);
  expect(await closed).toBe(4002);
  expect((await dial(gateway, token, { path: '/forward' })).status).toBe(403);
});

test('a forwarder is cut off when its profile comes to restrict the inbox', async () => {
  const hooks = { allow: ['webhooks:forward'] };
  const config = { mcpServers: {}, webhooks: {}, profiles: { hooks } };
  const gateway = await setupClockedGateway({ config });
  const token = await gateway.createToken(['@hooks']);
  const { socket, frames, closed } = await dial(gateway, token, { path: '/forward' });
  socket.send(JSON.stringify({ ...HELLO, ports: [{ port: 1 }] }));
  await expect.poll(() => frames).toHaveLength(1);

  gateway.writeConfig({ ...config, profiles: { hooks: { ...hooks, ask: ['@writes'] } } });

  expect(await closed).toBe(4002);
  expect((await dial(gateway, token, { path: '/forward' })).status).toBe(403);
});

test("the gateway's forwarder stops when the profile of its grant's URL no longer covers it", async () => {
  const { port } = await startRawHandler();
  const config = { mcpServers: {}, webhooks: { forwardPorts: [port] } };
  const gateway = await setupClockedGateway({ config: { ...config, profiles: { hooks: { allow: ['*'] } } } });
  const { access_token } = await signIn(gateway, {
    params: { resource: `${gateway.url}/hooks` },
    choices: { 'server:webhooks': 'webhooks:all' },
  });
  const client = createClient(gateway, access_token, { path: '/mcp/hooks' });
  await client.call('create_webhook_url', { port });
  await client.call('proxy_callback_events', { port });
  const owner = createClient(gateway, await gateway.createToken(['webhooks:all']));
  const readStatus = () => owner.callText('proxy_callback_events');
  expect(await readStatus()).toContain('"forwarding": true');

  gateway.writeConfig({ ...config, profiles: { hooks: { allow: ['webhooks:read'] } } });

  await expect.poll(readStatus).toContain('No forwarder is running');
});

test('a forwarder makes or changes no URL while the config restricts that', async () => {
  const policy = [{ tool: 'proxy_callback_events', then: 'allow' }];
  const { gateway, token, handler } = await setupForwarding();
  gateway.writeConfig({ mcpServers: {}, webhooks: { policy, ask: ['@writes'] } });
  await expect.poll(() => gateway.stdout).toMatch(/reload: /);
  await expect
    .poll(async () => {
      await gateway.clock.advance(1000);
      return (await dial(gateway, token, { path: '/forward' })).status;
    })
    .toBe(101);

  for (const [port, create, answer] of [
    [handler.port, {}, 'attached'],
    [handler.port, { policy: 'retry_until_2xx' }, 'create_webhook_url'],
    [1, {}, 'create_webhook_url'],
  ]) {
    const { socket, frames } = await dial(gateway, token, { path: '/forward' });
    socket.send(JSON.stringify({ ...HELLO, ports: [{ port, create }] }));
    await expect.poll(() => JSON.stringify(frames)).toContain(answer);
  }
});

test('a message that does not belong ends the connection', async () => {
  const { gateway, token } = await setupForwarding();
  for (const text of ['not JSON', '{"type":"leave"}', '{"type":"hello","version":0}']) {
    const { socket, frames, closed } = await dial(gateway, token, { path: '/forward' });
    socket.send(text);
    expect(await closed, text).toBe(4004);
    expect(JSON.stringify(frames).includes('same release')).toBe(text.includes('hello'));
  }
});

test('the command delivers to its own ports alone, whatever the gateway says', async () => {
  const [own, other] = [await startRawHandler(), await startRawHandler()];
  const mock = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  onTestFinished(() => mock.close());
  await once(mock, 'listening');
  const delivery = {
    eventID: 'e',
    attempts: 0,
    eventType: null,
    method: 'POST',
    path: '/',
    headers: [],
    body: '',
  };
  mock.on('connection', (socket) => {
    const ports = [own.port, other.port];
    socket.on('message', () =>
      socket.send(JSON.stringify({ type: 'deliver', port: ports.shift(), ask: 1, delivery })),
    );
  });
  const { ended } = runForwarder(
    `http://127.0.0.1:${(mock.address() as AddressInfo).port}`,
    'gth_x',
    own.port,
  );
  expect(String(await ended)).toContain('does not do');
  expect([own.paths(), other.paths()]).toEqual([['/'], []]);
});

test('the gateway delivers only to the current forwardPorts other than its own', async () => {
  const { gateway, agent, handler, proxy, post, expectStatus } = await setupForwarding();
  const other = await startRawHandler();
  const refusalOf = (args) => agent.fail('proxy_callback_events', args);
  expect(await refusalOf({ port: other.port })).toContain('webhooks.forwardPorts');
  for (const path of ['in', '//localhost', '/a b', '/a#b', '/a\\b'])
    expect(await refusalOf({ port: handler.port, path }), path).toContain('the path');
  await proxy({ port: handler.port });

  gateway.writeConfig({ mcpServers: {}, webhooks: { forwardPorts: [] } });
  await expect.poll(() => gateway.stdout).toMatch(/reload: /);
  await expectStatus(await post(), /^pending.*forwardPorts/);
  expect(handler.received).toEqual([]);

  // A save that adds a port applies once the file is stable.
  gateway.writeConfig({ mcpServers: {}, webhooks: { forwardPorts: [gateway.port, other.port] } });
  await expect
    .poll(async () => {
      await gateway.clock.advance(1000);
      return proxy({ port: other.port });
    })
    .toBeDefined();
  expect(await refusalOf({ port: gateway.port })).toContain("the gateway's own");
});

test.for([
  ['revoked', undefined],
  ['narrowed', { rules: BUILD }],
] as const)("the gateway's forwarder stops when its grant is %s", async ([, edit]) => {
  const { gateway, handler, proxy, forward } = await setupForwarding();
  await proxy({ port: handler.port });
  const { lines } = await forward();
  expect(lines[0]).toContain('the gateway itself delivers');
  await changeGrant(gateway, 'agent', edit);
  await expect.poll(() => lines[1]).toMatch(/to port \d+$/);
});

test.for([
  [{ port: [] }, '--port 3000'],
  [{ port: ['0'] }, 'is not a port'],
  [{ port: ['65536'] }, 'is not a port'],
  [{ port: ['80,x'] }, '"x" is not a port'],
  [{ port: Array.from({ length: 33 }, (_, place) => String(3000 + place)) }, '32 ports'],
  [{ path: 'in' }, '--path'],
  [{ orderBy: 'a b' }, '--order-by'],
  [{ orderBy: 'header:Authorization' }, 'credential'],
  [{ url: 'http://mcp.example.com' }, 'GATEHOUSE_ALLOW_HTTP'],
  [{ token: '' }, 'webhooks:forward'],
] as const)('bad usage names its fix: %j', ([flags, fix]) => {
  const options = { url: 'https://mcp.example.com', token: 'gth_x', port: ['3000'], ...flags };
  expect(() => readForwardOptions(options)).toThrow(
    expect.objectContaining({ exitCode: 2, message: expect.stringContaining(fix) }),
  );
});

test('the real command stops cleanly on a signal or a revocation', async () => {
  const { gateway, handler, token, webhook_url, post, getEvent } = await setupForwarding();
  handler.answer = () => {};
  const first = startCommand(gateway, token, '--port', handler.port);
  const id = await post();
  await expect.poll(handler.paths).toEqual(['/']);
  const second = startCommand(gateway, token, '--port', handler.port);
  await expect.poll(() => second.output).toContain(webhook_url);
  const stopped = first.stop('SIGTERM');
  await setTimeout(100);
  handler.received[0].response.end();
  expect(await stopped).toBe(0);
  expect((await getEvent(id)).status).toBe('answered 200');

  await changeGrant(gateway, 'forwarder');
  expect(await second.closed).toBe(1);
  expect(second.output).toContain('--allow webhooks:forward');
  expect(first.output + second.output).not.toContain(token);
  expect(handler.received).toHaveLength(1);
});
