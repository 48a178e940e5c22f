// The state that every kind of upstream reports.
import type { Clock } from '../platform/clock.js';
import type { Fault, UpstreamStatus } from './upstream.js';

/** Remembers why a server last went down, which its status forgets as soon as it is back. */
export class LastError {
  fault: Fault | undefined;
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  note({ state, cause }: UpstreamStatus): void {
    // While ready, a cause names a limit and not a failure.
    if (cause !== undefined && state !== 'ready') this.fault = { at: this.#clock.now(), cause };
  }
}
