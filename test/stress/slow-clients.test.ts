import { expect, test } from 'vitest';
import { fullFixture } from '../harness/full.js';
import { fixture, setupClockedGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { createDialer, rpc, toolCall, writeHead, writePost } from './raw-client.js';
import { isFull, sized } from './size.js';
import { KIB, MIB, report, setupWatchedGateway, times } from './watched-gateway.js';

const fx = fixture({ record: false });
const SWEEP_MS = 5000;

test('readers that stall and senders that trickle hold bounded memory', async () => {
  const upstreamMessageBytes = sized(8 * MIB, 64 * MIB);
  const room = (4 * upstreamMessageBytes) / MIB;
  const gateway = await setupWatchedGateway({
    mcpServers: { fx, full: fullFixture() },
    limits: { upstreamMessageBytes },
  });
  const [rude, polite] = await times(2, () => gateway.createToken());
  const [own, other] = [rude, polite].map((token) => createClient(gateway, token));
  const dial = createDialer(gateway);
  const level = await gateway.vitals();
  async function expectBounded(name) {
    expect(await own.callText('fx_echo', { text: 'small' })).toBe('small');
    expect(await other.callText('fx_big', { bytes: MIB })).toHaveLength(MIB);
    const held = await gateway.vitals();
    report(name, held);
    expect(held.heap).toBeLessThan(level.heap + sized(10, 100));
    expect(held.buffers).toBeLessThan(level.buffers + room);
  }
  async function hangUp(peers) {
    for (const { socket } of peers) socket.destroy();
    await gateway.returnsTo(level, 8);
  }

  const bytes = sized(7 * MIB, 20 * MIB);
  const big = writePost(rude, toolCall('fx_big', { bytes }));
  const readers = [];
  // In waves that the server can hold. It answers in order, so an echo tells that a wave has been relayed.
  for (let wave = 0; wave < sized(1, 10); wave++) {
    readers.push(...(await times(sized(4, 10), () => dial(big, { reads: false }))));
    await own.call('fx_echo');
  }
  const withheld = await own.call('fx_big', { bytes }, { id: 'last' });
  expect([withheld.id, withheld.error?.message]).toEqual(['last', expect.stringContaining('withheld')]);
  await expectBounded(`${readers.length} answers of ${bytes / MIB} MiB unread`);
  await hangUp(readers);
  expect((await own.callText('fx_big', { bytes })).length).toBe(bytes);

  const streams = await times(sized(4, 200), () => dial(writeHead(rude, {}, 'GET /mcp'), { reads: false }));
  const uri = `full://items/${'x'.repeat(4 * KIB)}`;
  expect((await own.request('resources/subscribe', { uri })).result).toStrictEqual({});
  const touches = `[${Array.from({ length: 50 }, (_, id) => toolCall('full_touch', { uri }, id))}]`;
  for (let round = 0; round < sized(2, 50); round++) expect((await other.send(touches)).status).toBe(200);
  await expectBounded(`${streams.length} streams unread`);
  streams[0].read();
  await streams[0].until('resources/updated');
  await hangUp(streams);

  const crumbs =
    writeHead(rude, { 'transfer-encoding': 'chunked' }) + '1\r\n \r\n'.repeat(sized(100_000, 4e6));
  const senders = [
    await dial(crumbs),
    ...(await times(sized(10, 500), () => dial('POST /mcp HTTP/1.1\r\nX-Slow: '))),
    ...(await times(sized(10, 500), () => dial(writeHead(rude, { 'content-length': 60 * KIB })))),
  ];
  await expectBounded(`${senders.length} senders that trickle`);
  await hangUp(senders);
});

test('only a reader that takes nothing for a minute is cut off', async () => {
  const gateway = await setupClockedGateway({ config: { mcpServers: { fx } } });
  const token = await gateway.createToken();
  const dial = createDialer(gateway);
  const big = writePost(token, toolCall('fx_big', { bytes: 24 * MIB }), { accept: 'application/json' });
  const idle = await (await dial(writeHead(token, {}, 'GET /mcp'))).until(': keep-alive');
  const [stalled, slow] = await times(2, () => dial(big, { reads: false }));
  await createClient(gateway, token).call('fx_echo');
  const answered = () => gateway.stderr.match(/tool=fx_big/g)?.length ?? 0;
  const sweep = (count) => times(count, () => gateway.clock.advance(SWEEP_MS));

  await sweep(8);
  slow.read().on('data', function pauseOnce() {
    if (slow.text.length > 8 * MIB) slow.socket.off('data', pauseOnce).pause();
  });
  await expect.poll(() => slow.socket.isPaused()).toBe(true);
  expect(answered()).toBe(0);
  await sweep(6);

  await expect.poll(answered).toBe(1);
  slow.socket.resume();
  stalled.read();
  await expect.poll(() => slow.text.length).toBeGreaterThan(24 * MIB);
  await expect.poll(() => stalled.isClosed).toBe(true);
  expect(stalled.text.length).toBeLessThan(24 * MIB);
  expect(idle.isClosed).toBe(false);
});

test('a sender that trickles cannot keep the byte budget from others', async () => {
  const gateway = await setupClockedGateway({
    config: { mcpServers: { fx }, limits: { requestBytes: MIB, requestBytesInFlight: 4 * MIB } },
  });
  const [rude, polite] = await times(2, () => gateway.createToken());
  const dial = createDialer(gateway);
  const ping = rpc('ping').padEnd(MIB);
  const statusOf = async (token, body) => (await createClient(gateway, token).send(body)).status;

  const tricklers = await times(4, () => dial(writeHead(rude, { 'content-length': MIB })));
  await expect.poll(() => tricklers.filter(({ text }) => text.startsWith('HTTP/1.1 503'))).toHaveLength(1);
  const holders = tricklers.filter(({ text }) => text === '');
  const form = await dial(writeHead('', { 'content-length': 1000 }, 'POST /oauth2/token'));
  expect([await statusOf(rude, ping), await statusOf(polite, ping)]).toStrictEqual([503, 200]);

  const steady = await dial(writeHead(polite, { 'content-length': MIB }));
  for (let step = 0; step < 8; step++) {
    for (const { write } of [...tricklers, form]) await write(' ');
    await steady.write(ping.slice(step * 100 * KIB, (step + 1) * 100 * KIB));
    expect(await statusOf(rude, rpc('ping'))).toBe(200);
    if (step === 3) expect(holders.map(({ text }) => text)).toStrictEqual(['', '', '']);
    gateway.clock.advance(SWEEP_MS);
  }
  await steady.write(ping.slice(800 * KIB));

  await steady.until('"result":{}');
  for (const peer of [...holders, form])
    await expect.poll(() => peer.text).toMatch(/^HTTP\/1.1 408[\s\S]*too slowly/);
  expect(await statusOf(rude, ping)).toBe(200);
  expect(gateway.stderr.match(/^POST \S+ 408 /gm)).toHaveLength(4);
});

// Node's own timer ends these, and no test clock moves it.
test.runIf(isFull)('a connection that never finishes its headers is closed after a minute', async () => {
  const gateway = await setupWatchedGateway({ mcpServers: { fx } });
  const dial = createDialer(gateway);
  const level = await gateway.vitals();
  const startedAt = Date.now();
  const silent = await dial('');
  const peers = await times(200, () => dial('POST /mcp HTTP/1.1\r\nX-Slow: '));
  const dripping = setInterval(() => peers.map(({ write }) => write('x')), 7000);
  await Promise.all(peers.map((peer) => peer.until('408 Request Timeout'))).finally(() =>
    clearInterval(dripping),
  );
  await expect.poll(() => silent.isClosed).toBe(true);
  const seconds = (Date.now() - startedAt) / 1000;
  report('200 senders of slow headers', { seconds, after: await gateway.returnsTo(level, 4) });
});
