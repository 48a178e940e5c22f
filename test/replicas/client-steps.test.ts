import { describe, expect, test } from 'vitest';
import { ABLE, ACCEPT, askTool, connect, converse, FORM, textOf } from '../harness/full.js';
import { setupGateway } from '../harness/gateway.js';
import { createClient, ERAS } from '../harness/mcp.js';
import { POSTGRES_URL } from '../harness/postgres.js';
import { startRemoteServer } from '../harness/remote-server.js';
import { setupCluster } from './setup-cluster.js';

async function setupSteps({ era = 'modern', entry = {}, size = 3 } = {}) {
  const remote = await startRemoteServer({ era });
  const cluster = await setupCluster({ mcpServers: { full: { url: remote.url, ...entry } } }, { size });
  const token = await cluster.createToken();
  const client = createClient(cluster.balancer, token, { capabilities: ABLE });
  await client.initialize();
  /** The same session, with every request going to one replica. */
  const on = (replica, as = token) => {
    const pinned = createClient(replica, as);
    pinned.session = client.session;
    return pinned;
  };
  const calls = (name) => remote.received('tools/call').filter(({ params }) => params.name === name);
  return { ...cluster, remote, token, on, calls };
}

describe.skipIf(!POSTGRES_URL)('across replicas', () => {
  test.each(ERAS)("a %s client's input rounds each go to another", async (era) => {
    const { balancer, token } = await setupSteps();
    const client = await connect(balancer, token, era, ABLE);
    const done = await converse(client, 'tools/call', askTool(FORM, 4));
    expect(JSON.parse(textOf(done))).toStrictEqual(Array(4).fill(ACCEPT));
  });

  test('a question takes an answer only from its own grant', async () => {
    const { replicas, on, createToken } = await setupSteps({ size: 2 });
    const [a, b] = replicas;
    const call = await on(a).start('tools/call', askTool(FORM));
    await expect.poll(() => call.messages.length).toBe(1);
    const answer = (id, result) => ({ jsonrpc: '2.0', id, result });
    const { id } = call.messages[0];
    await on(b, await createToken()).send(answer(id, { action: 'decline' }));
    for (const stray of ['7-00', `${'9'.repeat(30)}-00`, 5])
      expect((await on(b).send(answer(stray, {}))).status).toBe(202);
    await on(b).send(answer(id, ACCEPT));
    expect(JSON.parse(textOf(await call.done))).toStrictEqual([ACCEPT]);
  });

  test('an approved call that is repeated on all at once runs once', async () => {
    const { replicas, token, calls, run } = await setupSteps({ entry: { ask: ['echo'] } });
    const repeat = (replica) => createClient(replica, token).callText('full_echo', { text: 'ran' });
    const held = await Promise.all(replicas.map(repeat));
    const ids = new Set(held.map((text) => /\/asks\/(\w+)/.exec(text)[1]));
    expect(ids.size).toBe(1);
    await run('asks', 'approve', ...ids);

    const texts = await Promise.all([...replicas, ...replicas].map(repeat));
    expect(texts.map((text) => text.split(':')[0]).sort()).toStrictEqual([
      ...Array(5).fill('approval_required'),
      'ran',
    ]);
    expect(calls('echo')).toHaveLength(1);
  });

  test('a retry that waits for its approval on two at once runs once', async () => {
    const { replicas, token, calls, run } = await setupSteps({ entry: { ask: ['echo'] } });
    const [a, ...others] = await Promise.all(
      replicas.map((replica) => connect(replica, token, 'modern', ABLE)),
    );
    const params = { name: 'full_echo', arguments: { text: 'ran' } };
    const { inputRequests, requestState } = (await a.request('tools/call', params)).result;
    const [[key, question]] = Object.entries(inputRequests);
    const retry = { ...params, requestState, inputResponses: { [key]: { action: 'accept' } } };
    const retries = Promise.all(others.map((client) => client.request('tools/call', retry)));
    await run('asks', 'approve', question.params.url.split('/').at(-1));
    expect((await retries).map((done) => textOf(done).split(':')[0]).sort()).toStrictEqual([
      'expired',
      'ran',
    ]);
    expect(calls('echo')).toHaveLength(1);
  });

  test('a cancellation reaches its call only if one replica has a match', async () => {
    const { replicas, on, calls, createToken } = await setupSteps();
    const [a, b, c] = replicas;
    const hold = (replica, key) =>
      on(replica).request('tools/call', { name: 'full_hold', arguments: { key } }, { id: 7 });
    const cancel = (client) => client.notify('notifications/cancelled', { requestId: 7 });
    const [first, second] = [hold(a, 'first'), hold(b, 'second')];
    await expect.poll(() => calls('hold').length).toBe(2);
    for (const replica of replicas) expect((await cancel(on(replica))).status).toBe(202);

    await on(c).call('full_release', { key: 'first' });
    expect(textOf(await first)).toBe('first');
    await cancel(on(c, await createToken()));
    await on(c).call('full_echo');
    expect(calls('hold').filter(({ hungUp }) => hungUp)).toHaveLength(0);
    await cancel(on(c));
    expect((await second).result).toBeUndefined();
    await expect.poll(() => calls('hold').filter(({ hungUp }) => hungUp).length).toBe(1);
  });

  test("a session's cancellation holds while another replica is frozen", async () => {
    const { replicas, add, on, calls } = await setupSteps({ size: 1 });
    const frozen = await add(setupGateway);
    const held = on(replicas[0]).request(
      'tools/call',
      { name: 'full_hold', arguments: { key: 'k' } },
      { id: 7 },
    );
    await expect.poll(() => calls('hold').length).toBe(1);
    process.kill(frozen.pid, 'SIGSTOP');
    await on(replicas[0])
      .notify('notifications/cancelled', { requestId: 7 })
      .finally(() => process.kill(frozen.pid, 'SIGCONT'));
    await expect.poll(() => calls('hold')[0].hungUp).toBe(true);
    expect((await held).result).toBeUndefined();
  });

  test("a session's log level holds on each, also one that was cut off or started later", async () => {
    const { replicas, on, add } = await setupSteps({ size: 2 });
    const [a, b] = replicas;
    const levels = async (replica) =>
      (await on(replica).call('full_log')).messages.flatMap(({ params }) => params?.level ?? []);
    expect(await levels(b)).toStrictEqual(['info', 'error']);
    await on(a).request('logging/setLevel', { level: 'error' });
    expect(await levels(b)).toStrictEqual(['error']);

    b.wire.cut();
    await on(a).request('logging/setLevel', { level: 'debug' });
    b.wire.mend();
    await expect.poll(() => levels(b)).toStrictEqual(['debug', 'info', 'error']);
    expect(await levels(await add())).toStrictEqual(['debug', 'info', 'error']);
  });

  test("a session's stream follows its subscriptions, wherever they were made", async () => {
    const { replicas, on } = await setupSteps();
    const [a, b, c] = replicas;
    const [shared, own] = [{ uri: 'note://shared' }, { uri: 'note://full' }];
    const heard = ({ messages }) => messages.flatMap(({ params }) => params?.uri ?? []);
    const stream = await on(a).listen();
    for (const resource of [shared, own])
      expect((await on(b).request('resources/subscribe', resource)).result).toStrictEqual({});
    expect((await on(b).request('resources/subscribe', { uri: 'no://such' })).error).toBeDefined();
    await on(c).call('full_touch', shared);
    await on(c).request('resources/unsubscribe', shared);
    await on(c).call('full_touch', shared);
    await on(c).call('full_touch', own);
    await expect.poll(() => heard(stream)).toStrictEqual([shared.uri, own.uri]);

    await Promise.all([a.stop(), b.stop()]);
    const next = await on(c).listen();
    await expect
      .poll(async () => (await on(c).call('full_touch', own)) && heard(next)[0], { interval: 100 })
      .toBe(own.uri);
  });

  test('a change to a session takes effect on every replica', async () => {
    const { replicas, on } = await setupSteps({ era: 'legacy', size: 2 });
    const [a, b] = replicas;
    await on(a).request('logging/setLevel', { level: 'error' });
    expect((await on(a).call('full_log')).messages).toHaveLength(2);

    const stream = await on(a).listen();
    expect((await on(b).send(undefined, { method: 'DELETE' })).status).toBe(204);
    await stream.done;
    expect((await on(a).call('full_log')).messages).toHaveLength(3);
  });

  test("the end of a visit to a server's page is told on the session's stream, wherever that is", async () => {
    const { replicas, on } = await setupSteps({ era: 'legacy', size: 2 });
    const [a, b] = replicas;
    const stream = await on(a).listen();
    expect((await on(b).call('full_needsVisit')).error.code).toBe(-32042);
    await on(b).call('full_completeVisit');
    await expect.poll(stream.methods).toContain('notifications/elicitation/complete');
  });
});
