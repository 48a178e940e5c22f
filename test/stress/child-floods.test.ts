import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createChildInput } from '../../src/upstreams/stdio/child-input.js';
import { createTestClock } from '../harness/clock.js';
import { fixture, isAlive, ROOT, setupClockedGateway, setupGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { readUse } from './process-use.js';
import { isFull, sized } from './size.js';

const flooder = { command: process.execPath, args: [join(ROOT, 'test/fixtures/flooding-server.js')] };
const mcpServers = { bad: flooder, good: fixture({ record: undefined }) };
const line = (message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
const notification = (method, params) => line({ method: `notifications/${method}`, params });

const FLOODS = [
  ['noise', 'stdout', 'y\n'],
  ['broken JSON', 'stdout', `{'level': 'debug', 'message': 'a dictionary that was printed by mistake'}\n`],
  ['log notifications', 'stdout', notification('message', { level: 'error', data: 'x' })],
  ['list changes', 'stdout', notification('tools/list_changed', {})],
  ['pings', 'stdout', line({ id: 1, method: 'ping' })],
  ['an endless line', 'stdout', 'x'],
  ['an endless line', 'stderr', 'x'],
  ['lines', 'stderr', 'y\n'],
];

test.runIf(process.platform === 'linux')('a child that floods does not starve calls to others', async () => {
  const gateway = await setupGateway({
    config: { mcpServers, limits: { upstreamMessageBytes: sized(1_000_000, undefined) } },
    env: { NODE_OPTIONS: '--max-old-space-size=128' },
  });
  const client = createClient(gateway, await gateway.createToken());
  const pid = await client.callText('bad_pid');
  const { peakMB } = readUse(gateway.pid);

  for (const [name, stream, text] of FLOODS) {
    expect(await client.callText('bad_flood', { stream, text })).toBe('flooding');
    const [before, startedAt] = [readUse(gateway.pid), performance.now()];
    const waits = [];
    while (performance.now() - startedAt < sized(400, 5000)) {
      const sentAt = performance.now();
      expect(await client.callText('good_echo', { text: name })).toBe(name);
      waits.push(performance.now() - sentAt);
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
    const share = (readUse(gateway.pid).cpuMs - before.cpuMs) / (performance.now() - startedAt);
    const written = Number(await client.callText('bad_calm'));

    // Unbraked, a flood takes all that it can get. A busy machine can only lower this figure.
    expect(share, `${name} on ${stream}`).toBeLessThan(0.45);
    expect(written).toBeGreaterThan(0);
    if (!isFull) continue;
    waits.sort((a, b) => a - b);
    console.log(
      `${name} on ${stream}: ${(written / 1e6).toFixed(1)} MB read, ${Math.round(share * 100)}% of the event loop, ` +
        `peak memory +${readUse(gateway.pid).peakMB - peakMB} MB; other calls' median ` +
        `${waits[waits.length >> 1].toFixed(1)} ms, longest ${waits.at(-1).toFixed(1)} ms`,
    );
  }
  expect(await client.callText('bad_pid')).toBe(pid);
  expect(readUse(gateway.pid).peakMB - peakMB).toBeLessThan(sized(80, 200));
  expect(gateway.stderr.match(/server "bad"/g).length).toBeLessThan(sized(500, 1500));
});

async function setupDeaf(close) {
  // A sandbox holds stdin open, so there a child that closes it is one that stops reading.
  const bad = { ...flooder, sandbox: close ? false : undefined };
  const gateway = await setupClockedGateway({ config: { mcpServers: { ...mcpServers, bad } } });
  const client = createClient(gateway, await gateway.createToken(), { era: 'modern' });
  const pid = Number(await client.callText('bad_pid'));
  expect(await client.callText('bad_deafen', { close })).toBe('deaf');
  async function expectReplaced(cause) {
    await expect.poll(() => gateway.stderr).toContain(`server "bad" stopped: ${cause}`);
    expect(await client.callText('bad_pid')).toMatch(/^\d+$/);
    gateway.clock.advance(2000);
    await expect.poll(() => isAlive(pid)).toBe(false);
  }
  return { gateway, client, expectReplaced };
}

test('a child that stops reading is given up with 64 MiB queued at most', async () => {
  const child = spawn('sleep', ['60']);
  onTestFinished(() => void child.kill());
  const clock = createTestClock();
  const input = createChildInput(child.stdin, clock, 300_000);
  const message = 'x'.repeat(1024 * 1024);
  let taken = 0;
  for (; taken < 100 && input.send(message); taken++) await new Promise(setImmediate);
  expect(taken).toBe(64);
  clock.advance(300_000);
  expect(await input.lost).toBe('it stopped reading its stdin');
});

test.runIf(isFull)(
  'calls to a child that stops reading are refused unsent, until it is replaced',
  async () => {
    const { gateway, client, expectReplaced } = await setupDeaf(false);
    const params = { name: 'bad_pid', arguments: { text: 'x'.repeat(14 * 1024 * 1024) } };
    // A caller that hangs up frees its place among the requests in flight, but not what is queued for the child.
    for (let sent = 0; sent < 5; sent++) (await client.start('tools/call', params)).hangUp();

    for (let refused = 0; refused < 20; refused++) {
      const { result } = await client.request('tools/call', params);
      expect(result.content[0].text).toMatch(/^unavailable: .*has stopped reading, so the call was not sent/);
      expect(await client.callText('good_write')).toBe('written');
    }
    gateway.clock.advance(300_000);
    await expectReplaced('it stopped reading its stdin');
  },
);

test('a child that closes its stdin is replaced at the next call', async () => {
  const { client, expectReplaced } = await setupDeaf(true);
  expect(await client.callText('bad_pid')).toMatch(/^unavailable: /);
  await expectReplaced('it closed its stdin');
});
