import { describe, expect, test } from 'vitest';
import { WIRE_VERSION } from '../../src/features/webhooks/forwarding/wire.js';
import { createTestClock } from '../harness/clock.js';
import { setupGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient } from '../harness/mcp.js';
import { signInOwner } from '../harness/owner.js';
import { POSTGRES_URL } from '../harness/postgres.js';
import { dial } from '../tunnel/raw-service.js';
import { runForwarder, startRawHandler } from '../webhooks/setup-forward.js';
import { setupCluster } from './setup-cluster.js';

async function setupHooks({ url = {}, ...cluster }: { url?: object; size?: number; options?: object } = {}) {
  const handler = await startRawHandler();
  const { port } = handler;
  const started = await setupCluster({ mcpServers: {}, webhooks: { forwardPorts: [port] } }, cluster);
  const token = await started.createToken(['webhooks:all']);
  async function use(replica, tool, args = {}) {
    const { result, text } = await createClient(replica, token).call(tool, args);
    return result?.structuredContent ?? text;
  }
  const { webhook_url } = await use(started.replicas[0], 'create_webhook_url', { port, ...url });
  const post = (replica, path, body = '{}') => send(replica, webhook_url + path, { method: 'POST', body });
  const proxy = (replica, args?) => use(replica, 'proxy_callback_events', args);
  async function forward(replica) {
    const forwarder = runForwarder(replica.origin, token, port);
    await expect.poll(() => forwarder.lines[0]).toContain(`forwarding ${webhook_url}`);
    return forwarder;
  }
  return { ...started, handler, port, token, use, post, proxy, forward };
}

const paths = (count) => Array.from({ length: count }, (_, index) => `/${index}`);

describe.skipIf(!POSTGRES_URL)('across replicas', () => {
  test('events from every replica are delivered once each, in stored order', async () => {
    const { replicas, balancer, handler, port, use, post, proxy } = await setupHooks();
    await proxy(replicas[0], { port });
    for (const path of paths(9))
      expect((await post(balancer, path, '{"type":"a\\u0000b"}')).status).toBe(200);
    const burst = await Promise.all(paths(30).map((path) => post(balancer, `/burst${path}`)));
    expect(burst.filter(({ status }) => status !== 200)).toStrictEqual([]);

    await expect.poll(async () => (await proxy(balancer)).forwarded).toBe(39);
    const page = await use(balancer, 'list_events', { limit: 20 });
    const rest = await use(balancer, 'list_events', { limit: 20, cursor: page.next_cursor });
    const stored = [...page.events, ...rest.events].map(({ path }) => path).reverse();
    expect(handler.paths()).toStrictEqual(stored);
    expect(stored.slice(0, 9)).toStrictEqual(paths(9));
  });

  test('a sync sender, a long wait and a /forward socket each sit on another', async () => {
    const { replicas, use, post, forward } = await setupHooks({ url: { reply_mode: 'sync' } });
    const [a, b, c] = replicas;
    await forward(a);
    const waiting = use(b, 'wait_for_webhook', { wait_for_answer: true });
    // One round trip, so that the wait has begun.
    await use(b, 'list_events');
    expect(await post(c, '/pay')).toMatchObject({ status: 200, text: 'ok' });
    expect(await waiting).toMatchObject({ path: '/pay', responseStatus: 200 });
    const live = await (await signInOwner(b)).get('/dashboard/webhooks?live');
    expect(live.text).toMatch(/>Forwarding<.*POST \/pay.*Answered 200/s);
  });

  test('a sync sender whose replica loses the database is never told that its event was refused', async () => {
    const url = { reply_mode: 'sync', sync_timeout_seconds: 2 };
    const { replicas, use, post } = await setupHooks({ url, size: 2 });
    const [a, b] = replicas;
    const reply = post(b, '/pay');
    const { id } = await use(a, 'wait_for_webhook');
    await use(b, 'list_events');
    b.wire.cut();
    expect(await reply).toMatchObject({ status: 504, json: { eventId: id } });
  });

  test('a forwarder on another replica stands by until the first is gone', async () => {
    const { replicas, balancer, handler, post, forward } = await setupHooks({ size: 2 });
    const [first, second] = [await forward(replicas[0]), await forward(replicas[1])];
    expect(second.lines[0]).toContain('standing by');
    const deliveries = ({ lines }) => lines.filter((line) => line.includes('POST')).length;
    for (const path of paths(4)) await post(balancer, path);
    await expect.poll(() => deliveries(first)).toBe(4);
    await first.cut();
    await post(balancer, '/4');
    await expect.poll(() => deliveries(second), { timeout: 20_000 }).toBeGreaterThan(0);
    await expect.poll(() => [...new Set(handler.paths())]).toStrictEqual(paths(5));
  });

  test('a command that connects again, to another, ends the connection that it left behind', async () => {
    const { replicas, port, token, post } = await setupHooks({ size: 2 });
    const hello = {
      type: 'hello',
      version: WIRE_VERSION,
      id: 'a'.repeat(32),
      host: 'laptop',
      pid: 7,
      ports: [{ port }],
    };
    async function attach(replica) {
      const line = await dial(replica, token, { path: '/forward' });
      line.socket.send(JSON.stringify(hello));
      await expect.poll(() => line.frames).toMatchObject([{ type: 'attached' }]);
      return line;
    }
    const [old, fresh] = [await attach(replicas[0]), await attach(replicas[1])];
    await post(replicas[0], '/0');
    await expect.poll(() => fresh.frames.at(-1).type).toBe('deliver');
    await expect.poll(() => old.socket.readyState).toBe(old.socket.CLOSED);
    expect(old.frames).toHaveLength(1);
  });

  test("the gateway's forwarder is controlled from any replica", async () => {
    const { replicas, handler, port, use, post, proxy } = await setupHooks();
    const [a, b, c] = replicas;
    expect(await proxy(a, { port })).toMatchObject({ forwarding: true, listener: {} });
    await post(b, '/one');
    await expect.poll(async () => (await proxy(c)).forwarded).toBe(1);
    const aimed = await proxy(b, { port, path: '/v2' });
    expect(aimed).toMatchObject({ target: `http://127.0.0.1:${port}/v2`, forwarded: 1 });
    expect(aimed.standby).toBeUndefined();
    await post(c, '/two');
    await expect.poll(handler.paths).toStrictEqual(['/one', '/v2/two']);

    expect(await proxy(c, { stop: true })).toMatchObject({ forwarding: false, forwarded: 2 });
    await post(a, '/three');
    for (const replica of replicas) expect(await proxy(replica)).toContain('No forwarder is running');
    expect((await use(b, 'list_webhook_urls')).channels[0].forwarder_attached).toBe(false);
    expect(handler.paths()).toHaveLength(2);
  });

  test("the gateway's forwarder outlasts its replica for as long as its grant lasts", async () => {
    const clock = createTestClock();
    const { replicas, add, run, handler, port, post, proxy } = await setupHooks({
      size: 1,
      options: { clock },
    });
    const doomed = await add(setupGateway);
    await replicas[0].stop();
    await proxy(doomed, { port });
    const heir = await add();
    await post(heir, '/0');
    await expect.poll(async () => (await proxy(heir)).forwarded).toBe(1);

    await doomed.stop('SIGKILL');
    await post(heir, '/1');
    expect(await proxy(heir)).toMatchObject({ forwarded: 0, standby: expect.any(String) });
    // Well past the lease, since the test's clock falls behind that of the real process.
    clock.advance(60_000);
    await expect.poll(handler.paths).toStrictEqual(paths(2));

    const [{ name }] = await heir.list('tokens');
    await run('tokens', 'revoke', name);
    const reader = createClient(heir, await heir.createToken(['webhooks:all'], 'next'));
    await expect.poll(() => reader.callText('proxy_callback_events')).toContain('No forwarder is running');
  });
});
