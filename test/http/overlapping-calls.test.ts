import { expect, test } from 'vitest';
import { fixture, setupGateway, setupInProcessGateway } from '../harness/gateway.js';
import { createClient, ERAS } from '../harness/mcp.js';

const hold = (client, key, id = 1) =>
  client.start(
    'tools/call',
    { name: 'fx_hold', arguments: { key }, _meta: { progressToken: 'same' } },
    { id },
  );

function cancelledKeys(gateway) {
  const keyOf = (id) => gateway.received('tools/call').find((call) => call.id === id).params.arguments.key;
  return gateway.received('notifications/cancelled').map(({ params }) => keyOf(params.requestId));
}

test.each(ERAS)(
  'overlapping %s calls with one id and token each get their own progress and answer',
  async (era) => {
    const gateway = await setupInProcessGateway();
    const client = createClient(gateway, await gateway.createToken(), { era });
    if (era === 'legacy') await client.initialize();
    const calls = { a: await hold(client, 'a'), b: await hold(client, 'b') };

    for (const key of ['b', 'a']) await client.call('fx_nudge', { key });
    for (const key of ['b', 'a']) await client.call('fx_release', { key });

    for (const [key, call] of Object.entries(calls)) {
      expect((await call.done).messages).toMatchObject([
        { method: 'notifications/progress', params: { progressToken: 'same', progress: 0, message: key } },
        { method: 'notifications/progress', params: { progressToken: 'same', progress: 1, message: key } },
        { id: 1, result: { content: [{ text: key }] } },
      ]);
    }
  },
);

test('a cancellation reaches only the one call that it matches in its session', async () => {
  const gateway = await setupInProcessGateway();
  const token = await gateway.createToken();
  const [first, second] = [createClient(gateway, token), createClient(gateway, token)];
  const stranger = createClient(gateway, await gateway.createToken());
  await Promise.all([first.initialize(), second.initialize()]);
  stranger.session = first.session;
  const only = await hold(first, 'only');
  const twins = [await hold(second, 'twin-1'), await hold(second, 'twin-2')];

  await stranger.notify('notifications/cancelled', { requestId: 1 });
  await second.notify('notifications/cancelled', { requestId: 1 });
  await first.notify('notifications/cancelled', { requestId: '1' });
  await first.call('fx_echo');
  expect(cancelledKeys(gateway)).toStrictEqual([]);

  await first.notify('notifications/cancelled', { requestId: 1, reason: 'enough' });
  expect((await only.done).result).toBeUndefined();
  for (const key of ['twin-1', 'twin-2']) await second.call('fx_release', { key });
  expect(cancelledKeys(gateway)).toStrictEqual(['only']);
  for (const twin of twins) expect((await twin.done).result.content[0].text).toMatch(/^twin/);
});

test('hanging up cancels only a modern call', async () => {
  const gateway = await setupInProcessGateway();
  const token = await gateway.createToken();
  const [modern, legacy] = ERAS.map((era) => createClient(gateway, token, { era }));
  const bystander = await hold(modern, 'bystander');

  (await hold(legacy, 'legacy')).hangUp();
  (await hold(modern, 'modern')).hangUp();

  await expect.poll(() => cancelledKeys(gateway)).toStrictEqual(['modern']);
  for (const key of ['legacy', 'bystander']) await legacy.call('fx_release', { key });
  expect((await bystander.done).result.content[0].text).toBe('bystander');
  expect(cancelledKeys(gateway)).toStrictEqual(['modern']);
  expect(gateway.received('tools/call').filter(({ params }) => params.name === 'hold')).toHaveLength(3);
});

test("the limit on open calls refuses only that grant's new calls", async () => {
  const gateway = await setupInProcessGateway({
    config: { mcpServers: { fx: fixture() }, limits: { openCallsPerGrant: 2 } },
  });
  const client = createClient(gateway, await gateway.createToken());
  const other = createClient(gateway, await gateway.createToken());
  await client.listen();
  const held = await hold(client, 'held', 99);

  const refused = await client.call('fx_echo');
  expect([refused.status, refused.headers['retry-after']]).toStrictEqual([429, '1']);
  expect(refused.error.message).toContain('limits.openCallsPerGrant');
  expect(await other.callText('fx_write')).toBe('written');

  await client.notify('notifications/cancelled', { requestId: 99 });
  await held.done;
  expect(await client.callText('fx_write')).toBe('written');
});

test('revoking a grant ends only its own open calls and streams', async () => {
  const gateway = await setupGateway();
  const doomed = createClient(gateway, await gateway.createToken(['*'], 'doomed'));
  const other = createClient(gateway, await gateway.createToken());
  const [stream, call, bystander] = [
    await doomed.listen(),
    await hold(doomed, 'doomed'),
    await hold(other, 'other'),
  ];

  await gateway.run('tokens', 'revoke', 'doomed');

  expect((await doomed.call('fx_echo')).status).toBe(401);
  expect((await stream.done).aborted).toBeUndefined();
  expect((await call.done).error.message).toContain('revoked');
  await other.call('fx_release', { key: 'other' });
  expect((await bystander.done).result.content[0].text).toBe('other');
  expect(cancelledKeys(gateway)).toStrictEqual(['doomed']);
});
