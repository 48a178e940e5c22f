// The calls that a tunnelled server is working on, and the questions that they ask.
import { PastCallers } from '../mcp/past-callers.js';
import { ERROR, META } from '../mcp/protocol.js';
import { findQuestionFault } from '../mcp/questions.js';
import { isRecord } from '../mcp/raw-json.js';
import { failure, INPUT_MS } from '../mcp/request.js';
import { writeResponse } from '../mcp/write-message.js';
import type { Clock, Timer } from '../platform/clock.js';
import { InFlight } from '../platform/in-flight.js';
import { createID } from '../platform/secrets.js';
import { caller } from './caller.js';
import type { GatewaySocket } from './socket.js';

/** A JSON-RPC message, as the SDKs hand it over. */
export interface Message {
  readonly id?: unknown;
  readonly method?: unknown;
  readonly params?: unknown;
  readonly result?: unknown;
  readonly error?: unknown;
}

export function writeMessage(message: Message): string {
  return JSON.stringify({ jsonrpc: '2.0', ...message });
}

export function asRecord(value: unknown): Record<string, unknown> {
  return isRecord(value) ? value : {};
}

/** One request of the gateway's. A call has several if its handler asks questions. */
interface Round {
  readonly id: unknown;
  readonly socket: GatewaySocket;
  readonly meta: Record<string, unknown>;
}

interface Call {
  /** What the server knows it by, also as its progress token. The gateway's ids start again on each connection. */
  readonly id: number;
  /** The call's grant, since a user's clients share a principal. If the hub names no grant, it is the principal. */
  readonly owner: string;
  readonly capabilities: unknown;
  /** The open questions, by the key under which the gateway knows each. */
  readonly questions: Map<string, Message>;
  /** This is undefined between rounds. */
  round: Round | undefined;
  parked?: { readonly state: string; readonly expiry: Timer } | undefined;
  answer?: Message;
}

/** Starts a `requestState` of ours. Any other is the server's own. */
const PARKED = 'gatehouse-parked:';
/** A handler may run on after it is aborted. */
const ABORTED_MS = 30_000;

/** The gateway's requests while a server works on them. A handler's question ends a round as `input_required`. */
export class ServedCalls {
  readonly #deliver: (message: Message) => void;
  readonly #clock: Clock;
  readonly #calls = new InFlight<unknown, Call>();
  readonly #abortedUntil = new Map<string, number>();
  readonly #callers = new PastCallers();
  #lastID = 0;

  constructor(deliver: (message: Message) => void, clock: Clock) {
    this.#deliver = deliver;
    this.#clock = clock;
  }

  start({ id, method, params }: Message, socket: GatewaySocket): void {
    const given = asRecord(params);
    const meta = asRecord(given._meta);
    const round = { id, socket, meta };
    const { principal } = caller(meta);
    const owner = typeof meta['hub/grant'] === 'string' ? meta['hub/grant'] : principal;
    // The gateway's own requests, such as for the lists, have no caller.
    if (owner !== '') this.#callers.add(String(meta['hub/user'] ?? principal), owner);
    if (typeof given.requestState === 'string' && given.requestState.startsWith(PARKED)) {
      this.#resume(round, String(method), owner, given);
      return;
    }
    const capabilities = asRecord(meta[META.capabilities]);
    const call: Call = { id: ++this.#lastID, owner, capabilities, questions: new Map(), round };
    this.#calls.set(call.id, call);
    const own = meta.progressToken === undefined ? meta : { ...meta, progressToken: call.id };
    this.#deliver({ id: call.id, method, params: { ...given, _meta: own } });
  }

  finish(answer: Message): void {
    const call = this.#calls.get(answer.id);
    if (!call) return;
    call.answer = answer;
    this.#endRound(call);
  }

  ask(question: Message, related: unknown): void {
    const call = this.#findOwner(related);
    const params = JSON.stringify(question.params);
    const fault = call
      ? findQuestionFault(String(question.method), params, JSON.stringify(call.capabilities))?.reason
      : 'it names no open call. Send it through the context that the handler is given';
    if (call && !fault) {
      call.questions.set(`question_${question.id}`, question);
      this.#endRound(call);
    } else {
      const error = { code: ERROR.invalidRequest, message: `Not asked, because ${fault}.` };
      this.#deliver({ id: question.id, error });
    }
  }

  withdraw(questionID: unknown): void {
    for (const { questions } of this.#calls.values()) questions.delete(`question_${questionID}`);
  }

  progress(message: Message): void {
    const params = asRecord(message.params);
    const round = this.#calls.get(params.progressToken)?.round;
    const progressToken = round?.meta.progressToken;
    if (progressToken !== undefined)
      round?.socket.send(writeMessage({ ...message, params: { ...params, progressToken } }));
  }

  log(message: Message, related: unknown): void {
    const round = this.#findOwner(related)?.round;
    if (!round || (related === undefined && this.#callers.hasSeveralGrants)) return;
    const params = asRecord(message.params);
    const _meta = { ...asRecord(params._meta), [META.relatedRequest]: round.id };
    round.socket.send(writeMessage({ ...message, params: { ...params, _meta } }));
  }

  cancel(requestID: unknown, reason: unknown): void {
    const call = this.#calls.values().find(({ round }) => round && round.id === requestID);
    if (call) this.#abort(call, reason);
  }

  abortAll(): void {
    for (const call of this.#calls.values()) this.#abort(call, 'the connection to the gateway ended');
  }

  #abort(call: Call, reason: unknown): void {
    call.parked?.expiry.stop();
    this.#calls.take(call.id);
    this.#abortedUntil.set(call.owner, this.#clock.monotonic() + ABORTED_MS);
    this.#deliver({ method: 'notifications/cancelled', params: { requestId: call.id, reason } });
    const error = { code: ERROR.internal, message: 'The call that this belongs to has ended.' };
    for (const { id } of [...call.questions.values()]) this.#deliver({ id, error });
  }

  /** A message that names no call is given to one only if it can be nobody else's. */
  #findOwner(related: unknown): Call | undefined {
    if (related !== undefined) return this.#calls.get(related);
    if (this.#callers.hasSeveralUsers) return undefined;
    const [only] = this.#calls.size === 1 ? this.#calls.values() : [];
    for (const [owner, until] of this.#abortedUntil) {
      if (until <= this.#clock.monotonic()) this.#abortedUntil.delete(owner);
      else if (owner !== only?.owner) return undefined;
    }
    return only;
  }

  #endRound(call: Call): void {
    const { round, answer, questions } = call;
    if (!round || (!answer && questions.size === 0)) return;
    call.round = undefined;
    if (answer) this.#calls.take(call.id);
    round.socket.send(writeMessage({ ...(answer ?? { result: this.#park(call) }), id: round.id }));
  }

  #park(call: Call): object {
    const expiry = this.#clock.after(INPUT_MS, () => this.#abort(call, 'nobody answered in time'));
    call.parked = { state: PARKED + createID(16), expiry };
    const requests = [...call.questions].map(([key, { method, params }]) => [key, { method, params }]);
    return {
      resultType: 'input_required',
      inputRequests: Object.fromEntries(requests),
      requestState: call.parked.state,
    };
  }

  #resume(round: Round, method: string, owner: string, params: Record<string, unknown>): void {
    const call = this.#calls.values().find(({ parked }) => parked?.state === params.requestState);
    if (call?.owner !== owner) {
      const why = 'the call that asked for this input is no longer waiting, and was not started again.';
      const answer = failure(method, 'expired', why);
      if (answer.kind !== 'cancelled')
        round.socket.send(writeResponse(JSON.stringify(round.id), answer, 'modern'));
      return;
    }
    call.parked?.expiry.stop();
    call.parked = undefined;
    for (const [key, result] of Object.entries(asRecord(params.inputResponses))) {
      const question = call.questions.get(key);
      if (question && isRecord(result) && call.questions.delete(key))
        this.#deliver({ id: question.id, result });
    }
    call.round = round;
    this.#endRound(call);
  }
}
