import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { publishThrough } from '../client/start-service.js';
import { ACCEPT, askTool, converse, FORM, fullFixture, textOf } from '../harness/full.js';
import { MAIN } from '../harness/gateway.js';
import { readTrail } from '../harness/owner.js';
import { POSTGRES_URL } from '../harness/postgres.js';
import { connectService, listTools, toText } from '../tunnel/raw-service.js';
import { awaitTool, discover, setupReplicas } from './call-setup.js';

async function setup(count, options = {}, config?) {
  const group = await setupReplicas(count, config);
  const token = await group.createTunnel();
  const service = await connectService(group.replicas[0], token, options);
  await awaitTool('notes_echo', ...group.replicas);
  return { ...group, token, service };
}

describe.skipIf(!POSTGRES_URL)('a call to a service that another replica holds', () => {
  test('crosses between replicas unchanged and sealed', async () => {
    const { replicas, service, query } = await setup(2);
    const [holder, other] = replicas;
    query(`create table seen (sealed text);
      create function copy() returns trigger language plpgsql as
        $$ begin insert into seen values (new.sealed); return null; end $$;
      create trigger copy after insert on "replicaMessages" for each row execute function copy()`);
    const result =
      '{"content":[],"structuredContent":{"n":12345678901234567890,"f":1.0},"x":"\\u00e9 tangerine"}';
    const arrived = [];
    service.socket.on('message', (data) => arrived.push(String(data)));
    service.handlers['tools/call'] = (_, id) =>
      void service.socket.send(`{"jsonrpc":"2.0","id":${id},"result":${result}}`);

    const args = '{"n":98765432109876543210,"fruit":"tangerine"}';
    const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"notes_echo","arguments":${args}}}`;
    expect((await other.connect('legacy').send(body)).text).toContain(result);
    expect(arrived).toEqual([expect.stringContaining(args)]);
    expect(JSON.parse(arrived[0]).params._meta['hub/principal']).toBe('sa:agent-1');
    expect(readTrail(holder, 'call')).toMatchObject([{ name: 'echo', outcome: 'ok' }]);

    const seen = query('select sealed from seen').split('\n');
    expect(seen.length).toBeGreaterThanOrEqual(2);
    const decoded = seen.flatMap((text) => text.split('.')).map((part) => Buffer.from(part, 'base64'));
    expect([...seen, ...decoded].join()).not.toContain('tangerine');
    await expect.poll(() => query('select count(*) from "replicaMessages"')).toBe('0');
  });

  test('carries large bodies both ways', async () => {
    const handlers = { 'tools/call': ({ arguments: { text } }) => toText(text + text) };
    const { replicas } = await setup(2, { handlers });
    const text = 'é"\n🙂'.repeat(300_000);
    expect((await replicas[1].client.callText('notes_echo', { text })) === text + text).toBe(true);
  });

  test('behaves across replicas as a local call does while it runs', async () => {
    const inputSchema = { type: 'object', properties: { key: { type: 'string', writeOnly: true } } };
    const handlers = { 'tools/list': () => ({ tools: [{ name: 'echo', inputSchema }] }) };
    const { replicas, service } = await setup(2, { handlers });
    service.handlers['tools/call'] = ({ _meta: { progressToken }, arguments: { key } }) => {
      service.socket.send(`using ${key}`);
      service.send({ method: 'notifications/progress', params: { progressToken, progress: 1 } });
      service.send({ method: 'notifications/message', params: { level: 'error', data: 'slow' } });
    };
    const _meta = { progressToken: 'mine', 'io.modelcontextprotocol/logLevel': 'info' };
    const params = { name: 'notes_echo', arguments: { key: 'open-sesame' }, _meta };
    const call = await replicas[1].client.start('tools/call', params);
    await expect
      .poll(() => call.messages)
      .toMatchObject([{ params: { progressToken: 'mine' } }, { params: { data: 'slow' } }]);
    await expect.poll(() => replicas[0].stderr).toContain('using ');
    expect(replicas[0].stderr).not.toContain('open-sesame');

    call.hangUp();
    await expect
      .poll(() => service.received('notifications/cancelled'))
      .toMatchObject([{ params: { requestId: service.received('tools/call')[0].id } }]);
  });

  test('runs once when it is approved, on whichever replica', async () => {
    const config = { mcpServers: { notes: { type: 'tunnel', ask: ['echo'] } } };
    const { replicas, service } = await setup(3, {}, config);
    const text = await replicas[1].client.callText('notes_echo');
    const id = /\/asks\/(\S+)/.exec(text)[1];
    expect(service.received('tools/call')).toEqual([]);
    expect((await replicas[0].run('asks', 'approve', id)).code).toBe(0);

    const texts = await Promise.all(replicas.map(({ client }) => client.callText('notes_echo')));
    expect(texts.filter((answer) => answer === 'echo')).toHaveLength(1);
    expect(service.received('tools/call')).toHaveLength(1);
  });

  test('is not sent again when the service drops or the database goes', async () => {
    const { replicas, service, token, cutDatabase } = await setup(2);
    const [holder, { client }] = replicas;
    const cutOff = client.call('notes_hang');
    await expect.poll(() => service.received('tools/call')).toHaveLength(1);
    cutDatabase();
    expect((await cutOff).text).toMatch(/unavailable:.*may or may not have run|audit_failed:.*has run/);
    await expect.poll(() => service.received('notifications/cancelled')).toHaveLength(1);
    await expect.poll(() => client.callText('notes_echo')).toBe('echo');
    const hangs = () => service.received('tools/call').filter(({ params }) => params.name === 'hang');
    expect(hangs()).toHaveLength(1);

    const dropped = client.callText('notes_hang');
    await expect.poll(hangs).toHaveLength(2);
    service.socket.terminate();
    expect(await dropped).toMatch(/^unavailable:.*may or may not have run/);
    expect(await client.callText('notes_echo')).toMatch(/^unavailable:.*was not sent/);
    expect((await connectService(holder, token)).received('tools/call')).toEqual([]);
  });

  test('ends when either of its replicas is killed', async () => {
    const { replicas, add, createTunnel, listTunnels } = await setupReplicas(1);
    const [survivor] = replicas;
    const [holder, caller] = await Promise.all([add({ isReal: true }), add({ isReal: true })]);
    const token = await createTunnel();
    const service = await connectService(holder, token);
    await awaitTool('notes_echo', survivor, caller);
    const left = survivor.client.callText('notes_hang');
    await expect.poll(() => service.received('tools/call')).toHaveLength(1);
    await caller.client.start('tools/call', { name: 'notes_hang' });
    await expect.poll(() => service.received('tools/call')).toHaveLength(2);

    await caller.stop('SIGKILL');
    await expect
      .poll(() => service.received('notifications/cancelled'))
      .toMatchObject([{ params: { requestId: service.received('tools/call')[1].id } }]);
    await holder.stop('SIGKILL');
    expect(await left).toMatch(/^unavailable:.*may or may not have run/);

    expect(await survivor.client.callText('notes_echo')).toMatch(/^unavailable:.*was not sent/);
    await expect
      .poll(listTunnels)
      .toMatchObject([{ state: 'offline', tools: 2, cause: expect.stringMatching(/has gone/) }]);
    const next = await connectService(survivor, token);
    expect(await survivor.client.callText('notes_echo')).toBe('echo');
    expect(next.received('tools/call')).toHaveLength(1);
  });

  test('is not lost to a holder that stops', async () => {
    const { replicas, service, token } = await setup(2);
    const call = replicas[1].client.callText('notes_hang');
    await expect.poll(() => service.received('tools/call')).toHaveLength(1);
    const stopped = replicas[0].stop();
    expect(await replicas[1].client.callText('notes_echo')).toBe('echo');
    const late = replicas[1].client.callText('notes_hang');
    await expect.poll(() => service.received('tools/call')).toHaveLength(3);
    const finish = (index) =>
      service.send({ id: service.received('tools/call')[index].id, result: toText('in time') });
    finish(0);
    expect(await call).toBe('in time');
    // The holder takes no more calls, and has not let go of the service yet.
    const turnedAway = replicas[1].client.callText('notes_echo');
    await sleep(100);
    finish(2);
    expect([await late, await service.closed]).toEqual(['in time', 1012]);
    const waiting = replicas[1].client.callText('notes_echo');
    await sleep(100);
    await connectService(replicas[1], token);
    expect([await turnedAway, await waiting]).toEqual(['echo', 'echo']);
    await stopped;
  });

  test('goes to the moved service if its holder stops without having read it', async () => {
    const { replicas, service, token, query } = await setup(2);
    // The call is the only large letter.
    query(`create table unread (id int);
      create function withhold() returns trigger language plpgsql as
        $$ begin insert into unread values (1); return null; end $$;
      create trigger withhold before insert on "replicaMessages"
        for each row when (length(new.sealed) > 50000) execute function withhold()`);
    const call = replicas[1].client.callText('notes_echo', { padding: 'x'.repeat(50_000) });
    await expect.poll(() => query('select count(*) from unread')).toBe('1');
    await replicas[0].stop();
    const moved = await connectService(replicas[1], token);
    expect(await call).toBe('echo');
    expect([service, moved].map(({ received }) => received('tools/call').length)).toEqual([0, 1]);
  });

  test('is gated by what its connection can do', async () => {
    const handlers = {
      'server/discover': discover({ tools: {}, prompts: {} }),
      'prompts/list': () => ({ prompts: [{ name: 'greet' }] }),
      'tools/list': () => listTools('echo'),
    };
    const { replicas, service } = await setup(2, { handlers });
    const params = { ref: { type: 'ref/prompt', name: 'notes_greet' }, argument: { name: 'a', value: '' } };
    const { result } = await replicas[1].client.request('completion/complete', params);
    expect([result.completion.values, service.received('completion/complete')]).toEqual([[], []]);
  });

  test('can be continued through any replica once "gatehouse connect" parks it', async () => {
    const { replicas } = await setupReplicas(3);
    const { command, args } = fullFixture({ era: 'legacy' });
    await publishThrough(replicas[0], 'full', [MAIN, 'connect', '--', command, ...args]);
    await awaitTool('full_ask', ...replicas);
    let turn = 0;
    const roaming = { request: (method, params) => replicas[++turn % 3].client.request(method, params) };
    const legacy = { era: 'legacy', ...replicas[1].connect('legacy') };
    await legacy.initialize();

    for (const client of [roaming, legacy]) {
      const answer = await converse(client, 'tools/call', askTool(FORM, 2));
      expect(JSON.parse(textOf(answer))).toEqual([ACCEPT, ACCEPT]);
    }
  });
});
