import { expect, test } from 'vitest';
import { DEFAULT_LIMITS } from '../../src/config/schema/limits.js';
import { fullFixture } from '../harness/full.js';
import { fixture } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient } from '../harness/mcp.js';
import { createDialer, rpc, toolCall, writeHead, writePost } from './raw-client.js';
import { sized } from './size.js';
import { KIB, MIB, report, setupWatchedGateway, tally, times } from './watched-gateway.js';

const limits = {
  ...DEFAULT_LIMITS,
  ...sized({ requestBytes: 256 * KIB, requestBytesInFlight: MIB, upstreamMessageBytes: 512 * KIB }, {}),
};
const { requestBytes, upstreamMessageBytes, formBytes, jsonDepth } = limits;
const CHUNKED = { 'transfer-encoding': 'chunked' };

async function setup(changed = {}) {
  const gateway = await setupWatchedGateway({
    mcpServers: { fx: fixture({ record: false }), full: fullFixture() },
    limits: { ...limits, ...changed },
  });
  const tokens = await times(2, () => gateway.createToken());
  const clients = tokens.map((token) => createClient(gateway, token));
  return { gateway, tokens, clients, level: await gateway.vitals() };
}

/** The limit that an answer names, or that it was served. */
function outcomeOf({ status, text, error, result }) {
  const isServed = result !== undefined && !result.isError && !error;
  return isServed ? 'served' : `${status} ${/limits\.(\w+)/.exec(text)?.[1] ?? text.slice(0, 200)}`;
}

test('each limit on size refuses only what is over it, by name', async () => {
  const { gateway, tokens, clients, level } = await setup({ requestBytesInFlight: requestBytes / 2 });
  const [client] = clients;
  const post = async (body, headers = {}) => outcomeOf(await client.send(body, { headers }));

  // A lone request passes, although it is larger than the room for all.
  for (const headers of [{}, CHUNKED]) {
    const text = 'x'.repeat(requestBytes - toolCall('fx_echo', { text: '' }).length);
    expect(await post(toolCall('fx_echo', { text }), headers)).toBe('served');
    expect(await post(' '.repeat(requestBytes * 10), headers)).toBe('413 requestBytes');
  }
  const unsent = await createDialer(gateway)(writeHead(tokens[0], { 'content-length': requestBytes * 10 }));
  (await unsent.until('limits.requestBytes')).socket.destroy();

  const nested = (depth) =>
    toolCall('fx_echo', { a: 0 }).replace(':0', `:${'['.repeat(depth)}${']'.repeat(depth)}`);
  expect(await post(nested(jsonDepth - 3))).toBe('served');
  expect(await post(nested(jsonDepth * 10))).toBe('400 jsonDepth');

  const registration = JSON.stringify({ redirect_uris: ['http://127.0.0.1:3999/callback'] });
  const register = (bytes) =>
    send(gateway, '/oauth2/register', {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: registration.padEnd(bytes),
    });
  expect((await register(formBytes)).status).toBe(201);
  expect(outcomeOf(await register(formBytes * 10))).toBe('413 formBytes');

  expect(await post(toolCall('fx_big', { bytes: upstreamMessageBytes - 200 }))).toBe('served');
  // In ten parts, because no string can hold it.
  const part = { stdout: 'x'.repeat(KIB), times: upstreamMessageBytes / KIB, thenAnswer: false };
  const parts = [
    { stdout: '{"jsonrpc":"2.0","result":{"text":"', thenAnswer: false },
    ...Array(10).fill(part),
    { stdout: '"},"id":ID}\n', thenAnswer: false },
  ];
  const calls = [];
  for (const [id, args] of parts.entries()) calls.push(toolCall('fx_scribble', args, id));
  const dial = createDialer(gateway);
  const peer = await dial(writePost(tokens[0], `[${calls}]`));
  await client.call('fx_echo');
  for (let requestId = 0; requestId < parts.length - 1; requestId++)
    await client.notify('notifications/cancelled', { requestId });
  (await peer.until('limits.upstreamMessageBytes')).socket.destroy();

  expect(await client.callText('fx_echo', { text: 'alive' })).toBe('alive');
  report('limits on size', { before: level, after: await gateway.vitals() });
});

test('many large messages at once never crowd out small ones', async () => {
  const { gateway, clients, level } = await setup();
  const flood = async (count, body, headers = {}) =>
    tally(await times(count, async (n) => outcomeOf(await clients[n % 2].send(body, { headers }))));
  const expectOnly = (name, outcomes, ...allowed) => {
    report(name, outcomes);
    expect(allowed, name).toEqual(expect.arrayContaining(Object.keys(outcomes)));
  };

  // Four that are held fill the room, for as long as their calls run.
  const hold = (key) => toolCall('fx_hold', { key }).padEnd(requestBytes);
  const held = await times(4, (key) => clients[Math.floor(key / 3)].post(hold(key)));
  for (const headers of [{}, CHUNKED]) {
    const refused = await clients[1].send(rpc('ping').padEnd(65 * KIB), { headers });
    expect([outcomeOf(refused), refused.headers['retry-after']]).toEqual(['503 requestBytesInFlight', '1']);
    expect(await flood(4, rpc('ping').padEnd(64 * KIB), headers)).toStrictEqual({ served: 4 });
  }
  await times(4, (key) => clients[0].call('fx_release', { key }));
  await Promise.all(held.map(({ done }) => done));

  // One wide character makes a string take two bytes for each.
  const wide = Buffer.from(toolCall('fx_write', { text: `€${'x'.repeat(requestBytes - 200)}` })).toString();
  for (const headers of [{}, CHUNKED]) {
    const outcomes = await flood(sized(12, 40), wide, headers);
    expectOnly('large requests at once', outcomes, 'served', '503 requestBytesInFlight');
    expect(outcomes.served).toBeGreaterThan(0);
  }

  // Members cost far more in memory than on the wire.
  const members = Array.from(
    { length: Math.floor(requestBytes / 11) },
    (_, n) => `"-${n.toString(36)}":0`,
  ).join();
  const items = '{},'.repeat(requestBytes / 4);
  for (const [params, outcome] of [
    [members, '400 members'],
    [`"_meta":{${members}}`, '400 members'],
    [`"arguments":{${members}}`, 'served'],
    [`"arguments":{"items":[${items}{}]}`, 'served'],
  ]) {
    const body = rpc('tools/call', { name: 'fx_write' }).replace(/}}$/, `,${params}}}`);
    const answers = await times(sized(2, 4), (n) => clients[n % 2].send(body));
    for (const answer of answers)
      expect(outcomeOf(answer).replace(/ .*1000 members.*/, ' members')).toBe(outcome);
  }

  const big = (id) => toolCall('fx_big', { bytes: upstreamMessageBytes - 200 }, id);
  const answers = await flood(sized(6, 10), big(1));
  expectOnly('large answers at once', answers, 'served', '200 upstreamMessageBytes');
  expect(answers.served).toBeGreaterThan(0);
  const batch = await clients[0].send(`[${await times(10, big)}]`);
  expect(tally(batch.messages.flat().map(({ error }) => error?.message.includes('withheld')))).toEqual({
    undefined: 1,
    true: 9,
  });

  // What a session keeps of a request must not keep the whole request.
  const subscribe = (name) => rpc('resources/subscribe', { uri: `full://items/${name}` });
  for (let n = 0; n < 24; n++)
    expect(outcomeOf(await clients[0].send(subscribe(n).padEnd(requestBytes)))).toBe('served');
  expect((await clients[0].send(subscribe('x'.repeat(9000)))).error.message).toContain('at most 8192');
  report('many at once', { before: level, after: await gateway.returnsTo(level, sized(4, 80)) });
});
