import { expect, test } from 'vitest';
import { setupClockedGateway, setupInProcessGateway } from '../harness/gateway.js';
import { createClient, MODERN } from '../harness/mcp.js';
import { addTunnel, connectService, dial, listTools, NO_SERVERS, toText } from './raw-service.js';

const discover = (capabilities) => () => ({ supportedVersions: [MODERN], capabilities });

async function setup(start = setupInProcessGateway, clientOptions = {}, config = NO_SERVERS) {
  const gateway = await start({ config });
  const client = createClient(gateway, await gateway.createToken(), clientOptions);
  return { gateway, client, token: await addTunnel(gateway) };
}

test('a list is cleared only when discovery says that it is gone', async () => {
  const config = { mcpServers: { notes: { type: 'tunnel', pin: 'warn' } } };
  const { gateway, client, token } = await setup(setupClockedGateway, {}, config);
  const listPrompts = async () =>
    (await client.request('prompts/list')).result.prompts.map(({ name }) => name);
  await connectService(gateway, token, {
    handlers: {
      'server/discover': discover({ tools: {}, prompts: {} }),
      'prompts/list': () => ({ prompts: [{ name: 'greet' }] }),
    },
  });
  expect(await listPrompts()).toEqual(['notes_greet']);

  const handlers = { 'server/discover': () => undefined, 'tools/list': () => listTools('later') };
  const mute = await dial(gateway, token, { handlers });
  await mute.register();
  await expect.poll(() => mute.received('server/discover')).toHaveLength(1);
  gateway.clock.advance(10_000);
  await expect.poll(client.listNames).toEqual(['notes_later']);
  expect([mute.received('prompts/list'), await listPrompts()]).toEqual([[], ['notes_greet']]);

  const failing = await connectService(gateway, token, {
    handlers: { 'server/discover': discover({ tools: {} }), 'tools/list': undefined },
  });
  expect([await client.listNames(), await listPrompts()]).toEqual([['notes_later'], []]);
  failing.handlers['tools/list'] = () => listTools('mended');
  failing.send({ method: 'notifications/tools/list_changed' });
  await expect.poll(client.listNames).toEqual(['notes_mended']);
});

test('no call is carried over from a dropped connection to the next', async () => {
  const { gateway, client, token } = await setup();
  const service = await connectService(gateway, token);
  const call = client.callText('notes_hang');
  await expect.poll(() => service.received('tools/call')).toHaveLength(1);
  service.socket.terminate();
  expect(await call).toMatch(/^unavailable:.*may or may not have run/);
  expect(await client.callText('notes_echo')).toMatch(/^unavailable:.*was not sent/);
  expect(await client.listNames()).toEqual(['notes_echo', 'notes_hang']);

  const next = await connectService(gateway, token);
  expect(await client.callText('notes_echo')).toBe('echo');
  expect(next.received('tools/call')).toHaveLength(1);
});

test('progress, log lines, cancellation and input rounds cross', async () => {
  const capabilities = { elicitation: { form: {} } };
  const { gateway, client, token } = await setup(undefined, { era: 'modern', capabilities });
  const question = {
    method: 'elicitation/create',
    params: { mode: 'form', message: 'Sure?', requestedSchema: { type: 'object', properties: {} } },
  };
  const service = await connectService(gateway, token);
  service.handlers['tools/call'] = ({ name, _meta, requestState, inputResponses }) => {
    if (name === 'echo' && requestState) return toText(`${requestState} ${inputResponses.q.action}`);
    if (name === 'echo')
      return { resultType: 'input_required', inputRequests: { q: question }, requestState: 'own' };
    service.send({
      method: 'notifications/progress',
      params: { progressToken: _meta.progressToken, progress: 1 },
    });
    service.send({ method: 'notifications/message', params: { level: 'error', data: 'slow' } });
  };

  const { requestState } = (await client.call('notes_echo')).result;
  const inputResponses = { q: { action: 'accept', content: {} } };
  const retry = await client.request('tools/call', {
    name: 'notes_echo',
    arguments: {},
    requestState,
    inputResponses,
  });
  expect(retry.result).toMatchObject(toText('own accept'));

  const _meta = { progressToken: 'mine', 'io.modelcontextprotocol/logLevel': 'info' };
  const call = await client.start('tools/call', { name: 'notes_hang', _meta });
  await expect
    .poll(() => call.messages)
    .toMatchObject([{ params: { progressToken: 'mine' } }, { params: { data: 'slow' } }]);
  call.hangUp();
  const requestId = service.received('tools/call').at(-1).id;
  await expect
    .poll(() => service.received('notifications/cancelled'))
    .toMatchObject([{ params: { requestId } }]);
});

test('a resource is followed across reconnects, in the older way if the service knows no other', async () => {
  const { gateway, client, token } = await setup(undefined, { era: 'modern' });
  const uri = 'notes://today';
  const handlers = {
    'server/discover': discover({ resources: { subscribe: true } }),
    'resources/list': () => ({ resources: [{ uri, name: 'today' }] }),
    'resources/subscribe': () => ({}),
  };
  await connectService(gateway, token, { handlers });
  const stream = await client.listen({ resourceSubscriptions: [uri] });
  await expect.poll(stream.methods).toEqual(['notifications/subscriptions/acknowledged']);
  const service = await connectService(gateway, token, { handlers });
  await expect.poll(() => service.received('resources/subscribe')).toMatchObject([{ params: { uri } }]);
  service.send({ method: 'notifications/resources/updated', params: { uri } });
  await expect.poll(stream.methods).toContain('notifications/resources/updated');
  stream.hangUp();
  await expect.poll(() => service.received('resources/unsubscribe')).toHaveLength(1);
});
