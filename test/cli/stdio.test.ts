import { expect, test } from 'vitest';
import { FORM, fullFixture } from '../harness/full.js';
import { fixture, setupFolder, setupGateway } from '../harness/gateway.js';
import { ERAS, MODERN } from '../harness/mcp.js';
import { startRemoteServer } from '../harness/remote-server.js';
import { ANSWER, connectOfficial, startStdio } from './stdio-setup.js';

const NOTE = 'note://shared';

test.each([
  ['legacy', 'modern', 'with'],
  ['legacy', 'legacy', 'without'],
  ['modern', 'legacy', 'with'],
  ['modern', 'modern', 'without'],
])('the official %s client has all of a %s server, %s a running gateway', async (era, serverEra, serve) => {
  const config = { mcpServers: { full: fullFixture({ era: serverEra }, { pin: 'warn' }) } };
  const folder = serve === 'with' ? await setupGateway({ config }) : setupFolder({ config });
  const { client, call, heard, follow } = await connectOfficial(folder, era);

  expect((await client.listTools()).tools.map(({ name }) => name)).toContain('full_echo');
  expect((await client.readResource({ uri: NOTE })).contents[0].text).toBe('full');
  expect(JSON.parse(await call('full_ask', { question: FORM, rounds: 2 }))).toEqual([ANSWER, ANSWER]);
  const prompt = await client.getPrompt({ name: 'full_ask', arguments: { question: JSON.stringify(FORM) } });
  expect(JSON.parse(prompt.messages[0].content.text)).toEqual([ANSWER]);

  if (era === 'legacy') await client.setLoggingLevel('error');
  const _meta = era === 'modern' ? { 'io.modelcontextprotocol/logLevel': 'error' } : undefined;
  await call('full_log', { data: 'line' }, { _meta });
  await expect.poll(() => heard('message')).toMatchObject([{ params: { level: 'error', data: 'line' } }]);

  await follow(NOTE);
  await call('full_touch', { uri: NOTE });
  await call('full_add', { family: 'tools', item: { name: 'new', inputSchema: { type: 'object' } } });
  await expect.poll(() => heard('resources/updated')).toMatchObject([{ params: { uri: NOTE } }]);
  await expect.poll(() => heard('tools/list_changed')).not.toEqual([]);

  const abort = new AbortController();
  const held = call(
    'full_hold',
    { key: 'a' },
    { signal: abort.signal, onprogress: () => abort.abort('enough') },
  );
  await expect(held).rejects.toThrow('enough');
  const { id } = folder.received('tools/call', 'full').at(-1);
  await expect
    .poll(() => folder.received('notifications/cancelled', 'full').map(({ params }) => params.requestId))
    .toContain(id);
});

test.each(ERAS)('a %s client loses only its call in flight to a restart', async (era) => {
  const gateway = await setupGateway({ config: { mcpServers: { full: fullFixture() } } });
  const { call, heard, follow } = await connectOfficial(gateway, era);
  await follow(NOTE);

  const held = call('full_hold', { key: 'a' }, { onprogress: () => gateway.stop('SIGKILL') });
  await expect(held).rejects.toThrow(/may have run, and was not sent again/);
  await gateway.stop('SIGKILL');
  // The bridge refuses this by itself, and has by then seen its idle connections close too.
  await expect(call('full_echo', {}, { _meta: { PROGRESSTOKEN: 1 } })).rejects.toThrow(/write the key/);
  gateway.port = 0;
  const asked = call('full_ask', { question: FORM });
  await gateway.start();

  expect(JSON.parse(await asked)).toEqual([ANSWER]);
  await expect.poll(() => heard('tools/list_changed')).not.toEqual([]);
  await expect.poll(() => heard('resources/updated')).toHaveLength(1);
  await call('full_touch', { uri: NOTE });
  await expect.poll(() => heard('resources/updated')).toHaveLength(2);
  expect(gateway.received('tools/call', 'full').filter(({ params }) => params.name === 'hold')).toHaveLength(
    1,
  );
});

test('every sound line is relayed as spelled, whatever bad lines come between', async () => {
  const folder = setupFolder({
    config: { mcpServers: { fx: fixture() }, limits: { requestBytes: 4_000_000 } },
  });
  const stdio = startStdio(folder);
  const odd = '{"n":12345678901234567890,"x":1.0e2,"s":"\\u00e9😀"}';
  const result = `{"content":[],"structuredContent":${odd}}`;
  const args = `{"result":${JSON.stringify(result)},"odd":${odd}}`;

  stdio.write('not json');
  stdio.write(
    `{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"name":"fx_raw","arguments":${args}}}\r`,
  );

  expect((await stdio.answerTo(null)).error.code).toBe(-32700);
  expect((await stdio.answerTo(2 ** 53)).raw).toBe(
    `{"jsonrpc":"2.0","id":9007199254740993,"result":${result}}`,
  );
  expect(folder.received('tools/call')[0].raw).toContain(args);
  expect((await stdio.call('fx_echo', { text: 'x'.repeat(5_000_000) })).error.message).toContain(
    'requestBytes',
  );
  expect(await stdio.callText('fx_echo', { text: 'é'.repeat(1_500_000) })).toHaveLength(1_500_000);
  expect(await stdio.callText('fx_big', { bytes: 20_000_000 })).toHaveLength(20_000_000);
  expect((await stdio.request('no/such')).error.code).toBe(-32601);
});

test('a remote server gets the headers that mirror a call made on stdio', async () => {
  const remote = await startRemoteServer({ era: 'modern' });
  const stdio = startStdio(setupFolder({ config: { mcpServers: { full: { url: remote.url } } } }));
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': MODERN,
    'io.modelcontextprotocol/clientCapabilities': {},
  };

  await stdio.request('tools/call', { name: 'full_regional', arguments: { region: 'north' }, _meta });

  const { headers } = remote.received('tools/call')[0];
  expect(headers).toMatchObject({
    'mcp-method': 'tools/call',
    'mcp-name': 'regional',
    'mcp-param-region': 'north',
  });
  expect(headers.authorization).toBeUndefined();
});

test('a script that closes stdin at once still gets every answer', async () => {
  const stdio = startStdio(setupFolder({ config: { mcpServers: { fx: fixture() } } }));
  stdio.send('initialize', { protocolVersion: '2025-03-26', capabilities: {} });
  const cancelled = stdio.send('tools/call', { name: 'fx_hold', arguments: { key: 'a' } });
  stdio.write(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":${cancelled}}}`);
  for (let count = 0; count < 400; count++) stdio.send('tools/call', { name: 'fx_write' });
  stdio.child.stdin.end('[{"jsonrpc":"2.0","id":"last","method":"ping"}]');

  expect(await stdio.exited).toBe(0);
  expect(stdio.messages.filter(({ result }) => result?.content)).toHaveLength(400);
  expect(stdio.messages.map(({ raw }) => raw)).toContain('[{"jsonrpc":"2.0","id":"last","result":{}}]');
  expect(stdio.messages.filter(({ id }) => id === cancelled)).toEqual([]);
});
