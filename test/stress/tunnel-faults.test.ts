import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { setupClockedGateway, setupGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { addTunnel, connectService, NO_SERVERS } from '../tunnel/raw-service.js';
import { isFull, sized } from './size.js';

async function setup(start, limits = {}) {
  const gateway = await start({ config: { ...NO_SERVERS, limits } });
  const client = createClient(gateway, await gateway.createToken());
  await connectService(gateway, await addTunnel(gateway, 'good'));
  const token = await addTunnel(gateway, 'bad');
  return { gateway, client, connect: (options?) => connectService(gateway, token, options) };
}

test('a bad frame costs at most its own connection, with a logged reason', async () => {
  const { gateway, client, connect } = await setup(setupClockedGateway, { upstreamMessageBytes: 65_536 });
  for (const [frame, options, code, reason] of [
    ['not JSON', {}, undefined, 'is not MCP: not JSON'],
    ['[1]', {}, undefined, 'is not MCP: [1]'],
    ['{"jsonrpc":"2.0","id":999,"result":{}}', {}, undefined, 'an answer to nothing'],
    ['{}', { binary: true }, 4004, 'it sent a binary frame'],
    ['x'.repeat(65_537), {}, 1009, 'more than 65536 bytes (limits.upstreamMessageBytes)'],
    [Buffer.from([0xff]), { binary: false }, 1007, 'it sent a faulty frame'],
  ]) {
    const service = await connect();
    service.socket.send(frame, options);
    await expect.poll(() => gateway.stderr).toContain(reason);
    if (code) expect(await service.closed).toBe(code);
    expect(await client.callText('bad_echo')).toMatch(code ? /^unavailable:/ : /^echo$/);
    expect(await client.callText('good_echo')).toBe('echo');
  }
});

test('a service that writes but has stopped reading is dropped', async () => {
  const { gateway, client, connect } = await setup(setupClockedGateway, { requestBytesInFlight: 2 ** 28 });
  const service = await connect();
  service.socket.pause();
  const answers = [];
  const text = 'x'.repeat(12 * 1024 * 1024);
  for (let index = 0; index < 5; index++)
    answers.push((await client.start('tools/call', { name: 'bad_echo', arguments: { text } })).done);
  expect((await answers.at(-1)).text).toContain('has stopped reading, so the call was not sent');

  for (let ping = 0; ping < 9; ping++) {
    service.socket.ping();
    expect(await client.callText('good_echo')).toBe('echo');
    gateway.clock.advance(15_000);
  }
  expect((await answers[0]).text).toContain('may or may not have run');
  await expect.poll(() => gateway.stderr).toContain('"bad" went offline: it stopped reading');
});

const FLOODS = {
  'text that is not JSON': (socket) => socket.send('{x'),
  'replies to nothing': (socket) => socket.send('{"jsonrpc":"2.0","id":"x","result":{}}'),
  'list changes': (socket) => socket.send('{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'),
  requests: (socket) => socket.send('{"jsonrpc":"2.0","id":1,"method":"ping"}'),
  pings: (socket) => socket.ping(),
};

test("a service's flood of any frame is contained", async () => {
  const { gateway, client } = await setup(setupGateway);
  async function timeCalls() {
    const times = [];
    for (let index = 0; index < sized(5, 300); index++) {
      const startedAt = performance.now();
      expect(await client.callText('good_echo')).toBe('echo');
      times.push(performance.now() - startedAt);
    }
    return times.sort((a, b) => a - b)[times.length >> 1].toFixed(1);
  }

  const medians = [`none ${await timeCalls()}`];
  for (const [kind, write] of Object.entries(FLOODS)) {
    const { socket } = await connectService(gateway, await addTunnel(gateway, `flood${medians.length}`));
    const refill = () => {
      for (let index = 0; index < 2000 && socket.bufferedAmount < 65_536; index++) write(socket);
    };
    refill();
    const refilling = setInterval(refill, 20);
    await setImmediate();
    medians.push(`${kind} ${await timeCalls().finally(() => clearInterval(refilling))}`);
    socket.terminate();
  }
  expect(gateway.stderr.split('server "flood').length).toBeLessThan(sized(500, 1500));
  if (isFull) console.log(`median ms of a call beside a service's flood: ${medians.join('; ')}`);
});
