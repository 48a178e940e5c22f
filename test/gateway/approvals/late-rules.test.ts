import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ACCEPT, askTool, connect, FORM, setupFull, setupFullInProcess, textOf } from '../../harness/full.js';
import { fixture, setupClockedGateway } from '../../harness/gateway.js';

const idIn = (held) => /\/asks\/(\w+)/.exec(held)[1];

async function askAbout(gateway, rule) {
  const [{ id }] = await gateway.list('grants');
  expect((await gateway.run('grants', 'edit', id, '--ask', rule)).code).toBe(0);
}

test('a state from before an ask rule does not carry a call past it', async () => {
  const { gateway, connect: connectAs, received } = await setupFullInProcess('stdio modern');
  const client = await connectAs('modern');
  const { result } = await client.request('tools/call', askTool(FORM));
  await askAbout(gateway, 'full/ask');

  const retry = { ...askTool(FORM), requestState: result.requestState, inputResponses: { q: ACCEPT } };
  expect(textOf(await client.request('tools/call', retry))).toMatch(/^expired: .*needs approval/);
  expect(received('tools/call')).toHaveLength(1);
});

test('the rounds of a call under an allowance end with its hour', async () => {
  const full = await setupFull('stdio modern', { entry: { ask: ['ask'] }, start: setupClockedGateway });
  const { gateway } = full;
  const client = await full.connect('modern', { elicitation: {} });
  const held = textOf(await client.request('tools/call', askTool(FORM, 2)));
  await gateway.run('asks', 'approve', '--hour', '--any-arguments', idIn(held));
  gateway.clock.advance(3_400_000);

  const { result } = await client.request('tools/call', askTool(FORM));
  const retry = { ...askTool(FORM), requestState: result.requestState, inputResponses: { q: ACCEPT } };
  expect(textOf(await client.request('tools/call', retry))).toContain('Ada');
  gateway.clock.advance(300_000);
  expect(textOf(await client.request('tools/call', retry))).toMatch(/^expired:/);
});

test("a grant's new ask rule ends its allowances", async () => {
  const gateway = await setupClockedGateway({
    config: { mcpServers: { fx: fixture({}, { ask: ['write'] }) } },
  });
  const client = await connect(gateway, await gateway.createToken(), 'modern');
  await gateway.run('asks', 'approve', '--hour', '--any-arguments', idIn(await client.callText('fx_write')));
  expect(await client.callText('fx_write')).toBe('written');

  await askAbout(gateway, 'fx/write');
  expect(await client.callText('fx_write')).toMatch(/^approval_required:/);
});

test('an ask rule holds a call whose body was still arriving, however briefly', async () => {
  const gateway = await setupClockedGateway();
  const token = await gateway.createToken();
  await (await connect(gateway, token, 'legacy')).listTools();
  const stopped = vi.spyOn(performance, 'now').mockReturnValue(performance.now());
  onTestFinished(() => stopped.mockRestore());
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'fx_write' } });
  const slow = request({
    host: '127.0.0.1',
    port: gateway.port,
    path: '/mcp',
    method: 'POST',
    agent: false,
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
  });
  slow.write(body.slice(0, -1));
  await askAbout(gateway, 'fx/write');

  const [response] = await once(slow.end('}'), 'response');
  expect(await text(response)).toContain('approval_required:');
  expect(gateway.received('tools/call')).toStrictEqual([]);
});

test('an ask rule holds a call that was waiting for its server to start', async () => {
  const gateway = await setupClockedGateway({ config: { mcpServers: { fx: fixture({ waitFor: 'go' }) } } });
  const client = await connect(gateway, await gateway.createToken(), 'modern');
  const calling = client.callText('fx_write');
  await sleep(50);
  await askAbout(gateway, 'fx/write');
  writeFileSync(join(gateway.dir, 'go'), '');

  expect(await calling).toMatch(/^approval_required:/);
  expect(gateway.received('tools/call')).toStrictEqual([]);
});
