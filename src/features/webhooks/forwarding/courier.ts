import type { Clock } from '../../../platform/clock.js';
import { codeOf } from '../../../platform/operator-error.js';
import type { Delivery, FarEnd, Outcome, Try } from './delivery.js';
import { connectToLoopback, postEvent } from './post-event.js';
import { findEscape, joinPath } from './target-path.js';

export interface LocalTarget {
  readonly port: number;
  /** Goes before each event's own path. */
  readonly path: string;
}

export interface CourierOptions {
  readonly clock: Clock;
  target(): LocalTarget;
  /** Called for each new try, with the path that the handler saw or would have seen. */
  onPosted?(delivery: Delivery, outcome: Outcome): void;
}

/**
 * Posts one URL's events to a local port. It remembers its last try, so that one whose outcome the gateway
 * never stored is answered again and not posted again. The next try is the acknowledgement.
 */
export class Courier implements FarEnd {
  readonly #options: CourierOptions;
  #last: (Try & { readonly outcome: Promise<Outcome>; readonly stopper: AbortController }) | undefined;

  constructor(options: CourierOptions) {
    this.#options = options;
  }

  get lastTry(): Try | undefined {
    return this.#last && { eventID: this.#last.eventID, attempts: this.#last.attempts };
  }

  deliver(delivery: Delivery): Promise<Outcome> {
    const { eventID, attempts } = delivery;
    if (this.#last?.eventID === eventID && this.#last.attempts === attempts) return this.#last.outcome;
    this.abort();
    const stopper = new AbortController();
    this.#last = { eventID, attempts, stopper, outcome: this.#post(delivery, stopper.signal) };
    return this.#last.outcome;
  }

  async isListening(): Promise<boolean> {
    const socket = await connectToLoopback(this.#options.target().port);
    socket?.destroy();
    return socket !== undefined;
  }

  async hasEnded(pid: number): Promise<boolean> {
    // In a container, each start has the same process id.
    if (pid === process.pid) return true;
    try {
      process.kill(pid, 0);
      return false;
    } catch (error) {
      return codeOf(error) === 'ESRCH';
    }
  }

  /** Hangs up on the handler, if it is still at work. */
  abort(): void {
    this.#last?.stopper.abort();
    this.#last = undefined;
  }

  async #post(delivery: Delivery, signal: AbortSignal): Promise<Outcome> {
    const { clock, target, onPosted } = this.#options;
    const { port, path } = target();
    const aimed = { ...delivery, path: joinPath(path, delivery.path) };
    const fault = findEscape(path, delivery.path);
    const outcome: Outcome = fault
      ? { kind: 'refused', error: `the event was not delivered, because ${fault}`, latencyMs: 0 }
      : await postEvent(port, aimed, clock, signal);
    if (signal.aborted) return outcome;
    if (outcome.kind === 'unreachable') this.#last = undefined;
    onPosted?.(aimed, outcome);
    return outcome;
  }
}
