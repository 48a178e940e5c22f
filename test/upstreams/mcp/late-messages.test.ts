// A question or log line that names no call may come from any call that the server has ever had.
import { expect, test } from 'vitest';
import { publishThrough } from '../../client/start-service.js';
import { ABLE, askTool, connect, FORM, fullFixture, setupFullInProcess } from '../../harness/full.js';
import { MAIN, setupInProcessGateway } from '../../harness/gateway.js';
import { addTunnel, connectService, NO_SERVERS, toText } from '../../tunnel/raw-service.js';
import { manage } from '../../users/setup-team.js';

/** Two grants of the owner, and one of another user. */
async function connectTeam(gateway) {
  const team = manage(gateway);
  await team.add('ann');
  await team.setCeiling('ann', '*');
  const as = async (user, era) => connect(gateway, await team.token(user), era, ABLE);
  return {
    first: await as('owner', 'legacy'),
    second: await as('owner', 'modern'),
    ann: await as('ann', 'modern'),
  };
}

const isAsked = async (client) =>
  (await client.request('tools/call', askTool(FORM))).result.resultType === 'input_required';
const hearsLog = async (client, tool = 'full_log') =>
  (await client.call(tool, { data: 'private' })).messages.some(({ params }) => params?.data === 'private');

async function publishByConnect() {
  const gateway = await setupInProcessGateway({ config: NO_SERVERS });
  const { command, args } = fullFixture();
  await publishThrough(gateway, 'full', [MAIN, 'connect', '--', command, ...args]);
  return { gateway };
}

test.for([
  ['stdio', () => setupFullInProcess('stdio legacy')],
  ['HTTP+SSE', () => setupFullInProcess('sse legacy')],
  ['gatehouse connect', publishByConnect],
] as const)(
  'a message that names no call reaches nobody once a connection is shared: %s',
  async ([, setup]) => {
    const { first, second, ann } = await connectTeam((await setup()).gateway);
    expect(await hearsLog(first)).toBe(true);

    await second.call('full_echo');
    expect(await hearsLog(first)).toBe(false);
    const { result } = await second.request('tools/call', askTool(FORM));
    expect(result.resultType).toBe('input_required');
    const [key] = Object.keys(result.inputRequests);
    const retry = { requestState: result.requestState, inputResponses: { [key]: { action: 'decline' } } };
    await second.request('tools/call', { ...askTool(FORM), ...retry });

    expect([await isAsked(ann), await isAsked(second)]).toStrictEqual([false, false]);
  },
);

test("a shared HTTP session relays only what comes on a call's own stream", async () => {
  const { gateway, remote } = await setupFullInProcess('http legacy');
  const { first, ann } = await connectTeam(gateway);
  await ann.call('full_echo');
  const held = await first.start('tools/call', {
    name: 'full_hold',
    arguments: { key: 'k' },
    _meta: { progressToken: 1 },
  });

  remote.broadcast({ method: 'notifications/message', params: { level: 'error', data: 'private' } });
  remote.broadcast({ id: 'late', ...FORM });

  await expect.poll(() => remote.received().find(({ id }) => id === 'late')?.error).toBeDefined();
  expect(held.methods()).toStrictEqual(['notifications/progress']);
  await first.call('full_release', { key: 'k' });
  expect([await hearsLog(first), await isAsked(ann)]).toStrictEqual([true, true]);
});

test('a subscription makes a process shared until it is replaced', async () => {
  const { gateway } = await setupFullInProcess('stdio legacy');
  const { first, ann } = await connectTeam(gateway);
  const stream = await ann.listen({ resourceSubscriptions: ['note://full'] });
  await expect.poll(stream.methods).toContain('notifications/subscriptions/acknowledged');
  expect(await hearsLog(first)).toBe(false);

  stream.hangUp();
  await expect.poll(() => gateway.received('resources/unsubscribe', 'full')).toHaveLength(1);
  await first.call('full_crash');
  await expect.poll(() => hearsLog(first)).toBe(true);
});

test('a service that two grants have ever used must name the call of each log line', async () => {
  const gateway = await setupInProcessGateway({ config: NO_SERVERS });
  const { first, ann } = await connectTeam(gateway);
  const token = await addTunnel(gateway);
  const handlers = {
    'tools/call'({ name }, id) {
      const named = name === 'hang' && { _meta: { 'hub/request': id } };
      service.send({
        method: 'notifications/message',
        params: { level: 'error', data: 'private', ...named },
      });
      return toText('done');
    },
  };
  let service = await connectService(gateway, token, { handlers });
  await ann.call('notes_echo');

  service = await connectService(gateway, token, { handlers });
  expect(await hearsLog(first, 'notes_echo')).toBe(false);
  expect((await first.call('notes_hang')).messages[0].params).toStrictEqual({
    level: 'error',
    data: 'private',
  });
});
