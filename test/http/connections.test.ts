import { expect, test } from 'vitest';
import { fixture, setupClockedGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { createDialer, rpc, writeHead, writePost } from '../stress/raw-client.js';
import { times } from '../stress/watched-gateway.js';
import { manage } from '../users/setup-team.js';

const CONNECTIONS = 40;

async function setup() {
  const gateway = await setupClockedGateway({
    config: { mcpServers: { fx: fixture() }, limits: { connections: CONNECTIONS } },
  });
  return { gateway, dial: createDialer(gateway), token: await gateway.createToken() };
}

test.for([
  ['send nothing', ''],
  ['stop within their headers', 'POST /mcp HTTP/1.1\r\nX-Slow: '],
  ['stop within their body', writeHead('', { 'content-length': 1000 }, 'POST /oauth2/token')],
  ['idle after one request', writeHead('', {}, 'GET /healthz')],
])('connections that %s give way to real callers from the same address', async ([, first]) => {
  const { gateway, dial, token } = await setup();
  const client = createClient(gateway, token);
  const stream = await (await dial(writeHead(token, {}, 'GET /mcp'))).until(': keep-alive');
  const held = await client.start('tools/call', {
    name: 'fx_hold',
    arguments: { key: 'k' },
    _meta: { progressToken: 1 },
  });
  const ping = rpc('ping').padEnd(200_000);
  const upload = await dial(writePost(token, ping).slice(0, -1));
  await client.call('fx_echo');

  const flood = [];
  while (flood.length < 3 * CONNECTIONS) flood.push(await dial(first));

  expect(await client.callText('fx_release', { key: 'k' })).toBe('released');
  expect([(await held.done).result.content[0].text, stream.isClosed]).toStrictEqual(['k', false]);
  await upload.write(' ');
  await upload.until('"result":{}');
  expect(flood.filter(({ isClosed }) => !isClosed).length).toBeLessThan(CONNECTIONS);
  expect(gateway.stderr.match(/limits.connections/g)).toHaveLength(1);
  gateway.clock.advance(60_000);
  await expect.poll(() => gateway.stderr).toMatch(/closed \d\d+ connections/);
});

test("neither one grant's nor one user's streams take all the connections", async () => {
  const { gateway, dial, token } = await setup();
  const team = manage(gateway);
  await team.add('ann');
  async function listen(as) {
    for (let open = 0; open < CONNECTIONS; open++) {
      const { text } = await (await dial(writeHead(as, {}, 'GET /mcp'))).until('\r\n\r\n');
      if (!text.startsWith('HTTP/1.1 200')) return open;
    }
  }
  const last = await team.token('ann');

  expect([await listen(await team.token('ann')), await listen(last)]).toStrictEqual([24, 0]);

  const refused = await createClient(gateway, last).request('tools/list');
  expect([refused.status, refused.error.message]).toStrictEqual([
    429,
    expect.stringContaining('limits.connections'),
  ]);
  expect(await createClient(gateway, token).callText('fx_echo', { text: 'served' })).toBe('served');
});

test('thousands of pipelined requests cost their own connection', async () => {
  const { gateway, dial, token } = await setup();
  const blocker = writeHead(token, {}, 'GET /mcp');
  const peers = await times(20, () => dial(blocker + 'GET /x HTTP/1.1\r\n\r\n'.repeat(1000)));
  await expect
    .poll(() => peers.filter(({ isClosed }) => isClosed).length, { timeout: 5000 })
    .toBeGreaterThan(10);
  expect(await createClient(gateway, token).callText('fx_echo', { text: 'served' })).toBe('served');
});
