// A client may hold a `requestState` across a restart or a rolling update, so releases must agree on its keys.
import { expect, test } from 'vitest';
import { openContinuation, sealContinuation } from '../../src/gateway/continuations.js';

// This sealer hides nothing, so that the test can read what is sealed.
const sealer = {
  seal: (text) => Buffer.from(text).toString('base64url'),
  open: (sealed) => Buffer.from(sealed, 'base64url').toString(),
};

test('a requestState keeps its approval under "ask" and its replica under "home"', () => {
  const context = { sealer, clock: { now: () => 0 } };
  const grant = { id: 'grant' };
  const request = { method: 'tools/call', params: new Map([['name', '"write"']]) };
  const state = {
    server: 'files',
    round: 1,
    approval: { id: 'held', stage: 'running' },
    owner: { replica: 'first' },
  };
  const question = { kind: 'input_required', result: new Map() };

  const sealed = sealContinuation(context, grant, request, state, question).result.get('requestState');
  request.params.set('requestState', sealed);

  expect(JSON.parse(sealer.open(JSON.parse(sealed)))).toMatchObject({
    ask: state.approval,
    home: state.owner,
  });
  expect(openContinuation(context, grant, request).continuation).toMatchObject(state);
});
