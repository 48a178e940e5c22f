// `gatehouse serve` runs the gateway until a signal stops it.
import { once } from 'node:events';
import { recordGateway } from '../../admin/running-gateways.js';
import type { Config } from '../../config/config.js';
import { systemClock } from '../../platform/clock.js';
import { OperatorError } from '../../platform/operator-error.js';
import { openServiceOutput } from '../../platform/service-output.js';
import { tuneV8 } from '../../platform/tune-v8.js';
import { endOrphans } from '../../upstreams/stdio/orphans.js';
import { probeAhead } from '../../upstreams/stdio/sandbox/probe.js';
import { watchStopSignals } from '../support/stop-signals.js';

const ERROR_FLUSH_MS = 1000;

export async function serve(config: Config, options: { newSecret?: boolean }): Promise<void> {
  if (!config.exists && !config.commandLine) {
    throw new OperatorError(
      `there is no config at ${config.path}. Make one with "gatehouse setup" or "gatehouse servers add", name another ` +
        'with --config FILE, or serve one server with "gatehouse serve -- COMMAND".',
      2,
    );
  }

  tuneV8();
  const signalled = once(watchStopSignals(systemClock), 'abort');
  const output = openServiceOutput(config.logFormat);

  // The probe runs while the gateway's code loads, so that no server waits for it.
  const sandboxProbe = probeAhead(config, process.env);
  const { startGateway } = await import('../../app/serve.js');

  await endOrphans({ dataDir: config.dataDir, clock: systemClock, output });
  const gateway = await startGateway({
    config,
    env: process.env,
    clock: systemClock,
    output,
    sandboxProbe,
    acceptNewSecret: options.newSecret,
  }).catch((error) => {
    // The reason goes out through Node's own stream, which would wait for a blocked stderr for good.
    setTimeout(() => process.exit(), ERROR_FLUSH_MS).unref();
    throw error;
  });
  const url = `${config.publicUrl ?? `http://localhost:${gateway.port}`}/mcp`;
  const removeRecord = recordGateway({ url, config: config.path, dataDir: config.dataDir }, process.env);
  await signalled;
  removeRecord();
  output.warn('stopping once the calls in flight have finished; signal again to stop at once');
  await gateway.stop();
}
