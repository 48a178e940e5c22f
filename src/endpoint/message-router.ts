// Some messages are about an earlier request: a cancellation, an answer, a late notification. The router takes each
// to the call, the question or the stream that it is meant for.
import type { Gateway } from '../gateway/gateway.js';
import type { RawJSON, ReadonlyMembers } from '../mcp/raw-json.js';
import type { OpenCalls } from './open-calls.js';
import { OpenQuestions } from './open-questions.js';
import type { SessionStates } from './session-states.js';
import { type Caller, sessionIDOf } from './sessions.js';

export interface MessageRouter {
  /** The questions that this process has asked. */
  readonly questions: OpenQuestions;
  /** Hands a client's response to the question that it answers. */
  answer(caller: Caller, envelope: ReadonlyMembers): Promise<void>;
  /** Cancels the caller's call with this id, unless several have it. */
  cancel(caller: Caller, id: RawJSON, reason: string): Promise<void>;
  /** Sends a notification on the session's streams. It is lost if none is open. */
  notify(caller: Caller, message: string): void;
}

/** What this process has in flight for its clients. */
export interface LocalState {
  readonly gateway: Gateway;
  readonly openCalls: OpenCalls;
  readonly sessionStates: SessionStates;
}

export function createLocalMessageRouter(
  { openCalls, sessionStates }: LocalState,
  questions = new OpenQuestions(),
): MessageRouter {
  return {
    questions,
    answer: async ({ grant }, envelope) => questions.answer(grant.id, envelope),
    cancel: async (caller, id, reason) => openCalls.cancel(caller.grant.id, sessionIDOf(caller), id, reason),
    notify: (caller, message) => sessionStates.find(caller)?.send(message),
  };
}
