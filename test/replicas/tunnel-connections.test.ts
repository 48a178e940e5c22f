import { describe, expect, test } from 'vitest';
import * as tunnels from '../../src/features/tunnel/commands.js';
import { readTrail, signInOwner } from '../harness/owner.js';
import { POSTGRES_URL } from '../harness/postgres.js';
import { runTask } from '../tunnel/credentials-setup.js';
import { connectService, dial, listTools, toText } from '../tunnel/raw-service.js';
import { awaitTool, discover, setupReplicas } from './call-setup.js';
import { setupCluster } from './setup-cluster.js';

const saying = (text) => ({ handlers: { 'tools/call': () => toText(text) } });

describe.skipIf(!POSTGRES_URL)("a service's connection among replicas", () => {
  test('is known to every replica, as others start and stop', async () => {
    const { replicas, add, createTunnel, listTunnels } = await setupReplicas(2);
    const service = await connectService(replicas[0], await createTunnel());
    const late = await add();
    expect(await late.client.callText('notes_echo')).toBe('echo');
    await replicas[1].stop();
    await expect.poll(listTunnels).toMatchObject([{ state: 'online', tools: 2 }]);

    service.socket.close(1000, 'bedtime');
    await expect
      .poll(listTunnels)
      .toMatchObject([{ state: 'offline', tools: 2, cause: expect.stringMatching(/bedtime/) }]);
    expect(await late.client.listNames()).toEqual(['notes_echo', 'notes_hang']);
  });

  test('tells every replica of changed lists and resources, also after it has moved', async () => {
    const { replicas, createTunnel } = await setupReplicas(3, {
      mcpServers: { notes: { type: 'tunnel', pin: 'warn' } },
    });
    const [first, second, { client }] = replicas;
    const token = await createTunnel();
    const uris = ['notes://days', 'notes://days/today'];
    const handlers = {
      'server/discover': discover({ tools: {}, resources: { subscribe: true } }),
      'resources/list': () => ({ resources: uris.map((uri) => ({ uri, name: uri })) }),
      'resources/subscribe': () => ({}),
    };
    let service = await connectService(first, token, { handlers });
    await awaitTool('notes_echo', replicas[2]);
    const streams = await Promise.all(uris.map((uri) => client.listen({ resourceSubscriptions: [uri] })));
    const changes = await client.listen();
    const countUpdates = () =>
      streams.map(({ methods }) => methods().filter((method) => method.endsWith('/updated')).length);

    for (const [moves, next] of [undefined, second, replicas[2]].entries()) {
      if (next) service = await connectService(next, token, { handlers });
      await expect.poll(() => service.received('resources/subscribe')).toHaveLength(2);
      service.send({ method: 'notifications/resources/updated', params: { uri: uris[1] } });
      service.handlers['tools/list'] = () => listTools(`tool${moves}`);
      service.send({ method: 'notifications/tools/list_changed' });
      await awaitTool(`notes_tool${moves}`, ...replicas);
      await expect.poll(countUpdates).toEqual([moves + 1, moves + 1]);
    }
    expect(changes.methods()).toContain('notifications/tools/list_changed');

    service = await connectService(first, token, { handlers });
    await expect.poll(() => service.received('resources/subscribe')).toHaveLength(2);
    streams[0].hangUp();
    await expect
      .poll(() => service.received('resources/unsubscribe'))
      .toMatchObject([{ params: { uri: uris[0] } }]);
  });

  test('gives way to the one newest connection on any replica', async () => {
    const { replicas, createTunnel } = await setupReplicas(3);
    const token = await createTunnel();
    const old = await connectService(replicas[0], token);
    await dial(replicas[1], token);
    expect([await old.closed, old.frames.at(-1).method]).toEqual([4000, 'hub/replaced']);

    for (let race = 0; race < 3; race++) {
      const rivals = await Promise.all(
        [...replicas, ...replicas].map((replica, index) => dial(replica, token, saying(`rival ${index}`))),
      );
      const codes = [];
      for (const { closed } of rivals) void closed.then((code) => codes.push(code));
      await expect.poll(() => codes).toEqual(Array(5).fill(4000));
      const winner = rivals.findIndex(({ socket }) => socket.readyState === socket.OPEN);
      await rivals[winner].register();
      for (const { client } of replicas)
        await expect.poll(() => client.callText('notes_echo')).toBe(`rival ${winner}`);
    }
  });

  test('is closed from any replica by rotation, "disabled" and revocation', async () => {
    const { replicas, createTunnel } = await setupReplicas(2);
    const [holder, other] = replicas;
    const rotated = await connectService(holder, await createTunnel());
    const { stdout: token } = await runTask(other, tunnels.rotate, 'notes', { now: true });
    expect(await rotated.closed).toBe(4001);

    const disabled = await connectService(holder, token);
    await expect.poll(() => other.client.callText('notes_echo')).toBe('echo');
    other.writeConfig({ mcpServers: { notes: { type: 'tunnel', disabled: true } } });
    expect(await disabled.closed).toBe(4002);

    const revoked = await connectService(holder, token);
    other.writeConfig({ mcpServers: {} });
    await expect.poll(() => other.client.callText('notes_echo')).toBe('echo');
    await runTask(other, tunnels.revoke, 'notes');
    expect(await revoked.closed).toBe(4001);
    for (const { client } of replicas) await expect.poll(client.listNames).toEqual([]);
  });

  test('is managed from the dashboard of a replica that does not hold it', async () => {
    const { replicas, createTunnel } = await setupReplicas(2);
    const service = await connectService(replicas[0], await createTunnel(), saying('from afar'));
    await awaitTool('notes_echo', replicas[1]);
    const owner = await signInOwner(replicas[1]);
    expect((await owner.get('/dashboard/tunnels/notes')).text).toMatch(/online.*2 tools/is);
    const tried = await owner.post('/dashboard/servers/try', {
      server: 'notes',
      tool: 'echo',
      arguments: '{}',
    });
    expect(tried.text).toContain('from afar');
    await owner.post('/dashboard/tunnels/notes/revoke');
    await expect.poll(() => service.socket.readyState).toBe(service.socket.CLOSED);
  });

  test('is closed by a revocation on its own replica whose commit was never confirmed', async () => {
    const [replica] = (await setupCluster({ mcpServers: {} }, { size: 1 })).replicas;
    const service = await connectService(replica, (await runTask(replica, tunnels.create, 'notes')).stdout);
    const owner = await signInOwner(replica);
    replica.wire.cutAfter(/delete from "tunnels"/, /commit/);
    await owner.post('/dashboard/tunnels/notes/revoke');
    replica.wire.mend();
    await expect.poll(() => service.socket.readyState).toBe(service.socket.CLOSED);
  });

  test('has one set of pins for all replicas', async () => {
    const { replicas, createTunnel } = await setupReplicas(3);
    const token = await createTunnel();
    async function register(replica, roles, handlers = {}) {
      await (await dial(replica, token, { handlers })).register(roles);
    }
    await register(replicas[0], { viewer: ['echo'] });
    await awaitTool('notes_echo', ...replicas);
    await expect.poll(() => readTrail(replicas[0], 'pin')).toHaveLength(1);
    const viewer = await replicas[0].createToken(['notes:viewer']);
    const listAll = () => Promise.all(replicas.map(({ connect }) => connect('modern', viewer).listNames()));
    expect(await listAll()).toEqual(Array(3).fill(['notes_echo']));

    await register(replicas[1], { viewer: ['*'] }, { 'tools/list': () => listTools('echo', 'hang', 'more') });
    await expect.poll(() => readTrail(replicas[0], 'pin')).toHaveLength(3);
    expect(await listAll()).toEqual(Array(3).fill(['notes_echo']));
    for (const { client } of replicas) expect(await client.listNames()).not.toContain('notes_more');
    expect((await replicas[2].run('pins', 'accept', 'notes')).code).toBe(0);
    await expect.poll(listAll).toEqual(Array(3).fill(['notes_echo', 'notes_hang', 'notes_more']));
    expect(
      readTrail(replicas[0], 'pin')
        .map(({ outcome }) => outcome)
        .sort(),
    ).toEqual(['accepted', 'accepted', 'changed', 'new', 'recorded']);
  });
});
