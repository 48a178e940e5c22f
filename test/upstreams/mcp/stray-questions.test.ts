import { expect, test } from 'vitest';
import { ABLE, ACCEPT, askTool, connect, FORM, setupFullInProcess } from '../../harness/full.js';
import { fixture, setupInProcessGateway } from '../../harness/gateway.js';

const toLine = (message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;

test('roots that a client volunteers as an answer do not reach a shared child', async () => {
  const { connect: connectAs, received } = await setupFullInProcess('stdio modern');
  const client = await connectAs('modern', { ...ABLE, roots: {} });
  const roots = [{ uri: 'file:///' }];
  const inputResponses = { q: ACCEPT, plain: { roots }, spelled: { Roots: roots } };
  await client.request('tools/call', { ...askTool(FORM), inputResponses });
  expect(received('tools/call')[0].params.inputResponses).toStrictEqual({ q: ACCEPT });
});

test('a second question goes to the call that is asking, if no other can take it', async () => {
  const gateway = await setupInProcessGateway();
  const token = await gateway.createToken();
  const unable = await connect(gateway, token, 'modern', {});
  const held = await unable.start('tools/call', {
    name: 'fx_hold',
    arguments: { key: 'k' },
    _meta: { progressToken: 1 },
  });
  const able = await connect(gateway, token, 'modern', ABLE);
  const stdout = toLine({ id: 'a', ...FORM }) + toLine({ id: 'b', ...FORM });
  const { result } = await able.call('fx_scribble', { stdout, thenAnswer: false });
  held.hangUp();
  expect(Object.keys(result.inputRequests)).toHaveLength(2);
});

test('a question that is too large to read is refused, so that its server does not wait for good', async () => {
  const config = { mcpServers: { fx: fixture() }, limits: { upstreamMessageBytes: 50_000 } };
  const gateway = await setupInProcessGateway({ config });
  const client = await connect(gateway, await gateway.createToken(), 'modern', ABLE);
  const stdout = toLine({ id: 777, ...FORM, params: { message: 'x'.repeat(60_000) } });
  await client.call('fx_scribble', { stdout });
  await expect
    .poll(() => gateway.received().find(({ id }) => id === 777)?.error.message, { timeout: 5000 })
    .toContain('limits.upstreamMessageBytes');
});

test('a question that the running call cannot take never goes to an abandoned one', async () => {
  const { connect: connectAs } = await setupFullInProcess('stdio legacy', { entry: { timeoutMs: 5000 } });
  await (await connectAs('modern')).request('tools/call', askTool(FORM));
  const unable = await connectAs('modern', {});
  expect((await unable.request('tools/call', askTool(FORM))).text).toContain('does not support');
});
