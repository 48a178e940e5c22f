// The types of one attempt to deliver an event, and of its outcome.
import type { HeaderList } from '../inbox/model.js';

/** Identifies one attempt at one event. The count rises when an outcome is stored, so no pair is used twice. */
export interface AttemptID {
  readonly eventID: string;
  readonly attempts: number;
}

export interface Delivery extends AttemptID {
  readonly eventType: string | null;
  readonly method: string;
  readonly path: string;
  readonly headers: HeaderList;
  readonly body: Buffer;
}

export interface Answered {
  readonly kind: 'answered';
  readonly status: number;
  readonly headers: HeaderList;
  readonly body: Buffer;
  /** The body went on past MAX_ANSWER_BYTES. */
  readonly isCut: boolean;
  readonly latencyMs: number;
}

/** The handler has seen nothing of an event that is `unreachable`, or `refused` as one that must never be sent. */
interface Unanswered {
  readonly kind: 'unreachable' | 'refused' | 'broken' | 'timeout';
  readonly error: string;
  readonly latencyMs: number;
}

export type Outcome = Answered | Unanswered;

/** The part of a forwarder that is next to the handler: in this process, or behind a socket. */
export interface Deliverer {
  deliver(delivery: Delivery): Promise<Outcome>;
  isListening(): Promise<boolean>;
  /** Whether the forwarder that ran as this process, on the deliverer's machine, has ended. */
  hasEnded(pid: number): Promise<boolean>;
}

export const MAX_ANSWER_BYTES = 4 * 1024 * 1024;
