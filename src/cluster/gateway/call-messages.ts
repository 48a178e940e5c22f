// These are the messages that carry a call to the replica that owns its connection, and the outcome back.
import type { RawJSON, ReadonlyMembers } from '../../mcp/raw-json.js';
import type { Answer, MCPRequest } from '../../mcp/request.js';
import type { Call, Handshake, TransportFailure } from '../../upstreams/upstream.js';
import { Mailbox } from '../bus/mailbox.js';
import type { Replicas } from '../bus/replicas.js';

/** This locates a connection on its owner replica. */
export interface ConnectionLocation {
  readonly replica: string;
  /** The caller's feature gate has judged this handshake. The owner takes no call on a connection that can do less. */
  readonly handshake: Handshake;
  /** This is set if no other connection of its server will do. */
  readonly connectionID?: string;
}

/** Raw values travel as strings, and so arrive as they were spelled. */
export type Pairs = readonly (readonly [string, RawJSON])[];

interface PackedCall extends Omit<Call, 'request' | 'access'> {
  readonly userID: string | undefined;
  readonly request: Pick<MCPRequest, 'method' | 'client' | 'logLevel'> & {
    readonly params: Pairs;
    readonly meta: Pairs;
    readonly inputErrors: Pairs | undefined;
    readonly wantsProgress: boolean;
  };
}

export type PackedOutcome =
  | Extract<Answer, { kind: 'error' | 'cancelled' }>
  | Omit<TransportFailure, 'resend'>
  | { readonly kind: 'complete'; readonly result: Pairs; readonly code?: string }
  | { readonly kind: 'input_required'; readonly result: Pairs; readonly parked: string | undefined };

export interface CallMessage {
  readonly type: 'call';
  readonly id: number;
  readonly server: string;
  readonly place: ConnectionLocation;
  readonly call: PackedCall;
  readonly secrets: readonly string[];
}

export type ToOwner =
  | CallMessage
  | { readonly type: 'cancel'; readonly id: number; readonly reason: string }
  /** The caller has given up its calls up to this one, which may have arrived after it seemed to go. */
  | { readonly type: 'abandon'; readonly id: number };

export type ToCaller = { readonly id: number } & (
  | { readonly type: 'progress'; readonly params: Pairs }
  | { readonly type: 'notify'; readonly method: string; readonly params: Pairs }
  | { readonly type: 'outcome'; readonly outcome: PackedOutcome }
  /** This is the last message about a round that ended with its call parked. */
  | { readonly type: 'withdrawn' }
  /** The owner stops, and has read none of the calls after this one. */
  | { readonly type: 'closed' }
);

export function openCallMailboxes(replicas: Replicas) {
  return {
    toOwner: new Mailbox<ToOwner>(replicas, 'holder'),
    // Each call has a lane, so that a large result holds up no other.
    toCaller: new Mailbox<ToCaller>(replicas, 'caller', ({ id }) => id),
  };
}

export function packCall({ request, access, ...rest }: Call): PackedCall {
  const { method, client, logLevel, params, meta, inputErrors, onProgress } = request;
  return {
    ...rest,
    userID: access?.userID,
    request: {
      method,
      client,
      logLevel,
      params: [...params],
      meta: [...meta],
      inputErrors: inputErrors && [...inputErrors],
      wantsProgress: onProgress !== undefined,
    },
  };
}

export function unpackCall(
  { request, userID, ...rest }: PackedCall,
  live: Pick<MCPRequest, 'notify' | 'cancellation'> & { onProgress(params: ReadonlyMembers): void },
): Call {
  const { params, meta, inputErrors, wantsProgress, ...plain } = request;
  return {
    ...rest,
    // Only the inbox asks what else a grant covers, and every replica serves that itself.
    ...(userID !== undefined && { access: { userID, mayCall: () => false } }),
    request: {
      ...plain,
      ...live,
      params: new Map(params),
      meta: new Map(meta),
      ...(inputErrors && { inputErrors: new Map(inputErrors) }),
      onProgress: wantsProgress ? live.onProgress : undefined,
    },
  };
}

export function packOutcome(outcome: Answer | TransportFailure): PackedOutcome {
  if (outcome.kind === 'complete') return { ...outcome, result: [...outcome.result] };
  if (outcome.kind === 'input_required')
    return { kind: outcome.kind, result: [...outcome.result], parked: outcome.parked };
  if (outcome.kind !== 'lost') return outcome;
  const { resend: _, ...rest } = outcome;
  return rest;
}

export function unpackOutcome(outcome: PackedOutcome): Answer | TransportFailure {
  return 'result' in outcome ? { ...outcome, result: new Map(outcome.result) } : outcome;
}
