// Tracks which `gatehouse forward` commands are connected to other replicas.

import type { Replicas } from '../../../cluster/bus/replicas.js';
import { openRpc, type Rpc } from '../../../cluster/bus/rpc.js';
import type { Clock } from '../../../platform/clock.js';

/** A `gatehouse forward` that is connected to this process. */
export interface ConnectedForwarder {
  readonly userID: string;
  readonly forwarderID: string | undefined;
  /** Resolves when it has let go of its leases. */
  closeAsReplaced(): Promise<unknown>;
}

interface Question {
  readonly userID: string;
  readonly forwarderID: string;
  readonly isReplaced: boolean;
}

/** Knows of the commands that are connected to other replicas. */
export class ForwarderPresence {
  readonly #here = new Set<ConnectedForwarder>();
  readonly #inquiries: Rpc<Question, boolean>;

  constructor(replicas: Replicas, clock: Clock) {
    this.#inquiries = openRpc({
      replicas,
      clock,
      subject: 'attendance',
      handle: async ({ userID, forwarderID, isReplaced }: Question) => {
        const found = [...this.#here].filter(
          (one) => one.userID === userID && one.forwarderID === forwarderID,
        );
        if (isReplaced) await Promise.all(found.map((attendee) => attendee.closeAsReplaced()));
        return found.length > 0;
      },
    });
  }

  /** Returns the way to leave. */
  enter(attendee: ConnectedForwarder): () => void {
    this.#here.add(attendee);
    return () => void this.#here.delete(attendee);
  }

  /** Ends this forwarder's earlier connection to another replica, which may not know that it is dead. */
  async replace(userID: string, forwarderID: string): Promise<void> {
    await this.#inquiries.callAll({ userID, forwarderID, isReplaced: true });
  }

  /** A replica that is silent may have it. */
  async mayBeElsewhere(userID: string, forwarderID: string): Promise<boolean> {
    const replies = await this.#inquiries.callAll({ userID, forwarderID, isReplaced: false });
    return [...replies.values()].some((isThere) => isThere !== false);
  }

  stop(): void {
    this.#inquiries.stop();
  }
}
