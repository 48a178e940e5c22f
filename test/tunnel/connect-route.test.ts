import { once } from 'node:events';
import { expect, test } from 'vitest';
import { revokeTunnel, rotateTunnel } from '../../src/features/tunnel/admin.js';
import { asOwner } from '../harness/admin.js';
import { fixture, setupClockedGateway, setupGateway, setupInProcessGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { execute } from '../harness/store.js';
import { addTunnel, connectService, dial, listTools, NO_SERVERS, withStore } from './raw-service.js';

const revoke = (gateway) => withStore(gateway, (store) => revokeTunnel(asOwner(store), 'notes'));

test('only a tunnel token at /connect opens a tunnel', async () => {
  const gateway = await setupInProcessGateway({ config: NO_SERVERS });
  const token = await addTunnel(gateway);
  const agent = await gateway.createToken();
  for (const [given, options, status] of [
    [undefined, {}, 401],
    [`${token}x`, {}, 401],
    [agent, {}, 401],
    [token, { headers: { host: 'evil.example' } }, 403],
    [token, { origin: gateway.origin }, 403],
    [token, { path: '/elsewhere' }, 404],
    [token, { protocolVersion: 8, headers: { 'sec-websocket-protocol': 'a b' } }, 400],
  ])
    expect((await dial(gateway, given, options)).status, JSON.stringify(options)).toBe(status);
  expect((await send(gateway, '/connect')).status).toBe(426);
  expect(await statusOf(gateway, token)).toBe(401);

  const service = await dial(gateway, token, { path: '/connect?secret' });
  expect([service.status, service.socket.extensions]).toEqual([101, '']);
  const logged = () => [...gateway.stderr.matchAll(/^GET \/connect (\d+)/gm)].map(([, status]) => status);
  await expect.poll(logged).toEqual(['401', '401', '401', '403', '403', '400', '426', '101']);

  const headers = { connection: 'Upgrade, HTTP2-Settings', upgrade: 'h2c', 'http2-settings': '' };
  expect((await createClient(gateway, agent).request('ping', {}, { headers })).result).toEqual({});
});

test('a store that fails turns a service away only for the time being', async () => {
  const gateway = await setupInProcessGateway({ config: NO_SERVERS });
  const token = await addTunnel(gateway);
  const service = await dial(gateway, token);
  execute(gateway, 'alter table "tunnelTokens" rename to "away"');
  void service.register();
  expect([await service.closed, service.frames]).toEqual([1011, []]);
  expect((await dial(gateway, token)).status).toBe(503);
  execute(gateway, 'alter table "away" rename to "tunnelTokens"');
  await connectService(gateway, token);
});

test('a socket must register first, in time and with valid roles', async () => {
  const gateway = await setupClockedGateway({ config: NO_SERVERS });
  const token = await addTunnel(gateway);
  for (const frame of ['nonsense', '{"jsonrpc":"2.0","id":7,"method":"ping"}', '{"method":"hub/register"}']) {
    const service = await dial(gateway, token);
    service.socket.send(frame);
    expect(await service.closed).toBe(4004);
    expect(service.frames).toMatchObject([{ error: { message: 'Send hub/register first.' } }]);
  }

  const invalid = await dial(gateway, token);
  expect(await invalid.register({ Admin: ['*'] })).toMatchObject({ id: 'r', error: { code: -32602 } });
  expect(await invalid.closed).toBe(4004);

  const silent = await dial(gateway, token);
  gateway.clock.advance(10_000);
  expect([await silent.closed, silent.frames]).toEqual([4004, []]);
});

test('each way for a tunnel to end has its own close code', async () => {
  const gateway = await setupInProcessGateway({ config: NO_SERVERS });
  const token = await addTunnel(gateway);
  const first = await connectService(gateway, token);
  const second = await dial(gateway, token);
  expect([await first.closed, first.frames.at(-1).method]).toEqual([4000, 'hub/replaced']);
  await revoke(gateway);
  expect(await second.closed).toBe(4003);

  const third = await connectService(gateway, await addTunnel(gateway));
  const newer = await withStore(gateway, (store) =>
    rotateTunnel(asOwner(store), { name: 'notes', endsOldNow: true }),
  );
  expect(await third.closed).toBe(4001);

  const last = await connectService(gateway, newer);
  await gateway.stop();
  expect(await last.closed).toBe(1012);
});

test('a revoked tunnel passes nothing on to the next of its name', async () => {
  const gateway = await setupInProcessGateway({ config: NO_SERVERS });
  const client = createClient(gateway, await gateway.createToken());
  const token = await addTunnel(gateway);
  const service = await connectService(gateway, token);
  await revoke(gateway);
  const next = await dial(gateway, await addTunnel(gateway), {
    handlers: { 'tools/list': () => listTools('new') },
  });
  expect([await service.closed, next.status]).toEqual([4001, 101]);
  expect(await client.listNames()).toEqual([]);
  await next.register();
  await expect.poll(client.listNames).toEqual(['notes_new']);
  expect((await dial(gateway, token)).status).toBe(401);
});

test('a running tunnel obeys each save of its config entry', async () => {
  const gateway = await setupClockedGateway({ config: NO_SERVERS });
  const client = createClient(gateway, await gateway.createToken());
  const token = await addTunnel(gateway);
  const save = async (notes) => {
    const before = gateway.stdout.length;
    gateway.writeConfig({ mcpServers: { notes } });
    await expect.poll(() => gateway.stdout.slice(before)).toContain('reload:');
  };

  let service = await connectService(gateway, token);
  await save({ type: 'tunnel', hide: ['hang'], ask: ['@wrongs'] });
  expect([await service.closed, (await dial(gateway, token)).status]).toEqual([1012, 503]);
  expect(await client.listNames()).toEqual([]);

  await save({ type: 'tunnel', hide: ['hang'] });
  service = await connectService(gateway, token);
  await save({ type: 'tunnel', hide: ['hang'], prefix: 'n', ask: ['echo'] });
  expect(await client.listNames()).toEqual(['n_echo']);
  expect(await client.callText('n_echo')).toMatch(/^approval_required:/);

  await save({ type: 'tunnel', disabled: true });
  expect([await service.closed, (await dial(gateway, token)).status]).toEqual([4002, 403]);
  await save({ command: 'gatehouse-test-no-such-command' });
  gateway.clock.advance(5000);
  await expect.poll(async () => (await dial(gateway, token)).status).toBe(503);
  await expect.poll(() => gateway.stderr).toContain('a server of another type has its name');
});

test('only a peer that answers no ping is dropped', async () => {
  const gateway = await setupClockedGateway({ config: NO_SERVERS });
  const live = await connectService(gateway, await addTunnel(gateway, 'live'));
  const dead = await connectService(gateway, await addTunnel(gateway, 'dead'), { autoPong: false });
  const client = createClient(gateway, await gateway.createToken());
  for (let ping = 0; ping < 4; ping++) {
    gateway.clock.advance(15_000);
    await once(live.socket, 'ping');
    expect(await client.callText('live_echo')).toBe('echo');
  }
  expect(await dead.closed).toBe(1006);
  await expect.poll(() => gateway.stderr).toContain('"dead" went offline: it answered no ping for 45 s');
});

test('the real process accounts for its tunnels across restarts', async () => {
  const gateway = await setupGateway({ config: { mcpServers: { later: { type: 'tunnel' } } } });
  await gateway.settled();
  await expect.poll(() => gateway.stdout).toContain('Run "gatehouse tunnels create later"');
  const token = await addTunnel(gateway);
  const client = createClient(gateway, await gateway.createToken());
  await connectService(gateway, token);
  expect(await gateway.stop()).toBe(0);

  await gateway.start();
  expect(await client.listNames()).toEqual(['notes_echo', 'notes_hang']);
  expect(await client.callText('notes_echo')).toMatch(/^unavailable:.*was not sent/);
  const findings = JSON.parse((await gateway.run('doctor', '--json')).stdout);
  const levels = findings
    .filter(({ id }) => /later|notes|websocket/.test(id))
    .map(({ id, level }) => `${id} ${level}`);
  expect(levels).toEqual(['server:later fault', 'server:notes warning', 'url:websocket ok']);
  await gateway.stop();

  const { command, args } = fixture();
  await gateway.start(['--', command, ...args]);
  expect((await dial(gateway, token)).status).toBe(503);
});

test('a call waits for the list that a service has just announced', async () => {
  const gateway = await setupInProcessGateway({
    config: { mcpServers: { notes: { type: 'tunnel', pin: 'off' } } },
  });
  const client = createClient(gateway, await gateway.createToken());
  const service = await connectService(gateway, await addTunnel(gateway));
  const listed = service.received('tools/list').length;
  service.handlers['tools/list'] = () => undefined;
  service.handlers['tools/call'] = () => ({ content: [{ type: 'text', text: 'ran' }] });
  service.send({ method: 'notifications/tools/list_changed' });
  await expect.poll(() => service.received('tools/list').length).toBe(listed + 1);

  const calling = client.callText('notes_fresh');
  // Two further round trips let the call arrive first.
  await statusOf(gateway, 'unknown');
  await statusOf(gateway, 'unknown');
  service.send({ id: service.received('tools/list').at(-1).id, result: listTools('fresh') });

  expect(await calling).toBe('ran');
});
