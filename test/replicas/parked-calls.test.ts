import { describe, expect, test } from 'vitest';
import { ACCEPT, askTool, converse, FORM, fullFixture, textOf } from '../harness/full.js';
import { readTrail } from '../harness/owner.js';
import { POSTGRES_URL } from '../harness/postgres.js';
import { startRemoteServer } from '../harness/remote-server.js';
import { setupReplicas } from './call-setup.js';

const withFull = (era, entry = {}, limits = {}) => ({
  mcpServers: { full: fullFixture({ era }, entry) },
  limits,
});
const countCalls = (replicas) => replicas.map(({ received }) => received('tools/call', 'full').length);

/** Starts a call that asks, and returns the params of its retry. */
async function park({ client }, params = askTool(FORM)) {
  const { requestState, inputRequests } = (await client.request('tools/call', params)).result;
  return { ...params, requestState, inputResponses: { [Object.keys(inputRequests)[0]]: ACCEPT } };
}

describe.skipIf(!POSTGRES_URL)('a call whose state lives on one replica', () => {
  test.each([
    ['legacy', 'shared', 1],
    ['legacy', 'grant', 1],
    ['modern', 'shared', 4],
  ])('stays with its %s child (%s) through rounds on all', async (era, isolation, sent) => {
    const { replicas } = await setupReplicas(3, withFull(era, { isolation }));
    let turn = 0;
    const roaming = { request: (method, params) => replicas[turn++ % 3].client.request(method, params) };
    const answer = await converse(roaming, 'tools/call', askTool(FORM, 3));

    expect(JSON.parse(textOf(answer))).toEqual([ACCEPT, ACCEPT, ACCEPT]);
    expect(countCalls(replicas)).toEqual([sent, 0, 0]);
    const outcomes = readTrail(replicas[0], 'call').map(({ outcome }) => outcome);
    expect(outcomes).toEqual([...Array(3).fill('input_required'), 'ok']);
  });

  test('is never run twice, whether retries race or its replica has gone', async () => {
    const { replicas } = await setupReplicas(3, withFull('legacy'));
    const retry = await park(replicas[0]);
    const answers = await Promise.all(replicas.map(({ client }) => client.request('tools/call', retry)));
    expect(answers.map((answer) => textOf(answer).split(':')[0]).sort()).toEqual([
      '[{"action"',
      'expired',
      'expired',
    ]);

    const orphan = await park(replicas[0]);
    await replicas[0].stop();
    await expect
      .poll(async () => textOf(await replicas[1].client.request('tools/call', orphan)))
      .toMatch(/^unavailable:.*replica of the gateway that has gone.*not started again/);
    expect(countCalls(replicas)).toEqual([2, 0, 0]);
  });

  test("outlasts the loss of the database and of its last round's replica", async () => {
    const { replicas, cutDatabase } = await setupReplicas(3, withFull('legacy'));
    const retry = await park(replicas[1], await park(replicas[0], askTool(FORM, 2)));
    await replicas[1].stop();
    cutDatabase();
    await expect
      .poll(async () => textOf(await replicas[2].client.request('tools/call', retry)))
      .toBe(JSON.stringify([ACCEPT, ACCEPT]));
  });

  test('is cancelled from the replica on which it asks too often', async () => {
    const { replicas } = await setupReplicas(2, withFull('legacy', {}, { inputRounds: 1 }));
    const retry = await park(replicas[0], askTool(FORM, 2));
    expect(textOf(await replicas[1].client.request('tools/call', retry))).toMatch(/^too_many_rounds:/);
    await expect.poll(() => replicas[0].received('notifications/cancelled', 'full')).toHaveLength(1);
  });

  test("needs no replica if the state is a remote server's own", async () => {
    const remote = await startRemoteServer({ era: 'modern' });
    const { replicas } = await setupReplicas(2, { mcpServers: { full: { url: remote.url } } });
    const retry = await park(replicas[0]);
    await replicas[0].stop();
    expect(textOf(await replicas[1].client.request('tools/call', retry))).toBe(JSON.stringify([ACCEPT]));
  });
});
