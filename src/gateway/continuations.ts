// A call that asks for input takes several rounds. Its state travels with the client between them, sealed.

import type { Grant } from '../access/grants/grant.js';
import { canonicalize } from '../mcp/canonical-json.js';
import { ERROR } from '../mcp/protocol.js';
import { isRawObject, type RawJSON, readString } from '../mcp/raw-json.js';
import { type Answer, errorAnswer, INPUT_MS, type InputRequired, type MCPRequest } from '../mcp/request.js';
import { splitObject } from '../mcp/scan-json.js';
import { isTaskMethod } from '../mcp/tasks.js';
import { digest } from '../platform/secrets.js';
import type { CallOwner } from './call-router.js';
import type { GatewayContext } from './context.js';

/** What a client holds between the rounds of a call, sealed, as its `requestState`. */
export interface Continuation {
  /** A hash of the grant, the method, and the name and the arguments or the task. */
  readonly binding: string;
  readonly server: string;
  /** How many rounds of input there have been. */
  readonly round: number;
  readonly expiresAt: number;
  /** A modern upstream's own `requestState`, as it was spelled. */
  readonly state: RawJSON | undefined;
  /** Names the call, if it is still running in a legacy upstream and waits there for this round. */
  readonly parked: string | undefined;
  readonly approval?: ApprovalStage | undefined;
  readonly owner?: CallOwner | undefined;
}

/** A client may hold its state across an upgrade, so the sealed keys keep their released spelling. */
interface SealedContinuation extends Omit<Continuation, 'approval' | 'owner'> {
  readonly ask: Continuation['approval'];
  readonly home: Continuation['owner'];
}

/** Where a held call stands between its rounds. */
export type ApprovalStage =
  | { readonly id: string; readonly stage: 'device'; readonly challenge: string }
  | { readonly id: string; readonly stage: 'link' }
  /** The call was approved and sent, so its further rounds are the upstream's. */
  | { readonly id: string; readonly stage: 'running' };

interface OpenedRound {
  readonly kind: 'opened';
  /** A call's first round has none. */
  readonly continuation?: Continuation;
}

const FIRST_ROUND: OpenedRound = { kind: 'opened' };

/** Opens the request's `requestState`, or gives the answer to a retry that cannot be trusted. */
export function openContinuation(
  { sealer, clock }: GatewayContext,
  grant: Grant,
  request: MCPRequest,
): OpenedRound | Answer {
  const responses = request.params.get('inputResponses');
  if (
    responses !== undefined &&
    !(isRawObject(responses) && [...splitObject(responses).values()].every(isRawObject))
  ) {
    return errorAnswer(ERROR.invalidParams, '"inputResponses" must be an object of results.');
  }
  const sealed = request.params.get('requestState');
  if (sealed === undefined) return FIRST_ROUND;
  const opened: SealedContinuation | null = JSON.parse(sealer.open(readString(sealed) ?? '') ?? 'null');
  if (opened?.binding !== bind(grant, request)) {
    return errorAnswer(
      ERROR.invalidParams,
      'This "requestState" is not for this call. Send it back unchanged, with the same arguments.',
    );
  }
  const { ask, home, ...rest } = opened;
  return opened.expiresAt > clock.now()
    ? { kind: 'opened', continuation: { ...rest, approval: ask, owner: home } }
    : errorAnswer(
        ERROR.invalidParams,
        'This "requestState" has expired, and the call was not started again.',
      );
}

export function sealContinuation(
  { sealer, clock }: GatewayContext,
  grant: Grant,
  request: MCPRequest,
  { server, round, approval, owner }: Pick<Continuation, 'server' | 'round' | 'approval' | 'owner'>,
  { result, parked, withdrawn }: InputRequired,
): InputRequired {
  const state = result.get('requestState');
  const continuation: SealedContinuation = {
    binding: bind(grant, request),
    server,
    round,
    expiresAt: clock.now() + INPUT_MS,
    state,
    parked,
    ask: approval,
    home: owner,
  };
  const sealed = `"${sealer.seal(JSON.stringify(continuation))}"`;
  return { kind: 'input_required', result: new Map(result).set('requestState', sealed), withdrawn };
}

function bind(grant: Grant, { method, params }: MCPRequest): string {
  const bound = ['name', 'uri', 'arguments'].map((key) => canonicalize(params.get(key) ?? '{}'));
  if (isTaskMethod(method)) bound.push(params.get('taskId') ?? '');
  return digest(JSON.stringify([grant.id, method, ...bound]));
}
