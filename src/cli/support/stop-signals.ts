// This module watches for the signals that stop a long-running command.
import type { Clock } from '../../platform/clock.js';

export const STOP_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP'] as const;

/** npm and terminals deliver one Ctrl-C more than once. */
const SAME_SIGNAL_MS = 1000;

/** Aborts at the first signal, and exits at a later one. */
export function watchStopSignals(clock: Clock): AbortSignal {
  const stopper = new AbortController();
  let signalledAt: number | undefined;
  for (const name of STOP_SIGNALS) {
    process.on(name, () => {
      signalledAt ??= clock.monotonic();
      // Exiting also kills any child's process group.
      if (clock.monotonic() - signalledAt > SAME_SIGNAL_MS) process.exit(1);
      stopper.abort();
    });
  }
  return stopper.signal;
}
