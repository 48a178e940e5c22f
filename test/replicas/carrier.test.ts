// What no client can bring about on cue: the two ends of a carried call, on a real link, around a scripted connection.
import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { joinReplicas } from '../../src/cluster/bus/replicas.js';
import { RemoteCallClient } from '../../src/cluster/gateway/remote-call-client.js';
import { RemoteCallServer } from '../../src/cluster/gateway/remote-call-server.js';
import { Cancellation } from '../../src/mcp/cancellation.js';
import { EMPTY_RESULT } from '../../src/mcp/request.js';
import { systemClock } from '../../src/platform/clock.js';
import { createKeyring } from '../../src/store/keyring.js';
import { createDatabase, POSTGRES_URL, psql } from '../harness/postgres.js';

const handshake = { protocolVersion: '2025-11-25', features: ['tools'] };

async function setup(answer) {
  const url = createDatabase();
  psql(url, readFileSync(new URL('../../db/0012-replicas.postgres.sql', import.meta.url), 'utf8'));
  const options = { url, sealer: createKeyring('one').sealer('replica-message'), clock: systemClock };
  const holding = await joinReplicas({ ...options, output: { warn() {} } });
  const calling = await joinReplicas({ ...options, output: { warn() {} } });
  onTestFinished(async () => void (await Promise.all([holding.leave(), calling.leave()])));
  const arrived = [];
  const connection = {
    id: 'new',
    handshake,
    call: async (call) => arrived.push(call) && answer(call.request),
  };
  new RemoteCallServer(holding, () => ({ connect: () => connection }));
  const carrier = new RemoteCallClient(calling);
  const heard = [];
  const request = {
    method: 'tools/call',
    params: new Map(),
    meta: new Map(),
    notify: (method) => heard.push(method),
    cancellation: new Cancellation(),
  };
  const call = (place = {}, own = {}) =>
    carrier
      .connect('fx', { replica: holding.id, handshake, connectionID: 'new', ...place })
      .call({ request: { ...request, ...own } });
  return { call, arrived, heard };
}

describe.skipIf(!POSTGRES_URL)('a carried call', () => {
  test('stays in touch with its caller while it is parked', async () => {
    let withdraw = () => {};
    const withdrawn = new Promise<void>((resolve) => {
      withdraw = resolve;
    });
    const parked = { kind: 'input_required', result: new Map(), parked: 'p', withdrawn };
    const { call, arrived, heard } = await setup(() => parked);
    void (await call()).withdrawn.then(() => heard.push('withdrawn'));
    arrived[0].request.notify('notifications/message', new Map());
    await expect.poll(() => heard).toEqual(['notifications/message']);
    withdraw();
    await expect.poll(() => heard).toEqual(['notifications/message', 'withdrawn']);
  });

  test('uses only the connection that it was authorized for', async () => {
    const { call, arrived } = await setup(() => EMPTY_RESULT);
    const wider = { ...handshake, features: ['tools', 'prompts'] };
    for (const place of [{ connectionID: 'old' }, { handshake: wider }, { replica: '1' }])
      expect(await call(place)).toMatchObject({ kind: 'lost', unsent: true, resend: { needs: [] } });
    expect(arrived).toEqual([]);
    expect(await call()).toEqual(EMPTY_RESULT);
  });

  test('is not sent if it is cancelled while it waits its turn', async () => {
    const { call, arrived } = await setup(() => EMPTY_RESULT);
    const cancellation = new Cancellation();
    const abandoned = call({}, { method: 'abandoned', cancellation });
    cancellation.cancel('the client hung up');
    expect([await abandoned, await call()]).toEqual([{ kind: 'cancelled' }, EMPTY_RESULT]);
    expect(arrived.map(({ request }) => request.method)).toEqual(['tools/call']);
  });

  test('keeps its answer through a flood of notifications', async () => {
    const { call, heard } = await setup(({ notify }) => {
      const params = new Map([['data', `"${'x'.repeat(2 ** 20)}"`]]);
      for (let line = 0; line < 50; line++) notify('notifications/message', params);
      return EMPTY_RESULT;
    });
    expect([await call(), heard.length]).toEqual([EMPTY_RESULT, 4]);
  });
});
