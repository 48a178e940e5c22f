// A call that asks for input takes several rounds. Its state travels with the client between them, sealed.
import type { Grant } from '../access/grants/grant.js';
import type { ConnectionLocation } from '../cluster/gateway/call-messages.js';
import { canonicalize } from '../mcp/canonical-json.js';
import { ERROR } from '../mcp/protocol.js';
import { isRawObject, type RawJSON, readString } from '../mcp/raw-json.js';
import { type Answer, errorAnswer, INPUT_MS, type InputRequired, type MCPRequest } from '../mcp/request.js';
import { splitObject } from '../mcp/scan-json.js';
import { digest } from '../platform/secrets.js';
import type { PlacedConnection } from '../upstreams/upstream.js';
import type { ApprovalStage } from './approvals/approval-flow.js';
import type { GatewayContext } from './context.js';

/** What a client holds between the rounds of a call, sealed, as its `requestState`. */
export interface Continuation {
  /** A hash of the grant, the method, the name and the arguments. */
  readonly binding: string;
  readonly server: string;
  /** How many rounds of input there have been. */
  readonly round: number;
  readonly expiresAt: number;
  /** A modern upstream's own `requestState`, as it was spelled. */
  readonly state: RawJSON | undefined;
  readonly parked: string | undefined;
  readonly ask: ApprovalStage | undefined;
  /** Among replicas, where the call has to go on, if its state lives in one process. */
  readonly home: ConnectionLocation | undefined;
}

/** Undefined for a call's first round, and an answer for a retry that cannot be trusted. */
export function openContinuation(
  { sealer, clock }: GatewayContext,
  grant: Grant,
  request: MCPRequest,
): Continuation | Answer | undefined {
  const responses = request.params.get('inputResponses');
  if (
    responses !== undefined &&
    !(isRawObject(responses) && [...splitObject(responses).values()].every(isRawObject))
  ) {
    return errorAnswer(ERROR.invalidParams, '"inputResponses" must be an object of results.');
  }
  const sealed = request.params.get('requestState');
  if (sealed === undefined) return undefined;
  const continuation: Continuation | null = JSON.parse(sealer.open(readString(sealed) ?? '') ?? 'null');
  if (continuation?.binding !== bind(grant, request)) {
    return errorAnswer(
      ERROR.invalidParams,
      'This "requestState" is not for this call. Send it back unchanged, with the same arguments.',
    );
  }
  return continuation.expiresAt > clock.now()
    ? continuation
    : errorAnswer(
        ERROR.invalidParams,
        'This "requestState" has expired, and the call was not started again.',
      );
}

export function sealContinuation(
  { sealer, clock }: GatewayContext,
  grant: Grant,
  request: MCPRequest,
  { server, round, ask, home }: Pick<Continuation, 'server' | 'round' | 'ask' | 'home'>,
  { result, parked, withdrawn }: InputRequired,
): InputRequired {
  const state = result.get('requestState');
  const continuation: Continuation = {
    binding: bind(grant, request),
    server,
    round,
    expiresAt: clock.now() + INPUT_MS,
    state,
    parked,
    ask,
    home,
  };
  const sealed = `"${sealer.seal(JSON.stringify(continuation))}"`;
  return { kind: 'input_required', result: new Map(result).set('requestState', sealed), withdrawn };
}

/** A service's state needs none, since every call to it goes to whichever replica holds its connection. */
export function findHome(
  { replicas }: GatewayContext,
  { handshake: { protocolVersion, features }, isChild }: PlacedConnection,
  { parked }: InputRequired,
): ConnectionLocation | undefined {
  if (!replicas || (parked === undefined && !isChild)) return undefined;
  return { replica: replicas.id, handshake: { protocolVersion, features } };
}

export function findForeignHome(
  { replicas }: GatewayContext,
  continuation: Continuation | undefined,
): ConnectionLocation | undefined {
  return continuation?.home?.replica === replicas?.id ? undefined : continuation?.home;
}

function bind(grant: Grant, { method, params }: MCPRequest): string {
  const bound = ['name', 'uri', 'arguments'].map((key) => canonicalize(params.get(key) ?? '{}'));
  return digest(JSON.stringify([grant.id, method, ...bound]));
}
