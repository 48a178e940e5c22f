// A call whose process depends on its client's roots starts with a round that asks for them. Every call asks anew,
// because a modern client has no session that they could be kept in.
import { findQuestionFault } from '../../mcp/questions.js';
import { type RawJSON, readString, toMembers } from '../../mcp/raw-json.js';
import type { InputRequired } from '../../mcp/request.js';
import { splitObject } from '../../mcp/scan-json.js';
import type { Call, TransportFailure } from '../upstream.js';
import { lostContinuation } from './calls.js';
import { type Roots, readRoots } from './given-roots.js';

interface RootedCall {
  readonly kind: 'rooted';
  readonly roots: Roots;
  /** This is the call as its server gets it, without the round that the server never asked for. */
  readonly call: Call;
}

const KEY = 'gatehouse_roots';
const STATE = 'gatehouse-roots:';

const QUESTION: InputRequired = {
  kind: 'input_required',
  result: toMembers({ inputRequests: { [KEY]: { method: 'roots/list', params: {} } }, requestState: STATE }),
};

/** Finds the roots of a call's client, or returns the question that asks for them. */
export function findRoots(call: Call): RootedCall | InputRequired | TransportFailure {
  const { inputErrors, ...request } = call.request;
  const params = new Map(request.params);
  const state = readString(params.get('requestState'));
  if (state === undefined) {
    // The protocol lets no completion ask for input.
    const canAsk =
      request.method !== 'completion/complete' &&
      !findQuestionFault('roots/list', undefined, request.client.capabilities);
    return canAsk ? QUESTION : { kind: 'rooted', roots: [], call };
  }
  if (!state.startsWith(STATE)) return lostContinuation();
  params.delete('requestState');

  if (state !== STATE) {
    const { roots, own }: { roots: Roots; own?: RawJSON } = JSON.parse(state.slice(STATE.length));
    if (own !== undefined) params.set('requestState', own);
    return { kind: 'rooted', roots, call: { ...call, request: { ...call.request, params } } };
  }
  const answer = splitObject(params.get('inputResponses') ?? '{}').get(KEY) ?? inputErrors?.get(KEY);
  if (answer === undefined) return QUESTION;
  params.delete('inputResponses');
  return { kind: 'rooted', roots: readRoots(answer), call: { ...call, request: { ...request, params } } };
}

/** Adds the roots to a modern server's own state, so that the call's next round finds the same process. */
export function keepRoots(question: InputRequired, roots: Roots): InputRequired {
  const state = STATE + JSON.stringify({ roots, own: question.result.get('requestState') });
  return { ...question, result: new Map(question.result).set('requestState', JSON.stringify(state)) };
}
