// The liveness check, which notices a server that keeps its connection open but no longer answers.
import { Cancellation } from '../mcp/cancellation.js';
import type { Clock, Timer } from '../platform/clock.js';

interface LivenessOptions {
  readonly clock: Clock;
  /** Grows with every message from the server. */
  countReceived(): number;
  /** Asks for any answer. Resolves to true if one came that `countReceived` does not count. */
  probe(isRepeat: boolean, cancellation: Cancellation): Promise<boolean>;
  onChange(isSilent: boolean): void;
}

/** Silence is counted in checks, so that a gateway that slept or was busy blames no server. */
const CHECK_MS = 5000;
const CHECKS_TO_PROBE = 2;
const CHECKS_TO_SILENT = 4;

export const SILENT = `it has answered nothing for ${(CHECKS_TO_SILENT * CHECK_MS) / 1000} s, not even a ping. Check whether it is stopped, hung or busy`;

/** Notices a server that keeps its connection open and answers nothing. One that is talking is never probed. */
export function watchLiveness({ clock, countReceived, probe, onChange }: LivenessOptions): Timer {
  let received = countReceived();
  let checks = 0;
  /** At most a first probe and one repeat are unanswered, so that they cannot pile up. */
  const unanswered = new Map<boolean, Cancellation>();
  let isStopped = false;

  function noteAlive(): void {
    const wasSilent = checks >= CHECKS_TO_SILENT;
    received = countReceived();
    checks = 0;
    for (const cancellation of unanswered.values()) cancellation.cancel('the server has answered');
    if (wasSilent) onChange(false);
  }

  async function send(isRepeat: boolean): Promise<void> {
    if (unanswered.has(isRepeat)) return;
    const cancellation = new Cancellation();
    unanswered.set(isRepeat, cancellation);
    const wasAnswered = await probe(isRepeat, cancellation);
    unanswered.delete(isRepeat);
    if (!isStopped && (wasAnswered || countReceived() !== received)) noteAlive();
  }

  const timer = clock.every(CHECK_MS, () => {
    if (countReceived() !== received) return noteAlive();
    if (++checks === CHECKS_TO_SILENT) onChange(true);
    // A probe can be lost with its own connection, and would then never be answered.
    if (checks % (3 * CHECKS_TO_SILENT) === 0) unanswered.get(true)?.cancel('it was not answered');
    if (checks >= CHECKS_TO_PROBE) void send(checks > CHECKS_TO_PROBE);
  });
  return {
    stop() {
      isStopped = true;
      timer.stop();
      for (const cancellation of unanswered.values()) cancellation.cancel('the connection ended');
    },
  };
}
