// `gatehouse connect` as a process, between a real child and a real gateway.
import { expect, test } from 'vitest';
import { publishThrough } from '../client/start-service.js';
import { ABLE, ACCEPT, askTool, connect, converse, FORM, fullFixture, textOf } from '../harness/full.js';
import { isAlive, MAIN, setupInProcessGateway } from '../harness/gateway.js';
import { ERAS } from '../harness/mcp.js';
import { signIn } from '../harness/oauth.js';

test.each(ERAS)('everything that a %s server does crosses the tunnel', async (era) => {
  const gateway = await setupInProcessGateway({
    config: { mcpServers: { full: { type: 'tunnel', pin: 'warn' } } },
  });
  const { command, args } = fullFixture({ era });
  const service = await publishThrough(gateway, 'full', [MAIN, 'connect', '--', command, ...args]);
  const token = await gateway.createToken();
  const [modern, legacy] = await Promise.all(ERAS.map((own) => connect(gateway, token, own, ABLE)));

  const result = '{"content":[],"structuredContent":{"n":12345678901234567890,"f":1.0},"unknown":"\\u00e9"}';
  expect((await legacy.call('full_raw', { result })).text).toContain(result);
  expect((await modern.request('server/discover')).result.instructions).toContain('How to use full.');

  for (const client of [modern, legacy]) {
    const answer = await converse(client, 'tools/call', askTool(FORM, 2));
    expect([answer.questions, JSON.parse(textOf(answer))]).toEqual([
      [FORM, FORM],
      [ACCEPT, ACCEPT],
    ]);
  }

  const { messages } = await legacy.call('full_log', { data: 'hello' });
  expect(messages.flatMap(({ params }) => params?.level ?? [])).toEqual(['info', 'error']);

  const held = await modern.start('tools/call', { name: 'full_hold', _meta: { progressToken: 'p' } });
  await expect.poll(() => held.messages[0]?.params).toEqual({ progressToken: 'p', progress: 0 });
  held.hangUp();
  await expect
    .poll(() => service.received('notifications/cancelled', 'full'))
    .toMatchObject([{ params: { requestId: service.received('tools/call', 'full').at(-1).id } }]);

  const changes = await modern.listen({ promptsListChanged: true, resourceSubscriptions: ['note://full'] });
  await expect.poll(changes.methods).toContain('notifications/subscriptions/acknowledged');
  await modern.call('full_touch', { uri: 'note://full' });
  await expect.poll(changes.methods).toContain('notifications/resources/updated');
  await modern.call('full_add', { family: 'prompts', item: { name: 'late' } });
  await expect.poll(changes.methods).toContain('notifications/prompts/list_changed');
  expect((await modern.request('prompts/list')).text).toContain('full_late');

  const pid = Number(await modern.callText('full_pid'));
  expect((await gateway.run('tunnels', 'revoke', 'full')).code).toBe(0);
  expect(await service.exited).toBe(1);
  await expect.poll(() => service.stderr).toMatch(/revoked the token.*gatehouse tunnels/);
  expect(isAlive(pid)).toBe(false);
});

test("each of a user's OAuth clients is asked only its own questions", async () => {
  const gateway = await setupInProcessGateway({ config: { mcpServers: {} } });
  const { command, args } = fullFixture();
  await publishThrough(gateway, 'full', [MAIN, 'connect', '--', command, ...args]);
  const first = await connect(gateway, (await signIn(gateway)).access_token, 'modern', ABLE);
  const second = await connect(gateway, (await signIn(gateway)).access_token, 'modern', ABLE);
  expect(textOf(await converse(first, 'tools/call', { name: 'full_needsVisit' }))).toBe('visited');

  const held = await first.start('tools/call', { name: 'full_hold', _meta: { progressToken: 'p' } });
  await expect.poll(held.methods).toEqual(['notifications/progress']);
  expect(textOf(await second.request('tools/call', askTool(FORM)))).toContain('Not asked');
});
