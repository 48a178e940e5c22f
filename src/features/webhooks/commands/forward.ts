// `gatehouse forward` stays connected to a gateway, and delivers its webhook events to local ports.
import { watchStopSignals } from '../../../cli/support/stop-signals.js';
import { FatalError } from '../../../client/errors.js';
import { keepConnected } from '../../../client/reconnect.js';
import { reportStates } from '../../../client/tunnel.js';
import { systemClock as clock } from '../../../platform/clock.js';
import { OperatorError } from '../../../platform/operator-error.js';
import { openServiceOutput } from '../../../platform/service-output.js';
import { MAKE_TOKEN } from '../forwarding/forwarding.js';
import { Forwarder } from './forwarder.js';
import { type ForwardOptions, readForwardOptions } from './options.js';

/** How long a stop waits for the deliveries in progress to be stored. */
const LEAVE_MS = 5000;
/** This is well within the time for which a restarted gateway keeps the command's lease and its unacknowledged event. */
const REDIAL_MS = 5000;

/** Runs until it is stopped, or until its token ends. */
export async function forward(options: ForwardOptions): Promise<void> {
  const { target, ...settings } = readForwardOptions(options);
  const output = openServiceOutput('text');
  const report = reportStates(target.url, (line) => output.say(`gatehouse: ${line}`));
  const stopper = new AbortController();
  const forwarder = new Forwarder(settings, clock, output.say);
  let isLeaving = false;
  watchStopSignals(clock).addEventListener('abort', () => {
    isLeaving = true;
    if (forwarder.leave()) setTimeout(() => stopper.abort(), LEAVE_MS).unref();
    else stopper.abort();
  });

  try {
    await keepConnected({
      target,
      signal: stopper.signal,
      clock,
      random: Math.random,
      longestDelayMs: REDIAL_MS,
      tokenAdvice: MAKE_TOKEN,
      onDial: () => report({ state: 'connecting' }),
      onOpen(socket) {
        report({ state: 'online' });
        return forwarder.attach(socket, () => isLeaving && stopper.abort());
      },
      onWait: (error, delayMs) => report({ state: 'waiting', error, delayMs }),
    });
    report({ state: 'stopped' });
  } catch (error) {
    throw error instanceof FatalError ? new OperatorError(error.message) : error;
  } finally {
    forwarder.abort();
    output.flush();
  }
}
